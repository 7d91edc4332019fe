package kafka

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"analyzerd/internal/event"
	"analyzerd/internal/testkit"
)

func prod(count int64) map[string]int64 { return map[string]int64{"prod": count} }

func TestPartitionsAreMergedByEventTimeAndAnIdleOneDoesNotStall(t *testing.T) {
	f := newFake(t, 3)
	for second := 0; second < 300; second += 3 {
		f.write(t, partition{topic, second % 2}, "", auditLines(second)...)
	}
	m := f.join(t, testOptions(), newMemory())
	awaitCounts(t, prod(100), m)

	var newest event.Time
	for _, e := range m.all(func(e event.Event) bool { return e.Request != nil }) {
		if newest = max(newest, e.Time); newest.Sub(e.Time) > 2*chunkSpan {
			t.Fatalf("%s came %s late", e.Place, newest.Sub(e.Time))
		}
		second := int(e.Time.UTC().Sub(epoch).Seconds())
		if want := fmt.Sprintf("%s/%d@%d", topic, second%2, second/6); e.Place.String() != want || e.Node != topic {
			t.Fatalf("an event of node %q cites %s, want %s", e.Node, e.Place, want)
		}
	}
	// Each partition pauses for six seconds, which no tally may cover.
	for _, e := range m.all(func(e event.Event) bool { return e.Tally != nil }) {
		if e.Time != e.Tally.First {
			t.Fatalf("a tally covers %s", e.Time.Sub(e.Tally.First))
		}
	}
}

func TestABacklogIsFetchedByItsDecompressedSize(t *testing.T) {
	f := newFake(t, 1)
	client := newClient(f.connection, time.Minute, topic)
	defer client.Reset()
	const messages, share = 300, 1 << 20
	p, size, largest := partition{topic, 0}, leastFetch, 0
	for range messages {
		value := slices.Repeat([]byte(rand.Text()), 2<<10)
		for range 100 {
			value = append(value, rand.Text()...)
		}
		check(t, client.Produce(t.Context(), p.Topic, p.ID, nil, value, kafkago.Zstd))
	}
	for offset := int64(0); offset < messages; {
		fetched := must(client.fetch(t.Context(), p, offset, size, 0))
		size, offset = nextFetchSize(size, fetched, share), fetched.next
		largest = max(largest, len(fetched.messages)*fetched.messages[0].value.Len())
	}
	if largest < share/2 || largest > 2*share {
		t.Errorf("the largest page had %d bytes, for a share of %d", largest, share)
	}
}

func TestAPartitionThatCannotBeReadHoldsVerdictsBack(t *testing.T) {
	f := newFake(t, 2)
	f.write(t, partition{topic, 0}, "", auditLines(1)...)
	f.write(t, partition{topic, 1}, "", auditLines(2)...)
	var mended atomic.Bool
	f.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		f.KeepControl()
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{Topic: topic, Partitions: []kmsg.FetchResponseTopicPartition{{Partition: 1, ErrorCode: kerr.NotLeaderForPartition.Code}}}}
		return response, nil, !mended.Load() && request.(*kmsg.FetchRequest).Topics[0].Partitions[0].Partition == 1
	})
	m := f.join(t, testOptions(), newMemory())
	eventually(t, "the other partition", func() bool { return m.checkpoint().counts["prod"] == 1 })
	if h := m.Health(); !h.Behind || h.Ready || !strings.Contains(h.Problem, "logs/1") || h.Errors == 0 {
		t.Errorf("health: %+v", h)
	}
	mended.Store(true)
	awaitCounts(t, prod(2), m)
}

func TestStoredPositionsWinOverTheGroupsAndAreCommitted(t *testing.T) {
	f := newFake(t, 1)
	p := partition{topic, 0}
	f.write(t, p, "", auditLines(1, 2)...)
	m := f.join(t, testOptions(), newMemory())
	awaitCounts(t, prod(2), m)
	stored := m.checkpoint()
	f.write(t, p, "", auditLines(3)...)
	awaitCounts(t, prod(3), m)
	if offset := f.committed(t, 0); offset != -1 {
		t.Errorf("offset %d was committed before it was stored", offset)
	}
	m.Commit(t.Context(), stored.positions)
	eventually(t, "the commit", func() bool { return f.committed(t, 0) == 2 })
	m.stop()
	if m.Commit(t.Context(), m.checkpoint().positions); f.committed(t, 0) != 3 {
		t.Error("the last checkpoint was not committed")
	}

	restarted := f.join(t, testOptions(), stored)
	awaitCounts(t, prod(3), restarted)
	if again := restarted.all(func(e event.Event) bool { return e.Request != nil }); len(again) != 1 {
		t.Errorf("%d events were read after the restart, want 1", len(again))
	}
}

