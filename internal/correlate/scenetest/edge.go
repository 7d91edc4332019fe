package scenetest

import "testing"

// Edge is a scene that turns on one tolerance of time. Below and Above are literal seconds on either
// side of it, each with the Brief of its findings. As an alias it needs no field names in tables.
type Edge = struct {
	Name      string
	Play      func(s *Scene, seconds float64)
	Below     float64
	WantBelow string
	Above     float64
	WantAbove string
}

// RunEdges plays both sides of each edge.
func RunEdges(t *testing.T, edges []Edge) {
	for _, e := range edges {
		t.Run(e.Name, func(t *testing.T) {
			RunScenarios(t, []Scenario{
				{"below", func(s *Scene) { e.Play(s, e.Below) }, e.WantBelow, nil},
				{"above", func(s *Scene) { e.Play(s, e.Above) }, e.WantAbove, nil},
			})
		})
	}
}
