package fleet

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"analyzerd/internal/correlate"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// denial is a pod's refusal some seconds into the day, with the tally of its line.
func denial(cluster string, seconds int) []event.Event {
	at := event.At(time.Date(2026, 3, 4, 0, 0, seconds, 0, time.UTC))
	logged := &event.Logged{Denial: event.Denial{Cause: event.RBAC, User: event.AccountUser("shop", "cart"), Permission: event.Permission{Verb: "list", Resource: "nodes"}}}
	return []event.Event{
		{Cluster: cluster, Time: at, Logged: logged},
		{Cluster: cluster, Time: at, Tally: &event.Tally{Content: event.PodLog, Records: 1, First: at}},
	}
}

func states(f *Fleet) string {
	var states []string
	for _, finding := range f.Report(correlate.Conditions{}).Findings {
		states = append(states, finding.Cluster+":"+string(finding.State))
	}
	return fmt.Sprint(states)
}

func TestWhichClusterAnEventIsEvidenceIn(t *testing.T) {
	for _, c := range []struct {
		name     string
		options  Options
		clusters []string
		want     string
	}{
		{"nothing of one is evidence in another", Options{}, []string{"a", "b"}, "[a:pending b:pending]"},
		{"--cluster names the unnamed", Options{Cluster: "a"}, []string{"", "a"}, "[a:open]"},
		{"a daemon does not guess", Options{}, []string{"", "a"}, "[:pending a:pending]"},
		{"replay joins the unnamed to the only name", Options{JoinUnnamed: true}, []string{"", "a"}, "[a:open]"},
		{"whichever comes first", Options{JoinUnnamed: true}, []string{"a", ""}, "[a:open]"},
		{"and not to one of two", Options{JoinUnnamed: true}, []string{"", "a", "b"}, "[:pending a:pending b:pending]"},
	} {
		c.options.Options = correlate.Defaults()
		f := New(c.options)
		for i, cluster := range c.clusters {
			f.Apply(denial(cluster, i*60))
		}
		if got, lines := states(f), f.Report(correlate.Conditions{}).Coverage.LogLines; got != c.want || lines != int64(len(c.clusters)) {
			t.Errorf("%s: got %s from %d lines, want %s", c.name, got, lines, c.want)
		}
	}
}

func TestAClusterMovesWithItsSnapshot(t *testing.T) {
	from, to := New(Options{Options: correlate.Defaults()}), New(Options{Options: correlate.Defaults()})
	from.Apply(slices.Concat(denial("a", 0), denial("b", 0)))
	var saved bytes.Buffer
	if err := from.Snapshot("a").Encode(&saved); err != nil {
		t.Fatal(err)
	}
	from.Drop("a")
	if err := to.Restore("a", &saved); err != nil {
		t.Fatal(err)
	}
	to.Apply(denial("a", 60))
	if got := states(from) + states(to); got != "[b:pending][a:open]" {
		t.Errorf("got %s", got)
	}
}

func TestRefreshJudgesUrgentNewsAtOnceAndTheRestInTurn(t *testing.T) {
	const clusters = 3 * turnsPerPass
	f := New(Options{Options: correlate.Defaults()})
	tallies := func(seconds int) {
		for i := range clusters {
			f.Apply(denial(fmt.Sprint(i), seconds)[1:])
		}
	}
	tallies(0)
	if report, more := refresh(f); more || report.Coverage.LogLines != clusters {
		t.Fatalf("the first report counts %d lines, and more is %t", report.Coverage.LogLines, more)
	}

	tallies(1)
	f.Apply(denial("9", 2))
	report, more := refresh(f)
	if !more || len(report.Findings) != 1 || report.Coverage.LogLines != clusters+turnsPerPass+2 {
		t.Fatalf("%d findings and %d lines, and more is %t", len(report.Findings), report.Coverage.LogLines, more)
	}
	for range 2 {
		report, more = refresh(f)
	}
	if whole := f.Report(correlate.Conditions{}); more || !reflect.DeepEqual(report, whole) {
		t.Errorf("more is %t, with\n%+v\nin place of\n%+v", more, report, whole)
	}
}

func refresh(f *Fleet) (report verdict.Report, more bool) {
	round := f.Begin(correlate.Conditions{})
	defer round.End()
	return round.Judge(), round.More
}

func TestASmallClusterLeavesItsShareToALargeOne(t *testing.T) {
	evictions := func(objects ...int) int64 {
		f := New(Options{Options: correlate.Defaults(), Shared: 8000})
		for i := range slices.Max(objects) {
			for cluster, count := range objects {
				if i < count {
					create := &event.Request{User: "ada", Name: fmt.Sprint("r", i), Code: 201, Decision: event.Allow}
					create.Permission = event.Permission{Verb: "create", Group: "rbac.authorization.k8s.io", Resource: "clusterroles"}
					f.Apply([]event.Event{{Cluster: fmt.Sprint(cluster), Time: event.At(time.Unix(1e9+int64(i), 0)), Request: create}})
				}
			}
		}
		return f.Report(correlate.Conditions{}).Coverage.Evictions
	}
	if uneven, even := evictions(6000, 100), evictions(6000, 6000); uneven != 0 || even < 2000 {
		t.Errorf("%d records went beside a small cluster, and %d beside a large one", uneven, even)
	}
}
