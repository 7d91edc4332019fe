package rule_test

import (
	"testing"

	. "analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

func TestRefusalsByAdmissionAndPodLogs(t *testing.T) {
	createJobs := event.Permission{Verb: "create", Group: "batch", Resource: "jobs", Namespace: "shop"}
	pod := event.Pod{Namespace: "shop", Name: "cart-1"}
	refused := func(s *Scene, denial event.Denial) {
		for _, seconds := range []float64{20, 60} {
			s.Request(seconds, event.Request{User: Operator, Permission: createJobs, Name: "j", Code: 403, Decision: event.Allow, Denial: &denial})
		}
	}
	finalizers := event.Logged{Pod: pod, Denial: event.Denial{
		Cause: event.OwnerFinalizers, Permission: event.Permission{Group: "batch", Resource: "jobs"}, Name: "j", ScopeUnknown: true,
		Owner: &event.OwnerType{Group: "shop.example.com", Kind: "Policy"},
	}}
	named := event.Logged{Pod: pod, Denial: event.Denial{Cause: event.RBAC, User: Operator, Permission: ListNodes}}
	nameless := event.Logged{Pod: pod, Denial: event.Denial{Cause: event.RBAC, Permission: ListNodes, ScopeUnknown: true}}
	lacks := func(want event.Permission) func(*testing.T, verdict.Report) {
		return func(t *testing.T, r verdict.Report) { Equal(t, r.Findings[0].Permissions, []event.Permission{want}) }
	}
	RunScenarios(t, []Scenario{
		{"owner-delete", LogUntil(99, func(s *Scene) { refused(s, event.Denial{Cause: event.OwnerDelete}) }), "open missing-permission owner-delete",
			lacks(event.Permission{Verb: "delete", Group: "batch", Resource: "jobs", Namespace: "shop"})},
		{"an unknown owner", LogUntil(99, func(s *Scene) { refused(s, event.Denial{Cause: event.OwnerFinalizers}) }), "open missing-permission owner-finalizers",
			lacks(event.Permission{Verb: "update", Subresource: "finalizers", Namespace: "shop"})},
		{"before 1.24 only the pod tells", LogUntil(99, func(s *Scene) {
			refused(s, event.Denial{Cause: event.Admission, Unexplained: true})
			s.Logged(finalizers, 20.1, 60.1)
		}), "open missing-permission owner-finalizers",
			lacks(event.Permission{Verb: "update", Group: "shop.example.com", Resource: "policies", Subresource: "finalizers", Namespace: "shop"})},
		{"and without it nobody does", LogUntil(99, func(s *Scene) { refused(s, event.Denial{Cause: event.Admission, Unexplained: true}) }), "", nil},
		{"another object's success changes nothing", LogUntil(99, func(s *Scene) {
			refused(s, event.Denial{Cause: event.OwnerFinalizers})
			s.Request(40, event.Request{User: Operator, Permission: createJobs, Name: "other", Code: 201})
		}), "open missing-permission owner-finalizers", Advises("does not show the owner's kind", "")},
		{"its own resolves it", LogUntil(99, func(s *Scene) {
			refused(s, event.Denial{Cause: event.OwnerFinalizers})
			s.Logged(finalizers, 20.1, 60.1)
			s.Request(70, event.Request{User: Operator, Permission: createJobs, Name: "j", Code: 201})
		}), "resolved missing-permission owner-finalizers", nil},
		{"quota", LogUntil(99, func(s *Scene) { refused(s, event.Denial{Cause: event.Quota}) }), "", nil},
		{"a pod alone", func(s *Scene) { s.Logged(named, 20, 60) }, lacking, nil},
		{"the last lines of two pods", func(s *Scene) {
			next := named
			next.Pod.Name = "cart-2"
			s.Logged(named, 20)
			s.Logged(next, 60)
		}, "pending missing-permission unknown", nil},
		{"a pod of another namespace", func(s *Scene) {
			foreign := named
			foreign.Pod.Namespace = "elsewhere"
			s.Logged(foreign, 20, 60)
		}, "pending missing-permission unknown", nil},
		{"a nameless denial joins the audit log's", LogUntil(99, func(s *Scene) { s.Denied(ListNodes, 20, 60); s.Logged(nameless, 20.1, 60.1) }), lacking, nil},
		{"also one that cleared", LogUntil(99, func(s *Scene) {
			s.Denied(ListNodes, 20)
			s.Logged(nameless, 20.1)
			s.Allowed(ListNodes, nil, 22)
		}), "", nil},
		{"alone it is the pod's", func(s *Scene) { s.Logged(nameless, 20, 60) }, lacking, func(t *testing.T, r verdict.Report) {
			Equal(t, r.Findings[0].Subject+"|"+r.Findings[0].Pod, "|shop/cart-1")
		}},
	})
}
