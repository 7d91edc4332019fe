package recordings

import (
	"slices"
	"testing"

	"analyzerd/internal/correlate"
	"analyzerd/internal/event"
	"analyzerd/internal/fleet"
	"analyzerd/internal/record"
	"analyzerd/internal/verdict"
)

func TestABlockWaitsForAForwardersBacklog(t *testing.T) {
	csvs := parseRecording(t, "olm-collects-own-rbac").dumps["csvs.yaml"]
	for name, c := range map[string]struct {
		behind, final, open bool
	}{
		"caught up":         {open: true},
		"behind":            {behind: true},
		"no more will come": {behind: true, final: true, open: true},
	} {
		f := fleet.New(fleet.Options{Options: correlate.Defaults()})
		f.Apply([]event.Event{new(record.Sender).SetBehind("", "node-1", c.behind)})
		f.Apply(csvs)
		report := f.Begin(correlate.Conditions{Final: c.final}).Judge()
		open := slices.ContainsFunc(report.Findings, func(f verdict.Finding) bool {
			return f.Kind == verdict.BlockedInstall && f.State == verdict.Open
		})
		if open != c.open {
			t.Errorf("%s: open is %t, want %t", name, open, c.open)
		}
	}
}
