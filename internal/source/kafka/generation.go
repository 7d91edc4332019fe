package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"

	"analyzerd/internal/broker"
	"analyzerd/internal/feed"
)

// errResized ends a generation, so that the group shares out a topic's new partitions.
var errResized = errors.New("a topic's number of partitions changed")

// serve reads the partitions of one generation of the group, until ctx ends or something fails.
func (c *Consumer) serve(ctx context.Context, generation *kafkago.Generation) error {
	var partitions []partition
	for topic, assignments := range generation.Assignments {
		for _, assignment := range assignments {
			partitions = append(partitions, partition{topic, assignment.ID})
		}
	}
	slices.SortFunc(partitions, comparePartitions)
	c.log.Info("joined the Kafka group", "group", c.options.Group, "generation", generation.ID, "partitions", len(partitions))
	c.status.rebalances.Add(1)
	sizes, err := c.freshSizes(ctx)
	if err == nil {
		err = c.takeUp(ctx, generation.ID, partitions, sizes)
	}
	if err == nil {
		err = c.lookAround(ctx, sizes)
	}
	if err != nil {
		return unlessEnded(ctx, err)
	}

	m := &merger{client: c.client, report: func(p partition, err error) error {
		c.status.report(p.String(), err)
		return nil
	}}
	for _, p := range partitions {
		a := c.intake.ledger.account(p)
		m.readers = append(m.readers, newReader(p, a.Offset, a.cuts(), c.options))
	}
	c.status.begin(m.readers)
	c.status.report("group", nil)
	c.commits.begin(partitions)
	tasks, running := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		return m.run(running, func(p partition, next *chunk) error { return c.take(running, p, next) })
	})
	tasks.Go(func() error {
		return every(running, time.Second, func() error { return c.tend(running, generation, sizes) })
	})
	tasks.Go(func() error {
		return every(running, metadataRefresh, func() error { return c.lookAround(running, sizes) })
	})
	tasks.Go(func() error { return every(running, time.Minute, func() error { return c.sweep(running) }) })
	if c.states != nil {
		tasks.Go(func() error {
			return every(running, c.options.SnapshotInterval, func() error {
				c.trySnapshots(running, partitions)
				return nil
			})
		})
	}
	err = tasks.Wait()
	c.status.end()
	if errors.As(err, &fatal{}) {
		return err
	}
	if c.states != nil {
		// The group hears no heartbeat meanwhile.
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.options.SessionTimeout/2)
		defer cancel()
		c.trySnapshots(last, partitions)
	}
	_ = c.commit(ctx, generation) // The next owner commits too.
	if errors.Is(err, errResized) {
		return nil
	}
	return unlessEnded(ctx, err)
}

// unlessEnded drops an error that only comes of the generation's end.
func unlessEnded(ctx context.Context, err error) error {
	if ctx.Err() == nil || errors.As(err, &fatal{}) {
		return err
	}
	return nil
}

// takeUp gets the state of a new assignment's clusters.
func (c *Consumer) takeUp(ctx context.Context, generation int32, partitions []partition, sizes map[string]int) error {
	var snapshots []*snapshot
	if c.states != nil {
		// Nobody else can have read a partition that was held in the generation just before.
		gained := slices.DeleteFunc(slices.Clone(partitions), func(p partition) bool {
			return generation == c.generation+1 && c.intake.held[p]
		})
		for _, p := range gained {
			delete(c.snapshotAt, p)
		}
		var err error
		if snapshots, err = c.loadSnapshots(ctx, gained); errors.Is(err, errNewerState) {
			return fatal{err}
		} else if err != nil {
			return err
		}
	}
	c.generation, c.intake.sizes, c.intake.held, c.intake.others = generation, sizes, map[partition]bool{}, nil
	for _, p := range partitions {
		c.intake.held[p] = true
	}
	if err := c.rearrange(ctx, snapshots, nil); err != nil {
		return fatal{err}
	}
	return nil
}

func (c *Consumer) take(ctx context.Context, p partition, next *chunk) error {
	if j := next.jump; j != nil && j.from != fromStart {
		c.status.count("Kafka no longer has the stored offset", fmt.Errorf("%s resumes at %d instead of %d", p, j.to, j.from))
		c.status.expired.Add(max(0, j.to-j.from))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.deliver(ctx, c.intake.take(p, next)); err != nil {
		return fatal{err}
	}
	c.status.resent.Store(c.intake.resent)
	return nil
}

func (c *Consumer) commit(ctx context.Context, generation *kafkago.Generation) error {
	c.mu.Lock()
	c.commits.enlist(c.intake.ledger)
	c.mu.Unlock()
	return c.commits.flush(ctx, generation.ID, generation.MemberID)
}

// lookAround learns which clusters are in the other members' partitions.
func (c *Consumer) lookAround(ctx context.Context, sizes map[string]int) error {
	var others []broker.Roster
	for topic, size := range sizes {
		rosters, err := c.client.Rosters(ctx, c.options.Group, topic, size)
		if err != nil {
			if ctx.Err() == nil {
				c.status.count("the group's offsets were not read", err)
			}
			return nil
		}
		for id, roster := range rosters {
			if !c.intake.held[partition{topic, id}] {
				others = append(others, roster)
			}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.deliver(ctx, c.intake.learn(others)); err != nil {
		return fatal{err}
	}
	return nil
}

// tend commits what has been stored, and watches the topics.
func (c *Consumer) tend(ctx context.Context, generation *kafkago.Generation, sizes map[string]int) error {
	if err := c.commit(ctx, generation); err != nil && !errors.Is(err, kafkago.RebalanceInProgress) {
		c.status.count("offsets were not committed to the group", c.client.Explain(err))
	}
	c.mu.Lock()
	partial := 0
	for _, is := range c.intake.partial {
		if is {
			partial++
		}
	}
	c.mu.Unlock()
	c.status.partial.Store(int64(partial))
	now, err := c.client.Sizes(ctx, c.options.Topics...)
	if err == nil && !maps.Equal(now, sizes) {
		return errResized
	}
	return err
}

func (c *Consumer) sweep(ctx context.Context) error {
	if c.Health().Behind {
		return nil // The nodes may only seem silent.
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.deliver(ctx, c.intake.sweep(time.Now())); err != nil {
		return fatal{err}
	}
	return nil
}

// trySnapshots goes on after a failure: the last whole snapshots are still a correct place to resume.
func (c *Consumer) trySnapshots(ctx context.Context, partitions []partition) {
	if err := c.saveSnapshots(ctx, partitions); err != nil && !errors.Is(err, context.Canceled) {
		c.status.snapshotFailures.Add(1)
		c.status.count("the snapshots were not stored", err)
	}
}

// every calls do once in each interval, until it fails or ctx ends.
func every(ctx context.Context, interval time.Duration, do func() error) error {
	for feed.Pause(ctx, interval) {
		if err := do(); err != nil {
			return err
		}
	}
	return nil
}
