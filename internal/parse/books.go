package parse

import (
	"slices"
	"time"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/envelope"
	"analyzerd/internal/parse/podlog"
)

// maxServers bounds the API servers that one stream tells apart at a time.
const maxServers = 256

// ledger is the part of the books that outlives a call.
type ledger struct {
	// Servers has the API server of the latest audit event last.
	Servers []*server `json:"servers,omitempty"`
	// InAudit says that the last record understood was an audit event.
	InAudit bool `json:"inAudit,omitempty"`
	// IsLog says that some line had a time or a denial. Until then Unsure counts the lines.
	IsLog  bool  `json:"isLog,omitempty"`
	Unsure int64 `json:"unsure,omitempty"`
	// Clock has the times that later log lines inherit. It never holds a refusal.
	Clock podlog.Reader `json:"clock,omitzero"`
	// Early is the hole before the first audit event. Debris is one if such an event follows.
	Early  *hole `json:"early,omitempty"`
	Debris *hole `json:"debris,omitempty"`
}

type server struct {
	Cluster string     `json:"cluster,omitempty"`
	Node    string     `json:"node,omitempty"`
	Last    event.Time `json:"last,omitempty"`
	// Hole waits for the server's next event to tell where it ends.
	Hole *hole `json:"hole,omitempty"`
	span span
}

type hole struct {
	Place  event.Place `json:"place"`
	Count  int64       `json:"count"`
	Reason string      `json:"reason"`
}

// plus never changes a hole, so that a State can share it.
func (h *hole) plus(more *hole) *hole {
	if h == nil {
		return more
	} else if more == nil {
		return h
	}
	return &hole{Place: h.Place, Count: h.Count + more.Count, Reason: h.Reason}
}

func (l *ledger) clone() ledger {
	copied := *l
	copied.Servers = nil
	for _, s := range l.Servers {
		if s != nil {
			copied.Servers = append(copied.Servers, new(*s))
		}
	}
	return copied
}

// span is an open tally.
type span struct {
	first, last event.Time
	records     int64
}

// takes reports whether a record at t leaves no pause in the span longer than most.
func (s *span) takes(t event.Time, most time.Duration) bool {
	return s.first == 0 || t == 0 || t >= s.first.Add(-most) && t <= s.last.Add(most)
}

func (s *span) add(t event.Time, records int64) {
	s.records += records
	if t != 0 && (s.first == 0 || t < s.first) {
		s.first = t
	}
	s.last = max(s.last, t)
}

// books turn records into events, tallies and holes.
type books struct {
	ledger
	source string
	base   *envelope.Writer
	out    []event.Event

	// current is the server of the writer that was seen last.
	current *server
	writer  *envelope.Writer
	logs    []server
	// content is the weightiest kind of record seen.
	content event.Content
}

func (b *books) audit(writer *envelope.Writer, at event.Time, request *event.Request, place event.Place) {
	if b.current == nil || writer != b.writer {
		b.current, b.writer = b.server(writer), writer
		b.current.Hole = b.Debris.plus(b.Early).plus(b.current.Hole)
		b.Debris, b.Early, b.content = nil, nil, event.AuditLog
	}
	s := b.current
	if s.Hole != nil {
		b.closeHole(s, at)
	}
	if !s.span.takes(at, event.MaxSilence) {
		b.closeTally(s, event.AuditLog)
	}
	s.span.add(at, 1)
	s.Last, b.InAudit = at, true
	if request != nil {
		b.out = append(b.out, event.Event{Cluster: s.Cluster, Node: s.Node, Time: at, Place: place, Request: request})
	}
}

