package evidence

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

const forgottenWrites = "writes from that time were forgotten to bound memory"

// Breakage is the step between two known versions that took a permission away.
type Breakage struct{ Had, Lacks, Mended *facts.Change }

// inquiry is what one object's record says of a loss.
type inquiry struct {
	Breakage
	ref event.Ref
	// window is the loss's, narrowed by the known versions.
	window window
	// proven says that the object no longer granted it when the request was refused.
	proven   bool
	suspects []Suspect
	doubt    string
}

// inquire lists the writes in a window that may have broken an object, as few as its known versions allow.
// Versions from after until are of another story.
func (v *View) inquire(ref event.Ref, w window, until event.Time, keeps func(*event.Object) bool) inquiry {
	life := v.Life(ref)
	q := inquiry{ref: ref, window: w, Breakage: findBreakage(versionsOf(life), w, until, keeps)}
	if had := q.Had; had != nil && had.Time.Known() {
		q.window = q.window.after(instant{had.Start(), clockOf(had)}).after(instant{had.Still.Add(-tolerance.SlowAnswer), v.untoldClock()})
	}
	if lacks := q.Lacks; lacks != nil && !mayBeMended(life, lacks, w) {
		q.window, q.proven = q.window.before(instantOf(lacks.Cite, lacks.Node)), !w.precedes(lacks)
		if listing := v.Listing(ref.Kind, ref.Namespace); lacks.Watched && q.Had != nil && listing != nil && listing.Since <= q.Had.Time {
			q.window = q.window.after(instant{lacks.Time.Add(-tolerance.Propagation), elsewhere}) // An unbroken watch shows each write at once.
		}
	}
	changes := life.History()
	for i := range changes {
		c := &changes[i]
		remade := c.Op != facts.Created || remakes(life, c)
		if !c.Op.Writes() || !remade || !q.window.holds(c) {
			continue
		}
		left := leftBy(changes[i:])
		if left != nil && (keeps(left.Body) || q.isAfterBreak(c)) {
			continue
		}
		q.proven = q.proven || left != nil && left == q.Lacks && !mayBeMended(life, left, w)
		q.suspects = append(q.suspects, Suspect{Moment: Moment{Change: *c}, Ref: ref, Doubtful: c.Op == facts.Attempted})
	}
	q.addUnseen(v, life)
	return q
}

// versionsOf lists the changes that show a body, in the order of their resourceVersions where all have one.
func versionsOf(life *facts.Life) []*facts.Change {
	var versions []*facts.Change
	numbered := true
	for i := range life.History() {
		if c := &life.Changes[i]; c.Body != nil && c.Op != facts.Deleted {
			versions, numbered = append(versions, c), numbered && c.Body.Version > 0
		}
	}
	if numbered {
		slices.SortStableFunc(versions, func(a, b *facts.Change) int { return cmp.Compare(a.Body.Version, b.Body.Version) })
	}
	return versions
}

func findBreakage(versions []*facts.Change, w window, until event.Time, keeps func(*event.Object) bool) Breakage {
	var b Breakage
	for _, c := range versions {
		switch good := keeps(c.Body); {
		case good && !w.precedes(c) && (b.Lacks == nil || heardBy(c, w.to[0])):
			b = Breakage{Had: c}
		case good && b.Lacks != nil:
			b.Mended = c
			return b
		case good && c.Time.Known():
			return b // Whatever broke it was undone, and a later break is another one.
		case !good && b.Lacks == nil && c.Time <= until && max(c.Time, c.Still) >= w.on(clockOf(c)).First:
			b.Lacks = c
		}
	}
	return b
}

// mayBeMended reports whether a write of unknown content can have followed a broken version within the window.
func mayBeMended(life *facts.Life, broken *facts.Change, w window) bool {
	return broken.Op.Audited() && slices.ContainsFunc(life.Changes, func(c facts.Change) bool {
		return c.Op.Writes() && c.Op != facts.Deleted && c.Body == nil && w.holds(&c) && mayPrecede(broken, &c)
	})
}

// leftBy finds the version that the first of the changes left behind: its own body, or a dump's with no write between.
func leftBy(changes []facts.Change) *facts.Change {
	write := &changes[0]
	for i := range changes {
		switch c := &changes[i]; {
		case write.Op == facts.Deleted, c != write && c.Op.Writes(), c.Watched:
			return nil
		case c.Body != nil && (c == write || c.Body.Written <= write.Time.Add(tolerance.ClockSkew)):
			return c
		}
	}
	return nil
}

// isAfterBreak reports whether a write's own answer shows that the object was broken before it.
func (q *inquiry) isAfterBreak(c *facts.Change) bool {
	body := c.Body
	if body == nil {
		return false
	}
	// Any change to the rules or subjects dates its writer's managedFields, unless it leaves none.
	unchanged := body.Written > 0 && len(body.Rules)+len(body.Subjects) > 0 && body.Written.Add(tolerance.Rounding+tolerance.ClockSkew) < c.Start()
	return unchanged || q.Lacks != nil && q.Lacks.Body.Version > 0 && body.Version > q.Lacks.Body.Version
}

// addUnseen adds the writes that the object's own changes do not list: sweeps, and what was forgotten.
func (q *inquiry) addUnseen(v *View, life *facts.Life) {
	span, evicted := q.window.on(elsewhere), v.Forgotten.Grants
	for _, sweep := range v.SweepsOf(q.ref.Kind) {
		if !q.window.holds(&sweep.Change) || q.proven || v.outlived(life, &sweep.Change) {
			continue
		}
		if may, _ := v.takes(sweep, q.ref, v.Installers.Labels(q.ref)); may {
			q.suspects = append(q.suspects, Suspect{Moment: Moment{Change: sweep.Change, Swept: true}, Ref: q.ref, Doubtful: true})
		}
	}
	if life != nil {
		evicted = life.Evicted
		for _, trim := range life.Trims {
			if trim.Overlaps(q.window.on(v.untoldClock())) && (len(q.suspects) == 0 || trim.Writer != q.suspects[0].Writer) {
				q.doubt = forgottenWrites
			}
		}
	}
	if forgotten := max(evicted, v.Forgotten.Sweeps); forgotten > 0 && forgotten >= span.First {
		q.doubt = forgottenWrites
	}
}

