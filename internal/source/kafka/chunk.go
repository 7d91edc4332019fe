package kafka

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"analyzerd/internal/event"
	"analyzerd/internal/parse"
	"analyzerd/internal/record"
)

// chunkSpan is the most event time in a chunk, and so the most disorder that merging leaves.
const chunkSpan = 5 * time.Second

// chunk is a run of parsed messages: the unit of merging and of delivery.
type chunk struct {
	// first and next are the offsets of the run and past it.
	first, next int64
	// time is that of the first event, or 0.
	time event.Time
	// events come from other shippers' messages, and records from forwarders.
	events  []event.Event
	records []*record.Record[event.Event]
	// unkeyed says that a message held events of a cluster that was not its key.
	unkeyed bool
	jump    *jump
	// gap is set if messages before this chunk were deleted unread.
	gap *gap
	// reached is when the partition ended at next, if it did.
	reached time.Time
}

// chunker parses the pages of one partition.
type chunker struct {
	source string
	stream *parse.Stream
	// cluster and node stand in where a message names none.
	cluster, node string
	// cuts are the offsets at which a cluster resumes, sorted. No chunk spans one.
	cuts []int64
	// window leaves events out before their tallies are folded, which keeps a replay's counts exact.
	window Window

	next        int64
	lastTime    event.Time
	lastCluster string
	// forwarded says that the last message understood came from a forwarder.
	forwarded bool
	gap       *gap
	open      chunk
	tallies   []event.Event
	done      []chunk
	buffer    []byte
}

func newChunker(p partition, start int64, cuts []int64, options Options) *chunker {
	origin := parse.Origin{Source: p.String(), Modified: time.Now()}
	return &chunker{
		source: origin.Source, stream: parse.NewStream(origin, parse.Options{Subjects: options.Subjects}),
		// A topic is one server: its partitions interleave, and none alone is free of pauses.
		cluster: options.Cluster, lastCluster: options.Cluster, node: p.Topic,
		cuts: slices.Sorted(slices.Values(cuts)), next: start,
	}
}

// split turns a page into at least one chunk.
func (c *chunker) split(p page) []chunk {
	if p.jump != nil {
		c.next, c.gap = p.next, &gap{From: c.lastTime}
		c.open = chunk{first: p.next, jump: p.jump, events: c.open.events}
		if p.jump.to < p.jump.from {
			c.cuts = nil
		}
	} else {
		c.open = chunk{first: max(0, c.next), events: c.open.events}
	}
	sent := event.At(p.time)
	for i := range p.messages {
		m := &p.messages[i]
		for len(c.cuts) > 0 && c.cuts[0] <= m.offset {
			c.cuts = c.cuts[1:]
			c.cut(m.offset, sent)
		}
		if m.afterGap && c.gap == nil {
			c.gap = &gap{From: c.lastTime}
		}
		sent = m.time
		if at := c.add(m); at.Known() && at.Sub(c.open.time).Abs() > chunkSpan {
			c.cut(m.offset+1, sent)
		}
	}
	if c.gap != nil && p.next >= p.end { // Nothing is left to say where the gap ends.
		c.closeGap(event.At(p.time))
	}
	if p.next >= p.end {
		c.open.reached = p.time
	}
	c.cut(p.next, sent)
	done := c.done
	c.done = nil
	return done
}

// add parses a message into the open chunk, and returns its event time, or 0.
func (c *chunker) add(m *message) (at event.Time) {
	key, value := m.read(&c.buffer)
	place := event.Place{Source: c.source, Line: m.offset, IsOffset: true}
	if record.Is(value) {
		at, c.forwarded = c.addRecord(string(key), value, place, m.time), true
	} else if len(value) > 0 {
		if value[0] == '{' && value[len(value)-1] == '}' {
			value = append(value, '\n') // The parser copies a line that has no end yet.
		}
		start := len(c.open.events)
		c.open.events = c.stream.Message(value, place, c.open.events)
		if c.forwarded = c.forwarded && len(c.open.events) == start; c.forwarded {
			// The parser would wait for an audit event to tell whether this was one, and none will come.
			hole := &event.Hole{Content: event.PodLog, Unreadable: 1, Reason: "neither a forwarded record nor a log"}
			c.open.events = append(c.open.events, event.Event{Place: place, Hole: hole})
		}
		at = c.settle(start, key, m.time)
	}
	if at.Known() {
		c.open.time, c.lastTime = cmp.Or(c.open.time, at), at
		c.closeGap(at)
	}
	return at
}

