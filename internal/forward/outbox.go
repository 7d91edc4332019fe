package forward

import (
	"context"
	"encoding/json"
	"math"
	"path"
	"slices"
	"sync"
	"time"

	"analyzerd/internal/event"
	"analyzerd/internal/feed"
	"analyzerd/internal/record"
)

const (
	// outboxBytes is how much may wait for Kafka before the sources have to. One delivery may overshoot it.
	outboxBytes = 4 << 20
	// linger is how long evidence waits for company; mere counts of pod log lines wait for lazyLinger.
	linger, lazyLinger = 200 * time.Millisecond, 5 * time.Second
	// spanOverhead is about what a span takes besides its strings and events.
	spanOverhead = 160
)

// The kinds of positions in a checkpoint, besides those of other sources.
const (
	fileKind    = "file"
	webhookKind = "webhook"
	// offsetKind holds each file's record.Offset, which belongs with its position.
	offsetKind = "forward"
	// homeKind holds the partition that the topic was written to.
	homeKind = "partition"
)

// parcel is a record in the making, and the positions that its acknowledgement allows.
type parcel struct {
	sequence  int64
	spans     []record.Span[json.RawMessage]
	positions map[string]feed.Positions
	size      int
	due       time.Time
}

// outbox packs deliveries into numbered parcels, and holds them until they are acknowledged.
type outbox struct {
	parcelSize, capacity int
	// changed wakes the sender.
	changed chan struct{}

	mu sync.Mutex
	// parcels end with the open one, if there is one.
	parcels  []*parcel
	open     *parcel
	sequence int64
	size     int
	// room is closed, and replaced, whenever a parcel leaves.
	room chan struct{}
	// stalled is when the outbox was last full, so that the sources had to wait.
	stalled time.Time
	offsets map[string]record.Offset
	// auditLogs counts the files in offsets that gave audit records.
	auditLogs int
}

func newOutbox(parcelSize int, stored feed.Positions) (*outbox, error) {
	o := &outbox{parcelSize: parcelSize, capacity: outboxBytes, changed: make(chan struct{}, 1), room: make(chan struct{}), offsets: map[string]record.Offset{}}
	for file, value := range stored {
		var offset record.Offset
		if err := json.Unmarshal(value, &offset); err != nil {
			return nil, err
		}
		o.setOffset(file, offset)
	}
	return o, nil
}

// setOffset forgets the file if the offset is zero.
func (o *outbox) setOffset(file string, offset record.Offset) {
	o.auditLogs += int(min(1, offset.Audit) - min(1, o.offsets[file].Audit))
	if o.offsets[file] = offset; offset == (record.Offset{}) {
		delete(o.offsets, file)
	}
}

// awaitRoom returns once the outbox is not full.
func (o *outbox) awaitRoom(ctx context.Context) error {
	for {
		o.mu.Lock()
		size, room := o.size, o.room
		o.mu.Unlock()
		if size < o.capacity {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-room:
		}
	}
}

// next returns the number of the parcel that the next event goes into, at the earliest.
func (o *outbox) next() int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.open != nil {
		return o.open.sequence
	}
	return o.sequence + 1
}

