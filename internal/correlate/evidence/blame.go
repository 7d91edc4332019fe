package evidence

import (
	"slices"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// Suspect is a write that may have done it.
type Suspect struct {
	Moment
	Ref event.Ref
	// Doubtful marks one that may not have reached the object. It keeps others from being named, and is never named alone.
	Doubtful bool
	// ByTiming marks a role that only the time of its write shows to be aggregated.
	ByTiming bool
}

// Blame answers "who can have done this?". No other code names an actor.
type Blame struct {
	// Suspects are ordered by time.
	Suspects []Suspect
	// Doubt says why the input may lack a write, as the end of a sentence.
	Doubt   string
	culprit *Suspect
}

// blame names a culprit only if no other writer, seen or unseen, could have done it.
func blame(suspects []Suspect, doubt string) Blame {
	slices.SortStableFunc(suspects, func(a, b Suspect) int { return a.Compare(b.Cite) })
	b := Blame{Suspects: slices.CompactFunc(suspects, func(a, b Suspect) bool { return a.Cite == b.Cite && a.Ref == b.Ref }), Doubt: doubt}
	if first := b.first(); first != nil && doubt == "" && !b.Contested() {
		b.culprit = first
	}
	return b
}

// first returns the first suspect that is known to have reached its object, or nil.
func (b *Blame) first() *Suspect {
	if at := slices.IndexFunc(b.Suspects, func(s Suspect) bool { return !s.Doubtful }); at >= 0 {
		return &b.Suspects[at]
	}
	return nil
}

// Contested reports whether the suspects are of more than one writer.
func (b *Blame) Contested() bool {
	return slices.ContainsFunc(b.Suspects, func(s Suspect) bool { return s.Writer != b.Suspects[0].Writer })
}

// Culprit returns the write that did it, or nil if that is not known.
func (b *Blame) Culprit() *Suspect { return b.culprit }

// Unnamed is the same suspects with nobody named.
func (b *Blame) Unnamed() Blame { return Blame{Suspects: b.Suspects} }

// Cause is a finding's cause, with the culprit as its actor if there is one.
func (b *Blame) Cause(cause verdict.CauseType, object event.Ref) verdict.Cause {
	c := b.culprit
	if c == nil {
		return verdict.Cause{Type: cause, Object: object}
	}
	return verdict.Cause{Type: cause, Object: object, Actor: c.User, Impersonator: c.Impersonator, Agent: c.Agent, Time: c.Time.UTC()}
}

// Deleter says who caused an absence. A hole hides no rival here: only the delete of what still exists succeeds.
func (v *View) Deleter(gone *Absence) Blame {
	if gone.Deleted == nil {
		return Blame{}
	}
	suspects := v.behind(Suspect{Moment: *gone.Deleted, Ref: gone.Ref}, 0)
	for _, again := range gone.again {
		if !Carries(&again) {
			suspects = append(suspects, Suspect{Moment: Moment{Change: again}, Ref: gone.Ref})
		}
	}
	return blame(suspects, "")
}

// NamespaceLoss cites the removal of a namespace with which a grant went, and says who deleted it.
// It returns nil if there is none, or the grant is shown to have been taken before.
func (v *View) NamespaceLoss(namespace event.Ref, loss *Loss) (*Remark, Blame) {
	takenBefore := loss.Lacks != nil && loss.Lacks.Op.Writes() || len(loss.Gone) > 0 && loss.Gone[0].Deleted != nil && !Carries(&loss.Gone[0].Deleted.Change)
	if namespace.Name == "" || takenBefore {
		return nil, Blame{}
	}
	span := loss.Span()
	span.First = span.First.Add(-tolerance.Lingering)
	if made := v.Life(namespace).Last(span.First, loss.Span().First.Add(tolerance.ClockSkew+tolerance.CacheLag), facts.Created); made != nil {
		span.First = made.Time
	}
	removal := v.Removal(namespace, span.First, event.AfterLogs+1)
	if removal == nil || removal.Time > span.Last {
		return nil, Blame{}
	}
	deletions := v.deletions(namespace, span)
	if len(deletions) > 0 && loss.window.precedes(&deletions[0].Change) {
		return nil, Blame{}
	}
	// Its objects go some seconds after it, so a denial in those may have another cause.
	if len(deletions) > 0 && !heardBy(&deletions[0].Change, loss.window.to[0]) && loss.Edited.Name != "" {
		deletions = append(deletions, loss.Suspects...)
	}
	return removal, blame(slices.DeleteFunc(deletions, func(s Suspect) bool { return Carries(&s.Change) }), "")
}

// Carries reports whether a deletion only carries out another one.
func Carries(c *facts.Change) bool {
	return c.User == event.GarbageCollector || c.User == event.NamespaceController
}

// behind replaces a deletion by those that it carries out. Where they are not known, it stays as doubtful.
func (v *View) behind(s Suspect, depth int) []Suspect {
	const mostDepth = 4 // Owners can form a circle.
	if s.Op != facts.Deleted || !Carries(&s.Change) {
		return []Suspect{s}
	}
	var owners []event.Ref
	if body := v.Life(s.Ref).Newest().Object; body != nil && depth < mostDepth {
		owners = body.Owners
	}
	var found []Suspect
	for _, owner := range owners {
		deletions := v.deletions(owner, facts.Span{First: s.Time.Add(-tolerance.Cleanup), Last: s.Time.Add(tolerance.ClockSkew)})
		if len(deletions) == 0 || s.User != event.GarbageCollector {
			found = nil
			break
		}
		for _, deletion := range deletions {
			found = append(found, v.behind(deletion, depth+1)...)
		}
	}
	if s.Doubtful = true; found == nil {
		return []Suspect{s}
	}
	return found
}

func (v *View) deletions(ref event.Ref, span facts.Span) []Suspect {
	var found []Suspect
	for _, c := range v.Life(ref).History() {
		if c.Op == facts.Deleted && span.Holds(c.Time) {
			found = append(found, Suspect{Moment: Moment{Change: c}, Ref: ref})
		}
	}
	return found
}
