package rule

import (
	"fmt"
	"slices"
	"strings"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/fix"
	"analyzerd/internal/verdict"
)

// droppedByRevision explains a run by a new revision of a release that no longer gives the permission.
func droppedByRevision(d *Denial) *symptom.Symptom {
	var revision *installer.Revision
	for _, plan := range d.Installs.Plans {
		for _, next := range plan.Revisions {
			if (revision == nil || next.Time > revision.Time) && d.dropped(next) {
				revision = next
			}
		}
	}
	if revision == nil {
		return nil
	}
	s, terms := d.regression(verdict.Upgrade), revision.Plan.Terms
	s.Key.Plan, s.Cause = revision.Plan.Name, d.Loss.Cause(verdict.Upgrade, d.Loss.Edited)
	s.Cite(verdict.PlanLane, &revision.Remark)
	how := fmt.Sprintf("%s of %s %s does not give that, and %s did", revision.Name, terms.Plan, revision.Plan.Name, revision.Previous)
	if len(d.Loss.Suspects) > 0 {
		d.citeSuspects(s, &d.Loss.Blame)
	}
	if culprit := d.Loss.Culprit(); culprit != nil {
		how += ". It was applied by " + d.Actor(&culprit.Change)
	} else {
		s.Cause.Time = revision.Time.UTC()
	}
	s.Summary = lostRight(how)
	s.Advice = func(_ *verdict.Finding, m *fix.Manifest) fix.Advice {
		atSource := fmt.Sprintf("Put the rule back in the %s, or have the workload do without it.", terms.Package)
		advice := fix.Advice{Now: strings.TrimSpace(atSource + " " + revision.Undo.Advice), Command: revision.Undo.Command, Prevention: atSource}
		if m.Roles != "" {
			advice.Now += fmt.Sprintf(" The %s below is another stopgap.", m.Roles)
		}
		return advice
	}
	return s
}

// dropped takes the two revisions' own rules where they are known, and else the installer's write to the plan's object within the pass.
func (d *Denial) dropped(next *installer.Revision) bool {
	r, loss, pass := d.Run, d.Loss, next.Pass.Widen(tolerance.ClockSkew)
	inPass := !slices.ContainsFunc(loss.Suspects, func(s evidence.Suspect) bool {
		return !pass.Holds(s.Time) || d.Installs.Writer(&s.Change) != next.Plan.Terms
	})
	switch {
	case !inPass || d.fight || r.Track.Key.Admission || r.Lost.Time < pass.First || r.Before != nil && r.Before.Time > pass.Last:
		return false
	case next.Gave != nil && next.Gives != nil:
		return next.Gave(r) && !next.Gives(r) && (!next.Attempt || len(loss.Suspects) > 0) && !d.givenBack(next)
	}
	claims := d.Installs.Claimants(loss.Edited, r.Start)
	return len(loss.Suspects) > 0 && len(claims) == 1 && claims[0].Plan.Name == next.Plan.Name
}

// givenBack reports whether a later revision had the permission again before the run began.
func (d *Denial) givenBack(dropped *installer.Revision) bool {
	return slices.ContainsFunc(d.Installs.Plans, func(plan *installer.Plan) bool {
		return plan.Name == dropped.Plan.Name && slices.ContainsFunc(plan.Revisions, func(later *installer.Revision) bool {
			return later != dropped && later.Time >= dropped.Time && later.Time < d.Run.Lost.Time.Add(-tolerance.CacheLag) && (later.Gives == nil || later.Gives(d.Run))
		})
	})
}
