package rule

import (
	"fmt"
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/event"
	"analyzerd/internal/fix"
	"analyzerd/internal/verdict"
)

// overwritten explains a run by an installer's write to a role or binding that has two owners.
func overwritten(d *Denial) *symptom.Symptom {
	loss, edited := d.Loss, d.Loss.Edited
	owners, plan := d.ownersOf(edited)
	byHand := slices.ContainsFunc(loss.Suspects, func(s evidence.Suspect) bool { return d.Installs.Writer(&s.Change) == nil })
	if len(owners) < 2 || byHand {
		return nil
	}
	s := d.regression(verdict.Overwritten)
	s.Cause, s.Key.Object, s.Key.Plan, s.Lost = loss.Cause(verdict.Overwritten, edited), edited, plan, []event.Ref{edited}
	d.citeSuspects(s, &loss.Blame)
	for _, c := range d.Installs.Claimants(edited, d.Run.Start) {
		s.Cite(verdict.PlanLane, &evidence.Remark{Cite: c.Plan.Cite, Text: fmt.Sprintf("%s %s lists %s", c.Plan.Terms.Plan, c.Plan.Name, edited)})
	}
	how := fmt.Sprintf("%s belongs to both %s", edited, symptom.Series(owners))
	if culprit := loss.Culprit(); culprit != nil {
		how += ", and was overwritten by " + d.Actor(&culprit.Change)
	} else if d.fight {
		how += ", which take it from each other in turn"
	}
	s.Summary = lostRight(how)
	d.noteBreakage(s)
	s.Advice = func(f *verdict.Finding, m *fix.Manifest) fix.Advice {
		ownNames := fmt.Sprintf("Give each owner its own name for the %s, in their charts or repositories, and apply both again. Putting it back would only break the other.", edited.Kind)
		advice := fix.Advice{Now: ownNames, Prevention: "Give each owner its own name for the object, or it will happen again."}
		if m.Roles != "" {
			advice.Now += fmt.Sprintf(" Meanwhile the %s below gives %s what it lost.", m.Roles, fix.Holder(f))
		}
		return advice
	}
	return s
}

// ownersOf names the plans that claim an object or have marked a version of it, and picks the one whose account is refused.
func (d *Denial) ownersOf(ref event.Ref) (owners []string, plan verdict.Plan) {
	claims := d.Installs.Claimants(ref, d.Run.Start)
	var names []verdict.Plan
	add := func(name verdict.Plan) {
		// Argo CD's mark leaves the namespace out.
		if !slices.ContainsFunc(names, func(n verdict.Plan) bool {
			return n.Installer == name.Installer && n.Name == name.Name && (n.Namespace == name.Namespace || name.Namespace == "")
		}) {
			names, owners = append(names, name), append(owners, name.String())
		}
	}
	for _, c := range claims {
		add(c.Plan.Name)
	}
	for _, version := range []*facts.Change{d.Loss.Had, d.Loss.Lacks} {
		// A mark stays on after its owner has let go, so where that installer's plans are known, only they count.
		if version != nil && version.Body.Mark != nil && !slices.ContainsFunc(d.Installs.Plans, func(p *installer.Plan) bool {
			return p.Terms.ID == version.Body.Mark.Installer && !p.Unnamed
		}) {
			add(verdict.Plan{Installer: version.Body.Mark.Installer, Namespace: version.Body.Mark.Namespace, Name: version.Body.Mark.Name})
		}
	}
	if i := slices.IndexFunc(claims, func(c *installer.Claim) bool { return slices.Contains(c.Accounts, d.Run.User) }); i >= 0 {
		return owners, claims[i].Plan.Name
	} else if len(names) > 0 {
		plan = names[0]
	}
	return owners, plan
}
