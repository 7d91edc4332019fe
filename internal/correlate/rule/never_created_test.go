package rule_test

import (
	"testing"

	. "analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

const (
	lie         = "open lying-plan never-created"
	unknownLoss = "open missing-object unknown"
	pruned      = "open missing-object deleted cd/sync"
)

// lieButFor plays an install whose binding was never created, and one more thing.
func lieButFor(more func(*Scene)) func(*Scene) {
	return func(s *Scene) {
		s.Covers(0, 60)
		s.Install(BindingRef)
		s.Dump(Dumped, ThePlan(), CSVObject(), RoleObject(RoleRef, 1, ListNodes))
		more(s)
	}
}

func TestALieNeedsAWitnessAndProofOfAbsence(t *testing.T) {
	RunScenarios(t, []Scenario{
		{"all of it", lieButFor(func(*Scene) {}), lie, func(t *testing.T, report verdict.Report) {
			BindingIs(verdict.Contradicted)(t, report)
			restore := report.Findings[0].Repair.Restore
			Equal(t, []event.Ref{restore[0].Ref, restore[0].RoleRef}, []event.Ref{BindingRef, RoleRef})
		}},
		{"records never arrived, since an unknown time", lieButFor(func(s *Scene) {
			s.Add(40, event.Event{Hole: &event.Hole{Content: event.AuditLog, Reason: "deleted"}})
		}), unknownLoss, nil},
		{"records never arrived, since after the install", lieButFor(func(s *Scene) {
			s.Add(40, event.Event{Hole: &event.Hole{Content: event.AuditLog, First: At(30), Reason: "deleted"}})
		}), lie, nil},
		{"a dry run is no create", lieButFor(func(s *Scene) { s.Write(12, OLM, "create", BindingRef).DryRun = true }), lie, nil},
		{"a failed create is none", lieButFor(func(s *Scene) { s.Write(12, OLM, "create", BindingRef).Code = 500 }), lie, nil},
		{"a list by name proves nothing", lieButFor(func(s *Scene) { s.Write(20, "admin", "list", BindingRef) }), lie, nil},
		{"an earlier life of the name", lieButFor(func(s *Scene) {
			s.Write(3, "admin", "create", BindingRef)
			s.Write(4, "admin", "delete", BindingRef)
		}), lie, nil},
		{"the denials that follow join it", lieButFor(func(s *Scene) { s.Denied(ListNodes, 20, 55) }), lie, func(t *testing.T, report verdict.Report) {
			Equal(t, report.Findings[0].Permissions, []event.Permission{ListNodes})
		}},
		{"a denial that it does not explain stays apart", lieButFor(func(s *Scene) {
			s.Denied(event.Permission{Verb: "list", Resource: "secrets"}, 20, 55)
		}), lie + "; " + lacking, nil},
		{"it was there before the plan", lieButFor(func(s *Scene) { s.Write(3, "admin", "create", BindingRef) }), unknownLoss, nil},
		{"someone read it", lieButFor(func(s *Scene) { s.Write(20, "admin", "get", BindingRef) }), unknownLoss, nil},
		{"it allowed a request", lieButFor(func(s *Scene) { s.Allowed(ListNodes, TheGrant, 20) }), unknownLoss, nil},
		{"a broken record during the pass", lieButFor(func(s *Scene) {
			s.Add(12, event.Event{Hole: &event.Hole{Content: event.AuditLog, First: At(11.9), Unreadable: 1, Reason: "invalid JSON"}})
		}), unknownLoss, nil},
		{"a broken record long after it", lieButFor(func(s *Scene) {
			s.Add(50, event.Event{Hole: &event.Hole{Content: event.AuditLog, First: At(50), Unreadable: 1, Reason: "invalid JSON"}})
		}), lie, nil},
		{"another server took the CSV's status", lieButFor(func(s *Scene) {
			csv := CSVObject()
			csv.Operator.Updated = At(20)
			s.Add(Dumped, event.Event{Place: event.Place{Source: "more"}, Sighting: &event.Sighting{Object: csv}})
		}), unknownLoss, nil},
		{"a filter passes only the writes that state a namespace", lieButFor(func(s *Scene) {
			for _, e := range s.Events {
				if e.Request != nil && e.Request.User == OLM {
					e.Request.Namespace = "shop"
				}
			}
		}), unknownLoss, nil},
		{"a partial log", lieButFor(func(s *Scene) {
			s.Add(0, event.Event{Notice: &event.Notice{Key: "partial", Text: "Partial.", Partial: true}})
		}), unknownLoss, nil},
		{"another server fell silent", lieButFor(func(s *Scene) { s.Node = "b"; s.Covers(0, 5) }), unknownLoss, nil},
		{"another server was quiet, says its forwarder", lieButFor(func(s *Scene) {
			s.Node = "b"
			s.Covers(0, 5)
			s.Add(60, event.Event{Heartbeat: &event.Heartbeat{First: At(0), APIServer: true}})
		}), lie, nil},
		{"a generated name was not logged", lieButFor(func(s *Scene) {
			plan := ThePlan()
			plan.Version, plan.Plan.Steps[3].Name = 9, "cart-"
			s.Events[len(s.Events)-7].Sighting.Object = plan
		}), "", nil},
		{"a pause in the log", func(s *Scene) {
			s.Covers(0, 11)
			s.Covers(17, 60)
			s.Install(BindingRef)
			s.Dump(Dumped, ThePlan(), CSVObject(), RoleObject(RoleRef, 1))
		}, unknownLoss, nil},
		{"no dump", func(s *Scene) {
			s.Covers(0, 60)
			s.Install(BindingRef)
			s.Add(Dumped, event.Event{Sighting: &event.Sighting{Object: ThePlan()}})
		}, "", func(t *testing.T, report verdict.Report) {
			if !report.Claims[3].Suspect || len(report.Coverage.Limits) == 0 {
				t.Errorf("the claim is not marked suspect with a way to settle it: %+v", report)
			}
		}},
		{"a watch proves the absence, and then the mending", func(s *Scene) {
			s.Covers(0, 100)
			s.Install(BindingRef)
			s.Watched(10.5, CSVObject(), false)
			s.Watched(11.5, RoleObject(RoleRef, 1), false)
			s.Watched(13, ThePlan(), false)
			s.InSync(14, 50)
			s.Write(70, "admin", "create", BindingRef)
			binding := BindingObject()
			binding.Created = At(70)
			s.Watched(70, binding, false)
			s.InSync(100)
		}, "resolved lying-plan never-created", BindingIs(verdict.Confirmed)},
	})
}
