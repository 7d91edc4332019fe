//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"analyzerd/e2e/harness"
	"analyzerd/internal/testkit"
)

// sizing has each account use 20 permissions, in turn and at a steady rate.
func (b *bench) sizing() {
	const permissions, tick = 20, 100 * time.Millisecond
	for _, size := range []struct{ accounts, rate int }{{100, 100}, {1000, 1000}, {5000, 5000}, {5000, 50_000}} {
		var sent int
		send := func(count int) {
			var text []byte
			for range count {
				account, use := sent%size.accounts, sent/size.accounts%permissions
				namespace := fmt.Sprint("team-", account)
				text = testkit.AuditRequest{
					Time: time.Now(), Serial: sent, User: "system:serviceaccount:" + namespace + ":manager", Role: namespace,
					Verb: "get", Resource: fmt.Sprintf("kind%ds", use), Namespace: namespace, Name: "main",
				}.AppendLine(text)
				sent++
			}
			harness.Check(b, testkit.Append(b.path("audit.log"), text))
		}
		send(2 * permissions * size.accounts)
		b.start()
		b.awaitEvents(time.Now(), int64(sent))
		began, before := time.Now(), b.metric("process_cpu_seconds_total")
		for due := began; due.Sub(began) < b.duration; due = due.Add(tick) {
			time.Sleep(time.Until(due))
			send(size.rate / int(time.Second/tick))
		}
		b.awaitEvents(time.Now(), int64(sent))
		cores, peak, forgotten := (b.metric("process_cpu_seconds_total")-before)/time.Since(began).Seconds(), b.peakMiB(), b.metric("analyzerd_evictions_total")
		b.judge(peak <= 256 && forgotten == 0, fmt.Sprintf("%d accounts, %d events/s", size.accounts, size.rate), "256 MiB, nothing forgotten",
			"%d MiB, %.3f cores, a state of %.1f MiB, %.0f forgotten", peak, cores, b.metric("analyzerd_checkpoint_size_bytes")/(1<<20), forgotten)
		b.daemon.Stop()
		harness.Check(b, os.RemoveAll(filepath.Join(b.dir, "state")))
		harness.Check(b, os.Remove(b.path("audit.log")))
	}
}
