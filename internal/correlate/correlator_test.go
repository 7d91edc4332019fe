package correlate_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"analyzerd/internal/correlate"
	. "analyzerd/internal/correlate/scenetest"

	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

const (
	pruned      = "open missing-object deleted cd/sync"
	unknownLoss = "open missing-object unknown"
	lacking     = "open missing-permission unknown"
	edited      = "open rbac-regression edited cd/sync"
)

var addFixture = flag.Bool("add-fixture", false, "write the fixture of a new snapshot version; existing ones never change")

// prunedScene is the whole story: install, use, deletion, denials.
func prunedScene() *Scene {
	s := &Scene{}
	s.Covers(0, 99)
	s.Install()
	s.Allowed(ListNodes, TheGrant, 15)
	s.Write(20, GitOps, "delete", BindingRef)
	s.Denied(ListNodes, 25, 60)
	return s
}

// feed applies the events that play adds.
func feed(c *correlate.Correlator, play func(*Scene)) {
	s := &Scene{}
	play(s)
	for i := range s.Events {
		if r := s.Events[i].Request; r != nil {
			r.AuditID = event.AuditIDOf(fmt.Append(nil, r.AuditID.String(), "@", r.Received))
		}
		c.Apply(&s.Events[i])
	}
}

func findingsOf(c *correlate.Correlator) []verdict.Finding {
	return c.Judge(correlate.Conditions{}).Findings
}

func TestAnIDOutlivesCorrections(t *testing.T) {
	podOnly := &Scene{}
	podOnly.Logged(event.Logged{Denial: event.Denial{Cause: event.RBAC, User: Operator, Permission: ListNodes}}, 25, 60)
	withPlan := prunedScene()
	withPlan.Dump(Dumped, ThePlan(), CSVObject(), RoleObject(RoleRef, 1, ListNodes))
	live := correlate.New("", correlate.Defaults())
	var kinds, ids []string
	for _, s := range []*Scene{podOnly, prunedScene(), withPlan} {
		for i := range s.Events {
			live.Apply(&s.Events[i])
		}
		for _, f := range slices.Concat(findingsOf(live), s.Judge(t).Findings) {
			kinds, ids = append(kinds, string(f.Kind)), append(ids, f.ID)
		}
	}
	Equal(t, strings.Join(slices.Compact(kinds), " "), "missing-permission rbac-regression missing-object")
	Equal(t, len(slices.Compact(ids)), 1)
}

func TestIdleTimeMovesTheClock(t *testing.T) {
	c := correlate.New("", correlate.Defaults())
	feed(c, InstalledThen(21, func(s *Scene) { s.Write(20, GitOps, "delete", BindingRef) }))
	c.Idle(10 * time.Second)
	Equal(t, Brief(findingsOf(c)), "pending missing-object deleted cd/sync")
	c.Idle(time.Minute)
	Equal(t, Brief(c.Judge(correlate.Conditions{Behind: true}).Findings), "pending missing-object deleted cd/sync")
	Equal(t, Brief(findingsOf(c)), pruned)

	// Late records neither close it again, nor open a newer absence early.
	feed(c, func(s *Scene) { s.Covers(21, 26); s.Write(25, "eve", "delete", RoleRef) })
	Equal(t, Brief(c.Judge(correlate.Conditions{Behind: true}).Findings), pruned+"; pending missing-object deleted eve")
	Equal(t, Brief(findingsOf(c)), pruned+"; pending missing-object deleted eve")
}

func TestADenialWithoutAnAccountAwaitsTheBacklog(t *testing.T) {
	c := correlate.New("", correlate.Defaults())
	feed(c, func(s *Scene) {
		s.Logged(event.Logged{Pod: event.Pod{Namespace: "shop", Name: "cart-1"}, Denial: event.Denial{Cause: event.RBAC, Permission: ListNodes}}, 20, 60)
	})
	Equal(t, Brief(c.Judge(correlate.Conditions{Behind: true}).Findings), "pending missing-permission unknown")
	Equal(t, Brief(findingsOf(c)), lacking)
}

