package facts

import (
	"slices"

	"analyzerd/internal/event"
)

// Entry is a write to RBAC or to a ServiceAccount, or a watch's news of one. It never changes.
// A Life keeps what a verdict may need of one object; the journal keeps all that is recent.
type Entry struct {
	Ref event.Ref `json:"ref"`
	Change
	// Before is the last version that was seen of the object, if no write of unknown content had followed it.
	Before *event.Object `json:"before,omitempty"`
}

// Journal lists the entries in the order in which they came.
func (s *Store) Journal() []*Entry { return s.journal }

// journalize comes before the change is added to its life, which may be nil.
func (s *Store) journalize(ref event.Ref, life *Life, change Change) {
	if s.JournalSize == 0 || !ref.Kind.IsRBAC() && ref.Kind != event.ServiceAccount || !change.Op.Writes() && !change.Watched {
		return
	}
	entry := &Entry{Ref: ref, Change: change}
	switch {
	case !change.Watched:
		if last := life.Last(0, change.Time, Created, Edited, Deleted, Attempted, Sighted); last != nil && !last.Watched {
			entry.Before = last.Body
		}
	case life.Look == nil:
		if s.Listing(ref.Kind, ref.Namespace) == nil || change.Op == Gone {
			return // A watch's first list is no news.
		}
	case life.Look.Op == change.Op && sameVersion(life.Look.Body, change.Body):
		return
	default:
		entry.Before = life.Look.Body
	}
	s.addEntry(entry)
}

func (s *Store) addEntry(entry *Entry) {
	if s.journal = append(s.journal, entry); len(s.journal) <= s.JournalSize {
		return
	}
	dropped := len(s.journal) - s.JournalSize*3/4
	for _, old := range s.journal[:dropped] {
		s.JournalDropped = max(s.JournalDropped, old.Time)
	}
	s.journal = slices.Delete(s.journal, 0, dropped)
}
