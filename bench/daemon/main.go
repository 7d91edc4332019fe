//go:build linux

// Command daemon measures `analyzerd run` against its targets, and exits 1 if it misses one.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"analyzerd/e2e/harness"
)

func main() {
	only := flag.String("only", "", "run one of latency, sustained, backlog, flood, sizing and idle")
	seconds := flag.Int("seconds", 30, "how long to sustain the load; idling takes twice as long")
	floodSize := flag.Int("flood", 1_000_000, "how many distinct users, and objects, the flood has")
	flag.Parse()
	missed := 0
	harness.Main(func(t harness.T) {
		b := &bench{T: t, floodSize: *floodSize, binary: harness.Build(t), duration: time.Duration(*seconds) * time.Second}
		for _, part := range []struct {
			name    string
			measure func()
		}{{"latency", b.latency}, {"sustained", b.sustained}, {"backlog", b.backlog}, {"flood", b.flood}, {"sizing", b.sizing}, {"idle", b.idle}} {
			if *only == "" || *only == part.name {
				b.dir = t.TempDir()
				harness.Check(t, os.Mkdir(b.path(""), 0o700))
				part.measure()
				harness.Check(t, os.RemoveAll(b.dir))
			}
		}
		missed = b.missed
	})
	if missed > 0 {
		log.Fatalf("%d targets were missed", missed)
	}
}

type bench struct {
	harness.T
	binary, dir string
	duration    time.Duration
	daemon      *harness.Daemon
	floodSize   int
	missed      int
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, "logs", name) }

func (b *bench) start(flags ...string) {
	b.daemon = harness.StartDaemon(b, b.binary, append([]string{"run", "--state-dir", filepath.Join(b.dir, "state"), b.path("")}, flags...)...)
	b.daemon.AwaitOK(b, "/-/ready")
}

func (b *bench) show(name, format string, values ...any) {
	fmt.Printf("%-46s %s\n", name, fmt.Sprintf(format, values...))
}

// judge shows a figure that has a target.
func (b *bench) judge(met bool, name, target, format string, values ...any) {
	outcome := "met"
	if !met {
		outcome = "MISSED"
		b.missed++
	}
	b.show(name, "%s (target %s: %s)", fmt.Sprintf(format, values...), target, outcome)
}

// metric sums the series that start with prefix.
func (b *bench) metric(prefix string) (sum float64) {
	body, err := b.daemon.Get("/metrics")
	harness.Check(b, err)
	found := false
	for line := range strings.Lines(string(body)) {
		if strings.HasPrefix(line, prefix) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			harness.Check(b, err)
			sum, found = sum+value, true
		}
	}
	if !found {
		b.Fatalf("no series starts with %s", prefix)
	}
	return sum
}

// timeUntil polls closely, and returns how long after since the condition held.
func (b *bench) timeUntil(since time.Time, every time.Duration, what string, holds func() bool) time.Duration {
	for !holds() {
		if time.Since(since) > 10*time.Minute {
			b.Fatalf("waited in vain for %s", what)
		}
		time.Sleep(every)
	}
	return time.Since(since)
}

const auditRecords = `analyzerd_source_records_total{content="audit"`

func (b *bench) awaitEvents(since time.Time, events int64) time.Duration {
	return b.timeUntil(since, 20*time.Millisecond, "every event", func() bool { return b.metric(auditRecords) >= float64(events) })
}

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// judgeMemory holds the daemon to what its default tables are sized for.
func (b *bench) judgeMemory() {
	b.judge(b.peakMiB() <= 256, "  peak memory", "256 MiB", "%d MiB", b.peakMiB())
}

func (b *bench) peakMiB() int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", b.daemon.PID()))
	harness.Check(b, err)
	peak, err := strconv.Atoi(string(peakLine.FindSubmatch(status)[1]))
	harness.Check(b, err)
	return peak >> 10
}
