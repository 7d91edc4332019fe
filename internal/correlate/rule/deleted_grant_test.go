package rule_test

import (
	"testing"

	. "analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

func TestADeletedGrant(t *testing.T) {
	RunScenarios(t, []Scenario{
		{"deleted", LostBy(func(s *Scene) { s.Write(20, GitOps, "delete", BindingRef) }), "open rbac-regression deleted cd/sync", func(t *testing.T, r verdict.Report) {
			repair := r.Findings[0].Repair
			Equal(t, []event.Ref{repair.Restore[0].Ref, repair.Restore[0].RoleRef}, []event.Ref{BindingRef, RoleRef})
			Equal(t, repair.Grant, nil)
		}},
		{"deleted under another's name", LostBy(func(s *Scene) { s.Write(20, GitOps, "delete", BindingRef).Impersonator = "alice" }), "open rbac-regression deleted cd/sync",
			func(t *testing.T, r verdict.Report) { Equal(t, r.Findings[0].Cause.Impersonator, "alice") }},
		{"a binding is restored for all whom it served", LostBy(func(s *Scene) {
			s.Request(10, event.Request{User: GitOps, Permission: ListNodes, Code: 200, Decision: event.Allow, Grant: TheGrant})
			s.Write(20, "alice", "delete", BindingRef)
		}), "open rbac-regression deleted alice", func(t *testing.T, r verdict.Report) {
			subjects := r.Findings[0].Repair.Restore[0].Subjects
			Equal(t, subjects[0].Name+" "+subjects[1].Name, "sync cart")
		}},
		{"binding cluster-admin again is warned of", LogUntil(99, func(s *Scene) {
			s.Allowed(ListNodes, &event.Grant{Binding: BindingRef, Role: event.Ref{Kind: event.ClusterRole, Name: "cluster-admin"}}, 15)
			s.Write(20, "alice", "delete", BindingRef)
			s.Denied(ListNodes, 25, 60)
		}), "open rbac-regression deleted alice", Advises("access to Secrets, the right to run commands in pods, the right to make accounts' tokens", "ClusterRoleBinding")},
		{"an edit, and a deletion that the log missed", LostBy(func(s *Scene) {
			s.Write(20, "alice", "patch", BindingRef)
			s.Dump(Dumped, RoleObject(RoleRef, 1, ListNodes))
		}), "open rbac-regression deleted", nil},
		{"its watch follows", LostBy(func(s *Scene) {
			s.Write(20, GitOps, "delete", BindingRef)
			s.Denied(event.Permission{Verb: "watch", Resource: "nodes"}, 300, 400)
		}), "open rbac-regression deleted cd/sync", nil},
		{"deleted, then back", LostBy(func(s *Scene) {
			s.Write(20, GitOps, "delete", BindingRef)
			s.Write(70, "admin", "create", BindingRef)
		}), "resolved rbac-regression deleted cd/sync", Advises("Nothing is needed now. Stop cd/sync from deleting it", "")},
	})
}
