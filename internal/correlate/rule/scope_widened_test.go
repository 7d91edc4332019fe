package rule_test

import (
	"testing"

	. "analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/event"
)

func TestAWidenedScope(t *testing.T) {
	everywhere := event.Permission{Verb: "list", Resource: "secrets"}
	here := event.Permission{Verb: "list", Resource: "secrets", Namespace: "shop"}
	deployment := event.Ref{Kind: event.Deployment, Namespace: "shop", Name: "cart"}
	widened := func(Allowed ...float64) func(*Scene) {
		return LogUntil(999, func(s *Scene) { s.Allowed(here, nil, Allowed...); s.Denied(everywhere, 20, 200) })
	}
	RunScenarios(t, []Scenario{
		{"widened", widened(5), "open rbac-regression scope-widened", Advises("Restore the operator's watch scope to shop", "")},
		{"restored", widened(5, 300), "resolved rbac-regression scope-widened", nil},
		{"one new request, with no rollout", func(s *Scene) { widened(5)(s); s.Write(1, OLM, "create", deployment) }, lacking, nil},
		{"after a rollout", func(s *Scene) { widened(5)(s); s.Write(18, OLM, "update", deployment) }, "open rbac-regression scope-widened", nil},
		{"both from the start", widened(19.5), lacking, Advises("Careful: this grants access to Secrets. Check whether its watch scope widened", "ClusterRole ClusterRoleBinding")},
		{"both all along", widened(5, 100), lacking, nil},
	})
}
