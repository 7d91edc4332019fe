package rule_test

import (
	"testing"

	. "analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/event"
)

func TestAGrantThatWentWithItsNamespace(t *testing.T) {
	namespace := event.Ref{Kind: event.Namespace, Name: "tenant"}
	listPods := event.Permission{Verb: "list", Resource: "pods", Namespace: "tenant"}
	grant := &event.Grant{Binding: event.Ref{Kind: event.RoleBinding, Namespace: "tenant", Name: "cart"}, Role: RoleRef}
	emptied := func(before func(*Scene)) func(*Scene) {
		return LogUntil(999, func(s *Scene) {
			s.Allowed(listPods, grant, 5, 15)
			before(s)
			s.Write(22, event.NamespaceController, "deletecollection", event.Ref{Kind: event.RoleBinding, Namespace: "tenant"}).Collection = &event.Collection{}
			s.Denied(listPods, 25, 60)
		})
	}
	RunScenarios(t, []Scenario{
		{"by a user", emptied(func(s *Scene) { s.Write(12, "alice", "delete", namespace) }), "open rbac-regression namespace-deleted alice", Advises("Take tenant out", "")},
		{"before the log began", emptied(func(*Scene) {}), "open rbac-regression namespace-deleted", nil},
		{"by two users", emptied(func(s *Scene) {
			s.Write(12, "alice", "delete", namespace)
			s.Write(13, "bob", "delete", namespace)
		}), "open rbac-regression namespace-deleted", nil},
		{"after the first denial", LogUntil(999, func(s *Scene) {
			s.Allowed(listPods, grant, 5, 15)
			s.Write(20, "bob", "patch", RoleRef)
			s.Denied(listPods, 25, 60)
			s.Write(29, "alice", "delete", namespace)
		}), "open rbac-regression edited bob", nil},
		{"after its binding", emptied(func(s *Scene) {
			s.Write(18, "bob", "delete", grant.Binding)
			s.Write(20, "alice", "delete", namespace)
		}), "open rbac-regression deleted bob", nil},
	})
}
