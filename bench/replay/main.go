// Command replay measures `analyzerd replay`: its time beside DuckDB, jq and gzip, and its
// memory on large and on hostile input. It exits 1 if a required figure is missed.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"analyzerd/bench/internal/largelog"
	"analyzerd/e2e/harness"
)

type part struct {
	name string
	run  func(*bench) error
}

var parts = []part{
	{"plain", (*bench).plain}, {"piped", (*bench).piped}, {"gzip", (*bench).gzipped},
	{"check", (*bench).check}, {"pods", (*bench).podLogs}, {"hostile", (*bench).hostile},
}

func main() {
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	b := &bench{}
	chosen := flag.String("parts", strings.Join(names, ","), "the parts to run")
	only := flag.String("only", "", "of the hostile inputs, run those whose name holds this text")
	mib := flag.Int64("mib", 1024, "the size of the large log, in MiB; the required figures hold for 1024")
	flag.IntVar(&b.runs, "runs", 5, "how often each timed command runs, after one run to warm up")
	flag.StringVar(&b.binary, "binary", "", "the analyzerd to measure; by default it is built")
	write := flag.Bool("write", false, "write the large log to standard output, and measure nothing")
	flag.Parse()
	b.size, b.only = *mib<<20, *only

	harness.Main(func(t harness.T) {
		if b.runs < 1 {
			t.Fatalf("-runs must be positive")
		}
		for name := range strings.SplitSeq(*chosen, ",") {
			if !slices.Contains(names, name) {
				t.Fatalf("no part is called %q; choose from %s", name, strings.Join(names, ", "))
			}
		}
		var err error
		b.root = harness.Root(t)
		b.log, err = largelog.Load(b.root)
		harness.Check(t, err)
		if *write {
			_, err = b.log.Write(os.Stdout, b.size)
			harness.Check(t, err)
			return
		}
		if b.dir = t.TempDir(); b.binary == "" {
			b.binary = harness.Build(t)
		}
		harness.Check(t, b.measure(strings.Split(*chosen, ",")))
	})
}

func (b *bench) measure(chosen []string) error {
	fmt.Printf("%s/%s, %d cores, %s; times are medians of %d runs\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), b.runs)
	for _, p := range parts {
		if slices.Contains(chosen, p.name) {
			if err := p.run(b); err != nil {
				b.missed = append(b.missed, fmt.Errorf("%s: %w", p.name, err))
			}
		}
	}
	return errors.Join(b.missed...)
}
