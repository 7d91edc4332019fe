package report

import (
	"slices"
	"strings"
	"testing"

	"analyzerd/internal/verdict"
)

func TestOnlyWatchingAllOfItIsAnAllClear(t *testing.T) {
	for _, state := range verdict.Sights() {
		r := reportOf()
		r.Status = &verdict.Status{State: state}
		if clear := state == verdict.Watching; strings.HasPrefix(headline(r), "No findings") != clear || (toneOf(r) == good) != clear {
			t.Errorf("%s: %s, %s", state, headline(r), toneOf(r))
		}
	}
	r := reportOf()
	if r.Coverage.Filtered = 12; headline(r) != "None of 12 findings match this filter." || toneOf(r) == good {
		t.Errorf("%s, %s", headline(r), toneOf(r))
	}
}

func TestWhatClustersShareIsSaidOnce(t *testing.T) {
	c := &verdict.Coverage{Clusters: make([]verdict.Cluster, 3), Limits: []string{
		"Cluster a: No log: none.", "Cluster a: No dump.", "Cluster b: No log: none.", "Cluster c: No log: none.", "Cluster c: No dump.", "Cluster c: A hole.", "Left out: 3.",
	}}
	if got := sharedLimits(c); !slices.Equal(got, []string{"All clusters: No log: none.", "Clusters a and c: No dump.", "Cluster c: A hole.", "Left out: 3."}) {
		t.Errorf("%q", got)
	}
}
