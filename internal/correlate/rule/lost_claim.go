package rule

import (
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
	"analyzerd/internal/verdict"
)

// lostClaim puts denials down to a claimed role or binding that is missing.
func lostClaim(d *Denial) *symptom.Symptom {
	behind := d.absenceBehind()
	if behind == nil {
		return nil
	}
	s, lost := d.regression(verdict.Unknown), behind.explained
	s.Join(lost)
	s.Finish(lost.End, d.Grace)
	if !slices.ContainsFunc(d.absencesOf(lost.Grant), func(a *Absence) bool { return a.covers(d.Run) && len(a.explained.Repair.Restore) == 0 }) {
		s.Repair.Grant = nil // All that it takes can be restored.
	}
	return s
}

func (d *Denial) absenceBehind() *Absence {
	var candidates []*Absence
	neverUsed := d.Run.User != "" && (d.Run.Before == nil || d.Run.Before.Grant == nil) && !d.Loss.Explains()
	if neverUsed {
		candidates = d.serving[d.Run.User]
	} else if len(d.Loss.Gone) > 0 {
		candidates = d.absences[d.Loss.Gone[0].Ref]
	}
	for _, a := range candidates {
		if a.covers(d.Run) && (neverUsed && a.wouldAllow(d.Run) || !neverUsed && a.Gone.Start == d.Loss.Gone[0].Start) {
			return a
		}
	}
	return nil
}

// covers reports whether the object may have been absent for as long as the denials went on.
func (a *Absence) covers(r *evidence.Run) bool {
	s, lag := a.explained, tolerance.CacheLag
	undated := !r.Start.Known() || a.Gone.Deleted == nil && !a.Gone.Shown.Watched
	return (undated || s.Start <= r.Start.Add(lag)) && (s.End == nil || r.Last <= s.End.Time.Add(lag))
}

// wouldAllow reports whether the object was to allow a request that its account never got to make.
func (a *Absence) wouldAllow(r *evidence.Run) bool {
	s, c := a.explained, a.Claim
	if s.Grant.Binding.Name == "" {
		return false
	}
	if allowed, known := a.EverAllowed(s.Grant.Role, r); known {
		return allowed && rbac.Reaches(s.Grant.Binding, r.Permission)
	}
	if rules := c.Plan.Rules(c, r.User); rules != nil {
		return r.AllowedBy(rules) && rbac.Reaches(s.Grant.Binding, r.Permission)
	}
	// With the rules unknown, the scope must fit.
	return c.Generated() && (r.Permission.Namespace == c.App.Namespace) == (s.Grant.Binding.Kind == event.RoleBinding)
}