// add packs a delivery. Its Listings rest on the parcels from needs on.
func (o *outbox) add(kind string, d feed.Delivery, needs int64) error {
	span := record.Span[json.RawMessage]{File: fileOf(kind, d)}
	if span.File != "" {
		span.Path = d.Events[0].Place.Source
	}
	encoded := make([]json.RawMessage, len(d.Events))
	for i, e := range d.Events {
		if e.Cluster, e.Node = "", serverOf(kind, e.Node); e.Place.Source == span.Path {
			e.Place.Source = ""
		}
		var err error
		if encoded[i], err = json.Marshal(&e); err != nil {
			return err
		}
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	offset := o.offsets[span.File]
	span.Offset = offset
	for i := range d.Events {
		e := &d.Events[i]
		if o.open != nil && o.open.size+len(encoded[i]) > o.parcelSize {
			span.Line = min(span.Line, firstCitedLine(d.Events[i:])-1) // A line may hold several events.
			o.append(span)
			o.open.due, o.open = time.Time{}, nil
			span.Offset, span.Events, span.Needs = offset, nil, 0
		}
		span.Events = append(span.Events, encoded[i])
		o.grow(len(encoded[i])+1, e.Tally == nil || e.Tally.Content != event.PodLog)
		if e.Listing != nil {
			span.Needs = needs
		}
		if span.File != "" {
			if offset.Add(e); record.IsCited(e) {
				span.Line = max(span.Line, e.Place.Line)
			}
		}
	}
	o.append(span)
	o.move(kind, d.Positions, span.File, offset)
	select {
	case o.changed <- struct{}{}:
	default:
	}
	return nil
}

// serverOf returns what the record's own node does not say of a server.
func serverOf(kind, node string) string {
	if kind == webhookKind {
		return node
	} else if !event.IsSideServer(node) {
		return ""
	}
	return path.Base(node)
}

// fileOf returns the file that a delivery's events come from, or "".
func fileOf(kind string, d feed.Delivery) (file string) {
	if kind != fileKind || len(d.Events) == 0 {
		return ""
	}
	for key, position := range d.Positions {
		if position != nil && file != "" {
			return ""
		} else if position != nil {
			file = key
		}
	}
	return file
}

func firstCitedLine(events []event.Event) int64 {
	for i := range events {
		if record.IsCited(&events[i]) {
			return events[i].Place.Line
		}
	}
	return math.MaxInt64
}

// grow accounts for more in the open parcel, and opens one if need be.
func (o *outbox) grow(size int, urgent bool) {
	now := time.Now()
	if o.open == nil {
		o.sequence++
		o.open = &parcel{sequence: o.sequence, positions: map[string]feed.Positions{}, due: now.Add(lazyLinger)}
		o.parcels = append(o.parcels, o.open)
	}
	if soon := now.Add(linger); urgent && soon.Before(o.open.due) {
		o.open.due = soon
	}
	o.open.size += size
	o.size += size
}

func (o *outbox) append(span record.Span[json.RawMessage]) {
	if len(span.Events) > 0 {
		o.grow(spanOverhead+len(span.File)+len(span.Path), false)
		o.open.spans = append(o.open.spans, span)
	}
}

// move puts a delivery's positions into the parcel that has its last event.
func (o *outbox) move(kind string, positions feed.Positions, file string, offset record.Offset) {
	if len(positions) == 0 {
		return
	}
	o.grow(0, false)
	set := func(kind, key string, value json.RawMessage) {
		if o.open.positions[kind] == nil {
			o.open.positions[kind] = feed.Positions{}
		}
		o.open.positions[kind][key] = slices.Clone(value)
	}
	for key, position := range positions {
		set(kind, key, position)
		if kind == fileKind && position == nil {
			o.setOffset(key, record.Offset{})
			set(offsetKind, key, nil)
		}
	}
	if file != "" {
		o.setOffset(file, offset)
		encoded, _ := json.Marshal(offset) // It is a few numbers.
		set(offsetKind, file, encoded)
	}
}

// hurry makes a parcel due soon, even an empty one.
func (o *outbox) hurry() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.grow(0, true)
}

// first closes and returns the oldest parcel if it is due by then. Otherwise it says when one is; zero if none waits.
func (o *outbox) first(by time.Time) (*parcel, time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.parcels) == 0 {
		return nil, time.Time{}
	}
	p := o.parcels[0]
	if p.due.After(by) {
		return nil, p.due
	}
	if p == o.open {
		o.open = nil
	}
	return p, time.Time{}
}

// done removes the oldest parcel.
func (o *outbox) done() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.size >= o.capacity {
		o.stalled = time.Now()
	}
	o.size -= o.parcels[0].size
	o.parcels = slices.Delete(o.parcels, 0, 1)
	close(o.room)
	o.room = make(chan struct{})
}

// load says how many bytes wait, whether more than the oldest and the open parcel do, and whether an audit log is followed.
func (o *outbox) load() (size int, backlog, apiServer bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	closed := len(o.parcels)
	if o.open != nil {
		closed--
	}
	return o.size, closed > 1, o.auditLogs > 0
}

func (o *outbox) lastStall() time.Time {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.stalled
}
