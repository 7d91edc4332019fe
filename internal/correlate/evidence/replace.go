package evidence

import (
	"slices"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// This file is about objects that are deleted and made again. Whoever does that
// causes the denials of a moment, and need not be behind those that follow.

// remaking returns the first create that can have undone a deletion, or nil.
func remaking(life *facts.Life, deletion *facts.Change) *facts.Change {
	changes := life.History()
	if at := slices.IndexFunc(changes, func(c facts.Change) bool { return c.Op == facts.Created && mayPrecede(deletion, &c) }); at >= 0 {
		return &changes[at]
	}
	return nil
}

// remakes reports whether a create can have followed a deletion.
func remakes(life *facts.Life, create *facts.Change) bool {
	return slices.ContainsFunc(life.History(), func(c facts.Change) bool { return c.Op == facts.Deleted && mayPrecede(&c, create) })
}

// stands reports whether a deletion surely came before a run's first denial, and stood until its last.
func (v *View) stands(gone *Absence, r *Run) bool {
	deletion, first := &gone.Deleted.Change, askedAt(r.Lost)
	if deletion.Time > first.on(deletion.Node).First.Add(tolerance.InFlight) || gone.Back != nil && gone.End().Add(tolerance.CacheLag) < r.Last {
		return false
	}
	back := remaking(v.Life(gone.Ref), deletion)
	return back == nil || back.Start() > first.on(back.Node).Last.Add(tolerance.InFlight) && !heardBy(back, askedAt(r.Latest))
}

// unseenReturn says why the input may lack a create that undid a deletion before a run's denials; "" if it cannot.
func (v *View) unseenReturn(gone *Absence, r *Run) string {
	deletion := &gone.Deleted.Change
	if listing := v.Listing(gone.Ref.Kind, gone.Ref.Namespace); listing != nil && listing.Watched && listing.Since < deletion.Time &&
		gone.Shown != nil && gone.Shown.Watched && gone.Shown.Time.Sub(deletion.Time).Abs() <= tolerance.Propagation && gone.Back == nil {
		return "" // An unbroken watch saw it go, and would have seen it come back.
	}
	since := window{from: []instant{{deletion.Start(), deletion.Node}}, to: []instant{askedAt(r.Lost)}}
	if forgotRemaking(v.Life(gone.Ref), facts.Span{First: since.on(elsewhere).First, Last: r.Last}) {
		return forgottenWrites
	}
	return v.gap(since.logged, deletion.Node)
}

// forgotRemaking reports whether a create or a delete of a stretch may be missing from a record.
func forgotRemaking(life *facts.Life, span facts.Span) bool {
	return life != nil && (life.Evicted >= span.First || slices.ContainsFunc(life.Trims, func(t facts.Trim) bool { return t.Remade && t.Overlaps(span) }))
}

// pastReplacements moves the end of a loss's window to the first denial that no replacement of the binding or role accounts for.
func (v *View) pastReplacements(r *Run, loss *Loss) window {
	w := loss.window
	for _, mark := range v.denialsOf(r.Track) {
		denied := between(instant{}, askedAt(&mark))
		if denied.to[0].Time < w.to[0].Time || mark.Time > r.Last {
			continue
		}
		if w.to = denied.to; !v.replacedAt(loss.Binding, w, &mark, r) && !v.replacedAt(loss.Role, w, &mark, r) {
			break
		}
	}
	return w
}

// replacedAt reports whether a denial may have met an object between a deletion and a create that the run outlasted.
func (v *View) replacedAt(ref event.Ref, w window, denial *facts.Mark, r *Run) bool {
	life := v.Life(ref)
	for _, deletion := range life.History() {
		if deletion.Op != facts.Deleted || !w.holds(&deletion) {
			continue
		}
		for _, back := range life.Changes {
			if back.Op != facts.Created || !mayPrecede(&deletion, &back) {
				continue
			}
			if !heardBy(&back, askedAt(denial)) && heardBy(&back, askedAt(r.Latest)) {
				return true
			}
			if !mayPrecede(&back, &deletion) {
				break
			}
		}
	}
	return false
}

// untangle puts a create behind the deletion that it followed, where a slow answer
// or another clock dated it first. What exists cannot be created.
func untangle(moments []Moment) []Moment {
	var there *Moment
	gone := false
	for i := 0; i < len(moments); i++ {
		m := &moments[i]
		if m.Op == facts.Created && there != nil && !mayPrecede(&m.Change, &there.Change) {
			if n := slices.IndexFunc(moments[i:], func(d Moment) bool { return d.Op == facts.Deleted && !d.Swept }); n > 0 && mayPrecede(&moments[i+n].Change, &m.Change) {
				create := *m
				create.Time = moments[i+n].Time
				copy(moments[i:], moments[i+1:i+n+1])
				moments[i+n] = create
				i, there = i+n, &moments[i+n]
				continue
			}
		}
		switch {
		case !m.Exists():
			there, gone = nil, true
		case m.Op == facts.Created, there == nil && !gone:
			there = m
		}
	}
	return moments
}
