package evidence

import (
	"slices"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
)

// This file is about several writes that each look sufficient. Of those to one grant the first took the
// permission, and the others cleared up what was dead. Of those to several grants it was the last.

// firstDeleter says who first deleted a part of a grant, and puts that absence first.
func (v *View) firstDeleter(gone []*Absence, r *Run) Blame {
	lead := v.Deleter(gone[0])
	if gone[0].Deleted == nil {
		return lead
	}
	if len(gone) > 1 {
		other := v.Deleter(gone[1])
		both := blame(slices.Concat(lead.Suspects, other.Suspects), "")
		switch a, b := gone[0].Deleted, gone[1].Deleted; {
		case b == nil && gone[1].Start < a.Start():
			gone[0], gone[1] = gone[1], gone[0]
			return other
		case b == nil, !both.Contested(), !mayPrecede(&b.Change, &a.Change), other.first() == nil:
		case mayPrecede(&a.Change, &b.Change):
			return both
		default:
			gone[0], gone[1], lead = gone[1], gone[0], other
		}
	}
	return blame(lead.Suspects, v.unseenReturn(gone[0], r))
}

// editBefore returns the loss by an edit, if bodies show that another user had broken the grant before it was deleted.
func (v *View) editBefore(r *Run, loss Loss, gone []*Absence) *Loss {
	for _, a := range gone {
		if a.Deleted == nil {
			return nil
		}
		loss.window = loss.window.before(instant{a.Deleted.Start(), a.Deleted.Node})
	}
	v.findEdit(r, &loss)
	broke := loss.Lacks != nil && loss.Mended == nil && loss.Lacks.Op.Writes() && loss.window.holds(loss.Lacks)
	if !broke || loss.Lacks.Writer == gone[0].Deleted.Writer {
		return nil
	}
	if deletion := gone[0].Deleted; mayPrecede(&deletion.Change, loss.Lacks) {
		loss.Blame = blame(append(loss.Suspects, v.Deleter(gone[0]).Suspects...), loss.Doubt)
	}
	return &loss
}

// lastToGo looks for another grant that still gave the permission when the one last used was lost, as after a rename.
func (v *View) lastToGo(r *Run, loss *Loss) *Loss {
	for _, grant := range v.otherGrants(r, loss) {
		first := loss.first()
		if first == nil || grant.Binding == loss.Binding {
			continue
		}
		gives, known := v.gaveAt(grant, loss.Role, r, &first.Change)
		if known && !gives {
			continue
		}
		other := v.explain(r, Loss{Grant: grant, LastUse: loss.LastUse, Track: loss.Track, window: loss.window.after(instant{first.Start(), first.Node})})
		next := other.first()
		both := blame(slices.Concat(loss.Suspects, other.Suspects), loss.Doubt)
		switch {
		case next == nil || !both.Contested() || next.Cite == first.Cite:
		case gives && !mayPrecede(&next.Change, &first.Change):
			loss = other
		default:
			loss.Blame = both
		}
	}
	return loss
}

// otherGrants lists those that bodies show for a run's user, and the bindings of unknown content that the culprit made just before.
func (v *View) otherGrants(r *Run, loss *Loss) (grants []event.Grant) {
	for _, life := range v.BindingsOf(r.User) {
		if rbac.Reaches(life.Ref, r.Permission) {
			grants = append(grants, event.Grant{Binding: life.Ref, Role: life.Newest().Object.RoleRef})
		}
	}
	culprit := loss.Culprit()
	if culprit == nil || culprit.Op != facts.Deleted || culprit.Ref != loss.Binding {
		return grants
	}
	around := facts.Span{First: culprit.Time, Last: culprit.Time}.Widen(tolerance.Cleanup)
	for _, life := range v.LivesIn(loss.Binding.Kind, loss.Binding.Namespace) {
		if made := life.Last(around.First, min(around.Last, r.Lost.Time), facts.Created); made != nil && made.Body == nil && made.Writer == culprit.Writer {
			grants = append(grants, event.Grant{Binding: life.Ref})
		}
	}
	return grants
}

// gaveAt reports whether a grant allowed a run's request at the time of a write, and whether that is known. One role is known to.
func (v *View) gaveAt(grant event.Grant, allowing event.Ref, r *Run, write *facts.Change) (gives, known bool) {
	at := func(ref event.Ref) *facts.Change {
		return v.Life(ref).Last(0, write.Time.Add(tolerance.Propagation), facts.Created, facts.Edited, facts.Deleted, facts.Sighted, facts.Gone)
	}
	binding, role := at(grant.Binding), at(grant.Role)
	for _, c := range [...]*facts.Change{binding, role} {
		if c != nil && c.Op.Ends() {
			return false, true
		}
	}
	if binding == nil || binding.Body == nil {
		return false, binding == nil && grant.Role.Name != ""
	}
	switch _, named := rbac.Names(binding.Body, r.User, ""); {
	case !named:
		return false, true
	case role != nil && role.Body != nil:
		return r.AllowedBy(role.Body.Rules), true
	}
	return grant.Role == allowing && write.Op == facts.Deleted, true
}
