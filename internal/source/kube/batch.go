package kube

import (
	"encoding/json"
	"slices"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/object"
)

// listed holds the kinds that are read whole, in the order that makes a snapshot safe:
// OLM makes an object before it claims it, and what would end a complaint is read after the complaint.
var listed = slices.Concat([]event.Kind{event.Subscription, event.InstallPlan, event.OperatorGroup}, event.ReleaseKinds, essential, heralds)

// essential holds the kinds of which at least one must be readable.
var essential = []event.Kind{event.ServiceAccount, event.Role, event.RoleBinding, event.ClusterRole, event.ClusterRoleBinding}

// Options says what is read besides.
type Options struct {
	// ReleaseSecrets reads the records of Helm and OLM v1, which takes the right to list every Secret.
	ReleaseSecrets bool
}

// A shelf is the Secrets or ConfigMaps with some label. Its name is no kind of the cluster's, so its listing shows no other object absent.
type shelf struct {
	name, of event.Kind
	selector string
}

var shelves = []shelf{
	{event.RecordsIn(event.Secret), event.Secret, "owner in (helm,operator-controller)"},
	{event.RecordsIn(event.ConfigMap), event.ConfigMap, "owner=helm"},
	{event.Pieces, event.Secret, object.RevisionLabel},
}

func (o Options) kinds() []event.Kind {
	if !o.ReleaseSecrets {
		return listed
	}
	var kinds []event.Kind
	for _, s := range shelves {
		kinds = append(kinds, s.name)
	}
	return append(kinds, listed...)
}

func shelfOf(kind event.Kind) (shelf, bool) {
	if i := slices.IndexFunc(shelves, func(s shelf) bool { return s.name == kind }); i >= 0 {
		return shelves[i], true
	}
	return shelf{name: kind, of: kind}, false
}

func infoOf(kind event.Kind) event.KindInfo {
	s, _ := shelfOf(kind)
	info, _ := s.of.Info()
	info.Kind = kind
	return info
}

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
	spoiled  bool
	releases object.Records
}

func newBatch(kind event.Kind, via string, watched bool) *batch {
	b := &batch{info: infoOf(kind), watched: watched}
	b.place.Source = via + ":" + b.info.Resource
	if s, is := shelfOf(kind); is {
		b.place.Source += "?" + s.selector
	}
	return b
}

func (b *batch) content() event.Content {
	if b.watched {
		return event.Watch
	}
	return event.Dump
}

// decode adds the object in raw, unless it is the copy of a CSV.
func (b *batch) decode(raw json.RawMessage, gone bool) {
	s, isShelf := shelfOf(b.info.Kind)
	trimmed, err := object.Decode(s.of, raw)
	switch {
	case err != nil:
		b.spoiled = true
		hole := &event.Hole{Content: b.content(), Unreadable: 1, Reason: "malformed " + string(b.info.Kind)}
		b.events = append(b.events, event.Event{Place: b.place, Hole: hole})
	case isShelf && gone:
		b.releases.Forget(trimmed.Ref)
		b.add(trimmed, gone)
	case isShelf:
		records, _ := b.releases.Read(trimmed, raw)
		for _, record := range records {
			b.add(record, false)
		}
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
	// A cluster without some installer is ordinary, and lacks nothing.
	if info := infoOf(kind); (info.Group == event.OLMGroup || kind.IsRelease()) && reason == notServed(info) {
		reason = ""
	}
	return event.Event{Notice: &event.Notice{Key: "kube/" + string(kind), Kind: kind, Text: string(reason)}}
}
