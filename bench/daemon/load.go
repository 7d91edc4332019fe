//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"analyzerd/bench/internal/largelog"
	"analyzerd/bench/internal/measure"
	"analyzerd/e2e/harness"
	"analyzerd/internal/testkit"
	"analyzerd/internal/verdict"
)

const rotateAt = 100e6

// rotator writes a log as the API server does: it renames it every 100 MB and keeps a few.
type rotator struct {
	*bench
	// rate is in events a second, and kept in rotated files; 0 is no limit.
	rate, kept int

	began        time.Time
	events, size int
	rotations    int
}

func (r *rotator) Write(text []byte) (int, error) {
	const piece = 64 << 10
	for rest := text; len(rest) > 0; {
		end := min(piece, len(rest)-1)
		end += bytes.IndexByte(rest[end:], '\n') + 1
		if err := testkit.Append(r.path("audit.log"), rest[:end]); err != nil {
			return 0, err
		}
		r.events, r.size, rest = r.events+bytes.Count(rest[:end], []byte("\n")), r.size+end, rest[end:]
		if r.size >= rotateAt {
			r.rotate()
		}
		if r.rate > 0 {
			time.Sleep(time.Until(r.began.Add(time.Duration(r.events) * time.Second / time.Duration(r.rate))))
		}
	}
	return len(text), nil
}

func (r *rotator) rotate() {
	name := func(rotation int) string { return r.path(fmt.Sprintf("audit.log.%d", rotation)) }
	r.rotations, r.size = r.rotations+1, 0
	harness.Check(r, os.Rename(r.path("audit.log"), name(r.rotations)))
	if r.kept > 0 && r.rotations > r.kept {
		harness.Check(r, os.Remove(name(r.rotations-r.kept)))
	}
}

func (b *bench) writeLargeLog(r *rotator, size int64) int64 {
	log, err := largelog.Load(harness.Root(b))
	harness.Check(b, err)
	r.began = time.Now()
	events, err := log.Write(r, size)
	harness.Check(b, err)
	return events
}

func (b *bench) awaitOpen(subject string) {
	b.timeUntil(time.Now(), 200*time.Millisecond, "the finding about "+subject, func() bool { return b.isOpen(subject) })
}

func (b *bench) isOpen(subject string) bool {
	return slices.ContainsFunc(b.daemon.Report(b).Findings, func(f verdict.Finding) bool { return f.Subject == subject && f.State == verdict.Open })
}

func (b *bench) sustained() {
	const target, bytesPerEvent = 50_000, 1180
	b.start()
	defer b.daemon.Stop()
	// The writer aims a little higher, so that its own hiccups leave the rate above the target.
	r := &rotator{bench: b, rate: target * 102 / 100, kept: 3}
	done, sampled := make(chan struct{}), make(chan []float64, 1)
	go func() {
		var lags []float64
		defer func() { sampled <- lags }()
		for {
			select {
			case <-done:
				return
			case <-time.After(250 * time.Millisecond):
				lags = append(lags, b.metric("analyzerd_source_lag_seconds"))
			}
		}
	}()
	events := b.writeLargeLog(r, int64(b.duration.Seconds())*target*bytesPerEvent)
	close(done)
	drained := b.awaitEvents(time.Now(), events)
	rate, lags := float64(events)/time.Since(r.began).Seconds(), <-sampled
	b.awaitOpen(largelog.Subject)
	counted := b.daemon.Report(b).Coverage.AuditEvents

	b.judge(rate >= target, "sustained, rotating every 100 MB", "50,000", "%.0f events/s for %s, %d rotations", rate, time.Since(r.began).Round(time.Second), r.rotations)
	b.judge(counted == events, "  events counted", "all", "%d of %d", counted, events)
	first, last := measure.Median(lags[:len(lags)/3]), measure.Median(lags[len(lags)*2/3:])
	b.judge(last <= first+0.5 && drained < time.Second, "  lag, four scrapes a second", "not growing",
		"median %.2f s in the first third, %.2f s in the last, worst %.2f s; read %s after the last write", first, last, slices.Max(lags), drained.Round(time.Millisecond))
	b.show("  CPU", "%.1f µs an event", b.metric("process_cpu_seconds_total")*1e6/float64(events))
	b.judgeMemory()
}

