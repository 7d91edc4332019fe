package kafka

import (
	"context"
	"encoding/json"
	"sync"

	kafkago "github.com/segmentio/kafka-go"

	"analyzerd/internal/feed"
)

// commits tells the group of stored offsets, for the usual lag tools. Nothing resumes from
// them: an offset without the state that it belongs to would lose findings.
type commits struct {
	client *client
	group  string

	mu      sync.Mutex
	held    []partition
	offered map[partition]int64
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
		c.commits.flushAlone(ctx)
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

func (c *commits) drain() map[string]map[int]int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	offsets := map[string]map[int]int64{}
	for p, offset := range c.offered {
		if offsets[p.Topic] == nil {
			offsets[p.Topic] = map[int]int64{}
		}
		offsets[p.Topic][p.ID] = offset
	}
	clear(c.offered)
	return offsets
}

func (c *commits) flush(generation *kafkago.Generation) error {
	return generation.CommitOffsets(c.drain())
}

// flushAlone commits as no member. The broker refuses that while others remain, who commit themselves.
func (c *commits) flushAlone(ctx context.Context) {
	request := &kafkago.OffsetCommitRequest{GroupID: c.group, GenerationID: -1, Topics: map[string][]kafkago.OffsetCommit{}}
	for topic, offsets := range c.drain() {
		for id, offset := range offsets {
			request.Topics[topic] = append(request.Topics[topic], kafkago.OffsetCommit{Partition: id, Offset: offset})
		}
	}
	if len(request.Topics) > 0 {
		ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
		defer cancel()
		defer c.client.Reset()
		_, _ = c.client.API.OffsetCommit(ctx, request)
	}
}
