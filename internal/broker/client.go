package broker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	kafkago "github.com/segmentio/kafka-go"
)

// RequestTimeout bounds a request through a Client's API. A user of its Transport must apply it.
const RequestTimeout = 10 * time.Second

// ErrNoTopic is part of the error for a topic that the brokers do not have.
var ErrNoTopic = errors.New("does not exist")

// Client makes single requests. None of them creates a topic by the way.
type Client struct {
	*Connection
	API       *kafkago.Client
	Transport *kafkago.Transport
}

// NewClient returns a client that asks for the topics' metadata at least once in refresh.
func (c *Connection) NewClient(refresh time.Duration, topics ...string) *Client {
	transport := &kafkago.Transport{
		Dial: (&net.Dialer{}).DialContext, DialTimeout: dialTimeout, ClientID: clientID,
		TLS: c.tls, SASL: c.sasl, MetadataTTL: refresh, MetadataTopics: topics,
	}
	api := &kafkago.Client{Addr: kafkago.TCP(c.brokers...), Timeout: RequestTimeout, Transport: transport}
	return &Client{c, api, transport}
}

// Reset drops the connections and the cached metadata. The client stays usable.
func (c *Client) Reset() { c.Transport.CloseIdleConnections() }

// Sizes returns each topic's number of partitions, from the cache.
func (c *Client) Sizes(ctx context.Context, topics ...string) (map[string]int, error) {
	response, err := c.API.Metadata(ctx, &kafkago.MetadataRequest{Topics: topics})
	if err != nil {
		return nil, c.Explain(err)
	}
	sizes := map[string]int{}
	for _, topic := range response.Topics {
		switch {
		case errors.Is(topic.Error, kafkago.UnknownTopicOrPartition):
			return nil, fmt.Errorf("topic %q %w", topic.Name, ErrNoTopic)
		case topic.Error != nil:
			return nil, fmt.Errorf("topic %q: %w", topic.Name, topic.Error)
		case len(topic.Partitions) == 0:
			return nil, fmt.Errorf("topic %q has no partition yet", topic.Name)
		}
		sizes[topic.Name] = len(topic.Partitions)
	}
	return sizes, nil
}

// Produce writes one message, and returns once all in-sync replicas have it.
func (c *Client) Produce(ctx context.Context, topic string, partition int, key, value []byte, codec kafkago.Compression) error {
	response, err := c.API.Produce(ctx, &kafkago.ProduceRequest{
		Topic: topic, Partition: partition, RequiredAcks: kafkago.RequireAll, Compression: codec,
		Records: kafkago.NewRecordReader(kafkago.Record{Time: time.Now(), Key: kafkago.NewBytes(key), Value: kafkago.NewBytes(value)}),
	})
	if err == nil {
		err = response.Error
	}
	if err != nil {
		return fmt.Errorf("writing to %s/%d: %w", topic, partition, c.Explain(err))
	}
	return nil
}
