package rule_test

import (
	"strings"
	"testing"

	. "analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

func TestRejectedTokens(t *testing.T) {
	deployment := event.Ref{Kind: event.Deployment, Namespace: "shop", Name: "cart"}
	// rejectedAfter plays a pod at work, something at 20 s, and 401s from 30 s until a time.
	rejectedAfter := func(until float64, change func(*Scene)) func(*Scene) {
		return LogUntil(999, func(s *Scene) {
			s.NewPod("v1")
			s.Allowed(ListNodes, TheGrant, 5, 25)
			s.Rejected(Every(10, 30, until)...)
			change(s)
		})
	}
	deleted := func(s *Scene) { s.Write(20, "alice", "delete", AccountRef) }
	recreated := func(s *Scene) { deleted(s); s.Write(21, "bob", "create", AccountRef) }
	RunScenarios(t, []Scenario{
		{"deleted", rejectedAfter(990, deleted), "open rejected-token account-deleted alice", Advises("restart", "ServiceAccount")},
		{"made again", rejectedAfter(990, recreated), "open rejected-token account-recreated alice", Advises("restart", "")},
		{"no deletion is seen", rejectedAfter(990, func(*Scene) {}), "open rejected-token unknown", Advises("restart", "")},
		{"two deleted it in turn", rejectedAfter(990, func(s *Scene) {
			recreated(s)
			s.Write(23, "carol", "delete", AccountRef)
		}), "open rejected-token account-deleted", nil},
		{"the token outlived an earlier deletion", LogUntil(999, func(s *Scene) {
			recreated(s)
			s.NewPod("v1")
			s.Allowed(ListNodes, TheGrant, 30, 100)
			s.Rejected(110, 150)
		}), "open rejected-token unknown", nil},
		{"a dump shows a younger account", rejectedAfter(990, func(s *Scene) {
			s.Dump(Dumped, &event.Object{Ref: AccountRef, Created: At(21)})
		}), "open rejected-token account-recreated", nil},
		{"the pod is restarted", rejectedAfter(200, func(s *Scene) {
			recreated(s)
			s.NewPod("v1")
			s.Allowed(ListNodes, TheGrant, 205)
		}), "resolved rejected-token account-recreated alice", nil},
		{"the kubelet renews the token", rejectedAfter(200, func(s *Scene) {
			recreated(s)
			s.Allowed(ListNodes, TheGrant, 205)
		}), "resolved rejected-token account-recreated alice", nil},
		{"an uninstall whose pod is slow to stop", rejectedAfter(90, func(s *Scene) {
			deleted(s)
			s.Write(19, "alice", "delete", deployment)
		}), "", nil},
		{"another workload is removed", rejectedAfter(90, func(s *Scene) {
			deleted(s)
			s.Write(3, "alice", "update", deployment)
			s.Write(19, "alice", "delete", event.Ref{Kind: event.Deployment, Namespace: "shop", Name: "till"})
		}), "open rejected-token account-deleted alice", nil},
		{"two accounts share the address and the agent", rejectedAfter(990, func(s *Scene) {
			deleted(s)
			s.Request(24, event.Request{User: GitOps, Agent: "cart", Client: s.Client, Permission: ListNodes, Code: 200})
		}), "", limited("whose token")},
		{"a claimed account is one finding", InstalledThen(999, func(s *Scene) {
			s.Dump(Dumped, CSVObject(), RoleObject(RoleRef, 1, ListNodes), BindingObject())
			s.NewPod("v1")
			s.Allowed(ListNodes, TheGrant, 15, 25)
			deleted(s)
			s.Rejected(30, 70)
		}), "open missing-object deleted alice", nil},
		{"a pod's log alone", func(s *Scene) {
			s.Logged(event.Logged{Denial: event.Denial{Cause: event.Unauthorized}, Pod: event.Pod{Namespace: "shop", Name: "cart-1"}}, 10, 30, 50)
		}, "open rejected-token unknown", nil},
	})
}

func limited(says string) func(*testing.T, verdict.Report) {
	return func(t *testing.T, report verdict.Report) {
		if limits := strings.Join(report.Coverage.Limits, "\n"); !strings.Contains(limits, says) {
			t.Errorf("the limits lack %q:\n%s", says, limits)
		}
	}
}
