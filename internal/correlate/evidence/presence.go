package evidence

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// Used is the moment at which the authorizer named a binding or a role.
const Used facts.Op = "used"

// Moment is one piece of evidence that an object existed, or did not.
type Moment struct {
	facts.Change
	// Swept marks a deletion that a selector implies. It does not prove that the object existed.
	Swept bool
	// Hearsay is set where an installer's status is all that shows an absence, and quotes it.
	Hearsay string
}

// Exists reports whether the moment shows the object there.
func (m *Moment) Exists() bool { return !m.Op.Ends() }

// Expected is what is known of an object apart from its own record.
type Expected struct {
	// Labels stand in where no body shows them.
	Labels map[string]string
	// Since is when it should have been made. An older dump says nothing of it.
	Since event.Time
	// Forgotten says that its sighting may have been evicted.
	Forgotten bool
}

// Moments lists all evidence of an object's existence by time, and reports whether an outdated dump was left out.
func (v *View) Moments(ref event.Ref, expected Expected) (moments []Moment, outdated bool) {
	const mostTracks = 64
	life, uses := v.Life(ref), []inUse(nil)
	if ref.Kind.IsRBAC() {
		uses = v.usesOf(ref)
		uses = uses[:min(len(uses), mostTracks)]
	}
	moments = make([]Moment, 0, len(life.History())+1+2*len(uses))
	forgotten := expected.Forgotten && life.Last(0, event.AfterLogs, facts.Sighted) == nil
	if created := life.Last(0, event.AfterLogs, facts.Created); created != nil {
		expected.Since = max(expected.Since, created.Time)
	}
	add := func(change facts.Change) {
		switch {
		case change.Op == facts.Attempted, change.Op == facts.Emptied, change.Op == facts.Gone && forgotten:
			return
		case change.Op == facts.Gone && !change.Watched && v.predates(change.Place.Source, expected.Since):
			outdated = true
			return
		case isStale(life, &change):
			change.Time = change.Body.Created
		}
		moments = append(moments, Moment{Change: change})
	}
	for _, change := range life.History() {
		add(change)
	}
	if life != nil && life.Look != nil {
		add(*life.Look)
	}
	if listing := v.Listing(ref.Kind, ref.Namespace); listing != nil && listing.Lacks(life) {
		add(facts.Change{Cite: listing.Cite, Op: facts.Gone, Watched: listing.Watched})
	} else if listing != nil && listing.Watched && life.Look.Time < listing.Time {
		add(facts.Change{Cite: listing.Cite, Op: facts.Sighted, Watched: true})
	}
	for _, sweep := range v.SweepsOf(ref.Kind) {
		if takes, certain := v.takes(sweep, ref, expected.Labels); takes && certain {
			moments = append(moments, Moment{Change: sweep.Change, Swept: true})
		}
	}
	return untangle(SortMoments(appendUses(moments, ref, uses))), outdated
}

// SortMoments orders moments by time.
func SortMoments(moments []Moment) []Moment {
	slices.SortStableFunc(moments, func(a, b Moment) int { return a.Compare(b.Cite) })
	return moments
}

func appendUses(moments []Moment, ref event.Ref, uses []inUse) []Moment {
	for _, u := range uses {
		track := u.track()
		for _, mark := range track.Allowed {
			if mark.Grant != nil && (mark.Grant.Binding == ref || mark.Grant.Role == ref) {
				moments = append(moments, Moment{Change: facts.Change{Cite: mark.Cite, Op: Used, Node: mark.Node, Writer: facts.Writer{User: track.Key.User}}})
			}
		}
	}
	return moments
}

// takes reports whether a sweep may have deleted an object, and whether it must have.
func (v *View) takes(sweep *facts.Sweep, ref event.Ref, assumed map[string]string) (may, certain bool) {
	if sweep.Listed || sweep.Namespace != ref.Namespace {
		return false, false
	}
	known := assumed != nil || sweep.Selector == ""
	if body := v.Life(ref).Newest().Object; body != nil && ref.Kind.IsRBAC() {
		assumed, known = body.Labels, true
	}
	selector := sweep.Selects()
	if !known || selector == nil {
		return true, false
	}
	return selector.Matches(labels.Set(assumed)), !sweep.ByField && sweep.Op == facts.Deleted
}

// Absence is a stretch for which an object was not there.
type Absence struct {
	Ref   event.Ref
	Start event.Time
	// Deleted is the audited deletion, Shown the first dump, watch or status that lacks the object.
	Deleted, Shown *Moment
	// Confirmed is the last time that a dump or a watch lacked it; Final says that a dump did.
	Confirmed event.Time
	Final     bool
	// Before is the first proof that the object had existed, and Back the proof of its return.
	Before, Back *Moment
	// again holds later deletions that succeeded too, so that the first may have removed nothing.
	again []facts.Change
}

