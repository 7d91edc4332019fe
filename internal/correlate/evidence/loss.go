package evidence

import (
	"cmp"
	"slices"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
)

// Loss is what became of a binding and role that used to allow what a run is refused.
type Loss struct {
	event.Grant
	// LastUse is the last request that it allowed, on Track; nil if only bodies show the grant.
	LastUse *facts.Mark
	Track   *facts.Track
	// Gone holds the absence of the binding, the role or both, if that explains the run.
	Gone []*Absence
	// Edited names the object, if a change to it does.
	Edited event.Ref
	Breakage
	Blame

	window window
	// mended holds when the binding or the role was put right while the denials went on.
	mended map[event.Ref]instant
}

// windowOf is when the binding or the role must have been broken, if it is the cause.
func (l *Loss) windowOf(ref event.Ref) window { return l.window.after(l.mended[ref]) }

// Span is when the grant must have been lost.
func (l *Loss) Span() facts.Span { return l.window.on(elsewhere) }

// Explains reports whether the grant is shown to have been deleted or edited.
func (l *Loss) Explains() bool { return l.Gone != nil || l.Edited.Name != "" }

// LossBehind finds the grant whose end explains a run or, failing that, one that it had; nil if there is none.
func (v *View) LossBehind(r *Run) *Loss {
	var unexplained *Loss
	for _, former := range v.formerGrants(r) {
		former.mended = map[event.Ref]instant{}
		loss := v.explain(r, former)
		// Whoever broke it first is not behind the denials that follow its mending.
		for loss.Mended != nil && loss.Mended.Time.Known() && loss.Mended.Time.Add(tolerance.CacheLag+tolerance.ClockSkew) < r.Last {
			mend := instant{loss.Mended.Start(), clockOf(loss.Mended)}
			if mend.Time <= former.mended[loss.Edited].Time {
				break
			}
			former.mended[loss.Edited], former.window.to = mend, []instant{askedAt(r.Latest)}
			loss = v.explain(r, former)
		}
		if loss.Explains() {
			return v.lastToGo(r, loss)
		}
		unexplained = cmp.Or(unexplained, loss)
	}
	return unexplained
}

func (v *View) formerGrants(r *Run) []Loss {
	if r.User == "" || !r.Lost.Time.Known() || r.Track.Key.Admission {
		return nil
	}
	former := func(grant event.Grant, use *facts.Mark, track *facts.Track) Loss {
		var allowed instant
		if use != nil {
			allowed = instantOf(use.Cite, use.Node)
		}
		return Loss{Grant: grant, LastUse: use, Track: track, window: between(allowed, instantOf(r.Lost.Cite, r.Lost.Node))}
	}
	if r.Before != nil && r.Before.Grant != nil {
		return []Loss{former(*r.Before.Grant, r.Before, r.Track)}
	}
	var grants []Loss
	// What a ClusterRoleBinding allowed in one namespace, it allowed in all.
	for _, track := range v.AllowedAnywhere(r.User, r.Permission) {
		use := facts.LastBefore(track.Allowed, r.Lost.Time)
		if use == nil || use.Grant == nil || use.Grant.Binding.Kind != event.ClusterRoleBinding {
			continue
		}
		if at := slices.IndexFunc(grants, func(l Loss) bool { return l.Grant == *use.Grant }); at < 0 {
			grants = append(grants, former(*use.Grant, use, track))
		} else if use.Time > grants[at].LastUse.Time {
			grants[at] = former(*use.Grant, use, track)
		}
	}
	for _, grant := range v.GrantsOf(r.User) {
		if allowed, _ := v.EverAllowed(grant.Role, r); allowed && rbac.Reaches(grant.Binding, r.Permission) {
			grants = append(grants, former(grant, r.Before, r.Track))
		}
	}
	return grants
}

func (v *View) explain(r *Run, loss Loss) *Loss {
	var certain, possible, unseen []*Absence
	for _, ref := range [...]event.Ref{loss.Binding, loss.Role} {
		switch gone, timely := v.absenceBehind(ref, r, loss.windowOf(ref)); {
		case gone == nil:
		case !timely:
			unseen = append(unseen, gone)
		case gone.Deleted == nil || v.stands(gone, r):
			certain = append(certain, gone)
		default:
			possible = append(possible, gone)
		}
	}
	if certain == nil {
		loss.window = v.pastReplacements(r, &loss)
		v.findEdit(r, &loss)
	} else if edit := v.editBefore(r, loss, certain); edit != nil {
		return edit
	}
	switch first := loss.first(); {
	case certain != nil:
		loss.Blame = v.firstDeleter(certain, r)
		loss.Gone = slices.Concat(certain, possible)
	case loss.Lacks == nil && possible != nil && first != nil && (first.Op == facts.Deleted || loss.Contested()):
		// The clocks cannot tell whether it came first, or it was undone to no avail: it is one suspect among the edits.
		slices.SortStableFunc(possible, func(a, b *Absence) int { return TrueFirst(a.Ref == first.Ref, b.Ref == first.Ref) })
		loss.Gone, loss.Edited = possible, event.Ref{}
	case unseen != nil && (loss.Edited.Name == "" || loss.Lacks == nil && r.End == nil):
		// An edit of unknown content is not blamed where the grant is gone in a way that the log missed.
		loss.Gone, loss.Edited, loss.Blame = unseen, event.Ref{}, Blame{}
	}
	return &loss
}

