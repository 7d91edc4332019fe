package evidence_test

import (
	"testing"

	. "analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/event"
)

func TestSeveralWritesThatEachLookSufficient(t *testing.T) {
	const deletedBy, editedBy = "open rbac-regression deleted", "open rbac-regression edited"
	renamed := BindingObject()
	renamed.Name = "renamed"
	rename := func(body *event.Object, then func(*Scene)) func(*Scene) {
		return LostBy(func(s *Scene) {
			s.Write(2, "admin", "create", RoleRef).Object = RoleObject(RoleRef, 1, ListNodes)
			s.Write(16, "alice", "create", renamed.Ref).Object = body
			s.Write(17, "alice", "delete", BindingRef)
			then(s)
		})
	}
	stranger := BindingObject()
	stranger.Name, stranger.Subjects = renamed.Name, nil
	bobDeletes := func(s *Scene) { s.Write(22, "bob", "delete", renamed.Ref) }
	RunScenarios(t, []Scenario{
		{"the role goes, and its binding is cleared away", LostBy(func(s *Scene) {
			s.Write(17, "alice", "delete", RoleRef)
			s.Write(22, "janitor", "delete", BindingRef)
		}), deletedBy + " alice", nil},
		{"the binding goes, and its role is cleared away", LostBy(func(s *Scene) {
			s.Write(17, "alice", "delete", BindingRef)
			s.Write(22, "janitor", "delete", RoleRef)
		}), deletedBy + " alice", nil},
		{"two servers' clocks cannot tell which went first", LostBy(func(s *Scene) {
			s.Write(18, "alice", "delete", BindingRef)
			s.Node = "other"
			s.Covers(0, 999)
			s.Write(17, "janitor", "delete", RoleRef)
			s.Node = ""
		}), deletedBy, nil},
		{"the rule goes, and the binding is cleared away", LostBy(func(s *Scene) {
			s.Write(2, "admin", "create", RoleRef).Object = RoleObject(RoleRef, 1, ListNodes)
			s.Write(17, "alice", "update", RoleRef).Object = RoleObject(RoleRef, 2)
			s.Write(22, "janitor", "delete", BindingRef)
		}), editedBy + " alice", Advises("Undo the change", "ClusterRole ClusterRoleBinding")},
		{"renamed, then deleted", rename(renamed, bobDeletes), deletedBy + " bob", nil},
		{"renamed, then the rule goes", rename(renamed, func(s *Scene) {
			s.Write(22, "bob", "update", RoleRef).Object = RoleObject(RoleRef, 2)
		}), editedBy + " bob", nil},
		{"perhaps renamed, then deleted", rename(nil, bobDeletes), deletedBy, nil},
		{"the new binding was another's", rename(stranger, bobDeletes), deletedBy + " alice", nil},
	})
}
