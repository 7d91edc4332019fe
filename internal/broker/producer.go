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
	// Group is the analyzers', which knows where the key's messages are. Unlisted is told why it cannot say.
	Group    string
	Unlisted func(error)

	client     *Client
	topic, key string
	// home is the partition that is written to, or -1. It is settled once the group has been asked.
	home    int
	settled bool
	lookups int
}

// NewProducer returns a producer that has not connected yet.
func NewProducer(c *Connection, topic, key string) *Producer {
	// Every node of a fleet has one, so it asks for metadata rarely, and at once after a fault.
	return &Producer{Compression: compress.Zstd, client: c.NewClient(time.Minute, topic), topic: topic, key: key, home: -1}
}

// Send tries once to write a message, and returns nil when all in-sync replicas have it.
func (p *Producer) Send(ctx context.Context, value []byte) error {
	err := p.settle(ctx)
	if err == nil {
		err = p.client.Produce(ctx, p.topic, p.home, []byte(p.key), value, p.Compression)
	}
	if errors.Is(err, kafkago.MessageSizeTooLarge) || errors.Is(err, kafkago.RecordListTooLarge) {
		return fmt.Errorf("%w: %d bytes for %s", ErrTooLarge, len(value), p.topic)
	}
	if err != nil {
		p.client.Reset()
	}
	return err
}

// settle chooses the partition: where the analyzers have the key, else where it went before, else by its hash.
func (p *Producer) settle(ctx context.Context) error {
	const mostLookups = 4
	sizes, err := p.client.Sizes(ctx, p.topic)
	size := sizes[p.topic]
	if err != nil || p.settled && p.home < size {
		return err
	}
	if p.Group != "" {
		rosters, err := p.client.Rosters(ctx, p.Group, p.topic, size)
		refusal, refused := errors.AsType[kafkago.Error](err)
		if p.lookups++; err != nil && (!refused || refusal.Temporary()) && p.lookups < mostLookups {
			return fmt.Errorf("asking group %q for the cluster's partition: %w", p.Group, err)
		} else if err != nil {
			p.Unlisted(err)
		}
		if listed := homeIn(rosters, p.key); listed >= 0 {
			p.home = listed
		}
	}
	if p.home < 0 || p.home >= size {
		p.home = HomeOf(p.key, size)
	}
	p.settled = true
	return nil
}

// Home returns the topic and the partition that are written to, once a message has been sent.
func (p *Producer) Home() (topic string, partition int) { return p.topic, p.home }

// Prefer takes what Home returned in an earlier run.
func (p *Producer) Prefer(topic string, partition int) {
	if topic == p.topic {
		p.home = partition
	}
}

// Close drops the connections.
func (p *Producer) Close() { p.client.Reset() }
