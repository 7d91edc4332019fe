// Package kafka reads logs from topics, alone or as a member of a group.
//
// It uses kafka-go's transport rather than its Reader, which commits early, jumps over
// expired offsets in silence, and hands out aborted records.
package kafka

import (
	"context"
	"fmt"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"analyzerd/internal/broker"
)

const retryPause = time.Second

// partition names one partition of a topic.
type partition struct {
	Topic string `json:"topic"`
	ID    int    `json:"partition"`
}

func (p partition) String() string { return fmt.Sprintf("%s/%d", p.Topic, p.ID) }

// client adds the requests that only a reader makes.
type client struct{ *broker.Client }

func newClient(connection *broker.Connection, refresh time.Duration, topics ...string) *client {
	return &client{connection.NewClient(refresh, topics...)}
}

// offsetAt returns the first offset at or after a timestamp in milliseconds, or
// kafkago.FirstOffset or LastOffset. It returns -1 if no message is that new.
func (c *client) offsetAt(ctx context.Context, p partition, timestamp int64) (int64, error) {
	response, err := c.API.ListOffsets(ctx, &kafkago.ListOffsetsRequest{
		Topics:         map[string][]kafkago.OffsetRequest{p.Topic: {{Partition: p.ID, Timestamp: timestamp}}},
		IsolationLevel: kafkago.ReadCommitted,
	})
	if err != nil {
		return 0, c.Explain(err)
	}
	offsets := response.Topics[p.Topic][0]
	for offset := range offsets.Offsets {
		return offset, offsets.Error
	}
	return max(offsets.FirstOffset, offsets.LastOffset), offsets.Error
}
