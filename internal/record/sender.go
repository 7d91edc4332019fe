package record

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"analyzerd/internal/event"
)

const (
	// maxSessions lets a dead forwarder's last record arrive after its successor's first.
	maxSessions = 4
	// MaxFiles is the most files of one node for which a resend is known.
	MaxFiles = 4096
)

// Sender is what an analyzer has taken from one node. It is stored in checkpoints and snapshots.
type Sender struct {
	Sessions []Session        `json:"sessions"`
	Files    map[string]*Mark `json:"files,omitempty"`
	// Audited is the time of the newest audit record.
	Audited event.Time `json:"audited,omitempty"`
	// Behind says that a notice of this node's backlog stands.
	Behind bool `json:"behind,omitempty"`
	// Notices holds the keys of the node's own notices that stand.
	Notices map[string]bool `json:"notices,omitempty"`
	// Heard is when the analyzer last took a record, by its own clock.
	Heard event.Time `json:"heard"`
}

// Session says that the records from First to Last of one run were taken without a gap.
type Session struct {
	ID    string `json:"id"`
	First int64  `json:"first"`
	Last  int64  `json:"last"`
}

// Mark is how far a file has been taken.
type Mark struct {
	Offset Offset     `json:"offset"`
	Line   int64      `json:"line,omitempty"`
	Sent   event.Time `json:"sent"`
}

// Take appends those events of r that are new to out, and reports whether any was not.
// It changes r's events.
func (s *Sender) Take(r *Record[event.Event], out []event.Event) (_ []event.Event, resent bool) {
	known := len(s.Sessions) > 0
	session := s.session(r.Session)
	if r.Sequence <= session.Last {
		return out, true
	}
	skipped := r.Sequence != session.Last+1
	if skipped {
		session.First = r.Sequence
	}
	session.Last = r.Sequence

	lost := known && skipped && r.APIServer
	start := len(out)
	for i := range r.Spans {
		span := &r.Spans[i]
		events := span.Events
		if span.File != "" {
			mark, isNew := s.mark(span.File)
			lost = lost || !isNew && span.Offset.Audit > mark.Offset.Audit
			events = mark.advance(span, r.Sent)
			resent = resent || len(events) < len(span.Events)
		}
		for _, e := range events {
			// A Listing proves absence, and would accuse every object whose Sighting was missed.
			if e.Listing == nil || span.Needs >= session.First {
				out = append(out, e)
			}
		}
	}
	for _, file := range r.Forget {
		delete(s.Files, file)
	}
	if lost {
		out = slices.Insert(out, start, s.hole(r, out[start:]))
	}
	for _, e := range out[start:] {
		if isAudited(&e) {
			s.Audited = e.Time
		} else if e.Notice != nil {
			s.note(e.Notice)
		}
	}
	if behind := r.Behind && r.APIServer; behind != s.Behind {
		out = slices.Insert(out, backlogPlace(behind, start, len(out)), s.SetBehind(r.Cluster, r.Node, behind))
	}
	return out, resent
}

// backlogPlace puts the notice of a backlog before a record's events, and its withdrawal after them.
func backlogPlace(behind bool, start, end int) int {
	if behind {
		return start
	}
	return end
}

// SetBehind returns the event that raises or withdraws the notice of an API server node's backlog.
func (s *Sender) SetBehind(cluster, node string, behind bool) event.Event {
	s.Behind = behind
	notice := &event.Notice{Key: event.BacklogNotice + node}
	if behind {
		notice.Partial = true
		notice.Text = "The forwarder on " + node + " has not yet sent all of its audit log, so nothing is concluded from what the log lacks."
	}
	return event.Event{Cluster: cluster, Notice: notice}
}

func (s *Sender) note(notice *event.Notice) {
	const most = 256
	if s.Notices == nil {
		s.Notices = map[string]bool{}
	}
	if notice.Text == "" {
		delete(s.Notices, notice.Key)
	} else if len(s.Notices) < most {
		s.Notices[notice.Key] = true
	}
}

// Inherit makes s answer for the notices of another Sender of the same node.
func (s *Sender) Inherit(old *Sender) {
	if s.Notices == nil {
		s.Notices = map[string]bool{}
	}
	maps.Copy(s.Notices, old.Notices)
}

