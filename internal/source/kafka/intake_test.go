package kafka

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"analyzerd/internal/event"
	"analyzerd/internal/record"
)

func tallyOf(cluster, node string) event.Event {
	return event.Event{Cluster: cluster, Node: node, Time: event.At(epoch), Tally: &event.Tally{Content: event.AuditLog, Records: 1, First: event.At(epoch)}}
}

func restarted(t *testing.T, in *intake) *intake {
	l, _, err := decodeLedger(in.ledger.positions())
	check(t, err)
	return newIntake(l)
}

func TestAGapIsToldToAServerThatIsFirstHeardAfterARestart(t *testing.T) {
	in, lost := newIntake(ledger{}), gap{From: 5, To: 9, Offset: 3}
	in.take(partition{topic, 0}, &chunk{first: 3, next: 4, gap: &lost, events: []event.Event{tallyOf("prod", "master-0")}})

	events := restarted(t, in).take(partition{topic, 1}, &chunk{next: 2, events: []event.Event{tallyOf("prod", "master-1"), tallyOf("prod", "master-1")}}).Events
	holes := slices.DeleteFunc(events, func(e event.Event) bool { return e.Hole == nil })
	if len(holes) != 1 || holes[0].Node != "master-1" || holes[0].Hole.First != lost.From || holes[0].Time != lost.To || holes[0].Place.String() != "logs/0@3" {
		t.Errorf("holes: %s", encode(holes))
	}
}

func TestInventedClustersArePassedOnButNotBooked(t *testing.T) {
	p, in := partition{topic, 0}, newIntake(ledger{})
	flood := chunk{next: 1, records: []*record.Record[event.Event]{must(record.Decode(forwarded("late", 1)))}}
	for i := range event.MaxClusters + 10 {
		flood.events = append(flood.events, tallyOf(fmt.Sprint("cluster-", i), "master-0"))
	}
	tallies := slices.DeleteFunc(in.take(p, &flood).Events, func(e event.Event) bool { return e.Tally == nil })
	if booked := len(in.ledger[p].Clusters); booked != event.MaxClusters || len(tallies) != len(flood.events)+1 {
		t.Errorf("%d clusters booked, %d tallies passed on", booked, len(tallies))
	}
}

func TestTheNoticesOfANodeGoWithIt(t *testing.T) {
	p, in := partition{topic, 0}, newIntake(ledger{})
	r := must(record.Decode(forwarded("prod", 1)))
	for _, notice := range []event.Notice{{Key: "standing", Text: "unreadable"}, {Key: "over", Text: "unreadable"}, {Key: "over"}} {
		r.Spans[0].Events = append(r.Spans[0].Events, event.Event{Notice: &notice})
	}
	in.take(p, &chunk{next: 1, records: []*record.Record[event.Event]{r}})

	in = restarted(t, in)
	in.held = map[partition]bool{p: true}
	if events := in.sweep(time.Now().Add(senderLife / 2)).Events; len(events) > 0 {
		t.Errorf("too early: %s", encode(events))
	}
	events := in.sweep(time.Now().Add(2 * senderLife)).Events
	if len(events) != 1 || events[0].Cluster != "prod" || *events[0].Notice != (event.Notice{Key: "standing"}) {
		t.Errorf("withdrawn: %s", encode(events))
	}
}

func TestAKnownClusterInAFullPartitionCountsAResendOnce(t *testing.T) {
	in, one := newIntake(ledger{}), func(n int64) []*record.Record[event.Event] {
		return []*record.Record[event.Event]{must(record.Decode(forwarded("prod", n)))}
	}
	in.take(partition{topic, 1}, &chunk{next: 1, records: one(1)}) // The fleet has prod from here on.
	flood := chunk{next: 1}
	for i := range event.MaxClusters {
		flood.events = append(flood.events, tallyOf(fmt.Sprint("cluster-", i), "master-0"))
	}
	in.take(partition{topic, 0}, &flood)
	tallies := 0
	for offset := int64(1); offset < 3; offset++ { // A record, and its resend.
		for _, e := range in.take(partition{topic, 0}, &chunk{first: offset, next: offset + 1, records: one(2)}).Events {
			if e.Tally != nil {
				tallies++
			}
		}
	}
	if tallies != 1 {
		t.Errorf("counted %d times", tallies)
	}
}

func TestANodeThatMovedKeepsItsNotices(t *testing.T) {
	old, now, in := partition{topic, 0}, partition{topic, 1}, newIntake(ledger{})
	in.held = map[partition]bool{old: true, now: true}
	r := must(record.Decode(forwarded("prod", 1)))
	r.Spans[0].Events = append(r.Spans[0].Events, event.Event{Notice: &event.Notice{Key: "standing", Text: "unreadable"}})
	in.take(old, &chunk{next: 1, records: []*record.Record[event.Event]{r}})
	in.ledger[old].Clusters["prod"].Senders["master-0"].Heard = event.At(time.Now().Add(-2 * senderLife))
	in.take(now, &chunk{next: 1, records: []*record.Record[event.Event]{must(record.Decode(forwarded("prod", 2)))}})
	if events := in.sweep(time.Now()).Events; len(events) > 0 {
		t.Errorf("a live node's notice was withdrawn: %s", encode(events))
	}
	if events := in.sweep(time.Now().Add(2 * senderLife)).Events; len(events) != 1 {
		t.Errorf("withdrawn once the node is gone: %s", encode(events))
	}
}

func TestARecordThatIsResentToAnotherPartitionCountsOnce(t *testing.T) {
	in, tallies := newIntake(ledger{}), 0
	for id := range 2 {
		for _, e := range in.take(partition{topic, id}, &chunk{next: 1, records: []*record.Record[event.Event]{must(record.Decode(forwarded("prod", 1)))}}).Events {
			if e.Tally != nil {
				tallies++
			}
		}
	}
	if tallies != 1 {
		t.Errorf("counted %d times", tallies)
	}
}
