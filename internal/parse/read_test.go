package parse

import (
	"bytes"
	"context"
	"errors"
	"io"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"analyzerd/internal/event"
)

func TestOriginOf(t *testing.T) {
	const uid, container = "22222222-3333-4444-8555-666666666666", "abababababababababababababababababababababababababababababababab"
	for path, want := range map[string]string{
		"var/log/kube-apiserver/audit.log":                                        "var/log/kube-apiserver",
		"var/log/kube-apiserver/audit-2026-03-04T09-00-00.000.log.gz":             "var/log/kube-apiserver",
		"audit_logs/kube-apiserver/master-0-audit.log.gz":                         "master-0",
		"audit_logs/kube-apiserver/master-0-audit.log.1":                          "master-0",
		`audit_logs\kube-apiserver\master-0-audit-2026-03-04T09-00-00.000.log.gz`: "master-0",
		"audit_logs/openshift-apiserver/master-0-audit.log.gz":                    "master-0/openshift-apiserver",
		"/var/log/pods/widgets_op-1_" + uid + "/manager/0.log.20260304-090000.gz": "widgets/op-1",
		"/var/log/containers/op-1_widgets_manager-" + container + ".log":          "widgets/op-1",
		"m.tar/namespaces/widgets/pods/op-1/manager/manager/logs/rotated/0.log":   "widgets/op-1",
		"namespaces/widgets/pods/op-1/op-1.yaml":                                  "namespaces/widgets/pods/op-1",
	} {
		from := OriginOf(path)
		got := from.Node
		if from.Pod.Name != "" {
			got = from.Pod.String()
		}
		if got != want || from.Source != path {
			t.Errorf("%s gives %+v, want %s", path, from, want)
		}
	}
}

func TestSniff(t *testing.T) {
	lines := []string{auditLine(1), auditLine(2)}
	for _, test := range []struct {
		head    string
		want    event.Content
		streams bool
	}{
		{text(lines...), event.AuditLog, true},
		{lines[0][:200], event.AuditLog, true},
		{wrappers["pretty-list"](lines), event.AuditLog, true},
		{wrappers["utf-16"](lines), event.AuditLog, false},
		{"---\ninsertId: a\nprotoPayload:\n  serviceName: k8s.io\n", event.AuditLog, false},
		{string(load(t, "recordings/finalizers/objects/installplans.yaml")), event.Dump, false},
		{text(stamp + " a"), event.PodLog, true},
		{"", event.PodLog, true},
		{strings.Repeat("\x00\x01a", 99), "", false},
	} {
		if got, streams := Sniff([]byte(test.head), origin), Streams([]byte(test.head), origin); got != test.want || streams != test.streams {
			t.Errorf("%.60q gives %q and %v", test.head, got, streams)
		}
	}
}

func TestReadADump(t *testing.T) {
	events, result := readAll(t, bytes.NewReader(load(t, "recordings/finalizers/objects/installplans.yaml")), origin)
	if result.Content != event.Dump || sum(events).Sightings == 0 || events[0].Time != event.AfterLogs || events[0].Place.Source != "input" {
		t.Errorf("got %+v and %+v", result, events)
	}
}

func TestReadDoesNotDependOnHowBytesArrive(t *testing.T) {
	log := recording(t, "pruned-binding")
	want, _ := readAll(t, bytes.NewReader(log), origin)
	if got, _ := readAll(t, iotest.DataErrReader(iotest.HalfReader(bytes.NewReader(log))), origin); !reflect.DeepEqual(got, want) {
		t.Error("short reads change the events")
	}
	if got := sum(NewStream(origin, Options{}).Feed(log, nil)); !reflect.DeepEqual(got, sum(want)) {
		t.Error("a Stream gives other events than Read")
	}
}

func TestReuseChangesNoRequest(t *testing.T) {
	log := bytes.Repeat(recording(t, "pruned-binding"), 3)
	want := read(t, string(log), origin).Requests
	_, err := Read(t.Context(), bytes.NewReader(log), origin, Options{Reuse: true}, func(batch []event.Event) error {
		got := sum(batch).Requests
		if len(got) > 0 && !reflect.DeepEqual(got, want[:len(got)]) {
			t.Errorf("the batch at %s differs", got[0].Place)
		}
		want = want[len(got):]
		return nil
	})
	if err != nil || len(want) > 0 {
		t.Errorf("%d requests are missing: %v", len(want), err)
	}
}