func TestAnAccountDoesNotTakeTheIDOfAnotherThatLacksTheSame(t *testing.T) {
	c := correlate.New("", correlate.Defaults())
	feed(c, LogUntil(99, func(s *Scene) { s.Denied(ListNodes, 20, 60) }))
	before := findingsOf(c)[0]
	feed(c, func(s *Scene) {
		s.Denied(ListNodes, 10, 70)
		s.Events[0].Request.User, s.Events[1].Request.User = GitOps, GitOps
	})
	for _, f := range findingsOf(c) {
		if (f.ID == before.ID) != (f.Subject == before.Subject) {
			t.Errorf("%s has the id %s; %s had %s", f.Subject, f.ID, before.Subject, before.ID)
		}
	}
}

func TestEndlessPatchesDoNotEraseTheCause(t *testing.T) {
	c := correlate.New("", correlate.Defaults())
	feed(c, LostBy(func(s *Scene) { s.Write(20, GitOps, "patch", RoleRef) }))
	feed(c, func(s *Scene) {
		for _, seconds := range Every(10, 100, 900) {
			s.Write(seconds, "labeller", "patch", RoleRef)
		}
	})
	Equal(t, Brief(findingsOf(c)), edited)
}

func flood(c *correlate.Correlator, count int) {
	feed(c, func(s *Scene) {
		for i := range count {
			user := event.AccountUser("flood", fmt.Sprint(i))
			s.Write(70, user, "create", event.Ref{Kind: event.ClusterRole, Name: user})
			for _, seconds := range []float64{61, 99} {
				s.Request(seconds, event.Request{User: user, Permission: ListNodes, Code: 403, Denial: &event.Denial{Cause: event.RBAC}})
			}
		}
	})
}

func smallOptions() correlate.Options {
	options := correlate.Defaults()
	options.Capacity = 200
	return options
}

func TestAFloodEvictsNoOpenFinding(t *testing.T) {
	c := CorrelatorOf(prunedScene().Events, smallOptions())
	before := findingsOf(c)
	for range 3 {
		flood(c, 2000)
		report := c.Judge(correlate.Conditions{})
		Equal(t, slices.DeleteFunc(report.Findings, func(f verdict.Finding) bool { return f.Subject != Operator }), before)
		if report.Coverage.Overflow == 0 || report.Coverage.Evictions == 0 {
			t.Errorf("the flood is not counted: %+v", report.Coverage)
		}
	}
	if records := bytes.Count(encoded(t, c), []byte("\n")); records > (5+smallOptions().Uses)*smallOptions().Capacity {
		t.Errorf("%d records are kept", records)
	}
}

func TestAnEvictionIsNoAccusation(t *testing.T) {
	c := correlate.New("", smallOptions())
	feed(c, LogUntil(99, func(s *Scene) { s.Install() }))
	flood(c, 1000)
	feed(c, func(s *Scene) {
		s.Install(BindingRef)
		s.Dump(Dumped, ThePlan(), CSVObject(), RoleObject(RoleRef, 1))
	})
	findings := slices.DeleteFunc(findingsOf(c), func(f verdict.Finding) bool { return f.Plan.Name == "" })
	Equal(t, Brief(findings), unknownLoss)
}

func TestResolvedFindingsAndRetiredClaimsExpire(t *testing.T) {
	s := prunedScene()
	s.Add(Dumped, event.Event{Sighting: &event.Sighting{Object: ThePlan()}})
	s.Write(90, "admin", "delete", CSVRef)
	c := CorrelatorOf(s.Events, correlate.Defaults())
	c.Expire(time.Hour)
	resolved := findingsOf(c)
	Equal(t, Brief(resolved), "resolved missing-object deleted cd/sync")

	feed(c, func(s *Scene) {
		s.Covers(99, 9000)
		s.Denied(event.Permission{Verb: "get", Resource: "pods"}, 8900, 8990)
	})
	c.Expire(time.Hour)
	report := c.Judge(correlate.Conditions{})
	Equal(t, len(report.Claims), 0)
	if len(report.Findings) != 1 || report.Findings[0].ID == resolved[0].ID {
		t.Errorf("want just the new finding, under a new id: %+v", report.Findings)
	}
}

