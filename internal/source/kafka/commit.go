package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	kafkago "github.com/segmentio/kafka-go"

	"analyzerd/internal/broker"
	"analyzerd/internal/feed"
)

// commits tells the group of stored offsets, for the usual lag tools, and of each partition's clusters.
// Nothing resumes from them: an offset without the state that it belongs to would lose findings.
type commits struct {
	client *client
	group  string

	mu      sync.Mutex
	held    []partition
	offered map[partition]int64
	rosters map[partition]broker.Roster
	// stopped says that the consumer has left the group for good.
	stopped bool
}

// Commit implements feed.Committer. It waits for the broker only once Run has returned.
func (c *Consumer) Commit(ctx context.Context, stored feed.Positions) {
	c.commits.mu.Lock()
	held, stopped := c.commits.held, c.commits.stopped
	c.commits.mu.Unlock()
	for _, p := range held {
		var a account
		if json.Unmarshal(stored[p.String()], &a) == nil && a.Offset >= 0 {
			c.commits.offer(p, a.Offset)
		}
	}
	if stopped {
		// The broker refuses this while other members remain, who commit themselves.
		_ = c.commits.flush(ctx, -1, "")
		c.client.Reset()
	}
}

func (c *commits) begin(held []partition) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = held
	clear(c.offered)
}

func (c *commits) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = true
}

func (c *commits) offer(p partition, offset int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.offered[p] = offset
}

// flush commits what was offered, as a member of a generation.
func (c *commits) flush(ctx context.Context, generation int32, member string) error {
	request := &kafkago.OffsetCommitRequest{GroupID: c.group, GenerationID: int(generation), MemberID: member, Topics: map[string][]kafkago.OffsetCommit{}}
	c.mu.Lock()
	for p, offset := range c.offered {
		request.Topics[p.Topic] = append(request.Topics[p.Topic], kafkago.OffsetCommit{Partition: p.ID, Offset: offset, Metadata: string(c.rosters[p])})
	}
	clear(c.offered)
	c.mu.Unlock()
	if len(request.Topics) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	response, err := c.client.API.OffsetCommit(ctx, request)
	if err != nil {
		return err
	}
	for _, partitions := range response.Topics {
		for _, p := range partitions {
			err = cmp.Or(err, p.Error)
		}
	}
	return err
}

// enlist notes the clusters that a forwarder has sent to each held partition.
func (c *commits) enlist(l ledger) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rosters = map[partition]broker.Roster{}
	for _, p := range c.held {
		shares := l.account(p).Clusters
		c.rosters[p] = broker.RosterOf(slices.DeleteFunc(slices.Sorted(maps.Keys(shares)), func(cluster string) bool { return len(shares[cluster].Senders) == 0 }))
	}
}
