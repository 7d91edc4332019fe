package rule_test

import (
	"testing"

	. "analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/event"
)

func TestPodsWithoutTheirAccount(t *testing.T) {
	unborn := func(more func(*Scene)) func(*Scene) {
		return LogUntil(999, func(s *Scene) {
			pods := event.Permission{Verb: "create", Resource: "pods", Namespace: "shop"}
			for _, seconds := range []float64{30, 40, 70} {
				s.Request(seconds, event.Request{User: GitOps, Permission: pods, Code: 403, Decision: event.Allow,
					Denial: &event.Denial{Cause: event.Admission, Permission: pods, Missing: []event.Ref{AccountRef}}})
			}
			more(s)
		})
	}
	stuck := &event.Object{Ref: event.Ref{Kind: event.Deployment, Namespace: "shop", Name: "cart"}, Workload: &event.Workload{Account: "cart", Stuck: At(30)}}
	RunScenarios(t, []Scenario{
		{"never made", unborn(func(*Scene) {}), "open missing-object unknown", Advises("serviceAccountName", "ServiceAccount")},
		{"deleted", unborn(func(s *Scene) { s.Write(5, "alice", "delete", AccountRef) }), "open missing-object deleted alice", nil},
		{"made at last", unborn(func(s *Scene) { s.Write(80, "bob", "create", AccountRef) }), "resolved missing-object unknown", nil},
		{"with the tokens of the old pods", unborn(func(s *Scene) {
			s.NewPod("v1")
			s.Allowed(ListNodes, TheGrant, 1)
			s.Write(5, "alice", "delete", AccountRef)
			s.Rejected(15, 90)
		}), "open rejected-token account-deleted alice", nil},
		{"a dump alone", func(s *Scene) { s.Dump(Dumped, stuck) }, "open missing-object unknown", nil},
		{"a dump and the log", unborn(func(s *Scene) { s.Dump(Dumped, stuck) }), "open missing-object unknown", nil},
		{"a stale status", func(s *Scene) { s.Dump(Dumped, stuck, &event.Object{Ref: AccountRef, Created: At(35)}) }, "", nil},
	})
}
