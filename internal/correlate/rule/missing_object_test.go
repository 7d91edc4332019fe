package rule_test

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	. "analyzerd/internal/correlate/scenetest"

	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

func TestAMissingObjectThroughItsLife(t *testing.T) {
	prune := func(s *Scene) { s.Write(20, GitOps, "delete", BindingRef) }
	sweep := func(s *Scene, user string) {
		s.Write(20, user, "deletecollection", event.Ref{Kind: event.ClusterRoleBinding}).Collection = &event.Collection{
			LabelSelector: "olm.owner=cart.v1,olm.owner.kind=ClusterServiceVersion,olm.owner.namespace=shop",
		}
	}
	RunScenarios(t, []Scenario{
		{"within the grace", InstalledThen(40, prune), "pending missing-object deleted cd/sync", nil},
		{"after it", InstalledThen(50, prune), pruned, BindingIs(verdict.Missing)},
		{"silence does not resolve it", InstalledThen(9000, prune), pruned, Advises("Stop cd/sync from deleting it", "ClusterRoleBinding")},
		{"a stray record does not move the clock", InstalledThen(40, func(s *Scene) { prune(s); s.Covers(1e6, 1e6) }), "pending missing-object deleted cd/sync", nil},
		{"made again at once", InstalledThen(99, func(s *Scene) { prune(s); s.Write(25, GitOps, "create", BindingRef) }), "", BindingIs(verdict.Confirmed)},
		{"made again later", InstalledThen(99, func(s *Scene) { prune(s); s.Write(70, "admin", "patch", BindingRef).Code = 201 }), "resolved missing-object deleted cd/sync", nil},
		{"made again through another server", InstalledThen(99, func(s *Scene) { prune(s); s.Allowed(ListNodes, TheGrant, 30) }), "", nil},
		{"the authorizer's cache lags", InstalledThen(99, func(s *Scene) { prune(s); s.Allowed(ListNodes, TheGrant, 20.1) }), pruned, nil},
		{"a dry run deletes nothing", InstalledThen(99, func(s *Scene) { s.Write(20, GitOps, "delete", BindingRef).DryRun = true }), "", nil},
		{"role and binding share a finding", InstalledThen(99, func(s *Scene) { prune(s); s.Write(21, GitOps, "delete", RoleRef) }), pruned, func(t *testing.T, r verdict.Report) {
			Equal(t, r.Findings[0].Objects, []event.Ref{RoleRef, BindingRef})
		}},
		{"two actors do not", InstalledThen(99, func(s *Scene) { prune(s); s.Write(21, "eve", "delete", RoleRef) }), pruned + "; open missing-object deleted eve", nil},
		{"part of an uninstall", InstalledThen(99, func(s *Scene) { prune(s); s.Write(25, GitOps, "delete", CSVRef) }), "", BindingIs(verdict.Retired)},
		{"uninstalled later", InstalledThen(99, func(s *Scene) { prune(s); s.Write(80, "admin", "delete", CSVRef) }), "resolved missing-object deleted cd/sync", nil},
		{"OLM's clean-up shows an uninstall that the log lacks", InstalledThen(99, func(s *Scene) { sweep(s, OLM+"|olm") }), "", BindingIs(verdict.Retired)},
		{"someone else's sweep by label", InstalledThen(99, func(s *Scene) { sweep(s, GitOps) }), pruned, nil},
		{"collected after a CSV deletion that the log lacks", InstalledThen(999, func(s *Scene) { s.Write(500, event.GarbageCollector, "delete", BindingRef) }), "", nil},
		{"a dump from before the deletion", InstalledThen(99, func(s *Scene) { prune(s); s.Dump(Dumped, CSVObject(), BindingObject(), RoleObject(RoleRef, 1)) }), pruned, nil},
		{"a dump shows it made again", InstalledThen(99, func(s *Scene) {
			prune(s)
			binding := BindingObject()
			binding.Created = At(25)
			s.Dump(Dumped, CSVObject(), binding, RoleObject(RoleRef, 1))
		}), "", nil},
		{"a dump lacks all of it, and no CSV is shown", InstalledThen(99, func(s *Scene) {
			s.Dump(Dumped, &event.Object{Ref: event.Ref{Kind: event.ClusterRole, Name: "later"}, Created: At(50)})
		}), "", BindingIs(verdict.Unverified)},
		{"a dump that may be older than the install", InstalledThen(99, func(s *Scene) { s.Dump(Dumped) }), "", BindingIs(verdict.Confirmed)},
		{"in a partial log only the watch settles it", InstalledThen(99, func(s *Scene) {
			prune(s)
			s.Add(0, event.Event{Notice: &event.Notice{Key: "partial", Text: "Partial.", Partial: true}})
		}), "pending missing-object deleted cd/sync", nil},
		{"a role is rebuilt from the CSV", InstalledThen(99, func(s *Scene) {
			s.Write(20, GitOps, "delete", RoleRef)
			s.Add(Dumped, event.Event{Sighting: &event.Sighting{Object: CSVObject()}})
		}), pruned, func(t *testing.T, r verdict.Report) {
			Equal(t, r.Findings[0].Repair.Restore[0].Rules, []rbacv1.PolicyRule{ListNodes.Rule()})
		}},
	})
}

