package release_test

import (
	"fmt"
	"strings"
	"testing"

	. "analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

const helm, flux = "ci|Helm", "flux|kustomize-controller"

func recordOf(name string, revision int) event.Ref {
	return event.RefTo(event.Secret, "shop", fmt.Sprintf("sh.helm.release.v1.%s.v%d", name, revision))
}

// document lists the account, role and binding, as applied from 10 to 12 s.
func document(ref event.Ref, installer, name string) *event.Object {
	return &event.Object{Ref: ref, Created: At(10), Release: &event.Release{
		Of: event.Mark{Installer: installer, Namespace: "shop", Name: name}, State: event.Installed, Updated: At(12),
		Passes: []event.Pass{{Revision: "1", Started: At(10), Finished: At(12)}},
		Parts:  []event.Part{{Ref: AccountRef, Says: "deployed"}, {Ref: RoleRef, Says: "deployed"}, {Ref: BindingRef, Says: "deployed"}},
	}}
}

func TestHelmsClaims(t *testing.T) {
	record, role := document(recordOf("cart", 1), event.Helm, "cart"), RoleObject(RoleRef, 1, ListNodes)
	role.Created = At(11)
	install := func(s *Scene, refs ...event.Ref) {
		s.Write(1, GitOps, "create", event.Ref{Kind: event.ClusterRoleBinding, Name: "other"})
		s.Write(10, helm, "create", record.Ref)
		for _, ref := range refs {
			s.Write(11, helm, "create", ref)
		}
		s.Write(12.5, helm, "update", record.Ref)
	}
	installed := func(then func(*Scene)) func(*Scene) {
		return LogUntil(999, func(s *Scene) {
			install(s, AccountRef, RoleRef, BindingRef)
			then(s)
			s.Dump(Dumped, record, role)
		})
	}
	RunScenarios(t, []Scenario{
		{"never created", LogUntil(999, func(s *Scene) {
			install(s, AccountRef, RoleRef)
			s.Dump(Dumped, record, role)
		}), "open lying-plan never-created", nil},
		{"the same with a pause in the log", func(s *Scene) {
			s.Covers(0, 10.5)
			s.Covers(17, 999)
			install(s, AccountRef, RoleRef)
			s.Dump(Dumped, record, role)
		}, "open missing-object unknown", nil},
		{"pruned by an upgrade that the dump is older than", installed(func(s *Scene) {
			s.Write(100, helm, "create", recordOf("cart", 2))
			s.Write(101, helm, "delete", BindingRef)
			s.Write(102, helm, "update", recordOf("cart", 2))
		}), "", BindingIs(verdict.Unverified)},
		{"uninstalled slowly, after the dump", installed(func(s *Scene) {
			s.Write(100, helm, "update", record.Ref)
			s.Write(101, helm, "delete", BindingRef)
			s.Write(200, helm, "delete", record.Ref)
		}), "", BindingIs(verdict.Retired)},
		{"the same by a program that has Helm built in", installed(func(s *Scene) {
			s.Write(100, "ci|terraform", "update", record.Ref)
			s.Write(101, "ci|terraform", "delete", BindingRef)
			s.Write(102, "ci|terraform", "update", record.Ref)
		}), "", nil},
		{"pruned by another release's upgrade", installed(func(s *Scene) {
			s.Write(100, helm, "create", recordOf("till", 7))
			s.Write(101, helm, "delete", BindingRef)
			s.Write(102, helm, "update", recordOf("till", 7))
		}), "open missing-object deleted ci", func(t *testing.T, r verdict.Report) {
			if summary := r.Findings[0].Summary; !strings.Contains(summary, "ci (Helm, release till, revision 7)") {
				t.Error(summary)
			}
		}},
	})
}

func TestTwoOwners(t *testing.T) {
	owner := func(name string) *event.Object {
		return document(event.RefTo(event.Kustomization, "shop", name), event.Flux, name)
	}
	// turns plays spells of a length, with a minute between them.
	turns := func(user string, spells int, length, until float64, owners ...*event.Object) func(*Scene) {
		return LogUntil(until, func(s *Scene) {
			s.Allowed(ListNodes, TheGrant, 50)
			for i := range spells {
				at := 100 + float64(i)*(length+60)
				s.Write(at, user, "patch", BindingRef)
				s.Denied(ListNodes, at+1, at+length)
				s.Write(at+length+1, user, "patch", BindingRef)
				s.Allowed(ListNodes, TheGrant, at+length+2, at+length+50)
			}
			s.Dump(Dumped, append(owners, RoleObject(RoleRef, 1, ListNodes), BindingObject())...)
		})
	}
	RunScenarios(t, []Scenario{
		{"once", turns(flux, 1, 60, 300, owner("a"), owner("b")), "resolved rbac-regression overwritten flux", nil},
		{"once, by hand", turns("alice", 1, 60, 300, owner("a"), owner("b")), "resolved rbac-regression edited alice", nil},
		{"in long turns", turns(flux, 3, 60, 500, owner("a"), owner("b")), "open rbac-regression overwritten", nil},
		{"no more", turns(flux, 3, 60, 999, owner("a"), owner("b")), "resolved rbac-regression overwritten", nil},
		{"two brief spells of one owner", turns("alice", 2, 5, 300), "", nil},
		{"three", turns("alice", 3, 5, 300), "open rbac-regression edited", nil},
	})
}

func TestRevisions(t *testing.T) {
	// revision is applied at a hundred times its number.
	revision := func(number int, state event.ReleaseState, gives ...event.Permission) *event.Object {
		o, at := document(recordOf("cart", number), event.Helm, "cart"), At(float64(100*number))
		r := o.Release
		r.Number, r.State, r.Updated, r.Passes = number, state, at, []event.Pass{{Revision: fmt.Sprint(number), Started: at, Finished: at}}
		r.Parts[1].Body, r.Parts[2].Body = RoleObject(RoleRef, 0, gives...), BindingObject()
		return o
	}
	deniedWith := func(records ...*event.Object) func(*Scene) {
		return LogUntil(999, func(s *Scene) {
			s.Denied(ListNodes, 900, 950)
			role := RoleObject(RoleRef, 1)
			role.Created = At(500)
			s.Dump(Dumped, append(records, role, BindingObject())...)
		})
	}
	command := func(want string) func(*testing.T, verdict.Report) {
		return func(t *testing.T, r verdict.Report) { Equal(t, r.Findings[0].Fix.Command, want) }
	}
	const upgrade, unknown = "open rbac-regression upgrade", "open missing-permission unknown"
	first := revision(1, event.Superseded, ListNodes)
	RunScenarios(t, []Scenario{
		{"the last drops it", deniedWith(first, revision(2, event.Installed)), upgrade, command("helm rollback --namespace=shop -- cart 1")},
		{"a rollback would undo more", deniedWith(first, revision(2, event.Superseded), revision(3, event.Installed)), upgrade, command("")},
		{"a later one gave it back", deniedWith(first, revision(2, event.Superseded), revision(3, event.Installed, ListNodes)), unknown, nil},
		{"it failed, and may not have been applied", deniedWith(revision(1, event.Installed, ListNodes), revision(2, event.Attempted)), unknown, nil},
	})
}