// server finds or adds the writer's server, and makes it the latest.
func (b *books) server(writer *envelope.Writer) *server {
	for i, s := range slices.Backward(b.Servers) {
		if s.Node == writer.Node && s.Cluster == writer.Cluster {
			b.Servers = append(slices.Delete(b.Servers, i, i+1), s)
			return s
		}
	}
	if len(b.Servers) >= maxServers {
		b.closeHole(b.Servers[0], 0)
		b.closeTally(b.Servers[0], event.AuditLog)
		b.Servers = slices.Delete(b.Servers, 0, 1)
	}
	s := &server{Cluster: writer.Cluster, Node: writer.Node}
	b.Servers = append(b.Servers, s)
	return s
}

// broken books an unreadable audit record. One that names no server is taken for its neighbour's.
func (b *books) broken(writer *envelope.Writer, place event.Place, reason string) {
	one := &hole{Place: place, Count: 1, Reason: reason}
	b.current, b.content = nil, event.AuditLog
	switch {
	case writer.Node != b.base.Node || writer.Cluster != b.base.Cluster:
		s := b.server(writer)
		s.Hole = s.Hole.plus(one)
	case len(b.Servers) > 0:
		s := b.Servers[len(b.Servers)-1]
		s.Hole = s.Hole.plus(one)
	default:
		b.Early = b.Early.plus(one)
	}
}

// closeHole ends the server's hole at its next event, or at 0 if there is none.
func (b *books) closeHole(s *server, next event.Time) {
	if s.Hole == nil {
		return
	}
	first := s.Last
	if next != 0 && next < first {
		first, next = next, first
	}
	b.closeTally(s, event.AuditLog)
	b.out = append(b.out, event.Event{Cluster: s.Cluster, Node: s.Node, Time: next, Place: s.Hole.Place,
		Hole: &event.Hole{Content: event.AuditLog, First: first, Unreadable: s.Hole.Count, Reason: s.Hole.Reason}})
	s.Hole = nil
}

func (b *books) closeHoles() {
	b.closeHole(&server{Cluster: b.base.Cluster, Node: b.base.Node, Hole: b.Early}, 0)
	b.Early = nil
	for _, s := range b.Servers {
		b.closeHole(s, 0)
	}
}

// logLine books a line of a pod log. Lines count only in an input where some line made sense.
func (b *books) logLine(writer *envelope.Writer, at event.Time, madeSense bool) {
	if !madeSense && !b.IsLog {
		b.Unsure++
		return
	}
	if madeSense {
		b.IsLog, b.InAudit, b.Debris = true, false, nil
	}
	if b.content == "" {
		b.content = event.PodLog
	}
	i := len(b.logs) - 1
	for i >= 0 && (b.logs[i].Node != writer.Node || b.logs[i].Cluster != writer.Cluster) {
		i--
	}
	if i < 0 {
		if len(b.logs) >= maxServers {
			b.closeTallies()
		}
		i, b.logs = len(b.logs), append(b.logs, server{Cluster: writer.Cluster, Node: writer.Node})
	}
	log := &b.logs[i]
	if !log.span.takes(at, event.MaxPodLogPause) {
		b.closeTally(log, event.PodLog)
	}
	log.span.add(at, 1+b.Unsure)
	b.Unsure = 0
}

func (b *books) closeTally(s *server, content event.Content) {
	if s.span.records > 0 {
		b.out = append(b.out, event.Event{Cluster: s.Cluster, Node: s.Node, Time: s.span.last, Place: event.Place{Source: b.source},
			Tally: &event.Tally{Content: content, Records: s.span.records, First: s.span.first}})
		s.span = span{}
	}
}

func (b *books) closeTallies() {
	for _, s := range b.Servers {
		b.closeTally(s, event.AuditLog)
	}
	for i := range b.logs {
		b.closeTally(&b.logs[i], event.PodLog)
	}
	b.logs = b.logs[:0]
}

// Unsettled counts the broken audit records whose hole waits for the next event.
func (l *ledger) Unsettled() (count int64) {
	for _, s := range l.Servers {
		if s != nil && s.Hole != nil {
			count += s.Hole.Count
		}
	}
	return count
}
