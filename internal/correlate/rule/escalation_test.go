package rule_test

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	. "analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

func TestAnEscalation(t *testing.T) {
	denial := event.Denial{Cause: event.Escalation, Lacking: []rbacv1.PolicyRule{{Verbs: []string{"*"}, APIGroups: []string{""}, Resources: []string{"pods"}}}}
	RunScenarios(t, []Scenario{{"what it hands out", LogUntil(99, func(s *Scene) {
		for _, seconds := range []float64{20, 60} {
			refused := s.Write(seconds, Operator, "create", event.Ref{Kind: event.Role, Namespace: "shop", Name: "worker"})
			refused.Code, refused.Denial = 403, &denial
		}
	}), "open missing-permission escalation", func(t *testing.T, r verdict.Report) {
		Equal(t, r.Findings[0].Permissions, []event.Permission{{Verb: "*", Resource: "pods", Namespace: "shop"}})
		Advises("Do not grant escalate", "Role RoleBinding")(t, r)
	}}})
}
