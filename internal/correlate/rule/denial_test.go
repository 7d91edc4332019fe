package rule_test

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	. "analyzerd/internal/correlate/scenetest"

	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

const lacking = "open missing-permission unknown"

func TestDenialsThroughTheirLife(t *testing.T) {
	getSecret := event.Permission{Verb: "get", Resource: "secrets", Namespace: "shop"}
	RunScenarios(t, []Scenario{
		{"once", LogUntil(99, func(s *Scene) { s.Denied(ListNodes, 20) }), "pending missing-permission unknown", Advises("If this lasts, apply", "ClusterRole ClusterRoleBinding")},
		{"once, long ago", LogUntil(4000, func(s *Scene) { s.Denied(ListNodes, 20) }), "", nil},
		{"until its binding came", LogUntil(99, func(s *Scene) { s.Denied(ListNodes, 20, 30); s.Allowed(ListNodes, TheGrant, 31) }), "", nil},
		{"lasting", LogUntil(99, func(s *Scene) { s.Denied(ListNodes, 20, 50) }), lacking, nil},
		{"for hours", LogUntil(20000, func(s *Scene) { s.Denied(ListNodes, Every(20, 20, 19990)...) }), lacking, func(t *testing.T, r verdict.Report) {
			Equal(t, event.At(r.Findings[0].FirstSeen), At(20))
		}},
		{"with a success between", LogUntil(99, func(s *Scene) {
			s.Denied(ListNodes, 20, 60)
			s.Allowed(ListNodes, nil, 40)
		}), "pending rbac-regression unknown", nil},
		{"then allowed", LogUntil(99, func(s *Scene) { s.Denied(ListNodes, 20, 50); s.Allowed(ListNodes, nil, 60) }), "resolved missing-permission unknown", nil},
		{"then no more", LogUntil(4000, func(s *Scene) { s.Denied(ListNodes, 20, 50) }), "resolved missing-permission unknown", nil},
		{"while the audit log is silent", LogUntil(99, func(s *Scene) {
			s.Denied(ListNodes, 20, 50)
			s.Add(9000, event.Event{Tally: &event.Tally{Content: event.PodLog, Records: 1, First: At(0)}})
		}), lacking, nil},
		{"twice", LogUntil(999, func(s *Scene) {
			s.Denied(ListNodes, 20, 50, 200, 250)
			s.Allowed(ListNodes, nil, 60)
		}), "open rbac-regression unknown; resolved missing-permission unknown", nil},
		{"an open watch ends late", LogUntil(99, func(s *Scene) {
			s.Denied(ListNodes, 20, 50)
			s.Request(40, event.Request{User: Operator, Permission: ListNodes, Code: 200, Decision: event.Allow}).Received = At(5)
		}), "open rbac-regression unknown", nil},
		{"another name is allowed all along", LogUntil(99, func(s *Scene) {
			for _, seconds := range []float64{5, 35, 65} {
				s.Allowed(getSecret, nil, seconds)
				s.Events[len(s.Events)-1].Request.Name = "mine"
				s.Denied(getSecret, seconds+15)
				s.Events[len(s.Events)-1].Request.Name = "theirs"
			}
		}), lacking, nil},
		{"the log covers the account's creation", LogUntil(99, func(s *Scene) {
			s.Write(1, "admin", "create", AccountRef)
			s.Allowed(getSecret, nil, 5)
			s.Denied(ListNodes, 20, 50)
		}), "open missing-permission never-granted", Advises("stop the workload", "ClusterRole ClusterRoleBinding")},
		{"but none of its reads", LogUntil(99, func(s *Scene) {
			s.Write(1, "admin", "create", AccountRef)
			s.Denied(ListNodes, 20, 50)
		}), lacking, nil},
		{"but also a loss", LogUntil(99, func(s *Scene) {
			s.Write(1, "admin", "create", AccountRef)
			s.Allowed(getSecret, TheGrant, 5)
			s.Write(10, GitOps, "delete", BindingRef)
			s.Denied(ListNodes, 20, 50)
		}), lacking, nil},
		{"a dump has no rule", LogUntil(99, func(s *Scene) {
			s.Allowed(getSecret, nil, 5)
			s.Denied(ListNodes, 20, 50)
			s.Dump(Dumped)
		}), "open missing-permission never-granted", nil},
		{"but the log holds only refusals", LogUntil(99, func(s *Scene) { s.Denied(ListNodes, 20, 50); s.Dump(Dumped) }), lacking, nil},
		{"a dump has the rule", LogUntil(99, func(s *Scene) {
			s.Allowed(getSecret, nil, 5)
			s.Denied(ListNodes, 20, 50)
			s.Dump(Dumped, BindingObject(), RoleObject(RoleRef, 1, ListNodes))
		}), lacking, nil},
		{"its namespace is being deleted", LogUntil(99, func(s *Scene) {
			s.Write(15, "admin", "delete", event.Ref{Kind: event.Namespace, Name: "shop"})
			s.Denied(ListNodes, 20, 80)
		}), "", nil},
		{"a person who tries it as the account", LogUntil(99, func(s *Scene) {
			s.Denied(ListNodes, 20, 80)
			for _, e := range s.Events[1:] {
				e.Request.Impersonator, e.Request.Agent = "alice", "kubectl"
			}
		}), "", nil},
		{"a controller that acts as the account", LogUntil(99, func(s *Scene) {
			s.Denied(ListNodes, 20, 80)
			s.Events[1].Request.Impersonator, s.Events[2].Request.Impersonator = GitOps, GitOps
		}), lacking, nil},
		{"one Secret", LogUntil(99, func(s *Scene) {
			s.Denied(getSecret, 20, 80)
			s.Events[1].Request.Name, s.Events[2].Request.Name = "pull", "pull"
		}), lacking, func(t *testing.T, r verdict.Report) {
			rule := getSecret.Rule()
			rule.ResourceNames = []string{"pull"}
			Equal(t, r.Findings[0].Repair.Grant, []verdict.ScopedRules{{Namespace: "shop", Rules: []rbacv1.PolicyRule{rule}}})
		}},
		{"two records a year ahead resolve nothing", LogUntil(99, func(s *Scene) { s.Denied(ListNodes, 20, 50); s.Covers(3e7, 3e7+2) }), lacking, nil},
		{"a person", LogUntil(99, func(s *Scene) {
			s.Denied(ListNodes, 20, 80)
			s.Events[1].Request.User, s.Events[2].Request.User = "alice", "alice"
		}), "", func(t *testing.T, r verdict.Report) { Equal(t, r.Coverage.OtherRefusals, 2) }},
	})
}
