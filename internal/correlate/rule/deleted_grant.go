package rule

import (
	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/verdict"
)

// deletedGrant explains a run by the deletion of the binding or role that used to allow the request.
func deletedGrant(d *Denial) *symptom.Symptom {
	loss := d.Loss
	if loss.Gone == nil || d.Pruning != nil {
		return nil
	}
	s, lead := d.regression(verdict.Deleted), loss.Gone[0]
	s.Cause, s.Advice = loss.Cause(verdict.Deleted, lead.Ref), d.restore("from wherever you keep its definition", &loss.Blame)
	d.citeSuspects(s, &loss.Blame)
	if s.Summary = lostRight(lead.Ref.String() + " was deleted " + d.deletedBy(lead, &loss.Blame)); lead.Deleted == nil {
		s.Summary = lostRight(lead.Ref.String() + " is gone, and this input does not show who deleted it")
	}
	if lead.End() >= d.Run.Last {
		s.Finish(d.Return(string(lead.Ref.Kind), lead), d.Grace)
	}
	restorable := true
	for _, gone := range loss.Gone {
		s.Lost = append(s.Lost, gone.Ref)
		if gone.Deleted != nil {
			s.Cite(verdict.ActorLane, d.Tell(gone.Ref.String(), gone.Deleted))
		} else {
			s.Cite(verdict.ObjectLane, d.Tell(gone.Ref.String(), gone.Shown))
		}
		if created := d.Life(gone.Ref).Last(0, gone.Start, facts.Created); created != nil {
			s.Cite(verdict.ObjectLane, d.Tell(string(gone.Ref.Kind), &evidence.Moment{Change: *created}))
		}
		// What was made again, and not as it was, leaves only what is refused to be given.
		if object := d.Rebuild(gone.Ref); object != nil && gone.Back == nil {
			s.Repair.Restore = append(s.Repair.Restore, *object)
		} else {
			restorable = false
		}
	}
	if restorable {
		s.Repair.Grant, s.Repair.Gives = nil, d.RulesOf(loss.Role)
	} else {
		s.Repair.Restore = nil // A binding is of no use without its role.
	}
	return s
}
