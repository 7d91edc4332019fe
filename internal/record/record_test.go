package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"testing"

	"analyzerd/internal/correlate"
	"analyzerd/internal/event"
	"analyzerd/internal/fleet"
)

// version1 returns records that a forwarder wrote, one a line. The file never changes.
func version1(t testing.TB) [][]byte {
	content, err := os.ReadFile("testdata/records-v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return bytes.Split(bytes.TrimSpace(content), []byte("\n"))
}

func TestVersion1KeepsEveryField(t *testing.T) {
	for i, message := range version1(t) {
		var r Record[event.Event]
		if err := json.Unmarshal(message, &r); err != nil || !Is(message) {
			t.Fatalf("record %d: %v", i+1, err)
		}
		if scanned, ok := scan(message); !ok || !reflect.DeepEqual(scanned, r) {
			t.Errorf("record %d is scanned as %+v", i+1, scanned)
		}
		if again, _ := json.Marshal(r); !bytes.Equal(again, message) {
			t.Errorf("record %d was\n%s\nand is now\n%s", i+1, message, again)
		}
	}
}

func analyze(messages ...[]byte) *fleet.Fleet {
	var sender Sender
	clusters := fleet.New(fleet.Options{Options: correlate.Defaults()})
	for _, message := range messages {
		if r, err := Decode(message); err == nil {
			events, _ := sender.Take(r, nil)
			clusters.Apply(events)
		}
	}
	return clusters
}

func TestVersion1StillGivesItsFinding(t *testing.T) {
	report := analyze(slices.Repeat(version1(t), 2)...).Report(correlate.Conditions{})
	if len(report.Findings) != 1 {
		t.Fatalf("findings: %+v", report.Findings)
	}
	f := report.Findings[0]
	got := fmt.Sprintln(f.Cluster, f.Kind, f.State, f.Subject, f.Cause.Type, f.Evidence[0].Source, report.Coverage.AuditEvents, report.Coverage.Unreadable)
	if want := "prod rbac-regression open system:serviceaccount:shop:operator unknown master-0:/var/log/audit.log:4 5 1\n"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestDecodeRefusesWhatTheCorrelatorCannotTake(t *testing.T) {
	const head = `{"analyzerd":1,"cluster":"prod","node":"a","sequence":1`
	holding := func(e string) string { return head + `,"spans":[{"events":[` + e + `]}]}` }
	for message, want := range map[string]error{
		head + `,"addedLater":1}`:                 nil,
		holding(`{"addedLater":{}}`):              nil,
		`{"analyzerd":2,"sequence":"now a text"}`: ErrNewer,
		head: ErrBroken,
		`{"analyzerd":1,"node":"a","sequence":1}`:                ErrBroken,
		holding(`{"sighting":{}}`):                               ErrBroken,
		holding(`{"tally":{},"hole":{}}`):                        ErrBroken,
		holding(`{"tally":{"records":-1}}`):                      ErrBroken,
		holding(`{"request":{"collection":{"deleted":[null]}}}`): ErrBroken,
	} {
		if _, err := Decode([]byte(message)); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", message, err, want)
		}
	}
}

// Whatever is on the topic, the analysis goes on, its state can be stored, and a second copy adds nothing.
func FuzzDecode(f *testing.F) {
	var previous []byte
	for _, message := range version1(f) {
		var r Record[json.RawMessage]
		if err := json.Unmarshal(message, &r); err != nil {
			f.Fatal(err)
		}
		for _, span := range r.Spans {
			r.Spans, r.Sequence = []Span[json.RawMessage]{span}, r.Sequence+1
			next, _ := json.Marshal(r)
			f.Add(previous, next)
			previous = next
		}
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		if scanned, ok := scan(second); ok {
			var want Record[event.Event]
			if err := json.Unmarshal(second, &want); err != nil || !reflect.DeepEqual(scanned, want) {
				t.Fatalf("scanned %+v, but encoding/json gives %+v, %v", scanned, want, err)
			}
		}
		clusters := analyze(first, second)
		once, twice := clusters.Report(correlate.Conditions{}), analyze(first, first, second, second).Report(correlate.Conditions{})
		if once.Coverage.AuditEvents != twice.Coverage.AuditEvents || once.Coverage.Unreadable != twice.Coverage.Unreadable {
			t.Errorf("once: %+v\ntwice: %+v", once.Coverage, twice.Coverage)
		}
		for _, cluster := range clusters.Clusters() {
			var stored bytes.Buffer
			if err := errors.Join(clusters.Snapshot(cluster).Encode(&stored), clusters.Restore(cluster, &stored)); err != nil {
				t.Error(err)
			}
		}
	})
}
