package rule_test

import (
	"testing"

	. "analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

func TestNearMisses(t *testing.T) {
	misnamed := BindingObject()
	misnamed.Subjects[0].Namespace = "default"
	role := RoleObject(RoleRef, 1, ListNodes)
	refused := func(play func(*Scene)) func(*Scene) {
		return LogUntil(999, func(s *Scene) {
			s.Denied(ListNodes, 25, 60)
			play(s)
		})
	}
	saysNotFound := func(user string, roles ...event.Ref) func(*Scene) {
		return func(s *Scene) {
			s.Logged(event.Logged{Denial: event.Denial{Cause: event.RBAC, User: user, Permission: ListNodes, Missing: roles}}, 25, 60)
		}
	}
	RunScenarios(t, []Scenario{
		{"the fix corrects the object", refused(func(s *Scene) { s.Dump(Dumped, misnamed, role) }), "open missing-permission wrong-subject", func(t *testing.T, report verdict.Report) {
			Advises("subjects[0].namespace", "ClusterRoleBinding")(t, report)
			if got, want := report.Findings[0].Mistake, (verdict.Mistake{Field: "subjects[0].namespace", Was: "default", ShouldBe: "shop"}); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		}},
		{"the story stays once it is mended", refused(func(s *Scene) {
			mended := BindingObject()
			mended.Version = 2
			s.Watched(1, misnamed, false)
			s.Watched(1, role, false)
			s.Watched(70, mended, false)
			s.InSync(2, 990)
			s.Allowed(ListNodes, TheGrant, 75)
		}), "resolved missing-permission wrong-subject", nil},
		{"a dump from before the account", refused(func(s *Scene) {
			s.Write(20, "admin", "create", AccountRef)
			s.Dump(Dumped, misnamed, role)
		}), "open missing-permission unknown", nil},
		{"two wrong rules", refused(func(s *Scene) {
			s.Denied(event.Permission{Verb: "list", Resource: "services"}, 25, 60)
			s.Dump(Dumped, BindingObject(), RoleObject(RoleRef, 1, event.Permission{Verb: "list", Resource: "node"}))
		}), "open missing-permission unknown; open missing-permission wrong-rule", nil},
		{"a role that was deleted is no near miss", refused(func(s *Scene) {
			s.Write(10, "alice", "delete", RoleRef)
			s.Dump(Dumped, BindingObject())
		}), "open missing-permission unknown", nil},
		{"the API server's word", saysNotFound(Operator, RoleRef), "open missing-permission missing-role", Advises("roleRef", "")},
		{"a role of every cluster", saysNotFound(Operator, event.Ref{Kind: event.ClusterRole, Name: "system:discovery"}), "open missing-permission unknown", nil},
		{"a role that everyone misses", func(s *Scene) {
			saysNotFound(Operator, RoleRef)(s)
			saysNotFound(GitOps, RoleRef)(s)
		}, "open missing-permission unknown; open missing-permission unknown", nil},
	})
}