func TestReadGivesWhatPrecedesAnError(t *testing.T) {
	log := recording(t, "pruned-binding")
	for _, size := range []int{0, 5000, len(log) - 100} {
		var events []event.Event
		_, err := Read(t.Context(), io.MultiReader(bytes.NewReader(log[:size]), iotest.ErrReader(io.ErrUnexpectedEOF)), origin, Options{}, func(batch []event.Event) error {
			events = append(events, batch...)
			return nil
		})
		if got := sum(events); !errors.Is(err, io.ErrUnexpectedEOF) || got.Audit != int64(bytes.Count(log[:size], []byte("\n"))) || len(got.Holes) != min(size, 1) {
			t.Errorf("%d bytes give %s and %v", size, got.counts(), err)
		}
	}
}

func TestReadStops(t *testing.T) {
	log, full := recording(t, "pruned-binding"), errors.New("full")
	if _, err := Read(t.Context(), bytes.NewReader(log), origin, Options{}, func([]event.Event) error { return full }); !errors.Is(err, full) {
		t.Errorf("a failed emit gives %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := Read(ctx, bytes.NewReader(log), origin, Options{}, func([]event.Event) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelling gives %v", err)
	}
}

func TestBlockedReadsStarveNoOther(t *testing.T) {
	log := recording(t, "pruned-binding")
	var nest func(depth int)
	nest = func(depth int) {
		batches := 0
		result, err := Read(t.Context(), bytes.NewReader(log), origin, Options{}, func([]event.Event) error {
			if batches++; batches == 7 && depth > 0 {
				nest(depth - 1)
			}
			return nil
		})
		if err != nil || batches < 7 || result.Bytes != int64(len(log)) {
			t.Errorf("got %+v in %d batches, and %v", result, batches, err)
		}
	}
	nest(cap(workers) + 2)
}

func TestCatchUpLeavesTheUnfinishedLine(t *testing.T) {
	log := recording(t, "pruned-binding")
	var events []event.Event
	s := NewStream(origin, Options{})
	events = s.Feed(log[:10], events)
	result, err := s.CatchUp(t.Context(), bytes.NewReader(log[10:len(log)-50]), func(batch []event.Event) error {
		events = append(events, batch...)
		return nil
	})
	if err != nil || log[10+result.Bytes-1] != '\n' || s.Fed() != 10+result.Bytes {
		t.Fatalf("got %+v and %v", result, err)
	}
	if got, want := sum(s.Feed(log[10+result.Bytes:], events)), read(t, string(log), origin); !reflect.DeepEqual(got, want) {
		t.Errorf("got %s, want %s", got.counts(), want.counts())
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	copy(p, bytes.Repeat([]byte{byte(e)}, min(len(p), 1)))
	for n := 1; n < len(p); n *= 2 {
		copy(p[n:], p[:n])
	}
	return len(p), nil
}

func TestAnOverlongRecordIsRefusedWithoutBeingHeld(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow, and the race detector changes what is allocated")
	}
	const size = 8 * MaxRecord
	for _, opening := range []string{"", auditLine(2)[:100], stamp + " stdout F "} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		events, _ := readAll(t, io.MultiReader(strings.NewReader(text(auditLine(1))+opening), io.LimitReader(endless('x'), size), strings.NewReader(text("", auditLine(3)))), origin)
		runtime.ReadMemStats(&after)
		got := sum(events)
		if got.counts() != "2 events, 0 lines, 0 logged, 1 unreadable" || got.Holes[0].Place.Line != 2 || got.Requests[1].Place.Line != 3 {
			t.Errorf("%q gives %s: %+v", opening, got.counts(), got.Holes)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > size*3/4 {
			t.Errorf("%q allocates %d MiB", opening, allocated>>20)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("---\ninsertId: a\nprotoPayload:\n  serviceName: k8s.io\n  methodName: io.k8s.get\ntimestamp: 2026-03-04T10:00:00Z\n---\n"))
	f.Add([]byte(wrappers["utf-16"]([]string{auditLine(1)})))
	f.Add([]byte(wrappers["pretty-list"]([]string{auditLine(1)})))
	f.Fuzz(func(t *testing.T, input []byte) {
		events, result := readAll(t, bytes.NewReader(input), origin)
		if got := sum(events); got.Audit > 0 && result.Content != event.AuditLog || int64(len(got.Requests)) > got.Audit {
			t.Errorf("the content is %q, with %s and %d requests", result.Content, got.counts(), len(got.Requests))
		}
	})
}
