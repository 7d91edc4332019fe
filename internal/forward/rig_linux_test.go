package forward

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"analyzerd/internal/broker"
	"analyzerd/internal/event"
	"analyzerd/internal/record"
	"analyzerd/internal/source/follow"
	"analyzerd/internal/state"
	"analyzerd/internal/testkit"
)

const (
	topic = "logs"
	// capacity makes the outbox quick to fill.
	capacity = 256 << 10
)

var epoch = time.Date(2026, 3, 4, 9, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rig is a node's log folder, a fake Kafka, and a reader that takes records as an analyzer does.
type rig struct {
	*testing.T
	dir, stateDir string
	broker        *kfake.Cluster
	connection    *broker.Connection
	reader        *kgo.Client
	// down makes the broker refuse every write.
	down atomic.Bool
	// written counts the audit lines so far.
	written int

	messages []*kgo.Record
	sender   record.Sender
	events   []event.Event
	resent   int
}

func newRig(t *testing.T, options ...kfake.Opt) *rig {
	t.Parallel()
	cluster := must(kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.SeedTopics(3, topic))...))
	t.Cleanup(cluster.Close)
	r := &rig{
		T: t, broker: cluster, dir: t.TempDir(), stateDir: t.TempDir(), connection: must(broker.Connect(broker.Settings{Brokers: cluster.ListenAddrs()})),
		reader: must(kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ConsumeTopics(topic))),
	}
	t.Cleanup(r.reader.Close)
	cluster.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		refusal := kmsg.ProduceResponseTopicPartition{
			Partition: request.(*kmsg.ProduceRequest).Topics[0].Partitions[0].Partition, ErrorCode: kerr.NotEnoughReplicas.Code,
		}
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{Topic: topic, Partitions: []kmsg.ProduceResponseTopicPartition{refusal}}}
		return response, nil, r.down.Load()
	})
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) write(name, text string) { r.check(testkit.Append(r.path(name), []byte(text))) }

// audit appends an operator's requests to audit.log, a millisecond apart.
func (r *rig) audit(count int) {
	var lines []byte
	for range count {
		r.written++
		lines = testkit.AuditRequest{
			Time: epoch.Add(time.Duration(r.written) * time.Millisecond), Serial: r.written,
			User: event.AccountUser("shop", "operator"), Verb: "list", Resource: "pods", Denied: true,
		}.AppendLine(lines)
	}
	r.check(testkit.Append(r.path("audit.log"), lines))
}

// await takes the topic's records until a condition holds.
func (r *rig) await(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); {
		if time.Now().After(deadline) {
			r.Fatalf("waited in vain for %s; %d of %d audit events came", what, r.count(event.AuditLog), r.written)
		}
		ctx, cancel := context.WithTimeout(r.Context(), 50*time.Millisecond)
		for _, message := range r.reader.PollFetches(ctx).Records() {
			r.messages = append(r.messages, message)
			var resent bool
			if r.events, resent = r.sender.Take(must(record.Decode(message.Value)), r.events); resent {
				r.resent++
			}
		}
		cancel()
	}
}

func (r *rig) count(content event.Content) (records int) {
	for _, e := range r.events {
		if e.Tally != nil && e.Tally.Content == content {
			records += int(e.Tally.Records)
		}
	}
	return records
}

func (r *rig) all(keep func(event.Event) bool) []event.Event {
	return slices.DeleteFunc(slices.Clone(r.events), func(e event.Event) bool { return !keep(e) })
}

func isRequest(e event.Event) bool   { return e.Request != nil }
func isHeartbeat(e event.Event) bool { return e.Heartbeat != nil }
func isHole(e event.Event) bool      { return e.Hole != nil }
func isListing(e event.Event) bool   { return e.Listing != nil }

// awaitEachLineOnce checks that every line of audit.log came once, in order, and is cited as what it is.
func (r *rig) awaitEachLineOnce() {
	r.Helper()
	r.await("all audit events", func() bool { return r.count(event.AuditLog) >= r.written })
	requests := r.all(isRequest)
	if counted := r.count(event.AuditLog); counted != r.written || len(requests) != r.written || len(r.all(isHole)) > 0 {
		r.Fatalf("%d lines gave a count of %d, %d requests and %d holes", r.written, counted, len(requests), len(r.all(isHole)))
	}
	for i, e := range requests {
		place := fmt.Sprintf("master-0:%s:%d", r.path("audit.log"), i+1)
		if e.Place.String() != place || e.Request.AuditID.String() != (testkit.AuditRequest{Serial: i + 1}).AuditID() || e.Cluster != "prod" {
			r.Fatalf("request %s of cluster %q cites %s, want %s", e.Request.AuditID, e.Cluster, e.Place, place)
		}
	}
}

type running struct {
	*Forwarder
	stop    func()
	logFile string
}

func (f *running) logged(words string) bool {
	return bytes.Contains(must(os.ReadFile(f.logFile)), []byte(words))
}

func (f *running) unready(words string) bool {
	err := f.Ready()
	return err != nil && strings.Contains(err.Error(), words)
}

func (r *rig) start(changes ...func(*Options)) *running {
	logFile := must(os.Create(filepath.Join(r.TempDir(), "log")))
	log := slog.New(slog.NewTextHandler(logFile, nil))
	producer, store := broker.NewProducer(r.connection, topic, "prod"), must(state.Open(r.stateDir, "forward"))
	options := Options{
		Cluster: "prod", Node: "master-0", Producer: producer, MaxMessageBytes: 64 << 10, Store: store, Log: log,
		Files: must(follow.New(follow.Options{Paths: []string{r.dir}, Rescan: 200 * time.Millisecond, Log: log})),
	}
	for _, change := range changes {
		change(&options)
	}
	forwarder := must(New(options))
	forwarder.outbox.capacity = capacity
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- forwarder.Run(ctx) }()
	stop := sync.OnceFunc(func() {
		cancel()
		if err := errors.Join(<-ended, store.Close(), logFile.Close()); err != nil {
			r.Error(err)
		}
		producer.Close()
	})
	r.Cleanup(stop)
	return &running{forwarder, stop, logFile.Name()}
}
