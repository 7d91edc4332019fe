package facts

import (
	"cmp"
	"slices"

	"analyzerd/internal/event"
)

// Op is what happened to an object.
type Op string

// The audit log shows the first eight; a dump or a watch shows the last two.
const (
	Created       Op = "created"
	Deleted       Op = "deleted"
	Edited        Op = "edited"
	StatusWritten Op = "status"
	// Conflicted is a create that was answered 409.
	Conflicted Op = "conflicted"
	// Touched is any other request that could only succeed because the object exists.
	Touched Op = "touched"
	// Attempted is a write that failed in a way that may have stored it all the same.
	Attempted Op = "attempted"
	// Emptied is the namespace controller's sweep of a namespace that is being deleted.
	Emptied Op = "emptied"
	Sighted Op = "sighted"
	Gone    Op = "gone"
)

// Audited reports whether the audit log is the source of op.
func (op Op) Audited() bool { return op != Sighted && op != Gone }

// Writes reports whether op is a request that may have changed what the object holds.
func (op Op) Writes() bool { return op == Created || op == Deleted || op == Edited || op == Attempted }

// Ends reports whether op leaves no object.
func (op Op) Ends() bool { return op == Deleted || op == Gone }

// kept is how many of an object's newest changes of one Op are remembered.
func (op Op) kept() int {
	switch op {
	case Touched:
		return 1
	case Conflicted, Emptied:
		return 2
	case Created, Deleted, Gone:
		return 4
	}
	return 6
}

// Writer is who made a request.
type Writer struct {
	User string `json:"user,omitempty"`
	// Impersonator is who acted as User.
	Impersonator string `json:"impersonator,omitempty"`
}

// Change is one moment in an object's life. A request is dated by its answer.
type Change struct {
	Cite
	Op Op `json:"op"`
	Writer
	Agent string `json:"agent,omitempty"`
	Node  string `json:"node,omitempty"`
	// Received is when a request for a role or a binding came in. It took effect between then and Time.
	Received event.Time `json:"received,omitempty"`
	// Body is the object afterwards (before, for Deleted). Of a Document it holds only the metadata.
	Body *event.Object `json:"body,omitempty"`
	// Still is the time of the last dropped write that left the object granting the same.
	Still   event.Time `json:"still,omitempty"`
	Watched bool       `json:"watched,omitempty"`
	// Held keeps the change from being pushed out by newer ones.
	Held bool `json:"held,omitempty"`
}

// Start is the earliest that a change can have taken effect.
func (c *Change) Start() event.Time { return min(cmp.Or(c.Received, c.Time), c.Time) }

// Life is what is known of the objects that have had one name.
type Life struct {
	Ref event.Ref `json:"ref"`
	// Changes are ordered by time.
	Changes []Change `json:"changes,omitempty"`
	// Trims are the writes that are no longer among them.
	Trims []Trim `json:"trims,omitempty"`
	// Evicted is the time up to which writes may have gone with an earlier record of the name.
	Evicted event.Time `json:"evicted,omitempty"`
	// Look is the last time that a dump or a watch spoke of the object, changed or not.
	Look *Change `json:"look,omitempty"`
	// Rendered is the object as a chart asks for it. It stands in where nothing shows the object itself.
	Rendered *Version `json:"rendered,omitempty"`
	// Deleting cites the newest deletionTimestamp. It outlives the object that had it.
	Deleting *Cite     `json:"deleting,omitempty"`
	Document *Document `json:"document,omitempty"`
	// Suspected says that denials followed its last use.
	Suspected bool `json:"suspected,omitempty"`
	// Cited says, in a saved record only, that it was pinned.
	Cited bool `json:"cited,omitempty"`
}

// Version is a body and where it was seen.
type Version struct {
	Cite
	Object  *event.Object `json:"object"`
	Watched bool          `json:"watched,omitempty"`
}