func (b *bench) backlog() {
	const size = 1 << 30
	events := b.writeLargeLog(&rotator{bench: b}, size)
	replay, err := measure.Run(harness.Isolated(b.binary, "replay", b.path("")), 1)
	harness.Check(b, err)
	began := time.Now()
	b.start()
	defer b.daemon.Stop()
	took := b.awaitEvents(began, events)
	b.show("backlog of 1 GiB", "%s and %.1f s of CPU; replay takes %s and %.1f s",
		took.Round(10*time.Millisecond), b.metric("process_cpu_seconds_total"), replay.Wall.Round(10*time.Millisecond), replay.CPU.Seconds())
	b.awaitOpen(largelog.Subject)
	b.timePending("  line to pending finding, with full tables", 10, b.daemon.Report(b).Findings[0].LastSeen)
	b.judgeMemory()
}

func (b *bench) flood() {
	const victim = "system:serviceaccount:before:flood"
	distinct := b.floodSize
	b.start()
	defer b.daemon.Stop()
	at := time.Now().Add(-10 * time.Minute)
	for range 10 {
		at = at.Add(4 * time.Second)
		b.deny(victim, at)
	}
	b.awaitOpen(victim)

	r, began := &rotator{bench: b, kept: 20}, time.Now()
	var text []byte
	for i := range distinct {
		at = at.Add(100 * time.Microsecond)
		user, name := fmt.Sprintf("system:serviceaccount:flood-%d:account-%d", i%5000, i), fmt.Sprintf("object-%d", i)
		text = testkit.AuditRequest{Time: at, Serial: 2 * i, User: user, Verb: "create", Group: "rbac.authorization.k8s.io", Resource: "clusterroles", Name: name}.AppendLine(text)
		text = testkit.AuditRequest{Time: at, Serial: 2*i + 1, User: user, Verb: "get", Resource: "secrets", Namespace: name, Name: name, Denied: true}.AppendLine(text)
		if len(text) > 1<<20 || i == distinct-1 {
			_, err := r.Write(text)
			harness.Check(b, err)
			text = text[:0]
		}
	}
	took := b.awaitEvents(began, int64(10+2*distinct))
	cpu := b.metric("process_cpu_seconds_total")
	b.show(fmt.Sprintf("flood of %d users and objects", distinct), "%.0f events/s, %.1f µs of CPU each", float64(2*distinct)/took.Seconds(), cpu*1e6/float64(2*distinct))
	b.judgeMemory()

	// Denials that last make findings, more than are kept.
	const lasting, rounds = 5000, 8
	for round := range rounds {
		at, text = at.Add(5*time.Second), text[:0]
		for i := range lasting {
			user := fmt.Sprintf("system:serviceaccount:lasting-%d:account", i)
			text = testkit.AuditRequest{Time: at, Serial: 2*distinct + round*lasting + i, User: user, Verb: "list", Resource: "secrets", Denied: true}.AppendLine(text)
		}
		harness.Check(b, testkit.Append(b.path("audit.log"), text))
	}
	b.timeUntil(time.Now(), time.Second, "a crowd of findings", func() bool { return b.metric("analyzerd_finding_info_overflow") > 0 })
	// A checkpoint, the page and the report of the full state are part of the peak.
	full := time.Now()
	b.timeUntil(full, time.Second, "a checkpoint", func() bool { return b.metric("analyzerd_checkpoint_age_seconds") < time.Since(full).Seconds() })
	page, err := http.Get("http://" + b.daemon.Address + "/") // With no timeout, since a busy machine takes long over it.
	harness.Check(b, err)
	_, err = io.Copy(io.Discard, page.Body)
	harness.Check(b, errors.Join(err, page.Body.Close()))
	coverage := b.daemon.Report(b).Coverage
	b.show("then 5,000 lasting denials, and the page", "%d evictions, %d overflow", coverage.Evictions, coverage.Overflow)
	b.judge(b.isOpen(victim), "  the finding from before it", "still open", "open: %t", b.isOpen(victim))
	b.show("  one judgement; one checkpoint", "%.0f ms; %.0f ms and %.1f MiB", 1e3*b.metric("analyzerd_judgement_duration_seconds"),
		1e3*b.metric("analyzerd_checkpoint_duration_seconds"), b.metric("analyzerd_checkpoint_size_bytes")/(1<<20))
	b.judgeMemory()
}
