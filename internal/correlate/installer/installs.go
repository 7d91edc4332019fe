package installer

import (
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/event"
)

// All is every installer that is known.
type All []Installer

// Read asks each installer about a document.
func (all All) Read(object *event.Object) (facts.Reading, bool) {
	for _, installer := range all {
		if reading, ok := installer.Read(object); ok {
			return reading, true
		}
	}
	return facts.Reading{}, false
}

// Installs joins the surveys of all installers.
type Installs struct {
	Surveys []Survey
	Plans   []*Plan

	view    *evidence.View
	claimOf map[event.Ref]*Claim
	// rivals holds the claims to RBAC, where the installer lets two plans have one object.
	rivals map[event.Ref][]*Claim
	apps   map[string][]App
	limits []string
}

// Survey asks each installer about the facts, and lets the view ask in turn.
func (all All) Survey(v *evidence.View) *Installs {
	in := &Installs{view: v, claimOf: map[event.Ref]*Claim{}, rivals: map[event.Ref][]*Claim{}, apps: map[string][]App{}}
	v.Installers = in
	for _, installer := range all {
		survey := installer.Survey(v)
		in.Surveys, in.Plans = append(in.Surveys, survey), append(in.Plans, survey.Plans()...)
	}
	for c := range in.Claims {
		if old := in.claimOf[c.Ref]; c.Claimed && (old == nil || c.answersBefore(old)) {
			in.claimOf[c.Ref] = c
		}
		if c.Claimed && c.Ref.Kind.IsRBAC() && !c.Plan.Terms.Generates && !c.Plan.Unnamed {
			in.rivals[c.Ref] = append(in.rivals[c.Ref], c)
		}
	}
	for _, c := range in.claimOf {
		c.Answers = true
	}
	return in
}

// Claims yields the claims of all plans.
func (in *Installs) Claims(yield func(*Claim) bool) {
	for _, plan := range in.Plans {
		for _, c := range plan.Claims {
			if !yield(c) {
				return
			}
		}
	}
}

// Owner returns the terms of the installer that made an object, or nil.
func (in *Installs) Owner(ref event.Ref) *Terms {
	if c := in.claimOf[ref]; c != nil {
		return c.Plan.Terms
	}
	for _, survey := range in.Surveys {
		if survey.Marked(ref) {
			return survey.Terms()
		}
	}
	return nil
}

// Writer returns the terms of the installer whose own write this is, or nil.
func (in *Installs) Writer(c *facts.Change) *Terms {
	for _, survey := range in.Surveys {
		if survey.Wrote(c) {
			return survey.Terms()
		}
	}
	return nil
}

// Signature implements evidence.Installers.
func (in *Installs) Signature(c *facts.Change) string {
	for _, survey := range in.Surveys {
		if survey.Wrote(c) {
			return survey.Signature(c)
		}
	}
	return ""
}

// Labels implements evidence.Installers.
func (in *Installs) Labels(ref event.Ref) map[string]string {
	if c := in.claimOf[ref]; c != nil {
		return c.Labels
	}
	return nil
}

// Apps lists what runs, or ran, as a user.
func (in *Installs) Apps(user string) []App {
	apps, known := in.apps[user]
	if !known {
		for _, survey := range in.Surveys {
			apps = append(apps, survey.Apps(user)...)
		}
		in.apps[user] = apps
	}
	return apps
}

// Uninstall says how all that ran as a run's user was removed, or nil if something was not.
func (in *Installs) Uninstall(r *evidence.Run) *evidence.Remark {
	var first *evidence.Remark
	for _, app := range in.Apps(r.User) {
		if app.Replaced {
			continue
		}
		gone := in.view.RemovedDuring(app.Ref, r)
		if gone == nil {
			return nil
		}
		first = evidence.Earliest(first, gone)
	}
	return first
}

// Pruning says how a lost grant went with what it served, or nil if it did not.
func (in *Installs) Pruning(r *evidence.Run, loss *evidence.Loss) *Pruning {
	for _, survey := range in.Surveys {
		if pruning := survey.Pruning(r, loss); pruning != nil {
			return pruning
		}
	}
	return nil
}

// Owns reports whether an installer made an object.
func (in *Installs) Owns(ref event.Ref) bool { return in.Owner(ref) != nil }

// Claimants lists the claims to a role or binding that stood at a time, of installers that apply what they are given.
func (in *Installs) Claimants(ref event.Ref, at event.Time) []*Claim {
	return slices.DeleteFunc(slices.Clone(in.rivals[ref]), func(c *Claim) bool { return c.Retired != nil && c.Retired.Time < at })
}

// Generates reports whether a write is by an installer whose edits take no rule away.
func (in *Installs) Generates(c *facts.Change) bool {
	terms := in.Writer(c)
	return terms != nil && terms.Generates
}
