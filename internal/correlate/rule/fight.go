package rule

import (
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
)

// fightBehind returns the loss that stands for all spells of a recurrence, if edits keep bringing it back: twice between
// two owners, or three times too briefly to count. Else it is nil, and each spell is a case of its own.
func (d *Denial) fightBehind(recurs *evidence.Recurrence) *evidence.Loss {
	const leastBrief = 3
	loss, known := d.fights[recurs]
	if recurs == nil || known {
		return loss
	}
	d.fights[recurs] = nil
	latest := recurs.Latest()
	if loss = d.LossBehind(latest); loss == nil || loss.Edited.Name == "" {
		return nil
	}
	owners, _ := (&Denial{Scene: d.Scene, Run: latest, Loss: loss}).ownersOf(loss.Edited)
	brief := len(recurs.Spells) >= leastBrief && !slices.ContainsFunc(recurs.Spells[:len(recurs.Spells)-1], func(r *evidence.Run) bool { return r.Lasting })
	if len(owners) < 2 && !brief {
		return nil
	}
	// Two owners write both objects in turn. It is the binding's subjects that differ, unless the role is seen to lack the rule.
	roleLacks := slices.ContainsFunc(d.Life(loss.Role).History(), func(c facts.Change) bool { return c.Body != nil && !latest.AllowedBy(c.Body.Rules) })
	if !roleLacks && len(owners) > 1 && d.Life(loss.Binding).Last(recurs.Start, recurs.Last, facts.Edited) != nil {
		loss.Edited = loss.Binding
	}
	// Each spell has its own culprit and its own end.
	loss.Mended, loss.Blame, d.fights[recurs] = nil, loss.Unnamed(), loss
	return loss
}