func (c *chunker) closeGap(at event.Time) {
	if c.gap != nil {
		if c.open.gap != nil {
			c.gap.From = c.open.gap.From
		}
		c.gap.To, c.gap.Offset = max(at, c.gap.From), c.open.first
		c.open.gap, c.gap = c.gap, nil
	}
}

func (c *chunker) addRecord(key string, value []byte, place event.Place, sent event.Time) event.Time {
	r, err := record.Decode(value)
	if err != nil {
		// The node's next record shows which of its events are missing.
		e := event.Event{Cluster: cmp.Or(key, c.lastCluster), Time: sent, Place: place}
		if errors.Is(err, record.ErrNewer) {
			e.Notice = &event.Notice{Key: "kafka-newer-record", Text: "A forwarder is newer than this analyzer, which cannot read its records. Upgrade the analyzers first."}
			c.open.events, e.Notice = append(c.open.events, e), nil
		}
		e.Hole = &event.Hole{Content: event.AuditLog, First: sent, Unreadable: 1, Reason: err.Error()}
		c.open.events = append(c.open.events, e)
		return 0
	}
	c.open.records, c.lastCluster = append(c.open.records, r), r.Cluster
	c.open.unkeyed = c.open.unkeyed || key != r.Cluster
	for _, span := range r.Spans {
		for i := range span.Events {
			if e := &span.Events[i]; e.Tally != nil && e.Tally.Content != event.Dump && e.Time.Known() {
				return e.Time
			}
		}
	}
	return 0
}

// settle fills in what the events from start on leave open, and takes their tallies aside.
func (c *chunker) settle(start int, key []byte, sent event.Time) (at event.Time) {
	events := c.open.events
	kept := events[:start]
	for i := start; i < len(events); i++ {
		e := &events[i]
		e.Node = cmp.Or(e.Node, c.node)
		if e.Hole != nil {
			e.Cluster, e.Time = cmp.Or(e.Cluster, c.lastCluster), cmp.Or(e.Time, sent)
		} else {
			e.Cluster = cmp.Or(e.Cluster, c.cluster)
			c.lastCluster = e.Cluster
			c.open.unkeyed = c.open.unkeyed || e.Cluster == "" || e.Cluster != string(key)
		}
		if e.Tally != nil {
			if at = cmp.Or(at, e.Time); !c.window.excludes(*e) {
				c.fold(e)
			}
		} else {
			kept = append(kept, *e)
		}
	}
	c.open.events = kept
	return at
}

// fold adds a tally to a recent one of the same log, if that leaves no pause that would be a hole.
func (c *chunker) fold(e *event.Event) {
	const searched = 16
	for i := len(c.tallies) - 1; i >= max(0, len(c.tallies)-searched); i-- {
		t := &c.tallies[i]
		if t.Cluster == e.Cluster && t.Node == e.Node && t.Tally.Content == e.Tally.Content &&
			e.Tally.First.Sub(t.Time) <= event.MaxSilence && t.Tally.First.Sub(e.Time) <= event.MaxSilence {
			t.Time, t.Tally.First = max(t.Time, e.Time), min(t.Tally.First, e.Tally.First)
			t.Tally.Records += e.Tally.Records
			return
		}
	}
	c.tallies = append(c.tallies, *e)
}

// cut ends the open chunk before next. The parser keeps nothing back, so that an offset
// is all that a position needs; a hole that is still open ends when its message was sent.
func (c *chunker) cut(next int64, sent event.Time) {
	start := len(c.open.events)
	c.open.events = c.stream.Flush(c.open.events)
	c.settle(start, nil, sent)
	grown := c.open.events
	c.open.events, c.open.next = slices.Concat(grown, c.tallies), next
	c.done = append(c.done, c.open)
	clear(grown)
	c.open, c.tallies, c.next = chunk{first: next, events: grown[:0]}, c.tallies[:0], next
}
