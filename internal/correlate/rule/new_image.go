package rule

import (
	"fmt"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/fix"
	"analyzerd/internal/verdict"
)

// deniedSinceNewImage explains a request that only a program's new version makes, which its user agent shows.
func deniedSinceNewImage(d *Denial) *symptom.Symptom {
	if d.Run.Before != nil || !d.Run.Audited || d.lostSomeGrant() {
		return nil
	}
	old, next := d.NewVersion(d.Run)
	if next == nil {
		return nil
	}
	s, program := d.regression(verdict.Upgrade), next.Key.Agent
	s.Cause.Time = next.First.Time.UTC()
	s.Cite(verdict.AllowedLane, &evidence.Remark{Cite: old.First, User: s.Subject, Text: program + " " + old.Key.Version + " is at work, and is not refused this"})
	s.Cite(verdict.PlanLane, &evidence.Remark{Cite: next.First, User: s.Subject, Text: "first request of " + program + " " + next.Key.Version})
	s.Summary = func(f *verdict.Finding) string {
		return fmt.Sprintf("%s %s since %s went from %s to %s. The old version is not seen to ask for that.",
			symptom.Cannot(f), symptom.Permissions(f.Permissions), program, old.Key.Version, next.Key.Version)
	}
	s.Advice = func(_ *verdict.Finding, m *fix.Manifest) fix.Advice {
		const prevention = "Upgrade the RBAC along with the image: the new version's chart or manifests should have the rule."
		return fix.Advice{Now: prevention + " Or go back to " + old.Key.Version + ". " + m.Give("what it lacks as a stopgap"), Prevention: prevention}
	}
	return s
}
