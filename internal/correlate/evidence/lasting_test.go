package evidence_test

import (
	"strings"
	"testing"

	. "analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/event"
)

const (
	open    = "open missing-permission unknown"
	pending = "pending missing-permission unknown"
	day     = 24 * 3600
)

var listPods = event.Permission{Verb: "list", Resource: "pods"}

func TestAPodsLogTellsLastingFromHarmless(t *testing.T) {
	line := event.Logged{Denial: event.Denial{Cause: event.RBAC, User: Operator, Permission: ListNodes}}
	opening, fatal := line, line
	opening.Opening, fatal.Fatal = true, true
	bursts := func(logged event.Logged, times ...float64) func(*Scene) {
		return func(s *Scene) {
			for _, seconds := range times {
				s.Logged(logged, seconds)
				s.WorksOn(seconds+2, logged)
			}
		}
	}
	dies := func(then func(*Scene)) func(*Scene) {
		return func(s *Scene) {
			s.Source = "web/0.log"
			s.Logged(fatal, 10)
			then(s)
		}
	}
	goesOn := func(source string) func(*Scene) {
		return func(s *Scene) {
			s.Add(99, event.Event{Place: event.Place{Source: source}, Tally: &event.Tally{Content: event.PodLog, Records: 9, First: At(20)}})
		}
	}
	RunScenarios(t, []Scenario{
		{"it keeps trying", bursts(line, 0, 74), open, nil},
		{"bursts far apart", bursts(line, 0, 76), pending, nil},
		{"no work between them", func(s *Scene) { s.Logged(line, 0, 600) }, open, nil},
		{"seven bursts", bursts(line, Every(300, 0, 1800)...), pending, nil},
		{"eight bursts", bursts(line, Every(300, 0, 2100)...), open, nil},
		{"a probe at each of many starts", bursts(opening, Every(31, 0, 900)...), pending, nil},
		{"starts in quick succession", bursts(opening, 0, 29, 58), open, nil},
		{"it dies", dies(goesOn("other/0.log")), open, nil},
		{"its next start works", dies(goesOn("web/1.log")), pending, nil},
		{"it may yet start again", dies(func(*Scene) {}), pending, nil},
	})
}

func TestTheAuditLogTellsLastingFromHarmless(t *testing.T) {
	// starts plays a new pod at each time, which is refused and makes its next request a while later, if at all.
	starts := func(next, until float64, times ...float64) func(*Scene) {
		return LogUntil(until, func(s *Scene) {
			for _, seconds := range times {
				s.NewPod("v1")
				if s.Denied(ListNodes, seconds); next > 0 {
					s.Allowed(listPods, TheGrant, seconds+next)
				}
			}
		})
	}
	RunScenarios(t, []Scenario{
		{"a probe at each start", starts(9, 999, 0, 300, 600), pending, nil},
		{"each start ends with it", starts(11, 999, 0, 300, 600), open, nil},
		{"a container starts again in its pod", LogUntil(999, func(s *Scene) {
			s.NewPod("v1")
			for _, seconds := range []float64{0, 300} {
				s.Denied(ListNodes, seconds)
				s.Allowed(listPods, TheGrant, seconds+1)
				s.Allowed(event.Permission{Verb: "watch", Resource: "pods"}, TheGrant, seconds+2)
			}
		}), pending, nil},
		{"a running program is refused now and then", LogUntil(999, func(s *Scene) {
			s.NewPod("v1")
			for _, seconds := range []float64{0, 300} {
				s.Denied(ListNodes, seconds)
				s.Allowed(listPods, TheGrant, seconds+1)
			}
		}), open, nil},
		{"a nightly job, at noon", starts(0, 1.5*day, 0, day), open, nil},
		{"a nightly job that missed its run", starts(0, 2.1*day, 0, day), "resolved missing-permission unknown", nil},
		{"two runs more than a night apart", starts(0, 1.5*day, 0, 1.1*day), "", nil},
		{"two installs that start before their binding", func(s *Scene) {
			starts(0, 1.5*day, 0, day)(s)
			s.Allowed(ListNodes, TheGrant, day+3)
		}, "", nil},
	})
}

func TestADumpThatAllowsWhatIsRefusedIsSaid(t *testing.T) {
	s := &Scene{}
	s.Covers(0, 99)
	s.Denied(ListNodes, 25, 60)
	s.Dump(Dumped, RoleObject(RoleRef, 1, ListNodes), BindingObject())
	report := s.Judge(t)
	if Equal(t, Brief(report.Findings), open); !strings.Contains(strings.Join(report.Coverage.Limits, " "), "the log is trusted") {
		t.Errorf("the limits are %q", report.Coverage.Limits)
	}
}

func TestOneDenialIsEnoughForAProvenLoss(t *testing.T) {
	other := BindingObject()
	other.Name = "other"
	role := RoleObject(RoleRef, 1, ListNodes)
	refusedOnce := func(verb string, more func(*Scene)) func(*Scene) {
		return LogUntil(day, func(s *Scene) {
			s.NewPod("v1")
			s.Allowed(ListNodes, TheGrant, 5)
			s.Write(18, "alice", verb, BindingRef)
			s.Denied(ListNodes, 25)
			more(s)
		})
	}
	RunScenarios(t, []Scenario{
		{"a dump proves it, and silence does not end it", refusedOnce("delete", func(s *Scene) { s.Dump(Dumped, role) }), "open rbac-regression deleted alice", nil},
		{"the log shows nothing that gives it back", refusedOnce("delete", func(*Scene) {}), "open rbac-regression deleted alice", nil},
		{"another binding may give it", refusedOnce("delete", func(s *Scene) { s.Write(30, "bob", "create", other.Ref) }), "", nil},
		{"another binding gives it", refusedOnce("delete", func(s *Scene) { s.Dump(Dumped, role, other) }), "", nil},
		{"an edit of unknown content proves nothing", refusedOnce("patch", func(*Scene) {}), "", nil},
		{"it is put back", refusedOnce("delete", func(s *Scene) { s.Write(100, "bob", "create", BindingRef) }), "resolved rbac-regression deleted alice", nil},
		{"a dump shows that its account went, and not when", refusedOnce("delete", func(s *Scene) {
			s.Dump(Dumped, role)
			s.Add(Dumped, event.Event{Listing: &event.Listing{Kind: event.ServiceAccount, Since: At(Dumped)}})
		}), "", nil},
		{"the old pod of a rollout", refusedOnce("delete", func(s *Scene) {
			s.NewPod("v2")
			s.Allowed(listPods, TheGrant, 40)
			s.Dump(Dumped, role)
		}), "", nil},
	})
}