// everyRecord makes a correlator that holds each sort of record.
func everyRecord() *correlate.Correlator {
	s := prunedScene()
	s.Dump(100, ThePlan(), CSVObject(), RoleObject(RoleRef, 1, ListNodes))
	s.Logged(event.Logged{Pod: event.Pod{Namespace: "shop", Name: "cart-1"}, Denial: event.Denial{Cause: event.RBAC, User: Operator, Permission: ListNodes}}, 25)
	s.Write(30, "admin", "deletecollection", event.Ref{Kind: event.Role, Namespace: "other"}).Collection = &event.Collection{LabelSelector: "a=b"}
	s.Add(80, event.Event{Hole: &event.Hole{Content: event.AuditLog, First: At(79), Unreadable: 1, Reason: "invalid JSON"}})
	s.Add(0, event.Event{Notice: &event.Notice{Key: "k", Text: "A notice."}})
	c := CorrelatorOf(s.Events, correlate.Defaults())
	c.Idle(time.Second)
	c.Judge(correlate.Conditions{})
	return c
}

func encoded(t *testing.T, c *correlate.Correlator) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := c.Snapshot().Encode(&out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestEverySnapshotVersionOpens(t *testing.T) {
	fixture := func(version int) string { return fmt.Sprintf("../../testdata/state/correlator-v%d.jsonl", version) }
	if _, err := os.Stat(fixture(correlate.SnapshotVersion)); *addFixture && err != nil {
		if err := os.WriteFile(fixture(correlate.SnapshotVersion), encoded(t, everyRecord()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want := everyRecord().Judge(correlate.Conditions{})
	for version := 1; version <= correlate.SnapshotVersion; version++ {
		saved, err := os.ReadFile(fixture(version))
		if err != nil {
			t.Fatal(err)
		}
		// The first fixture has OLM under a shorter name.
		saved = bytes.ReplaceAll(saved, []byte(event.AccountUser("olm", "olm")+`"`), []byte(OLM+`"`))
		c, err := correlate.Restore("", correlate.Defaults(), bytes.NewReader(saved))
		if err != nil {
			t.Fatal(err)
		}
		got := c.Judge(correlate.Conditions{})
		Equal(t, got.Findings, want.Findings)
		Equal(t, fmt.Sprint(got.Claims, got.Coverage), fmt.Sprint(want.Claims, want.Coverage))
	}
}

func TestABadSnapshotIsRefused(t *testing.T) {
	good := string(encoded(t, everyRecord()))
	for want, saved := range map[string]string{
		"newer":             strings.Replace(good, `"version":`, `"version":9`, 1),
		"corrupt at record": good[:strings.LastIndex(good[:len(good)-1], "\n")],
		"lacks a part":      `{"version":1,"records":1}{"plan":{}}`,
		"corrupt":           "",
	} {
		if _, err := correlate.Restore("", correlate.Defaults(), strings.NewReader(saved)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestHistoryTellsAnAccountsRequests(t *testing.T) {
	var story []string
	for _, e := range CorrelatorOf(prunedScene().Events, correlate.Defaults()).History(event.Ref{Kind: event.ServiceAccount, Name: "cart"})[0].Events {
		story = append(story, e.Summary)
	}
	Equal(t, strings.Join(story, "\n"), `created by OLM
allowed once: list nodes, through ClusterRoleBinding cart-x
denied ever since: list nodes at the cluster scope
still denied: list nodes at the cluster scope`)
}

func TestASnapshotStaysAsItWas(t *testing.T) {
	options := correlate.Defaults()
	options.Capacity = 100
	c := correlate.New("", options)
	play := func(from float64) {
		feed(c, func(s *Scene) {
			for i, seconds := range Every(1, from, from+150) {
				s.Allowed(ListNodes, TheGrant, seconds)
				s.Allowed(event.Permission{Verb: "get", Resource: fmt.Sprint(from, i)}, nil, seconds)
				s.Write(seconds, GitOps, "patch", RoleRef)
				s.Write(seconds, GitOps, "create", event.Ref{Kind: event.ClusterRole, Name: fmt.Sprint(from, i)})
			}
		})
	}
	play(0)
	snapshot := c.Snapshot()
	var before, after strings.Builder
	err := snapshot.Encode(&before)
	feed(c, func(s *Scene) { s.Denied(ListNodes, 151) })
	play(152)
	if err := errors.Join(err, snapshot.Encode(&after)); err != nil || before.String() != after.String() {
		t.Errorf("later events changed it (%v)", err)
	}
}

func TestWhichNewsIsUrgent(t *testing.T) {
	for name, c := range map[string]struct {
		play func(*Scene)
		want correlate.News
	}{
		"nothing":                      {func(*Scene) {}, correlate.NoNews},
		"an allowed request":           {func(s *Scene) { s.Allowed(ListNodes, TheGrant, 30) }, correlate.RoutineNews},
		"a read of a claimed object":   {func(s *Scene) { s.Write(30, GitOps, "get", BindingRef) }, correlate.RoutineNews},
		"the watch is still in sync":   {func(s *Scene) { s.InSync(30) }, correlate.RoutineNews},
		"a denial":                     {func(s *Scene) { s.Denied(ListNodes, 30) }, correlate.UrgentNews},
		"a claimed object is deleted":  {func(s *Scene) { s.Write(30, GitOps, "delete", BindingRef) }, correlate.UrgentNews},
		"a claimed object is made":     {func(s *Scene) { s.Write(30, GitOps, "create", BindingRef) }, correlate.UrgentNews},
		"the watch sees it go":         {func(s *Scene) { s.Watched(30, BindingObject(), true) }, correlate.UrgentNews},
		"the watch sees a CSV change":  {func(s *Scene) { s.Watched(30, CSVObject(), false) }, correlate.UrgentNews},
		"the watch sees a plan change": {func(s *Scene) { s.Watched(30, ThePlan(), false) }, correlate.UrgentNews},
		"a dump":                       {func(s *Scene) { s.Dump(30) }, correlate.UrgentNews},
	} {
		s := &Scene{}
		s.Watched(20, ThePlan(), false)
		s.Watched(20, BindingObject(), false)
		s.InSync(21)
		correlator, before := CorrelatorOf(s.Events, correlate.Defaults()), len(s.Events)
		correlator.Judge(correlate.Conditions{})
		c.play(s)
		for i := range s.Events[before:] {
			correlator.Apply(&s.Events[before+i])
		}
		if got := correlator.News(); got != c.want {
			t.Errorf("%s: %d, want %d", name, got, c.want)
		}
	}
}

func TestAStoredAcknowledgementOpens(t *testing.T) {
	const stored = `{"version":3,"records":0,"memory":{"acknowledged":[{"id":"a","story":"s","reason":"known","expires":"2026-12-29T10:00:00Z","by":"jo"}]}}`
	c, err := correlate.Restore("", correlate.Defaults(), strings.NewReader(stored))
	if err != nil {
		t.Fatal(err)
	}
	want := verdict.Acknowledgement{ID: "a", Story: "s", Reason: "known", Expires: time.Date(2026, 12, 29, 10, 0, 0, 0, time.UTC), By: "jo"}
	if !reflect.DeepEqual(c.Acknowledged(), []verdict.Acknowledgement{want}) {
		t.Errorf("%+v", c.Acknowledged())
	}
}

func TestAnAbsenceThatAWatchSawBeforeItWasDueResolves(t *testing.T) {
	c := correlate.New("", correlate.Defaults())
	feed(c, func(s *Scene) {
		installing, complete := ThePlan(), ThePlan()
		installing.Plan.Phase, installing.Plan.Installed, installing.Version, complete.Version = "Installing", 0, 1, 2
		s.Watched(10.1, installing, false)
		s.InSync(10.2)
		s.Watched(12.4, complete, false)
		for _, object := range []*event.Object{CSVObject(), {Ref: AccountRef}, RoleObject(RoleRef, 1, ListNodes)} {
			s.Watched(10.4, object, false)
		}
		s.InSync(55, 99)
	})
	Equal(t, Brief(findingsOf(c)), unknownLoss)
	feed(c, func(s *Scene) {
		binding := BindingObject()
		binding.Created = At(101)
		s.Watched(101.5, binding, false)
		s.InSync(105)
	})
	Equal(t, Brief(findingsOf(c)), "resolved missing-object unknown")
}
