// Package record is the format in which forwarders send events through Kafka, and the
// bookkeeping with which an analyzer takes each of them once.
//
// Its JSON names are a promise: add fields, but never rename one or change its meaning.
package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"analyzerd/internal/event"
)

// Version is the format that this release writes, and the newest that it reads.
const Version = 1

// magic starts every record, and tells it from another shipper's message.
var magic = []byte(`{"analyzerd":`)

// Errors of Decode. They never quote the record.
var (
	ErrBroken = errors.New("broken forwarded record")
	ErrNewer  = errors.New("forwarded record of a newer version")
)

// Payload is an event: encoded on the way out, and decoded on the way in.
type Payload interface{ json.RawMessage | event.Event }

// Record is one Kafka message. Its events leave out the cluster and node that it states.
type Record[E Payload] struct {
	Version int    `json:"analyzerd"`
	Cluster string `json:"cluster"`
	Node    string `json:"node"`
	// Session names one run of a forwarder, whose records Sequence counts from 1.
	Session  string     `json:"session"`
	Sequence int64      `json:"sequence"`
	Sent     event.Time `json:"sent"`
	// APIServer says that the node has an audit log or cannot read what may be one, and Behind that more waits to be sent.
	APIServer bool      `json:"apiServer,omitempty"`
	Behind    bool      `json:"behind,omitempty"`
	Spans     []Span[E] `json:"spans,omitempty"`
	// Forget names files of which nothing will be sent again.
	Forget []string `json:"forget,omitempty"`
}

// Span is a stretch of one file, or events that come from no file.
type Span[E Payload] struct {
	// File names one life of one file, whatever it is renamed to.
	File string `json:"file,omitempty"`
	// Path is the source of the events that state none.
	Path string `json:"path,omitempty"`
	// Offset is all that the file gave before this span.
	Offset Offset `json:"offset,omitzero"`
	// Line is the last line whose requests and denials have all been sent with this span.
	Line int64 `json:"line,omitempty"`
	// Needs is the Sequence of the first record with Sightings that this span's Listings rest on.
	Needs  int64 `json:"needs,omitempty"`
	Events []E   `json:"events"`
}

// Offset is a place in a file, counted in what the file gave. Unlike a byte offset, it tells
// how much of a Tally is new when a restarted forwarder cuts its batches elsewhere.
type Offset struct {
	Audit      int64 `json:"audit,omitempty"`
	PodLog     int64 `json:"podLog,omitempty"`
	Other      int64 `json:"other,omitempty"`
	Unreadable int64 `json:"unreadable,omitempty"`
	// Cited counts requests and logged denials, which may be sent ahead of their Tally.
	Cited int64 `json:"cited,omitempty"`
}

// Add moves the offset past e.
func (o *Offset) Add(e *event.Event) {
	if IsCited(e) {
		o.Cited++
	} else if counter, amount := o.counterOf(e); counter != nil {
		*counter += *amount
	}
}

// counterOf returns the count that e states, if it states one, and the counter that it adds to.
func (o *Offset) counterOf(e *event.Event) (counter, amount *int64) {
	switch {
	case e.Hole != nil && e.Hole.Unreadable > 0:
		return &o.Unreadable, &e.Hole.Unreadable
	case e.Tally == nil:
		return nil, nil
	case e.Tally.Content == event.AuditLog:
		return &o.Audit, &e.Tally.Records
	case e.Tally.Content == event.PodLog:
		return &o.PodLog, &e.Tally.Records
	}
	return &o.Other, &e.Tally.Records
}

// beyond returns by how much each counter of o exceeds that of other.
func (o Offset) beyond(other Offset) Offset {
	return Offset{
		max(0, o.Audit-other.Audit), max(0, o.PodLog-other.PodLog), max(0, o.Other-other.Other),
		max(0, o.Unreadable-other.Unreadable), max(0, o.Cited-other.Cited),
	}
}

// IsCited reports whether e is known by its line rather than by a count.
func IsCited(e *event.Event) bool { return e.Request != nil || e.Logged != nil }

// Is reports whether a message comes from a forwarder.
func Is(message []byte) bool { return bytes.HasPrefix(message, magic) }

// Decode reads a record, and gives each event its cluster, its node and a source that cites the node.
func Decode(message []byte) (*Record[event.Event], error) {
	var err error
	r, ok := scan(message)
	if !ok {
		r = Record[event.Event]{}
		err = json.Unmarshal(message, &r) // A field of the wrong type leaves the others set.
	}
	switch {
	case r.Version > Version:
		return nil, ErrNewer
	case err != nil || r.Version < 1 || r.Cluster == "" || r.Node == "" || r.Sequence < 1:
		return nil, ErrBroken
	}
	for i := range r.Spans {
		span := &r.Spans[i]
		cited := r.Node + ":" + span.Path
		for j := range span.Events {
			e := &span.Events[j]
			if !wellFormed(e) {
				return nil, ErrBroken
			}
			node := r.Node
			if e.Node != "" {
				node += "/" + e.Node
			}
			e.Cluster, e.Node = r.Cluster, node
			if e.Place.Source != "" {
				e.Place.Source = r.Node + ":" + e.Place.Source
			} else if span.Path != "" {
				e.Place.Source = cited
			}
			if e.Notice != nil {
				e.Notice.Key = r.Node + ":" + e.Notice.Key // One node must not withdraw another's.
			}
		}
	}
	return &r, nil
}

// wellFormed checks what the correlator takes for granted. An event with nothing set is
// of a kind that a later release added, and does no harm.
func wellFormed(e *event.Event) bool {
	set := 0
	for _, is := range [...]bool{
		e.Request != nil, e.Logged != nil, e.Work != nil, e.Sighting != nil, e.Listing != nil,
		e.Tally != nil, e.Hole != nil, e.Heartbeat != nil, e.Notice != nil,
	} {
		if is {
			set++
		}
	}
	switch {
	case set > 1:
		return false
	case e.Sighting != nil:
		return e.Sighting.Object != nil
	case e.Request != nil && e.Request.Collection != nil:
		return !slices.Contains(e.Request.Collection.Deleted, nil)
	case e.Tally != nil:
		return e.Tally.Records >= 0
	case e.Hole != nil:
		return e.Hole.Unreadable >= 0
	}
	return true
}