func TestAWatchWithoutAnAuditLog(t *testing.T) {
	watching := func(more func(*Scene)) func(*Scene) {
		return func(s *Scene) {
			for _, object := range []*event.Object{CSVObject(), RoleObject(RoleRef, 1, ListNodes), BindingObject(), ThePlan()} {
				s.Watched(14, object, false)
			}
			s.InSync(15)
			more(s)
		}
	}
	RunScenarios(t, []Scenario{
		{"all there", watching(func(s *Scene) { s.InSync(99) }), "", BindingIs(verdict.Confirmed)},
		{"gone", watching(func(s *Scene) { s.Watched(20, BindingObject(), true); s.InSync(55) }), unknownLoss, nil},
		{"a broken watch proves nothing", watching(func(s *Scene) { s.Watched(20, BindingObject(), true); s.InSync(25) }), "pending missing-object unknown", nil},
		{"uninstalled", watching(func(s *Scene) {
			s.Watched(20, BindingObject(), true)
			s.Watched(21, CSVObject(), true)
			s.InSync(99)
		}), "", BindingIs(verdict.Retired)},
		{"slowly uninstalled, and being installed again", watching(func(s *Scene) {
			going, again := CSVObject(), CSVObject()
			going.Version, going.Deleting = going.Version+1, At(19)
			again.Version, again.UID, again.Created = again.Version+2, "again", At(80)
			s.Watched(19, going, false)
			s.Watched(20, BindingObject(), true)
			s.Watched(60, going, true)
			for i := range 10 {
				updated := *again
				updated.Version += uint64(i)
				s.Watched(80+float64(i), &updated, false)
			}
			s.InSync(91)
		}), "", nil},
		{"its namespace is being deleted", watching(func(s *Scene) {
			s.Watched(19, &event.Object{Ref: event.RefTo(event.Namespace, "", CSVRef.Namespace), Deleting: At(19)}, false)
			s.Watched(20, BindingObject(), true)
			s.InSync(99)
		}), "", BindingIs(verdict.Retired)},
		{"an edit, and a pod's denials", watching(func(s *Scene) {
			s.Watched(20, RoleObject(RoleRef, 2), false)
			s.Logged(event.Logged{Denial: event.Denial{Cause: event.RBAC, User: Operator, Permission: ListNodes}}, 21, 60)
		}), "open rbac-regression edited", func(t *testing.T, r verdict.Report) {
			Equal(t, r.Findings[0].LostRules, []rbacv1.PolicyRule{ListNodes.Rule()})
		}},
		{"listings without their full list", func(s *Scene) {
			s.Watched(14, CSVObject(), false)
			s.Watched(14, ThePlan(), false)
			s.InSync(15, 99)
			s.Events[2].Time = At(90)
		}, "", BindingIs(verdict.Unverified)},
	})
}

func TestDumpsAndPlansThatMislead(t *testing.T) {
	old := event.Ref{Kind: event.ClusterRole, Name: "old"}
	otherCSV := event.Ref{Kind: event.CSV, Namespace: "team", Name: CSVRef.Name}
	RunScenarios(t, []Scenario{
		{"RBAC dumped before the install", LogUntil(99, func(s *Scene) {
			s.Install()
			s.Write(8, "admin", "delete", old)
			s.Dump(Dumped, RoleObject(old, 1), ThePlan(), CSVObject())
			for i := range s.Events {
				if e := &s.Events[i]; e.Listing != nil || e.Sighting != nil && e.Sighting.Object.Ref == old {
					e.Place.Source = "early"
				}
			}
		}), "", nil},
		{"a dump of other CSVs only", LogUntil(99, func(s *Scene) {
			s.Install()
			s.Write(20, GitOps, "delete", BindingRef)
			s.Dump(Dumped, ThePlan(), RoleObject(RoleRef, 1), &event.Object{Ref: AccountRef, Created: At(11), OwnerCSVs: []string{CSVRef.Name}})
			s.Add(Dumped, event.Event{Listing: &event.Listing{Kind: event.CSV, Namespace: "shop", Since: At(Dumped)}})
		}), pruned, nil},
		{"a newer install elsewhere shared the binding", LogUntil(99, func(s *Scene) {
			s.Install()
			newer := PlanObject(CSVRef, BindingRef)
			newer.Namespace, newer.Plan.Started, newer.Plan.Installed = otherCSV.Namespace, At(14), At(15)
			s.Write(30, "bob", "delete", otherCSV)
			s.Write(31, GitOps, "delete", BindingRef)
			s.Dump(Dumped, ThePlan(), newer, CSVObject(), RoleObject(RoleRef, 1))
		}), pruned, nil},
		{"a silent server may have made it again", LogUntil(99, func(s *Scene) {
			s.Install()
			s.Write(20, GitOps, "delete", BindingRef)
			s.Add(Dumped, event.Event{Sighting: &event.Sighting{Object: ThePlan()}})
			s.Node = "b"
			s.Covers(0, 25)
		}), "pending missing-object deleted cd/sync", nil},
		{"a record some minutes ahead opens nothing", LogUntil(25, func(s *Scene) {
			s.Install()
			s.Write(20, GitOps, "delete", BindingRef)
			s.Covers(1500, 1500)
			s.Add(Dumped, event.Event{Sighting: &event.Sighting{Object: ThePlan()}})
		}), "pending missing-object deleted cd/sync", nil},
	})
}