// Absences finds when an object was missing. Deletions before from are of an earlier
// life of the name, and nothing says that it must have existed before due.
func Absences(ref event.Ref, moments []Moment, from, due event.Time) []*Absence {
	var found []*Absence
	var current *Absence
	var proof *Moment
	goneEarly := false
	for i := range moments {
		switch m := &moments[i]; {
		case m.Exists():
			if goneEarly = false; proof == nil || proof.Time < from && m.Time >= from {
				proof = m
			}
			if current != nil && current.endedBy(m) {
				proof, current.Back, current = m, m, nil
			}
		case m.Op == facts.Deleted && current != nil:
			if current.Deleted == nil && m.Time.Sub(current.Start) <= tolerance.CacheLag {
				current.Deleted = m // A watch can be quicker than the audit event of the same deletion.
			} else if current.Deleted != nil && !m.Swept {
				current.again = append(current.again, m.Change)
			}
		case m.Op == facts.Deleted && m.Time < from:
			proof = nil
		case m.Op == facts.Deleted && proof != nil && proof.Time < from && from < due && m.Time.Sub(from) < tolerance.Rounding:
			proof = nil // A plan's start is rounded down, so this too may have come before it.
		case m.Op == facts.Deleted && (proof != nil || m.Time >= due && !m.Swept):
			current = &Absence{Ref: ref, Start: m.Time, Deleted: m, Before: proof}
			found = append(found, current)
		case m.Op == facts.Deleted && !m.Swept:
			proof = m // It existed, but may have been made again through another API server.
		case m.Op == facts.Gone && m.Time < due && current == nil:
			if goneEarly = true; m.Time < from {
				proof = nil
			}
		case m.Op == facts.Gone:
			if n := len(found); current == nil && n > 0 && found[n-1].seemedUndone(m) {
				current, found[n-1].Back = found[n-1], nil
			} else if current == nil {
				current = &Absence{Ref: ref, Start: m.Time, Before: proof}
				if found = append(found, current); goneEarly && m.Watched {
					current.Start = min(current.Start, due)
				}
			}
			if current.Shown == nil {
				current.Shown = m
			}
			current.Confirmed, current.Final = m.Time, current.Final || !m.Watched
		}
	}
	return found
}

// Detach copies the moments that an absence points at, so that their list can go. Such lists would be most of a judgement's memory.
func (a *Absence) Detach() {
	for _, m := range [...]**Moment{&a.Deleted, &a.Shown, &a.Before, &a.Back} {
		if *m != nil {
			*m = new(**m)
		}
	}
}

// seemedUndone reports whether only a late sighting had ended a deletion that gone now confirms.
func (a *Absence) seemedUndone(gone *Moment) bool {
	return a.Deleted != nil && a.Back.Op == facts.Sighted && gone.Time.Sub(a.Start) <= tolerance.CacheLag
}

// endedBy reports whether m shows the object back, rather than a cache that lags.
func (a *Absence) endedBy(m *Moment) bool {
	since := m.Time.Sub(a.Start)
	switch m.Op {
	case facts.Created, facts.Conflicted:
		return true
	case facts.Sighted:
		return a.Shown != nil || since > tolerance.CacheLag || a.isNewLife(m)
	case Used:
		return since > tolerance.CacheLag && (a.Deleted == nil || heardBy(&a.Deleted.Change, endOf(&m.Change)))
	}
	return since > tolerance.Propagation && (a.Deleted == nil || !mayPrecede(&m.Change, &a.Deleted.Change))
}

func (a *Absence) isNewLife(m *Moment) bool {
	return m.Body != nil && m.Body.Created.Add(tolerance.Rounding) > a.Start
}

// MadeAgain reports whether the absence ended with a creation, and so lasted until then.
func (a *Absence) MadeAgain() bool {
	return a.Back != nil && (a.Back.Op == facts.Created || a.isNewLife(a.Back))
}

// End is when the object came back: at its creation, where a sighting tells that. It is 0 if it did not.
func (a *Absence) End() event.Time {
	switch {
	case a.Back == nil:
		return 0
	case a.MadeAgain() && a.Back.Op != facts.Created:
		return min(a.Back.Time, a.Back.Body.Created.Add(tolerance.Rounding))
	}
	return a.Back.Time
}

// Lasts reports whether an absence outlived the grace before its end, which may be nil.
func (v *View) Lasts(gone *Absence, end *Remark) bool {
	dumped := gone.Final && (end == nil || gone.Shown.Time < end.Time)
	if dumped && (gone.Deleted == nil || gone.Confirmed.Sub(gone.Start) >= v.Grace) {
		return true
	}
	until := gone.Confirmed
	if gone.Shown != nil && gone.MadeAgain() {
		until = gone.End()
	}
	// Only a whole log would show the object being made again.
	watchedOver := gone.Deleted != nil && !v.SilentAfter(gone.Deleted) || gone.Deleted == nil && gone.Shown.Hearsay != ""
	if watchedOver && !v.Coverage.Partial() {
		until = max(until, v.NowFor(gone.Start))
	}
	if end != nil {
		until = min(until, end.Time)
	}
	return until.Sub(gone.Start) >= v.Grace && (end == nil || end.Time.Known())
}

// LastSighted is the last time that a dump or a watch showed an object, or 0 if it has since shown it gone.
func (v *View) LastSighted(ref event.Ref) event.Time {
	life := v.Life(ref)
	if life == nil || life.Look == nil || life.Look.Op != facts.Sighted {
		return 0
	}
	if listing := v.Listing(ref.Kind, ref.Namespace); listing != nil && listing.Watched && !listing.Lacks(life) {
		return max(life.Look.Time, listing.Time)
	}
	return life.Look.Time
}
