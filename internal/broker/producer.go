package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/compress"
)

// ErrTooLarge says that the broker will never take a message.
var ErrTooLarge = errors.New("the message is larger than the topic allows")

// Producer writes messages of one key to one topic. It is for one goroutine at a time.
type Producer struct {
	Compression compress.Compression

	client     *Client
	topic, key string
}

// NewProducer returns a producer that has not connected yet.
func NewProducer(c *Connection, topic, key string) *Producer {
	// Every node of a fleet has one, so it asks for metadata rarely, and at once after a fault.
	return &Producer{compress.Zstd, c.NewClient(time.Minute, topic), topic, key}
}

// Send tries once to write a message, and returns nil when all in-sync replicas have it.
func (p *Producer) Send(ctx context.Context, value []byte) error {
	sizes, err := p.client.Sizes(ctx, p.topic)
	if err == nil {
		err = p.client.Produce(ctx, p.topic, HomeOf(p.key, sizes[p.topic]), []byte(p.key), value, p.Compression)
	}
	if errors.Is(err, kafkago.MessageSizeTooLarge) || errors.Is(err, kafkago.RecordListTooLarge) {
		return fmt.Errorf("%w: %d bytes for %s", ErrTooLarge, len(value), p.topic)
	}
	if err != nil {
		p.client.Reset()
	}
	return err
}

// Close drops the connections.
func (p *Producer) Close() { p.client.Reset() }
