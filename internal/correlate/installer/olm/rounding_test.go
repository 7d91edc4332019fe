package olm_test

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

func TestTwoInstallsInOneSecond(t *testing.T) {
	upgrade := func(oldPlanName string) func(*Scene) {
		return func(s *Scene) {
			old, csv := PlanObject(CSVRef, AccountRef), CSVObject()
			old.Name, old.Plan.Steps[0].Name = oldPlanName, "cart.v0"
			for i := range old.Plan.Steps {
				old.Plan.Steps[i].CSV = "cart.v0"
			}
			csv.Operator.Replaces, csv.Operator.Phase, csv.Operator.Updated = "cart.v0", "Pending", At(12)
			csv.Operator.Unmet = []event.Unmet{{Kind: event.ServiceAccount, Name: AccountRef.Name, OtherOwner: true}}
			s.Dump(Dumped, old, PlanObject(CSVRef, AccountRef), csv, &event.Object{Ref: AccountRef, OwnerCSVs: []string{"cart.v0"}})
		}
	}
	prunedAfterDeletion := func(csvDeleted float64) func(*Scene) {
		return LogUntil(99, func(s *Scene) {
			s.Write(csvDeleted, "admin", "delete", CSVRef)
			s.Install()
			s.Write(20, GitOps, "delete", BindingRef)
			s.Dump(Dumped, ThePlan(), RoleObject(RoleRef, 1), CSVObject())
		})
	}
	RunScenarios(t, []Scenario{
		{"an upgrade whose plan sorts last", upgrade("install-0"), "open stale-owner unknown", nil},
		{"an upgrade whose plan sorts first", upgrade("install-z"), "open stale-owner unknown", nil},
		{"uninstalled just before", prunedAfterDeletion(10.2), pruned, nil},
		{"uninstalled just after", prunedAfterDeletion(10.8), "", BindingIs(verdict.Retired)},
	})
}

func TestADeletionInTheSecondOfTheStart(t *testing.T) {
	// Started 10.0, complete 10.4; deletion begins at 10.8 (stamped 10) or 11.1 (stamped 11).
	story := func(began, stamp float64, namespace, csvToo, finish bool) func(*Scene) {
		return func(s *Scene) {
			plan := ThePlan()
			plan.Plan.Installed = At(10)
			for _, o := range []*event.Object{CSVObject(), RoleObject(RoleRef, 1, ListNodes), BindingObject(), plan} {
				s.Watched(10.4, o, false)
			}
			s.InSync(10.5)
			if namespace {
				s.Watched(began, &event.Object{Ref: event.RefTo(event.Namespace, "", CSVRef.Namespace), Deleting: At(stamp)}, false)
			}
			going := CSVObject()
			going.Version, going.Deleting = 2, At(stamp)
			if csvToo {
				s.Watched(began, going, false)
			}
			s.Watched(12, BindingObject(), true)
			if finish { // OLM updates the CSV, at last, and lets it go.
				last := *going
				last.Version++
				s.Watched(60, &last, false)
				s.Watched(60.1, &last, true)
			}
			s.InSync(55, 99)
		}
	}
	RunScenarios(t, []Scenario{
		{"namespace, told apart", story(11.1, 11, true, false, false), "", nil},
		{"namespace, tied", story(10.8, 10, true, false, false), "", nil},
		{"CSV, told apart", story(11.1, 11, false, true, true), "", nil},
		{"CSV, tied", story(10.8, 10, false, true, true), "", nil},
	})
}

func TestAnEarlierPassDoesNotCloseTheWitness(t *testing.T) {
	// A first pass ends with a status write at 12.05. The last one starts at 12.9 and makes the
	// binding at 13.3, after the log's end. Someone deletes the binding before the dump.
	story := func(installed float64) func(*Scene) {
		return func(s *Scene) {
			s.Covers(0, 13.1)
			s.Install(BindingRef)
			s.Events[len(s.Events)-1].Time = At(12.05)
			plan := ThePlan()
			plan.Plan.Installed = At(installed)
			s.Dump(Dumped, plan, CSVObject(), RoleObject(RoleRef, 1, ListNodes))
		}
	}
	RunScenarios(t, []Scenario{
		{"told apart", story(12.9), unknownLoss, nil},
		{"tied", story(12), unknownLoss, nil},
	})
}

