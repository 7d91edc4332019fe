// Package forward sends what a node's sources deliver to Kafka, and moves their positions
// only once the broker has it.
package forward

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"analyzerd/internal/event"
	"analyzerd/internal/feed"
	"analyzerd/internal/parse/envelope"
	"analyzerd/internal/server"
	"analyzerd/internal/state"
)

const (
	checkpointInterval = 5 * time.Second
	// quietCheckpointInterval keeps the checkpoint of a quiet node from looking overdue.
	quietCheckpointInterval = time.Minute
	// drainTimeout is how long a forwarder that is told to stop goes on sending.
	drainTimeout = 5 * time.Second
	// relistInterval is how often the watch starts over. An analyzer that missed some of
	// its Sightings trusts its Listings again from then on.
	relistInterval = time.Hour
	// recordOverhead is room in a message for what surrounds the spans.
	recordOverhead = 4 << 10
)

// Producer writes one message, and returns nil once it is safely stored.
type Producer interface {
	Send(ctx context.Context, message []byte) error
	// Home and Prefer carry the partition over a restart, since the topic may have grown by then.
	Home() (topic string, partition int)
	Prefer(topic string, partition int)
}

// Options say what to send, and as whom.
type Options struct {
	Cluster, Node string
	// Files follows the node's files, Watch the cluster, and Webhook what API servers post. Any may be nil.
	Files, Watch, Webhook feed.Source
	Producer              Producer
	MaxMessageBytes       int
	// Store keeps the positions, if it is set.
	Store *state.Store
	Log   *slog.Logger
}

// Forwarder is a prometheus.Collector too.
type Forwarder struct {
	options Options
	session string
	outbox  *outbox
	sources *server.Sources
	traffic traffic

	// vouched is the time up to which heartbeats have spoken, and nextBeat when the next is due.
	vouched  event.Time
	nextBeat time.Time
	// saved is when the last good checkpoint was stored, and failing says that one has failed since.
	saved   time.Time
	failing bool

	mu sync.Mutex
	// acknowledged holds the positions, by kind, of all that the broker has.
	acknowledged map[string]feed.Positions
	unsaved      bool
	// A file that is gone is in gone until a checkpoint says so, and then in forgettable
	// until the analyzer is told. A restart could send it again before that.
	gone, forgettable []string
	problem           error
}

// New loads the stored positions.
func New(options Options) (*Forwarder, error) {
	f := &Forwarder{
		options: options, session: rand.Text()[:12], vouched: event.At(time.Now()), saved: time.Now(),
		acknowledged: map[string]feed.Positions{}, problem: errors.New("connecting"),
	}
	var sources []feed.Source
	for _, source := range []feed.Source{options.Files, options.Watch, options.Webhook} {
		if source != nil {
			sources = append(sources, source)
		}
	}
	f.sources = server.WatchSources(sources...)
	if options.Store != nil {
		checkpoint, err := options.Store.Load(nil)
		if err != nil {
			return nil, err
		}
		maps.Copy(f.acknowledged, checkpoint.Positions)
	}
	for topic, stored := range f.acknowledged[homeKind] {
		if partition, err := strconv.Atoi(string(stored)); err == nil {
			options.Producer.Prefer(topic, partition)
		}
	}
	var err error
	if f.outbox, err = newOutbox(options.MaxMessageBytes-recordOverhead, f.acknowledged[offsetKind]); err != nil {
		return nil, fmt.Errorf("the stored offsets are corrupt: %w", err)
	}
	return f, nil
}

// Run forwards until ctx ends, then sends what waits and stores a checkpoint.
func (f *Forwarder) Run(ctx context.Context) error {
	sources, reading := errgroup.WithContext(ctx)
	// Nothing is acknowledged until sending starts, below.
	for kind, source := range map[string]feed.Source{fileKind: f.options.Files, webhookKind: f.options.Webhook} {
		if from := maps.Clone(f.acknowledged[kind]); source != nil {
			sources.Go(func() error { return source.Run(reading, from, &sink{forwarder: f, kind: kind}) })
		}
	}
	if f.options.Watch != nil {
		sources.Go(func() error { return f.watch(reading) })
	}
	sources.Go(func() error {
		for feed.Pause(reading, checkpointInterval) {
			f.checkpoint()
		}
		return nil
	})
	sources.Go(func() error {
		f.send(reading)
		return nil
	})
	err := sources.Wait()
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	f.drain(draining)
	f.checkpoint()
	return err
}

