package replay

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"analyzerd/internal/event"
	"analyzerd/internal/source/files"
)

const (
	recordings = "../../testdata/recordings/"
	formats    = "../../testdata/formats/"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func readAll(t *testing.T, in Input) (all []event.Event, summary *Summary) {
	t.Helper()
	summary, err := Read(t.Context(), in, func(events []event.Event) error {
		for _, e := range events {
			detach(&e)
			all = append(all, e)
		}
		return nil
	})
	must(t, err)
	return all, summary
}

func places(events []event.Event) (all []string) {
	for _, e := range events {
		all = append(all, fmt.Sprint(e.Place, e.Time))
	}
	return all
}

func TestOrderDependsOnlyOnTheMaterial(t *testing.T) {
	paths, err := filepath.Glob(recordings + "two-apiservers/*/*")
	must(t, err)
	snapshot := func(_ context.Context, emit func([]event.Event)) error {
		emit([]event.Event{{Time: event.AfterLogs, Listing: &event.Listing{Kind: event.Secret}}})
		return nil
	}
	want, summary := readAll(t, Input{Paths: paths, Snapshot: snapshot})
	firstLog := slices.IndexFunc(want, func(e event.Event) bool { return e.Time != event.AfterLogs })
	if firstLog < 100 || want[firstLog-1].Listing == nil || want[firstLog-1].Listing.Kind != event.Secret {
		t.Errorf("the dumps and the snapshot must come first; a log starts at event %d", firstLog)
	}
	var newest event.Time
	for _, e := range want[firstLog:] {
		if newest = max(newest, e.Time); e.Tally == nil && newest.Sub(e.Time) > 2*slack {
			t.Fatalf("%v comes %v late", e.Place, newest.Sub(e.Time))
		}
	}
	if summary.Records != records(want) || summary.Skipped != 0 || len(summary.Warnings()) > 0 {
		t.Errorf("got %+v for %d records", summary, records(want))
	}

	slices.Reverse(paths)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	if got, _ := readAll(t, Input{Paths: paths, Snapshot: snapshot}); !slices.Equal(places(got), places(want)) {
		t.Error("the order of events depends on that of the paths, or on the cores")
	}
}

func TestEveryFormatSample(t *testing.T) {
	cutByTheCloud := []string{"aks-storage-cut.jsonl"}
	withoutDenial := []string{"audit-truncated.jsonl", "README.md"}
	samples, err := os.ReadDir(formats)
	must(t, err)
	for _, sample := range samples {
		var out bytes.Buffer
		list := NewDenialList(&out, true)
		_, err := Read(t.Context(), Input{Paths: []string{formats + sample.Name()}}, list.Print)
		must(t, err)
		switch {
		case slices.Contains(cutByTheCloud, sample.Name()):
			if list.unreadable.count != 1 {
				t.Errorf("%s: %d unreadable records, want 1", sample.Name(), list.unreadable.count)
			}
		case slices.Contains(withoutDenial, sample.Name()):
			if list.printed > 0 || list.unreadable.count > 0 {
				t.Errorf("%s: %d unreadable records, and %s", sample.Name(), list.unreadable.count, &out)
			}
		case list.unreadable.count > 0 || !strings.Contains(out.String(), `"cause":"rbac","user":"system:serviceaccount:widgets:widget-operator","verb":"list","resource":"secrets"`):
			t.Errorf("%s: %d unreadable records, and %s", sample.Name(), list.unreadable.count, &out)
		}
	}
}

func TestArchiveGivesWhatItsFolderGives(t *testing.T) {
	var stored bytes.Buffer
	packer := gzip.NewWriter(&stored)
	archive := tar.NewWriter(packer)
	must(t, archive.AddFS(os.DirFS(formats+"layouts")), archive.Close(), packer.Close())
	got, _ := readAll(t, Input{Paths: []string{"-"}, Stdin: &stored})
	want, _ := readAll(t, Input{Paths: []string{formats + "layouts"}})
	for i := range want {
		want[i].Place.Source = strings.Replace(filepath.ToSlash(want[i].Place.Source), formats+"layouts", files.StdinName, 1)
	}
	if len(want) < 10 || !slices.Equal(places(got), places(want)) {
		t.Errorf("got %v\nwant %v", places(got), places(want))
	}
}

func TestCutFilesSaySo(t *testing.T) {
	log, err := os.ReadFile(recordings + "healthy/audit/master-0-audit.log.gz")
	must(t, err)
	dump, err := os.ReadFile(recordings + "healthy/objects/rbac.yaml")
	must(t, err)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(dump)
	must(t, err, packer.Close())

	for content, whole := range map[event.Content][]byte{event.AuditLog: log, event.Dump: packed.Bytes()} {
		events, summary := readAll(t, Input{Paths: []string{"-"}, Stdin: bytes.NewReader(whole[:len(whole)/2])})
		hole, notice := events[len(events)-2].Hole, events[len(events)-1].Notice
		if summary.Records < 20 || hole == nil || hole.Content != content || hole.First.Known() != (content == event.AuditLog) ||
			notice == nil || !strings.Contains(notice.Text, "stdin could not be read to its end: it is cut short") {
			t.Errorf("%s: %d records, hole %+v, notice %+v", content, summary.Records, hole, notice)
		}
		if slices.ContainsFunc(events, func(e event.Event) bool { return e.Listing != nil }) {
			t.Errorf("%s: a cut dump must prove no absence", content)
		}
	}
}

func TestFileOfUnknownContentMakesTheInputPartial(t *testing.T) {
	events, summary := readAll(t, Input{Paths: []string{"-"}, Stdin: strings.NewReader("\x1f\x8bgarbage that is long enough")})
	if len(events) != 1 || !events[0].Notice.Partial || !slices.Equal(summary.Warnings(), []string{"stdin: gzip: invalid header"}) {
		t.Errorf("got %v, %q", events, summary.Warnings())
	}
}

func TestNothingUsableNamesTheCause(t *testing.T) {
	line, err := os.ReadFile(formats + "audit-v1.jsonl")
	must(t, err)
	for input, want := range map[string]string{
		"":                          "stdin: it is empty",
		"some words\n":              "stdin: " + unrelated,
		"Rar!\x1a\x07":              "stdin: RAR is not a format that analyzerd reads; unpack it first",
		"audit.log:" + string(line): "unreadable records: 1, the first at stdin:1 (audit event in an unknown wrapping; export the bare events, one a line)",
		"\n" + strings.ReplaceAll(string(line), `Z"`, `"`): "unreadable records: 1, the first at stdin:2 (audit event without a time in RFC 3339)",
	} {
		list := NewDenialList(io.Discard, false)
		summary, err := Read(t.Context(), Input{Paths: []string{"-"}, Stdin: strings.NewReader(input)}, list.Print)
		must(t, err)
		if got := summary.NothingUsable([]string{"stdin"}).Error(); summary.Records > 0 || !strings.HasSuffix(got, want) {
			t.Errorf("%.30q gives %d records and %q, want %q", input, summary.Records, got, want)
		}
		if got := list.Remarks(summary); len(got) != 1 || !strings.Contains(got[0], "shows nothing") {
			t.Errorf("%.30q gives the remarks %q", input, got)
		}
	}
}

func TestKlogYear(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pod.log")
	copied := time.Date(2031, 7, 1, 0, 0, 0, 0, time.UTC)
	must(t, os.WriteFile(path, []byte("I0320 10:00:00.000000 1 main.go:1] later than the audit log's start\n"), 0o600), os.Chtimes(path, copied, copied))
	for year, paths := range map[int][]string{2031: {path}, 2026: {path, formats + "audit-v1.jsonl"}} {
		if events, _ := readAll(t, Input{Paths: paths}); events[len(events)-1].Time.UTC().Year() != year {
			t.Errorf("got %v, want the year %d", events[len(events)-1].Time.UTC(), year)
		}
	}
}

func TestProducersFailureEndsTheReplay(t *testing.T) {
	failure := errors.New("no broker")
	fail := func(context.Context, func([]event.Event)) error { return failure }
	for _, in := range []Input{{Log: fail}, {Snapshot: fail}} {
		if _, err := Read(t.Context(), in, func([]event.Event) error { return nil }); !errors.Is(err, failure) {
			t.Errorf("got %v", err)
		}
	}
}

func TestInterruptDoesNotWaitForAPipe(t *testing.T) {
	stdin, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = writer.Write([]byte("a line, and then silence\n"))
		cancel()
	}()
	if _, err := Read(ctx, Input{Paths: []string{"-"}, Stdin: stdin}, func([]event.Event) error { return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestProgressShowsOnlyWhenItTakesLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		show := func(steps int) string {
			var terminal bytes.Buffer
			var meter files.Meter
			meter.Total.Store(100 << 20)
			stop := ShowProgress(&terminal, &meter)
			for range steps {
				meter.Done.Add(2 << 20)
				time.Sleep(redrawEvery)
				synctest.Wait()
			}
			stop()
			return terminal.String()
		}
		if got := show(3); got != "" {
			t.Errorf("a short replay drew %q", got)
		}
		got := show(25)
		for _, want := range []string{"50%", "50/100 MiB, 10 MiB/s", ":5s]"} {
			if !strings.Contains(got, want) || !strings.HasSuffix(got, " \r") {
				t.Errorf("want %q and a wiped line, got %q", want, got)
			}
		}
	})
}