// Withdrawals returns the events that take back the notices of a node that is gone.
func (s *Sender) Withdrawals(cluster string) (events []event.Event) {
	for _, key := range slices.Sorted(maps.Keys(s.Notices)) {
		events = append(events, event.Event{Cluster: cluster, Notice: &event.Notice{Key: key}})
	}
	return events
}

// UnmarshalJSON leaves out what a damaged Sender has in place of a Mark.
func (s *Sender) UnmarshalJSON(data []byte) error {
	type plain Sender
	err := json.Unmarshal(data, (*plain)(s))
	maps.DeleteFunc(s.Files, func(_ string, mark *Mark) bool { return mark == nil })
	return err
}

// Clone returns a copy that shares no memory with s.
func (s *Sender) Clone() *Sender {
	clone := *s
	clone.Sessions, clone.Notices = slices.Clone(s.Sessions), maps.Clone(s.Notices)
	clone.Files = make(map[string]*Mark, len(s.Files))
	for file, mark := range s.Files {
		clone.Files[file] = new(*mark)
	}
	return &clone
}

func isAudited(e *event.Event) bool { return e.Tally != nil && e.Tally.Content == event.AuditLog }

func (s *Sender) hole(r *Record[event.Event], next []event.Event) event.Event {
	end := r.Sent
	if i := slices.IndexFunc(next, func(e event.Event) bool { return isAudited(&e) }); i >= 0 {
		end = next[i].Tally.First
	}
	return event.Event{
		Cluster: r.Cluster, Node: r.Node, Time: max(end, s.Audited), Place: event.Place{Source: r.Node},
		Hole: &event.Hole{Content: event.AuditLog, First: s.Audited, Reason: "forwarded records never arrived"},
	}
}

// session finds or adds a session, and moves it to the end, where it is forgotten last.
func (s *Sender) session(id string) *Session {
	found := Session{ID: id, First: 1}
	if i := slices.IndexFunc(s.Sessions, func(s Session) bool { return s.ID == id }); i >= 0 {
		found = s.Sessions[i]
		s.Sessions = slices.Delete(s.Sessions, i, i+1)
	} else if len(s.Sessions) >= maxSessions {
		s.Sessions = slices.Delete(s.Sessions, 0, 1)
	}
	s.Sessions = append(s.Sessions, found)
	return &s.Sessions[len(s.Sessions)-1]
}

func (s *Sender) mark(file string) (_ *Mark, isNew bool) {
	if mark := s.Files[file]; mark != nil {
		return mark, false
	}
	if s.Files == nil {
		s.Files = map[string]*Mark{}
	}
	if len(s.Files) >= MaxFiles {
		oldestFirst := slices.SortedFunc(maps.Keys(s.Files), func(a, b string) int {
			return cmp.Or(cmp.Compare(s.Files[a].Sent, s.Files[b].Sent), cmp.Compare(a, b))
		})
		for _, old := range oldestFirst[:MaxFiles/8] {
			delete(s.Files, old)
		}
	}
	s.Files[file] = &Mark{}
	return s.Files[file], true
}

// advance moves the mark past span, and returns the events that lay beyond it. A count
// that straddles the mark is reduced. Sightings and Listings do no harm twice, and stay.
func (m *Mark) advance(span *Span[event.Event], sent event.Time) []event.Event {
	taken := m.Offset.beyond(span.Offset)
	overlaps := taken != Offset{}
	end := span.Offset
	fresh := span.Events[:0]
	for _, e := range span.Events {
		end.Add(&e)
		if counter, amount := taken.counterOf(&e); counter != nil && *counter > 0 {
			again := min(*counter, *amount)
			*counter -= again
			if *amount -= again; *amount == 0 {
				continue
			}
		}
		if !overlaps || !IsCited(&e) || e.Place.Line > m.Line {
			fresh = append(fresh, e)
		}
	}
	m.Offset = Offset{
		max(m.Offset.Audit, end.Audit), max(m.Offset.PodLog, end.PodLog), max(m.Offset.Other, end.Other),
		max(m.Offset.Unreadable, end.Unreadable), max(m.Offset.Cited, end.Cited),
	}
	m.Line, m.Sent = max(m.Line, span.Line), sent
	return fresh
}