func (f *Forwarder) watch(ctx context.Context) error {
	for ctx.Err() == nil {
		listed, cancel := context.WithTimeout(ctx, relistInterval)
		err := f.options.Watch.Run(listed, nil, &sink{forwarder: f, kind: f.options.Watch.Health().Kind, watchedFrom: f.outbox.next()})
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}

// sink is the outbox as one source sees it.
type sink struct {
	forwarder *Forwarder
	kind      string
	// watchedFrom is a watch's first parcel: its Listings rest on all since. A dump's rest on one delivery.
	watchedFrom int64
}

func (s *sink) Deliver(ctx context.Context, d feed.Delivery) error {
	f := s.forwarder
	if err := f.outbox.awaitRoom(ctx); err != nil {
		return err
	}
	needs := s.watchedFrom
	if needs == 0 {
		needs = f.outbox.next()
	}
	// A record speaks for this node's own cluster, for which a hosted cluster's log is no evidence.
	d.Events = slices.DeleteFunc(d.Events, func(e event.Event) bool { return envelope.IsHosted(e.Cluster) })
	f.sources.Count(s.kind, d.Events)
	for i, e := range d.Events {
		// Every node has the same paths.
		if s.kind == fileKind && e.Notice != nil && e.Notice.Text != "" {
			named := *e.Notice
			named.Text = "On node " + f.options.Node + ": " + named.Text
			d.Events[i].Notice = &named
		}
	}
	return f.outbox.add(s.kind, d, needs)
}

// acknowledge moves the positions past a parcel.
func (f *Forwarder) acknowledge(p *parcel) {
	f.mu.Lock()
	defer f.mu.Unlock()
	topic, partition := f.options.Producer.Home()
	f.acknowledged[homeKind] = feed.Positions{topic: strconv.AppendInt(nil, int64(partition), 10)}
	for kind, moved := range p.positions {
		if f.acknowledged[kind] == nil {
			f.acknowledged[kind] = feed.Positions{}
		}
		for key, position := range moved {
			if f.acknowledged[kind][key] = position; position == nil {
				delete(f.acknowledged[kind], key)
			}
			if kind == offsetKind && position == nil {
				f.gone = append(f.gone, key)
			}
		}
		f.unsaved = true
	}
}

// checkpoint logs a failure and goes on: the last good one stays, and what follows it may be sent twice.
func (f *Forwarder) checkpoint() {
	f.mu.Lock()
	checkpoint := state.Checkpoint{Positions: map[string]feed.Positions{}}
	for kind, positions := range f.acknowledged {
		checkpoint.Positions[kind] = maps.Clone(positions)
	}
	unsaved, gone := f.unsaved, f.gone
	f.unsaved, f.gone = false, nil
	f.mu.Unlock()

	var err error
	if f.options.Store != nil && (unsaved || time.Since(f.saved) > quietCheckpointInterval) {
		if err = f.options.Store.Save(checkpoint, nil); err == nil {
			f.saved = time.Now()
		} else if !f.failing {
			f.options.Log.Error("forwarding goes on, and the last good checkpoint stays", "err", err)
		}
		f.failing = err != nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil {
		f.unsaved, f.gone = true, append(gone, f.gone...)
		return
	}
	f.forgettable = append(f.forgettable, gone...)
}

// Ready says why records do not reach Kafka, or returns nil.
func (f *Forwarder) Ready() error {
	f.mu.Lock()
	problem := f.problem
	f.mu.Unlock()
	if problem != nil {
		problem = fmt.Errorf("kafka: %w", problem)
	}
	return errors.Join(problem, f.sources.Ready())
}
