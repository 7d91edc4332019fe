package olm_test

import (
	"testing"

	. "analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/event"
)

// Each case is named after its tolerance.
func TestToleranceOfOLM(t *testing.T) {
	const collected = "open missing-object deleted olm/olm-operator-serviceaccount"
	RunEdges(t, []Edge{
		// While the pass goes on, OLM may yet make the binding through another API server.
		{"lastPass", func(s *Scene, afterInstalled float64) {
			s.Covers(0, 99)
			s.Install(BindingRef)
			s.Write(12+afterInstalled, GitOps, "delete", BindingRef)
			s.Add(Dumped, event.Event{Sighting: &event.Sighting{Object: ThePlan()}})
		}, 9.9, "", 10.1, pruned},

		// Only the times of their creates tie the binding to the CSV, whose deletion excuses the denials.
		{"slowPass", func(s *Scene, afterCSV float64) {
			s.Covers(0, 999)
			s.Write(10, OLM+"|catalog", "create", CSVRef)
			s.Write(10+afterCSV, OLM+"|catalog", "create", BindingRef)
			s.Allowed(ListNodes, TheGrant, 400)
			s.Write(410, "admin", "delete", CSVRef)
			s.Denied(ListNodes, 415, 460)
		}, 299, "", 301, "open rbac-regression unknown"},

		{"finalizing", func(s *Scene, csvWrittenAfter float64) {
			InstalledThen(99, func(s *Scene) { s.Write(40, OLM+"|olm", "delete", BindingRef) })(s)
			s.Write(40+csvWrittenAfter, OLM+"|olm", "update", CSVRef)
		}, 1.9, "", 2.1, collected},

		{"birth", func(s *Scene, afterCreate float64) {
			InstalledThen(99, func(s *Scene) { s.Write(12+afterCreate, OLM+"|olm", "delete", BindingRef) })(s)
		}, 9.9, collected, 10.1, ""},

		// Without a successor, the old CSV's deletion is an uninstall.
		{"handover", func(s *Scene, newCSVBefore float64) {
			s.Covers(-4000, 99)
			s.Write(19-newCSVBefore, OLM+"|catalog", "create", NextCSVRef)
			s.Allowed(ListNodes, TheGrant, 15)
			s.Write(19, OLM+"|olm", "delete", CSVRef)
			s.Write(20, OLM+"|olm", "delete", BindingRef)
			s.Denied(ListNodes, 25, 60)
		}, 3599, "open rbac-regression upgrade", 3601, ""},
	})
}
