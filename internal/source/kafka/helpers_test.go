package kafka

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"

	"analyzerd/internal/broker"
	"analyzerd/internal/event"
	"analyzerd/internal/feed"
	"analyzerd/internal/record"
	"analyzerd/internal/testkit"
)

const topic = "logs"

var epoch = time.Date(2026, 3, 4, 9, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// fake is an in-process Kafka that creates any topic that it is asked about.
type fake struct {
	*kfake.Cluster
	connection *broker.Connection
}

func newFake(t *testing.T, partitions int32, options ...kfake.Opt) *fake {
	t.Parallel()
	cluster := must(kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.SeedTopics(partitions, topic),
		kfake.AllowAutoTopicCreation(), kfake.GroupMinSessionTimeout(time.Second))...))
	t.Cleanup(cluster.Close)
	return &fake{cluster, must(broker.Connect(broker.Settings{Brokers: cluster.ListenAddrs()}))}
}

func (f *fake) write(t *testing.T, p partition, key string, values ...[]byte) {
	t.Helper()
	client := newClient(f.connection, time.Minute, p.Topic)
	defer client.Reset()
	for _, value := range values {
		check(t, client.Produce(t.Context(), p.Topic, p.ID, []byte(key), value, 0))
	}
}

// auditLines returns an allowed request at each of the seconds after epoch.
func auditLines(seconds ...int) (lines [][]byte) {
	for _, second := range seconds {
		request := testkit.AuditRequest{Time: epoch.Add(time.Duration(second) * time.Second), Serial: second, User: event.AccountUser("shop", "operator"), Verb: "list", Resource: "pods"}
		lines = append(lines, request.AppendLine(nil))
	}
	return lines
}

// forwarded returns a node's record with the given number, which counts one audit event.
func forwarded(cluster string, sequence int64) []byte {
	at := event.At(epoch).Add(time.Duration(sequence) * time.Second)
	return encode(record.Record[event.Event]{
		Version: record.Version, Cluster: cluster, Node: "master-0", Session: "run", Sequence: sequence, APIServer: true,
		Spans: []record.Span[event.Event]{{
			File: "file", Path: "/audit.log", Offset: record.Offset{Audit: sequence - 1},
			Events: []event.Event{{Time: at, Tally: &event.Tally{Content: event.AuditLog, Records: 1, First: at}}},
		}},
	})
}

// memory stands in for the daemon. A cluster's state is its number of audit events.
type memory struct {
	mu        sync.Mutex
	counts    map[string]int64
	positions feed.Positions
	events    []event.Event
	// padding makes exported states large.
	padding string
	// observe is called after every change: at each moment at which a checkpoint could be taken.
	observe func(*memory)
}

type exported struct {
	Count   int64  `json:"count"`
	Padding string `json:"padding,omitempty"`
}

func newMemory() *memory { return &memory{counts: map[string]int64{}, positions: feed.Positions{}} }

func (m *memory) change(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if do(); m.observe != nil {
		m.observe(m)
	}
}

func (m *memory) Deliver(_ context.Context, d feed.Delivery) error {
	m.change(func() {
		for _, e := range d.Events {
			if m.events = append(m.events, e); e.Tally != nil && e.Tally.Content == event.AuditLog {
				m.counts[e.Cluster] += e.Tally.Records
			}
		}
		maps.Copy(m.positions, d.Positions)
		maps.DeleteFunc(m.positions, func(_ string, value json.RawMessage) bool { return value == nil })
	})
	return nil
}

func (m *memory) Export(cluster string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return json.Marshal(exported{m.counts[cluster], m.padding})
}

func (m *memory) Import(cluster string, state []byte) error {
	var e exported
	err := json.Unmarshal(state, &e)
	m.change(func() { m.counts[cluster] = e.Count })
	return err
}

func (m *memory) Drop(cluster string) { m.change(func() { delete(m.counts, cluster) }) }

// checkpoint returns what a restart would find.
func (m *memory) checkpoint() *memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	return &memory{counts: maps.Clone(m.counts), positions: maps.Clone(m.positions)}
}

func (m *memory) all(keep func(event.Event) bool) (kept []event.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, e := range m.events {
		if keep(e) {
			kept = append(kept, e)
		}
	}
	return kept
}

func (m *memory) holes() []event.Event {
	return m.all(func(e event.Event) bool { return e.Hole != nil })
}

// says reports whether a notice with the words stands.
func (m *memory) says(words string) bool {
	standing := map[string]string{}
	for _, e := range m.all(func(e event.Event) bool { return e.Notice != nil }) {
		standing[e.Cluster+e.Notice.Key] = e.Notice.Text
	}
	return strings.Contains(fmt.Sprint(standing), words)
}

type member struct {
	*Consumer
	*memory
	stop func()
}

func testOptions() Options {
	return Options{Topics: []string{topic}, Cluster: "prod", Group: "group", SessionTimeout: 3 * time.Second, SnapshotInterval: time.Hour, MaxMessageBytes: 8 << 10}
}

func (f *fake) join(t *testing.T, options Options, m *memory) *member {
	consumer := NewConsumer(f.connection, options, slog.New(slog.DiscardHandler))
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	from := m.checkpoint().positions
	running.Go(func() {
		if err := consumer.Run(ctx, from, m); err != nil {
			t.Errorf("Run: %v", err)
		}
	})
	stop := func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return &member{consumer, m, stop}
}

// awaitCounts waits until the members have caught up, and hold each cluster once with the wanted count.
func awaitCounts(t *testing.T, want map[string]int64, members ...*member) {
	t.Helper()
	var got []map[string]int64
	defer func() {
		if t.Failed() {
			t.Logf("got %v, want %v", got, want)
		}
	}()
	eventually(t, "the counts", func() bool {
		sum, caughtUp := map[string]int64{}, true
		got = nil
		for _, m := range members {
			health := m.Health()
			caughtUp = caughtUp && health.Ready && !health.Behind && health.Lag == 0
			got = append(got, m.checkpoint().counts)
			for cluster, count := range got[len(got)-1] {
				sum[cluster] += count
			}
		}
		return caughtUp && maps.Equal(sum, want)
	})
}

// committed returns the group's offset in a partition, or -1.
func (f *fake) committed(t *testing.T, id int) int64 {
	client := newClient(f.connection, time.Minute, topic)
	defer client.Reset()
	offsets, err := client.API.ConsumerOffsets(t.Context(), kafkago.TopicAndGroup{Topic: topic, GroupId: "group"})
	if offset, found := offsets[id]; err == nil && found {
		return offset
	}
	return -1
}
