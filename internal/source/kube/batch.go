package kube

import (
	"encoding/json"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/object"
)

// listed holds the kinds that are read whole, in the order that makes a snapshot safe:
// OLM makes an object before it claims it, and what would end a complaint is read after the complaint.
var listed = append([]event.Kind{
	event.Subscription, event.InstallPlan, event.OperatorGroup,
	event.ServiceAccount, event.Role, event.RoleBinding, event.ClusterRole, event.ClusterRoleBinding,
}, heralds...)

// heralds holds the kinds whose objects are marked as going before an operator's other objects go.
var heralds = []event.Kind{event.CSV, event.Namespace}

// batch gathers undated events about one kind.
type batch struct {
	info    event.KindInfo
	place   event.Place
	watched bool
	events  []event.Event
	records int64
	// spoiled says that an object could not be read, so the others are not all that exist.
	spoiled bool
}

func newBatch(kind event.Kind, via string, watched bool) *batch {
	info, _ := kind.Info()
	return &batch{info: info, place: event.Place{Source: via + ":" + info.Resource}, watched: watched}
}

func (b *batch) content() event.Content {
	if b.watched {
		return event.Watch
	}
	return event.Dump
}

// decode adds the object in raw, unless it is the copy of a CSV.
func (b *batch) decode(raw json.RawMessage, gone bool) {
	trimmed, err := object.Decode(b.info.Kind, raw)
	switch {
	case err != nil:
		b.spoiled = true
		hole := &event.Hole{Content: b.content(), Unreadable: 1, Reason: "malformed " + string(b.info.Kind)}
		b.events = append(b.events, event.Event{Place: b.place, Hole: hole})
	case trimmed.Operator == nil || !trimmed.Operator.Copied:
		b.add(trimmed, gone)
	}
}

func (b *batch) add(seen *event.Object, gone bool) {
	b.records++
	b.events = append(b.events, event.Event{Place: b.place, Sighting: &event.Sighting{Object: seen, Gone: gone, Watched: b.watched}})
}

// take returns what was gathered, with its Tally, and starts anew.
func (b *batch) take() []event.Event {
	b.events = append(b.events, event.Event{Place: b.place, Tally: &event.Tally{Content: b.content(), Records: b.records}})
	events := b.events
	b.events, b.records = nil, 0
	return events
}

func (b *batch) listing(since event.Time) event.Event {
	return event.Event{Place: b.place, Listing: &event.Listing{Kind: b.info.Kind, Since: since, Watched: b.watched}}
}

// caveat says what the list that was read cannot prove; it is empty if that was whole.
func (b *batch) caveat() unreadable {
	if !b.spoiled {
		return ""
	}
	return unreadable("Some " + qualified(b.info) + " could not be decoded, so the API cannot show that one is absent.")
}

// kindNotice gives the reason why a kind is not read. An empty one withdraws it.
func kindNotice(kind event.Kind, reason unreadable) event.Event {
	// A cluster without OLM is ordinary, and lacks nothing.
	if info, _ := kind.Info(); info.Group == event.OLMGroup && reason == notServed(info) {
		reason = ""
	}
	return event.Event{Notice: &event.Notice{Key: "kube/" + string(kind), Kind: kind, Text: string(reason)}}
}
