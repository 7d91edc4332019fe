package rule_test

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "analyzerd/internal/correlate/scenetest"

	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

const edited = "open rbac-regression edited cd/sync"

func TestAnEditedGrant(t *testing.T) {
	source := event.Ref{Kind: event.ClusterRole, Name: "source"}
	bystander := event.Ref{Kind: event.ClusterRole, Name: "bystander"}
	aggregated, selected := RoleObject(RoleRef, 1), RoleObject(source, 1)
	selected.Labels = map[string]string{"aggregate": "true"}
	aggregated.Aggregates = []metav1.LabelSelector{{MatchLabels: selected.Labels}}
	getPods := event.Permission{Verb: "get", Resource: "pods"}
	RunScenarios(t, []Scenario{
		{"an edit just after the first denial", LostBy(func(s *Scene) { s.Write(25.8, "alice", "patch", RoleRef) }), "open rbac-regression unknown", nil},
		{"an edit just before the last success is a suspect too", LostBy(func(s *Scene) {
			s.Write(14.98, GitOps, "patch", RoleRef)
			s.Write(20, "alice", "patch", RoleRef)
		}), "open rbac-regression edited", nil},
		{"edited", LostBy(func(s *Scene) { s.Write(20, GitOps, "patch", RoleRef) }), edited, Advises("Undo the change to ClusterRole cart-x", "ClusterRole ClusterRoleBinding")},
		{"replaced", LostBy(func(s *Scene) {
			s.Write(17, GitOps, "delete", RoleRef)
			s.Write(17.1, GitOps, "create", RoleRef)
		}), edited, nil},
		{"an edit that the grant outlived", LostBy(func(s *Scene) { s.Write(12, GitOps, "patch", RoleRef) }), "open rbac-regression unknown", nil},
		{"an edit after the first denial", LostBy(func(s *Scene) { s.Write(40, GitOps, "patch", RoleRef) }), "open rbac-regression unknown", Advises("does not show what took it away", "ClusterRole ClusterRoleBinding")},
		{"two editors and no bodies", LostBy(func(s *Scene) {
			s.Write(18, "alice", "patch", RoleRef)
			s.Write(20, GitOps, "patch", RoleRef)
		}), "open rbac-regression edited", nil},
		{"two editors and bodies", LostBy(func(s *Scene) {
			s.Write(17, "alice", "patch", RoleRef).Object = RoleObject(RoleRef, 1, ListNodes, getPods)
			s.Write(20, GitOps, "patch", RoleRef).Object = RoleObject(RoleRef, 2)
			s.Write(22, "bob", "patch", RoleRef).Object = RoleObject(RoleRef, 3)
		}), edited, func(t *testing.T, r verdict.Report) {
			Equal(t, r.Findings[0].Repair.Grant, []verdict.ScopedRules{{Rules: []rbacv1.PolicyRule{ListNodes.Rule(), getPods.Rule()}}})
		}},
		{"a harmless edit", LostBy(func(s *Scene) { s.Write(20, "alice", "patch", RoleRef).Object = RoleObject(RoleRef, 1, ListNodes) }), "open rbac-regression unknown", nil},
		{"the watch tells which edit it was", LostBy(func(s *Scene) {
			s.Watched(1, RoleObject(RoleRef, 1, ListNodes), false)
			s.Write(16, "alice", "patch", RoleRef)
			s.Watched(16.01, RoleObject(RoleRef, 2, ListNodes), false)
			s.Watched(23.99, RoleObject(RoleRef, 3), false)
			s.Write(24, GitOps, "patch", RoleRef)
			s.Watched(1, BindingObject(), false)
			s.InSync(30)
		}), edited, nil},
		{"through aggregation", LostBy(func(s *Scene) {
			s.Write(20, GitOps, "patch", source)
			s.Write(20.1, event.RoleAggregator, "patch", RoleRef)
		}), edited, func(t *testing.T, r verdict.Report) {
			Equal(t, []event.Ref{r.Findings[0].Cause.Object}, []event.Ref{source})
		}},
		{"a selected source, not a bystander", LostBy(func(s *Scene) {
			s.Write(20, GitOps, "patch", source)
			s.Write(20.05, "alice", "patch", bystander)
			s.Write(20.1, event.RoleAggregator, "patch", RoleRef)
			s.Dump(Dumped, BindingObject(), aggregated, selected, RoleObject(bystander, 1))
		}), edited, nil},
		{"a selected source, and a deleted role that may have been one", LostBy(func(s *Scene) {
			s.Write(17, "alice", "patch", source)
			s.Write(20, GitOps, "delete", bystander)
			s.Write(20.1, event.RoleAggregator, "patch", RoleRef)
			s.Dump(Dumped, BindingObject(), aggregated, selected)
		}), "open rbac-regression edited", nil},
		{"a role that was never selected", LostBy(func(s *Scene) {
			s.Write(2, "alice", "create", bystander).Object = RoleObject(bystander, 1)
			s.Write(20, "alice", "patch", bystander)
			s.Write(20.1, event.RoleAggregator, "patch", RoleRef)
			s.Dump(Dumped, BindingObject(), aggregated, RoleObject(bystander, 2))
		}), "open rbac-regression edited", nil},
		{"the aggregator is never blamed", LostBy(func(s *Scene) { s.Write(20.1, event.RoleAggregator, "patch", RoleRef) }), "open rbac-regression edited", nil},
	})
}
