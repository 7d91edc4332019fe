package rule

import (
	"fmt"
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/fix"
	"analyzerd/internal/verdict"
)

// uninstalled ends the run of a pod that lingers after its grant went with its app.
func uninstalled(d *Denial) *symptom.Symptom {
	pruning := d.Pruning
	if pruning == nil || pruning.Upgrade != nil || pruning.Deleted == nil || d.Run.Last.Sub(pruning.Deleted.Time) > tolerance.Lingering {
		return nil
	}
	s := d.regression(verdict.Deleted)
	s.Lasting, s.End = false, &evidence.Remark{Cite: pruning.Deleted.Cite}
	return s
}

// prunedByUpgrade explains a run whose grant went with the old version.
func prunedByUpgrade(d *Denial) *symptom.Symptom {
	pruning := d.Pruning
	if pruning == nil || pruning.Upgrade == nil {
		return nil
	}
	s := d.upgradeSymptom(pruning.Upgrade)
	if s != nil && pruning.Deleted != nil {
		s.Cite(verdict.ActorLane, d.Tell("the old version's "+string(pruning.Object.Kind), pruning.Deleted))
	}
	return s
}

// deniedSinceUpgrade explains a denial that began with a new version.
func deniedSinceUpgrade(d *Denial) *symptom.Symptom {
	r := d.Run
	if r.Before != nil && r.Before.Grant != nil && !d.Installs.Owns(r.Before.Grant.Binding) {
		return nil // An upgrade does not take away what someone else gave.
	}
	for _, app := range d.Installs.Apps(r.User) {
		next := app.Upgrade
		if next == nil || next.Time > r.Lost.Time || r.Lost.Time.Sub(next.Time) > tolerance.Rollout {
			continue
		}
		// Without the old version at work in the log, nothing shows that the denial is new.
		worked := slices.ContainsFunc(d.AllowedTo(r.User), func(t *facts.Track) bool { return t.Allowed[0].Time < next.Time })
		if worked && len(r.Track.Denied) > 0 && r.Track.Denied[0].Time >= next.Time {
			return d.upgradeSymptom(next)
		}
	}
	return nil
}

// upgradeSymptom blames the new version, unless that is known to ask for the permission.
func (d *Denial) upgradeSymptom(next *installer.Upgrade) *symptom.Symptom {
	terms := next.Terms
	lacks := fmt.Sprintf("Its new %[1]s seems to lack the rule; a dump of the %[1]s would show that.", terms.App)
	if next.Asks != nil {
		if lacks = "Its new " + terms.App + " does not ask for that."; next.Asks(d.Run) {
			return nil
		}
	}
	s := d.regression(verdict.Upgrade)
	s.Key.Object, s.Cause.Object, s.Cause.Time, s.Rests = next.New, next.New, next.Time.UTC(), append(s.Rests, next.Old)
	s.Cite(verdict.PlanLane, &next.Remark)
	s.Summary = func(f *verdict.Finding) string {
		return fmt.Sprintf("%s %s since the upgrade to %s. %s", symptom.Cannot(f), symptom.Permissions(f.Permissions), next.New.Name, lacks)
	}
	s.Advice = func(_ *verdict.Finding, m *fix.Manifest) fix.Advice {
		stopgap := m.Give("what it lacks as a stopgap")
		if m.Roles != "" {
			stopgap = fmt.Sprintf("Until a %s does, the %s below is a stopgap.", terms.Package, m.Roles)
		}
		return fix.Advice{
			Now:        fmt.Sprintf("Report this to the operator's author: %s should ask for what the operator uses. %s", next.New.Name, stopgap),
			Prevention: "If a stopgap mended it, keep that until the operator's author adds the rule to the " + terms.Package + ".",
		}
	}
	return s
}
