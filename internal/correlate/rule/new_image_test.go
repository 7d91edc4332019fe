package rule_test

import (
	"testing"

	. "analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/event"
)

func TestANewImage(t *testing.T) {
	pods := event.Permission{Verb: "list", Resource: "pods"}
	rollout := func(version string, deniedFrom float64, before func(*Scene)) func(*Scene) {
		return LogUntil(2000, func(s *Scene) {
			s.NewPod("v1")
			s.Allowed(pods, TheGrant, 5)
			before(s)
			s.NewPod(version)
			s.Allowed(pods, TheGrant, 100)
			s.Denied(ListNodes, deniedFrom, deniedFrom+20, deniedFrom+40)
		})
	}
	RunScenarios(t, []Scenario{
		{"asks for more", rollout("v2", 101, func(*Scene) {}), "open rbac-regression upgrade", Advises("go back to v1", "ClusterRole ClusterRoleBinding")},
		{"the same version", rollout("v1", 101, func(*Scene) {}), "open missing-permission unknown", nil},
		{"the old one was refused too", rollout("v2", 101, func(s *Scene) { s.Denied(ListNodes, 6) }), "open missing-permission unknown", nil},
		{"long after the rollout", rollout("v2", 1100, func(*Scene) {}), "open missing-permission unknown", nil},
	})
}
