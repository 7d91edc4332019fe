package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"analyzerd/internal/broker"
	"analyzerd/internal/event"
	"analyzerd/internal/feed"
)

const (
	// metadataRefresh is how soon a consumer learns of a new leader, new partitions or a deleted topic.
	metadataRefresh = 4 * time.Second
	// leaveTimeout bounds the wait for the library, which cannot be interrupted while it joins.
	leaveTimeout = 3 * time.Second
)

// Options say what to read. Replay uses the first three.
type Options struct {
	Topics []string
	// Cluster names the cluster of messages that name none.
	Cluster  string
	Subjects event.Subjects

	Group string
	// SessionTimeout is how long the group waits for a member that has died.
	SessionTimeout time.Duration
	// StateTopic, if set, gets each cluster's state once in SnapshotInterval, in
	// messages of at most MaxMessageBytes.
	StateTopic       string
	SnapshotInterval time.Duration
	MaxMessageBytes  int
}

// Consumer is a member of a group. It is a feed.Source, a feed.Committer and a prometheus.Collector.
type Consumer struct {
	options Options
	log     *slog.Logger
	client  *client
	status  *status
	commits *commits
	// states is nil without a state topic.
	states *stateTopic

	sink     feed.Sink
	clusters feed.Clusters
	// generation is the last one whose partitions were taken up.
	generation int32
	snapshotAt map[partition]int64

	// mu keeps the ledger in step with the clusters' states.
	mu     sync.Mutex
	intake *intake
}

// fatal marks an error that trying again cannot mend.
type fatal struct{ error }

// NewConsumer returns a consumer that has not connected yet.
func NewConsumer(connection *broker.Connection, options Options, log *slog.Logger) *Consumer {
	c := &Consumer{
		options: options, log: log, client: newClient(connection, metadataRefresh, options.Topics...),
		status: &status{log: log, problems: map[string]string{}, stoppedAt: time.Now()}, snapshotAt: map[partition]int64{},
	}
	c.commits = &commits{client: c.client, group: options.Group, offered: map[partition]int64{}}
	if options.StateTopic != "" {
		c.states = &stateTopic{
			client: newClient(connection, metadataRefresh, options.StateTopic), name: options.StateTopic,
			pieceSize: options.MaxMessageBytes, log: log, wholeIn: map[string]int{},
		}
	}
	return c
}

// Run implements feed.Source. The sink must be a feed.Clusters too.
func (c *Consumer) Run(ctx context.Context, from feed.Positions, sink feed.Sink) error {
	clusters, ok := sink.(feed.Clusters)
	if !ok {
		return errors.New("the Kafka source needs a sink that can hand clusters over")
	}
	l, doubted, err := decodeLedger(from)
	if err != nil {
		return err
	}
	c.sink, c.clusters, c.intake = sink, clusters, newIntake(l)
	defer c.commits.stop()
	defer c.client.Reset()
	if c.states != nil {
		defer c.states.client.Reset()
	}
	if len(doubted) > 0 {
		if err := c.rearrange(ctx, nil, doubted); err != nil {
			return err
		}
	}
	for {
		err := c.belong(ctx)
		if stop := (fatal{}); errors.As(err, &stop) {
			return stop.error
		}
		if ctx.Err() == nil {
			c.status.report("group", err)
		}
		if !feed.Pause(ctx, retryPause) {
			return nil
		}
	}
}

// belong is a member of the group until something fails.
func (c *Consumer) belong(ctx context.Context) error {
	// The library creates any missing topic that it joins for, so look before each join.
	sizes, err := c.freshSizes(ctx)
	if err != nil {
		return err
	}
	if c.states != nil {
		if err := c.states.open(ctx, slices.Max(slices.Collect(maps.Values(sizes)))); err != nil {
			return err
		}
	}
	group, err := kafkago.NewConsumerGroup(kafkago.ConsumerGroupConfig{
		ID: c.options.Group, Brokers: c.client.Brokers(), Dialer: c.client.Dialer(), Topics: c.options.Topics,
		SessionTimeout: c.options.SessionTimeout, HeartbeatInterval: c.options.SessionTimeout / 10,
		GroupBalancers: []kafkago.GroupBalancer{kafkago.RangeGroupBalancer{}},
	})
	if err != nil {
		return fatal{err}
	}
	defer leave(group)
	for {
		generation, err := group.Next(ctx)
		if errors.Is(err, kafkago.RebalanceInProgress) {
			continue
		} else if err != nil {
			return fmt.Errorf("joining group %q: %w", c.options.Group, c.client.Explain(err))
		}
		// The library joins again when this function returns, so it lasts until all is handed over.
		serving, ended := context.WithCancel(ctx)
		served := make(chan struct{})
		generation.Start(func(alive context.Context) {
			select {
			case <-alive.Done():
			case <-served:
			}
			ended()
			<-served
		})
		if err = c.serve(serving, generation); err == nil {
			_, err = c.freshSizes(ctx)
		}
		if err != nil {
			go group.Close() // It must know of the end before the generation is over.
			feed.Pause(context.WithoutCancel(ctx), 50*time.Millisecond)
		}
		close(served)
		if err != nil {
			return err
		}
	}
}

func (c *Consumer) freshSizes(ctx context.Context) (map[string]int, error) {
	c.client.Reset()
	return c.client.Sizes(ctx, c.options.Topics...)
}

func leave(group *kafkago.ConsumerGroup) {
	left, done := context.WithCancel(context.Background())
	go func() {
		_ = group.Close()
		done()
	}()
	feed.Pause(left, leaveTimeout)
}

// deliver does not heed ctx's end: the ledger has moved already, and must not be ahead of the state.
func (c *Consumer) deliver(ctx context.Context, d feed.Delivery) error {
	if len(d.Events) == 0 && len(d.Positions) == 0 {
		return nil
	}
	return c.sink.Deliver(context.WithoutCancel(ctx), d)
}