// absenceBehind finds an absence that may have begun in the window or, if not timely, one that only a later dump shows.
func (v *View) absenceBehind(ref event.Ref, r *Run, w window) (gone *Absence, timely bool) {
	moments := v.memo.moments.Of(ref, func() []Moment {
		moments, _ := v.Moments(ref, Expected{Labels: v.Installers.Labels(ref), Forgotten: v.Forgotten.Sightings > 0})
		if !slices.ContainsFunc(moments, func(m Moment) bool { return !m.Exists() }) {
			return nil
		}
		return moments
	})
	span := w.on(elsewhere)
	for _, a := range Absences(ref, moments, span.First, span.First) {
		a.again = slices.DeleteFunc(a.again, func(c facts.Change) bool { return between(instant{}, askedAt(r.Latest)).precedes(&c) })
		undone := a.Back != nil && a.End().Add(tolerance.Propagation) < instantOf(r.Lost.Cite, r.Lost.Node).on(clockOf(&a.Back.Change)).First
		switch {
		case undone, a.Before == nil && a.Deleted == nil:
		case gone != nil && a.Deleted != nil && a.Start <= r.Last:
			// It was made and deleted again while the denials went on: either deletion may be behind them.
			a.again = append(a.again, gone.Deleted.Change)
			gone = a
		case gone != nil:
		case a.Deleted == nil:
			return a, a.Start <= span.Last
		case !w.precedes(&a.Deleted.Change):
			gone = a
		}
	}
	return gone, true
}

// findEdit looks for the write that changed the role or the binding.
func (v *View) findEdit(r *Run, loss *Loss) {
	until := event.AfterLogs
	if r.End != nil {
		until = r.End.Time
	}
	role := v.inquire(loss.Role, loss.windowOf(loss.Role), until, func(body *event.Object) bool { return r.AllowedBy(body.Rules) })
	binding := v.inquire(loss.Binding, loss.windowOf(loss.Binding), until, func(body *event.Object) bool {
		_, named := rbac.Names(body, r.User, loss.Group)
		return named && body.RoleRef == loss.Role
	})
	// Without a use of the same object, only a version that allowed it shows that there was anything to lose.
	used := loss.LastUse != nil && (loss.LastUse != r.Before || !r.OtherName)
	var suspects []Suspect
	var doubt string
	for _, q := range [...]*inquiry{&role, &binding} {
		if !used && (q.Had == nil || q.Lacks == nil) {
			continue
		}
		v.traceAggregation(q, r)
		if forgotRemaking(v.Life(q.ref), loss.Span()) {
			q.doubt = forgottenWrites
		}
		for i, s := range q.suspects {
			// Only a busy authorizer would have allowed a request so long after it.
			if use := loss.LastUse; !q.proven && use != nil && s.Op != facts.Deleted && s.Time.Add(tolerance.Propagation) < askedAt(use).on(s.Node).First {
				q.suspects[i].Doubtful = true
			}
			q.doubt = cmp.Or(q.doubt, v.gap(q.window.logged, s.Node))
		}
		if q.proven {
			loss.Edited, loss.Breakage, suspects, doubt = q.ref, q.Breakage, q.suspects, q.doubt
			break
		}
		if suspects, doubt = append(suspects, q.suspects...), cmp.Or(doubt, q.doubt); q.Had != nil && q.Lacks != nil && !q.Lacks.Op.Writes() {
			loss.Edited, loss.Breakage = q.ref, q.Breakage
		}
	}
	var traced []Suspect
	for _, s := range suspects {
		traced = append(traced, v.behind(s, 0)...)
		if loss.Edited.Name == "" && doubt == "" && (!s.Doubtful || s.User == event.RoleAggregator) {
			if loss.Edited = loss.Role; s.Ref == loss.Binding {
				loss.Edited = loss.Binding
			}
		}
	}
	loss.Blame = blame(traced, doubt)
}