// untoldClock is the clock behind a time that does not say whose it is.
func (v *View) untoldClock() string {
	if len(v.servers) == 1 {
		return v.servers[0].Node
	}
	return elsewhere
}

// outlived reports whether an object is shown to exist after a sweep, without having been made again.
func (v *View) outlived(life *facts.Life, sweep *facts.Change) bool {
	at := slices.IndexFunc(life.History(), func(c facts.Change) bool {
		return c.Op != facts.Attempted && c.Op != facts.Gone && !mayPrecede(&c, sweep)
	})
	if at < 0 {
		return false
	}
	next, since := &life.Changes[at], instant{sweep.Start(), sweep.Node}
	if next.Body != nil && next.Body.Created.Known() {
		return next.Body.Created.Add(tolerance.Rounding) < since.on(v.untoldClock()).First
	}
	back, meanwhile := remaking(life, sweep), window{[]instant{since}, []instant{endOf(next)}}
	return (back == nil || !mayPrecede(back, next)) && !forgotRemaking(life, meanwhile.on(elsewhere)) && v.gap(meanwhile.logged, sweep.Node) == ""
}

// traceAggregation replaces the aggregation controller's writes by those that it carried over.
func (v *View) traceAggregation(q *inquiry, r *Run) {
	var traced []Suspect
	for _, s := range q.suspects {
		if s.User != event.RoleAggregator {
			traced = append(traced, s)
			continue
		}
		w := between(instant{s.Start(), s.Node}, instant{s.Time, s.Node})
		sources, doubt := v.sourcesOf(s.Ref, w, r)
		if slices.ContainsFunc(sources, func(s Suspect) bool { return s.ByTiming }) {
			sources = append(sources, v.uncarried(s, w, r)...)
		}
		if s.Doubtful = true; len(sources) == 0 && len(q.suspects) == 1 {
			sources = []Suspect{s}
		} else if len(sources) == 0 {
			doubt = "the write that the aggregation controller carried over is not in the log"
		}
		traced, q.doubt = append(traced, sources...), cmp.Or(q.doubt, doubt)
	}
	q.suspects = traced
}

// uncarried lists the writes before a window that a slow aggregation controller may have carried over only in it.
func (v *View) uncarried(carried Suspect, w window, r *Run) []Suspect {
	since := carried.Start().Add(-tolerance.Failover)
	if previous := v.Life(carried.Ref).Last(since, carried.Time-1, facts.Edited); previous != nil && previous.User == event.RoleAggregator {
		since = previous.Start()
	}
	earlier, _ := v.sourcesOf(carried.Ref, window{[]instant{{since, carried.Node}}, w.to}, r)
	earlier = slices.DeleteFunc(earlier, func(s Suspect) bool { return w.holds(&s.Change) })
	for i := range earlier {
		earlier[i].Doubtful = true
	}
	return earlier
}

// sourcesOf lists the writes in a window to the roles from which an aggregated one may have had a run's rule.
func (v *View) sourcesOf(role event.Ref, w window, r *Run) (suspects []Suspect, doubt string) {
	var selectors []labels.Selector
	if body := v.Life(role).Newest().Object; body != nil {
		for i := range body.Aggregates {
			if selector, err := metav1.LabelSelectorAsSelector(&body.Aggregates[i]); err == nil {
				selectors = append(selectors, selector)
			}
		}
	}
	selected := func(o *event.Object) bool {
		return slices.ContainsFunc(selectors, func(s labels.Selector) bool { return s.Matches(labels.Set(o.Labels)) })
	}
	keeps := func(o *event.Object) bool { return r.AllowedBy(o.Rules) && (selectors == nil || selected(o)) }
	span := w.on(elsewhere)
	if v.Forgotten.Grants >= span.First {
		doubt = forgottenWrites
	}
	var proven []Suspect
	for _, life := range v.LivesIn(event.ClusterRole, "") {
		written := slices.ContainsFunc(life.Changes, func(c facts.Change) bool {
			return c.Op.Writes() && span.Holds(c.Time) && c.User != event.RoleAggregator
		})
		if !written && !slices.ContainsFunc(life.Trims, func(t facts.Trim) bool { return t.Overlaps(span) && t.Writer.User != event.RoleAggregator }) {
			continue
		}
		q, versions := v.inquire(life.Ref, w, event.AfterLogs, keeps), versionsOf(life)
		related := slices.ContainsFunc(versions, func(c *facts.Change) bool { return selected(c.Body) })
		unrelated := selectors != nil && versions != nil && !related && !slices.ContainsFunc(versions, func(c *facts.Change) bool { return r.AllowedBy(c.Body.Rules) })
		if lackedBefore := q.Had == nil && slices.ContainsFunc(versions, w.follows); lackedBefore || unrelated {
			continue
		}
		for _, s := range q.suspects {
			if s.ByTiming = !related; s.User == event.RoleAggregator {
				continue
			}
			if suspects = append(suspects, s); q.proven && q.Had != nil && related {
				proven = append(proven, s)
			}
		}
		doubt = cmp.Or(doubt, q.doubt)
	}
	if proven != nil {
		return proven, doubt
	}
	return suspects, doubt
}