func TestExpiredOffsetsAreAHole(t *testing.T) {
	f := newFake(t, 2)
	p := partition{topic, 0}
	f.write(t, p, "", auditLines(1)...)
	m := f.join(t, testOptions(), newMemory())
	awaitCounts(t, prod(1), m)
	m.stop()
	f.write(t, p, "", auditLines(2, 3, 4)...)
	f.write(t, partition{topic, 1}, "", auditLines(2, 3, 4)...)
	check(t, f.DeleteRecords(topic, 0, 3))

	for name, memory := range map[string]*memory{"resumed": m.checkpoint(), "new": newMemory()} {
		want := memory.counts["prod"] + 4
		m := f.join(t, testOptions(), memory)
		awaitCounts(t, prod(want), m)
		m.stop()
		if holes := m.holes(); len(holes) != 1 || holes[0].Cluster != "prod" || holes[0].Node != topic || !holes[0].Time.UTC().Equal(epoch.Add(4*time.Second)) {
			t.Errorf("%s: holes: %s", name, encode(holes))
		}
		if first := m.holes()[0].Hole.First; first != map[string]event.Time{"resumed": event.At(epoch.Add(time.Second))}[name] {
			t.Errorf("%s: the hole begins at %v", name, first.UTC())
		}
		if m.says("Offsets 1 to 2 of Kafka partition logs/0 expired") != (name == "resumed") {
			t.Errorf("%s: events: %s", name, encode(m.events))
		}
	}
}

func TestAnOffsetPastTheEndStartsOver(t *testing.T) {
	f := newFake(t, 1)
	f.write(t, partition{topic, 0}, "", auditLines(1)...)
	stored := newMemory()
	stored.positions["logs/0"] = []byte(`{"offset":90,"clusters":{"prod":{"next":95}}}`)
	m := f.join(t, testOptions(), stored)
	awaitCounts(t, prod(1), m)
	if !m.says("ended before the stored offset 90") {
		t.Error("nothing was said")
	}
}

func TestBrokenMessagesAreCountedAndPassed(t *testing.T) {
	f := newFake(t, 2)
	lines := auditLines(1, 2, 3, 4, 5)
	several := testkit.Gzip(bytes.Join(lines[2:4], nil))
	f.write(t, partition{topic, 0}, "", lines[0], lines[1][:90], nil, several, lines[4][:90])
	f.write(t, partition{topic, 1}, "edge", forwarded("edge", 1), forwarded("edge", 2)[:70], []byte("noise"), []byte(`{"analyzerd":2}`), forwarded("edge", 3))
	m := f.join(t, testOptions(), newMemory())
	awaitCounts(t, map[string]int64{"prod": 3, "edge": 2}, m)
	unreadable, lostOn := map[string]int64{}, ""
	for _, e := range m.holes() {
		if unreadable[e.Cluster] += e.Hole.Unreadable; e.Hole.Unreadable == 0 {
			lostOn = e.Node
		}
	}
	if unreadable["prod"] != 2 || unreadable["edge"] != 3 || lostOn != "master-0" || !m.says("Upgrade the analyzers") {
		t.Errorf("holes: %s", encode(m.holes()))
	}
}

func TestOnlyCommittedTransactionsAreRead(t *testing.T) {
	f := newFake(t, 1)
	client := must(kgo.NewClient(kgo.SeedBrokers(f.ListenAddrs()...), kgo.TransactionalID("shipper"), kgo.DefaultProduceTopic(topic)))
	defer client.Close()
	for i, end := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		check(t, client.BeginTransaction())
		check(t, client.ProduceSync(t.Context(), kgo.SliceRecord(auditLines(i)[0])).FirstErr())
		check(t, client.EndTransaction(t.Context(), end))
	}
	m := f.join(t, testOptions(), newMemory())
	awaitCounts(t, prod(2), m)
	var offsets []int64
	for _, e := range m.all(func(e event.Event) bool { return e.Request != nil }) {
		offsets = append(offsets, e.Place.Line)
	}
	if !slices.Equal(offsets, []int64{0, 4}) || len(m.holes()) > 0 {
		t.Errorf("read offsets %v, with holes %s", offsets, encode(m.holes()))
	}
}

func TestReplayKeepsToItsWindowAndJoinsNoGroup(t *testing.T) {
	f := newFake(t, 3)
	f.write(t, partition{topic, 0}, "", auditLines(1, 2, 3, 4, 5)...)
	f.write(t, partition{topic, 1}, "edge", forwarded("edge", 1), forwarded("edge", 2), forwarded("edge", 2), forwarded("edge", 3))
	f.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		f.KeepControl()
		if key := kmsg.Key(request.Key()); key == kmsg.JoinGroup || key == kmsg.OffsetCommit {
			t.Errorf("replay sent %s", key.Name())
		}
		return nil, nil, false
	})
	at := func(second time.Duration) time.Time { return epoch.Add(second * time.Second) }
	for window, want := range map[Window]string{
		{}:                                 "map[edge:3 prod:5]",
		{Since: at(2), Until: at(4)}:       "map[edge:2 prod:3]",
		{Until: at(1)}:                     "map[edge:1 prod:1]",
		{Since: time.Now().Add(time.Hour)}: "map[]",
	} {
		counts := map[string]int64{}
		check(t, Replay(t.Context(), f.connection, testOptions(), window, func(events []event.Event) {
			for _, e := range events {
				if e.Tally != nil {
					counts[e.Cluster] += e.Tally.Records
				}
			}
		}))
		if fmt.Sprint(counts) != want {
			t.Errorf("%v: got %v, want %s", window, counts, want)
		}
	}
}
