package facts

import (
	"cmp"
	"reflect"
	"slices"

	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// Forgotten holds the time of the newest evicted fact of each sort. Up to that
// time, the lack of such a fact proves nothing.
type Forgotten struct {
	Writes    event.Time `json:"writes,omitempty"`
	Sightings event.Time `json:"sightings,omitempty"`
	Uses      event.Time `json:"uses,omitempty"`
	// Grants and Sweeps are about the writes to roles and bindings alone.
	Grants event.Time `json:"grants,omitempty"`
	Sweeps event.Time `json:"sweeps,omitempty"`
	// Removals is the newest deletion of what a workload may have gone with: anything but a role or a binding.
	Removals event.Time `json:"removals,omitempty"`
}

// Trim stands for the writes to a role or a binding that made room for newer ones.
type Trim struct {
	Span
	// Writer is empty unless one writer made them all.
	Writer Writer `json:"writer,omitzero"`
	// Remade says that a create or a delete is among them.
	Remade bool `json:"remade,omitempty"`
}

// The caps on one object's record.
const (
	mostTrims   = 8
	mostHeld    = 24
	heldPerLoss = 8
)

// makeRoom drops one change of an Op that has too many: one that changed nothing, or else the oldest.
func (l *Life) makeRoom(op Op) {
	oldest, repeat, alike := -1, -1, 0
	for i := range l.Changes {
		if c := &l.Changes[i]; c.Op == op && !c.Held {
			if alike++; oldest < 0 {
				oldest = i
			}
		}
	}
	if alike <= op.kept() {
		return
	}
	for i := max(oldest, 1); op == Edited && repeat < 0 && i < len(l.Changes)-1; i++ {
		if l.Changes[i].repeats(&l.Changes[i-1]) {
			repeat = i
		}
	}
	if repeat < 0 {
		l.trim(oldest)
		return
	}
	l.Changes[repeat-1].Still = max(l.Changes[repeat].Time, l.Changes[repeat].Still)
	l.Changes = slices.Delete(l.Changes, repeat, repeat+1)
}

// repeats reports whether a write is known to have left a role or binding granting what it did before.
func (c *Change) repeats(before *Change) bool {
	a, b := before.Body, c.Body
	if c.Op != Edited || c.Held || !before.Op.Writes() || before.Op == Deleted || a == nil || b == nil || !b.Kind.IsRBAC() {
		return false
	}
	// Of two writes that return one version at about one time, either may have made it.
	later := b.Version > a.Version || c.Start() > before.Time.Add(tolerance.ClockSkew)
	return later && a.RoleRef == b.RoleRef && slices.Equal(a.Subjects, b.Subjects) && reflect.DeepEqual(a.Rules, b.Rules)
}

// trim drops a change, and notes that it did.
func (l *Life) trim(at int) {
	c := &l.Changes[at]
	if l.Ref.Kind.IsRBAC() && c.Op.Writes() {
		trim := Trim{Span: Span{c.Start(), max(c.Time, c.Still)}, Remade: c.Op == Created || c.Op == Deleted}
		if c.Still == 0 {
			trim.Writer = c.Writer
		}
		l.noteTrim(trim)
	}
	l.Changes = slices.Delete(l.Changes, at, at+1)
}

// noteTrim joins the two nearest trims when there are too many: a wider one proves less, never more.
func (l *Life) noteTrim(trim Trim) {
	at, _ := slices.BinarySearchFunc(l.Trims, trim, func(a, b Trim) int { return cmp.Compare(a.First, b.First) })
	trims := slices.Insert(l.Trims, at, trim)
	if len(trims) > mostTrims {
		near := 0
		for i := range len(trims) - 1 {
			if trims[i+1].First-trims[i].Last < trims[near+1].First-trims[near].Last {
				near = i
			}
		}
		if trims[near].Last = max(trims[near].Last, trims[near+1].Last); trims[near].Writer != trims[near+1].Writer {
			trims[near].Writer = Writer{}
		}
		trims[near].Remade = trims[near].Remade || trims[near+1].Remade
		trims = slices.Delete(trims, near+1, near+2)
	}
	l.Trims = trims
}

// hold keeps the writes around a loss, and the last body before it, from being trimmed.
func (l *Life) hold(loss Span) {
	around, room := loss.Widen(tolerance.CacheLag+tolerance.ClockSkew), heldPerLoss
	l.Suspected = true
	for _, span := range [...]Span{loss, around} {
		for i := range l.Changes {
			c := &l.Changes[i]
			if counted := span == around && loss.Holds(c.Time); c.Op != Touched && span.Holds(c.Time) && !counted && room > 0 {
				c.Held, room = true, room-1
			}
		}
	}
	for i := len(l.Changes) - 1; i >= 0; i-- {
		if c := &l.Changes[i]; c.Body != nil && c.Time < loss.First {
			c.Held = true
			break
		}
	}
	for i, room := len(l.Changes)-1, mostHeld; i >= 0; i-- {
		if l.Changes[i].Held {
			if room--; room < 0 {
				l.trim(i)
			}
		}
	}
}
