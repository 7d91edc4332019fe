package evidence

import (
	"slices"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
)

// current is the RBAC as it now stands.
type current struct {
	set     *rbac.Set
	objects []*event.Object
	// outdated holds the dumps that the log shows to be older than its end.
	outdated map[string]bool
	// unsure holds the places with an object that was written after it was last shown.
	unsure map[place]bool
}

func isEvaluated(kind event.Kind) bool {
	return kind.IsRBAC() || kind == event.ServiceAccount || kind == event.Namespace
}

func (v *View) indexCurrent() *current {
	c := &current{outdated: map[string]bool{}, unsure: map[place]bool{}}
	var lives []*facts.Life
	for life := range v.Lives() {
		if !isEvaluated(life.Ref.Kind) || life.Ref.Name == "" {
			continue
		}
		lives = append(lives, life)
		write, listing := lastWrite(life), v.Listing(life.Ref.Kind, life.Ref.Namespace)
		if write != nil && write.Op != facts.Deleted && listing != nil && !listing.Watched && listing.Lacks(life) && v.predates(listing.Place.Source, write.Time) {
			c.outdated[listing.Place.Source] = true
		}
	}
	for _, life := range lives {
		if body, known := v.standing(life, c); body != nil {
			c.objects = append(c.objects, body)
		} else if !known {
			c.unsure[place{life.Ref.Kind, life.Ref.Namespace}] = true
		}
	}
	c.set = rbac.NewSet(c.objects, func(kind event.Kind, namespace string) bool { return v.covers(c, kind, namespace) })
	return c
}

// Standing lists the roles, bindings, accounts and namespaces as they now are, and says of which kinds that is all.
func (v *View) Standing() ([]*event.Object, rbac.Coverage) {
	c := v.current()
	return c.objects, func(kind event.Kind, namespace string) bool { return v.covers(c, kind, namespace) }
}

func lastWrite(life *facts.Life) *facts.Change {
	return life.Last(0, event.AfterLogs, facts.Created, facts.Edited, facts.Deleted, facts.Attempted)
}

// asOf is the time up to which a dump or a watch reflects every write.
func (v *View) asOf(c *current, cite facts.Cite, watched bool) event.Time {
	switch dump := v.dumps()[cite.Place.Source]; {
	case watched && v.AuditClock.Sub(cite.Time) <= tolerance.Disorder:
		return event.AfterLogs // A watch that is in sync is about to show what the log has.
	case !watched && (dump.stale || c.outdated[cite.Place.Source]):
		return min(cite.Time, dump.taken)
	}
	return cite.Time
}

// standing returns an object as it now is: nil if it is gone, or else if it is not known.
func (v *View) standing(life *facts.Life, c *current) (body *event.Object, known bool) {
	var asOf event.Time
	present := life.Look == nil || life.Look.Op == facts.Sighted
	if listing := v.Listing(life.Ref.Kind, life.Ref.Namespace); listing != nil && (life.Look == nil || listing.Watched || listing.Time > life.Look.Time) {
		asOf, present = v.asOf(c, listing.Cite, listing.Watched), !listing.Lacks(life)
	} else if life.Look != nil {
		asOf = v.asOf(c, life.Look.Cite, life.Look.Watched)
	}
	switch write := lastWrite(life); {
	case write != nil && write.Time > asOf && write.Op == facts.Deleted:
		return nil, true
	case write != nil && write.Time > asOf:
		if !life.Ref.Kind.IsRBAC() {
			return &event.Object{Ref: life.Ref}, true
		}
		return write.Body, write.Body != nil
	case !present:
		return nil, true
	}
	body = life.Newest().Object
	return body, body != nil
}

func (v *View) covers(c *current, kind event.Kind, namespace string) bool {
	listing := v.Listing(kind, namespace)
	if listing == nil || v.Forgotten.Sightings > 0 || c.unsure[place{kind, namespace}] {
		return false
	}
	// After that, only the log tells what was written.
	asOf := v.asOf(c, listing.Cite, listing.Watched)
	return asOf >= v.AuditClock || v.Coverage.Policy.LogsWrites(kind) && v.Forgotten.Writes < asOf && !v.Coverage.Partial() &&
		!slices.ContainsFunc(v.servers, func(s *facts.Server) bool {
			return s.Spans.Extent().First > asOf || slices.ContainsFunc(s.Holes, func(h facts.Hole) bool { return h.Last > asOf })
		})
}

// RBAC returns the roles and bindings as they now stand.
func (v *View) RBAC() *rbac.Set { return v.current().set }

// Decide asks the RBAC as it now stands. With Allowed it cites the newest change to the grant.
func (v *View) Decide(request rbac.Request) (rbac.Answer, *Remark) {
	answer, grant := v.RBAC().Decide(request)
	if answer != rbac.Allowed {
		return answer, nil
	}
	given := &Remark{Text: grant.Binding.String() + " allows it"}
	for _, ref := range [...]event.Ref{grant.Binding, grant.Role} {
		if newest := v.Life(ref).Newest(); newest.Time > given.Time {
			given.Cite = newest.Cite
		}
	}
	return answer, given
}

// RBACDuring returns the objects in which to look for what keeps a run's request from being
// allowed: all as they now stand or, once it has ended, the user's own as they were.
func (v *View) RBACDuring(r *Run) *rbac.Set {
	if r.End == nil || r.Quiet {
		return v.RBAC()
	}
	var objects []*event.Object
	add := func(life *facts.Life) {
		if c := life.Last(0, r.Last, facts.Created, facts.Edited, facts.Deleted, facts.Sighted, facts.Gone); c != nil && c.Body != nil && c.Op != facts.Deleted {
			objects = append(objects, c.Body)
		}
	}
	for _, binding := range v.BindingsOf(r.User) {
		add(binding)
		for _, change := range binding.Changes {
			if change.Body != nil {
				add(v.Life(change.Body.RoleRef))
			}
		}
	}
	return rbac.NewSet(objects, func(kind event.Kind, namespace string) bool {
		listing := v.Listing(kind, namespace)
		return kind.IsRole() && listing != nil && listing.Watched && v.Forgotten.Sightings == 0
	})
}

// ShownBefore reports whether what is known of an object is from a dump that may be older than an account.
func (v *View) ShownBefore(ref, account event.Ref) bool {
	newest, created := v.Life(ref).Newest(), v.Life(account).Last(0, event.AfterLogs, facts.Created)
	return created != nil && newest.FromDump() && v.predates(newest.Place.Source, created.Time)
}

// Contradicts reports whether the RBAC as it now stands allows a run's request, by objects that have not changed since it was refused.
func (v *View) Contradicts(r *Run) bool {
	if r.Track.Key.Admission || r.User == "" || r.Refusal.ScopeUnknown {
		return false
	}
	answer, grant := v.RBAC().Decide(r.Request())
	return answer == rbac.Allowed && !slices.ContainsFunc([]event.Ref{grant.Binding, grant.Role}, func(ref event.Ref) bool {
		body := v.Life(ref).Newest().Object
		return body == nil || max(body.Created, body.Written).Add(tolerance.CacheLag+tolerance.ClockSkew) > r.Last
	})
}