func TestAStatusFromTheSecondOfInstalled(t *testing.T) {
	// OLM looked at 12.1, before the account was made or taken over; the last pass began at 12.6.
	story := func(updated, installed float64, unmet event.Unmet) func(*Scene) {
		return func(s *Scene) {
			plan, csv := ThePlan(), CSVObject()
			plan.Plan.Installed = At(installed)
			csv.Operator.Replaces, csv.Operator.Phase, csv.Operator.Updated, csv.Operator.Unmet = "cart.v0", "Pending", At(updated), []event.Unmet{unmet}
			for _, o := range []*event.Object{plan, csv} {
				s.Add(Dumped, event.Event{Sighting: &event.Sighting{Object: o}})
			}
		}
	}
	absent := event.Unmet{Kind: event.ServiceAccount, Name: AccountRef.Name, Absent: true}
	owner := event.Unmet{Kind: event.ServiceAccount, Name: AccountRef.Name, OtherOwner: true}
	RunScenarios(t, []Scenario{
		{"absent, told apart", story(12.1, 12.6, absent), "", nil},
		{"absent, tied", story(12, 12, absent), "", nil},
		{"owner, told apart", story(12.1, 12.6, owner), "", nil},
		{"owner, tied", story(12, 12, owner), "", nil},
		{"absent, a second later", story(13, 12, absent), unknownLoss, nil},
		{"owner, a second later", story(13, 12, owner), "open stale-owner unknown", nil},
	})
}

func TestAStaleDumpFromTheSecondOfTheCreate(t *testing.T) {
	// RBAC is dumped at 11.6, between the role (11.5) and the binding (11.9). It is stale: "old" goes at 30.
	story := func(bindingMade float64) func(*Scene) {
		return LogUntil(99, func(s *Scene) {
			old := event.Ref{Kind: event.ClusterRole, Name: "old"}
			s.Install(BindingRef)
			s.Write(bindingMade, OLM+"|catalog", "create", BindingRef)
			s.Write(30, "admin", "delete", old)
			role := RoleObject(RoleRef, 1, ListNodes)
			role.Created = At(11)
			from := len(s.Events)
			s.Dump(Dumped, RoleObject(old, 1), role)
			for i := from; i < len(s.Events); i++ {
				s.Events[i].Place.Source = "early"
			}
			for _, o := range []*event.Object{ThePlan(), CSVObject()} {
				s.Add(Dumped, event.Event{Sighting: &event.Sighting{Object: o}})
			}
		})
	}
	RunScenarios(t, []Scenario{{"told apart", story(12.0), "", nil}, {"tied", story(11.9), "", nil}})
}

func TestAnEarlierLifeEndsInTheSecondOfTheStart(t *testing.T) {
	// The plan starts at 10.4, after the old binding went. Another API server takes the create.
	story := func(deleted float64) func(*Scene) {
		return LogUntil(99, func(s *Scene) {
			s.Allowed(ListNodes, TheGrant, 3)
			s.Write(deleted, GitOps, "delete", BindingRef)
			s.Install(BindingRef)
			s.Add(Dumped, event.Event{Sighting: &event.Sighting{Object: ThePlan()}})
		})
	}
	RunScenarios(t, []Scenario{{"told apart", story(9.9), "", nil}, {"tied", story(10.1), "", nil}})
}

func TestACSVThatTheWatchHadYetToHearOfIsNotGone(t *testing.T) {
	late := func(created float64) func(*Scene) {
		return func(s *Scene) {
			for _, o := range []*event.Object{RoleObject(RoleRef, 1, ListNodes), BindingObject(), ThePlan()} {
				s.Watched(12.2, o, false)
			}
			s.InSync(12.3)
			csv := CSVObject()
			csv.Created = At(created)
			s.Watched(created+2.4, csv, false)
			s.Watched(30, BindingObject(), true)
			s.InSync(55, 99)
		}
	}
	RunScenarios(t, []Scenario{
		{"it was there", late(10), unknownLoss, nil},
		{"it was installed again", late(20), "", BindingIs(verdict.Retired)},
	})
}
