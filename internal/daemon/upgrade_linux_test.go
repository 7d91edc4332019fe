package daemon_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// keptReport is the part of /api/v1/report that an upgrade must not change.
// It has its own types, so that renaming a JSON field fails the test too.
type keptReport struct {
	Coverage struct{ AuditEvents int64 }
	Findings []keptFinding
}

type keptFinding struct {
	ID, Kind, State, Subject string
	Cause                    struct {
		Type, Actor, Impersonator, Agent string
		Time                             time.Time
		Object                           struct{ Kind, Namespace, Name string }
	}
}

// TestAReleasesStateKeepsItsFindings gives the daemon no logs, so all that it reports comes from the state.
func TestAReleasesStateKeepsItsFindings(t *testing.T) {
	reports, err := filepath.Glob(fixtures + "/*/*/report.json")
	if err != nil || len(reports) == 0 {
		t.Fatalf("no fixture was found: %v", err)
	}
	for _, report := range reports {
		folder := filepath.Dir(report)
		t.Run(filepath.Base(filepath.Dir(folder))+"/"+filepath.Base(folder), func(t *testing.T) {
			s := newSite(t)
			s.check(os.CopyFS(s.path("state"), os.DirFS(folder)))
			s.check(os.Remove(s.path("state/report.json")))
			stored, err := os.ReadFile(report)
			s.check(err)
			var want keptReport
			s.check(json.Unmarshal(stored, &want))

			// The second start opens what this release made of the old state.
			for _, start := range []string{"first", "second"} {
				s.start()
				byID := cmpopts.SortSlices(func(a, b keptFinding) bool { return a.ID < b.ID })
				if diff := cmp.Diff(want, s.restoredReport(), byID); diff != "" {
					t.Errorf("the release (-) and the %s start (+) differ:\n%s", start, diff)
				}
				if s.stop(); s.logged(`msg="finding `) > 0 {
					t.Errorf("the %s start announced a finding:\n%s", start, s.Daemon.Output())
				}
			}
		})
	}
}

// restoredReport waits for the source to find no logs, since a backlog would hold findings back.
func (s *site) restoredReport() (report keptReport) {
	s.Helper()
	s.awaitMetric(`analyzerd_source_behind{source="file"}`, 0)
	body, err := s.Get("/api/v1/report")
	s.check(err)
	s.check(json.Unmarshal(body, &report))
	return report
}
