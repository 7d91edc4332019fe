package evidence

import (
	"time"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// Remark is a record and what it says. Text names no other user than User.
type Remark struct {
	facts.Cite
	User, Text string
}

// Earliest returns the earliest of the remarks that are not nil.
func Earliest(remarks ...*Remark) *Remark {
	var first *Remark
	for _, r := range remarks {
		if first == nil || r != nil && r.Compare(first.Cite) < 0 {
			first = r
		}
	}
	return first
}

// Period is for how long something was wrong.
type Period struct {
	Start, Last event.Time
	// Lasting says that it outlived the grace.
	Lasting bool
	End     *Remark
}

// Over reports whether it cleared before it became a finding.
func (p *Period) Over() bool { return p.End != nil && !p.Lasting }

// Finish ends the period earlier, unless it is over by then. The end may be nil.
func (p *Period) Finish(end *Remark, grace time.Duration) {
	if p.End = Earliest(p.End, end); p.End != nil && p.End.Time.Sub(p.Start) < grace {
		p.Lasting = false
	}
}

// DatedAt moves a sighting to the time that its object states.
func DatedAt(cite facts.Cite, t event.Time) facts.Cite {
	if t.Known() && cite.AuditID.IsZero() {
		cite.Time = t
	}
	return cite
}

// Removal cites the first sign since a time that an object was deleted, or is being deleted;
// nil if there is none. A dump or a watch that lacks it counts only from due.
func (v *View) Removal(ref event.Ref, since, due event.Time) *Remark {
	life := v.Life(ref)
	if life == nil {
		return nil
	}
	var signs [3]*Remark
	if c := life.First(since, event.AfterLogs, facts.Deleted, facts.Emptied); c != nil && c.Op == facts.Deleted {
		signs[0] = &Remark{c.Cite, c.User, ref.String() + " deleted by " + v.Actor(c)}
	} else if c != nil {
		signs[0] = &Remark{Cite: c.Cite, Text: ref.String() + " is being deleted"}
	}
	if c := life.First(due, event.AfterLogs, facts.Gone); c != nil {
		signs[1] = &Remark{Cite: c.Cite, Text: ref.String() + " no longer exists"}
	}
	// What depends on an object goes before it does, and it may since have been made again.
	if life.Deleting != nil && life.Deleting.Time > since.Add(-tolerance.Rounding) && (signs[0] == nil || signs[0].Time.Sub(life.Deleting.Time) > tolerance.Rounding) {
		signs[2] = &Remark{Cite: *life.Deleting, Text: ref.String() + " is being deleted"}
	}
	return Earliest(signs[:]...)
}

// RemovedDuring cites a removal of ref that may have ended a run's workload, and was not undone while the run went on.
func (v *View) RemovedDuring(ref event.Ref, r *Run) *Remark {
	life, since := v.Life(ref), r.Last.Add(-tolerance.Lingering)
	if made := life.Last(since, r.Last, facts.Created, facts.Sighted); made != nil && (made.Body == nil || made.Body.Deleting == 0) {
		since = made.Time + 1
	}
	due := event.AfterLogs + 1 // What was never seen may just not have been dumped.
	if seen := life.First(0, event.AfterLogs, facts.Sighted); seen != nil {
		due = max(since, seen.Time)
	}
	return v.Removal(ref, since, due)
}

// AccountRemoval says how the account behind a run was taken away, or nil if it was not.
func (v *View) AccountRemoval(r *Run) *Remark {
	account, isAccount := event.AccountOf(r.User)
	if !isAccount {
		return nil
	}
	end := Earliest(v.RemovedDuring(event.Ref{Kind: event.Namespace, Name: account.Namespace}, r), v.RemovedDuring(account, r))
	listing := v.Listing(event.ServiceAccount, account.Namespace)
	if listing == nil || listing.Watched || listing.Time <= r.Last || v.Forgotten.Sightings > 0 || !r.Audited {
		return end
	}
	created := v.Life(account).Last(0, r.Last, facts.Created)
	if listing.Lacks(v.Life(account)) && (created == nil || !v.predates(listing.Place.Source, created.Time)) {
		return Earliest(end, &Remark{Cite: listing.Cite, Text: account.String() + " no longer exists"})
	}
	return end
}