// FromDump reports whether a dump, which is final as far as it goes, showed this version.
func (v Version) FromDump() bool { return v.AuditID.IsZero() && !v.Watched }

func (v Version) supersedes(old Version) bool {
	if old.Object == nil {
		return true
	}
	if a, b := v.Object, old.Object; a.UID == b.UID && a.Version != b.Version && a.Version > 0 && b.Version > 0 {
		return a.Version > b.Version
	}
	return v.Compare(old.Cite) > 0 && !v.sameRequest(old.Cite)
}

func (l *Life) record(change Change) {
	at := len(l.Changes)
	// Most changes are one more read, and only the newest of those is kept.
	if at > 0 && change.Op == Touched {
		if last := &l.Changes[at-1]; last.Op == Touched && !last.Held && last.Time < change.Time {
			*last = change
			return
		}
	}
	for at > 0 && l.Changes[at-1].Time >= change.Time {
		if old := &l.Changes[at-1]; old.Op == change.Op && old.sameRequest(change.Cite) {
			old.Cite = Earlier(old.Cite, change.Cite)
			return
		}
		at--
	}
	for at < len(l.Changes) && l.Changes[at].Compare(change.Cite) < 0 {
		at++
	}
	l.Changes = slices.Insert(withRoom(l.Changes), at, change)
	l.makeRoom(change.Op)
}

// look records what a dump or a watch shows, as a change only if it is one.
func (l *Life) look(change Change) {
	last := l.Look
	if last != nil && change.Time == last.Time && change.Op == Gone && last.Op == Sighted && !change.Watched {
		return // Of two dumps of one moment, the one that holds the object wins.
	}
	if change.Body != nil && change.Body.Created.Known() && l.First(0, event.AfterLogs, Sighted) == nil {
		// A watch that had yet to hear of the object did not see it go.
		l.Changes = slices.DeleteFunc(l.Changes, func(c Change) bool {
			return c.Op == Gone && c.Watched && c.Time >= change.Body.Created && c.Time <= change.Time
		})
	}
	if last == nil || last.Op != change.Op || !sameVersion(last.Body, change.Body) {
		l.record(change)
	}
	if last == nil || change.Time >= last.Time {
		l.Look = &change
	}
}

func sameVersion(a, b *event.Object) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.UID == b.UID && a.Version == b.Version && a.Version > 0
}

// History returns the changes of l, which may be nil.
func (l *Life) History() []Change {
	if l == nil {
		return nil
	}
	return l.Changes
}

// First returns the first change between two times that is one of ops, or nil.
func (l *Life) First(from, to event.Time, ops ...Op) *Change {
	changes := l.History()
	for i := range changes {
		if c := &changes[i]; c.Time >= from && c.Time <= to && slices.Contains(ops, c.Op) {
			return c
		}
	}
	return nil
}

// Last returns the last change between two times that is one of ops, or nil.
func (l *Life) Last(from, to event.Time, ops ...Op) *Change {
	changes := l.History()
	for i := len(changes) - 1; i >= 0; i-- {
		if c := &changes[i]; c.Time >= from && c.Time <= to && slices.Contains(ops, c.Op) {
			return c
		}
	}
	return nil
}

// Newest returns the newest known body, with a nil Object if there is none.
func (l *Life) Newest() Version {
	if l != nil && l.Document != nil {
		return l.Document.Newest
	}
	var newest Version
	for _, c := range l.History() {
		if version := (Version{Cite: c.Cite, Object: c.Body, Watched: c.Watched}); c.Body != nil && version.supersedes(newest) {
			newest = version
		}
	}
	if newest.Object == nil && l != nil && l.Rendered != nil {
		return *l.Rendered
	}
	return newest
}

func (l *Life) detach() {
	l.Changes, l.Trims = slices.Clone(l.Changes), slices.Clone(l.Trims)
	if l.Document != nil {
		l.Document = new(*l.Document)
	}
}
