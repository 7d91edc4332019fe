package verdict

import (
	"slices"
	"testing"
	"time"

	"analyzerd/internal/event"
)

func TestAnAcknowledgementHidesNothingNew(t *testing.T) {
	now := time.Now()
	nodes, secrets := event.Permission{Resource: "nodes"}, event.Permission{Resource: "secrets"}
	known := []Finding{{ID: "a", Story: "s", Cause: Cause{Time: now}}, {ID: "m", Story: "m", Kind: MissingPermission, Permissions: []event.Permission{nodes}}}
	given := []Acknowledgement{AcknowledgementOf(&known[0], known), AcknowledgementOf(&known[1], known)}
	given[0].Expires, given[1].Expires = now.Add(time.Hour), now.Add(time.Hour)
	later := append(slices.Clone(known),
		Finding{ID: "a late victim", Story: "s", Cause: Cause{Time: now}},
		Finding{ID: "another deletion", Story: "s", Cause: Cause{Time: now.Add(time.Second)}},
		Finding{ID: "a", Cluster: "another"},
		Finding{ID: "m", Story: "m", Kind: MissingPermission, Permissions: []event.Permission{nodes, secrets}},
	)
	Acknowledge(later, map[string][]Acknowledgement{"": given}, now)
	var silenced []bool
	for _, f := range later {
		silenced = append(silenced, f.Silenced != nil)
	}
	if !slices.Equal(silenced, []bool{true, true, true, false, false, false}) {
		t.Error(silenced)
	}
}
