package main

import (
	"bytes"
	"context"
	"fmt"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"analyzerd/bench/internal/measure"
	"analyzerd/e2e/harness"
)

func (b *bench) rate() {
	const partitions = 2
	for _, codec := range []kafkago.Compression{0, kafkago.Zstd} {
		topic := "raw-" + codec.String()
		fmt.Printf("%d MiB of audit lines, one a message, %s, in %d partitions; medians of %d runs\n", b.mib, codec, partitions, b.runs)
		b.kafka.CreateTopic(b, topic, partitions)
		events, err := b.log.Write(shipper{b, topic, codec}, b.mib<<20)
		harness.Check(b, err)
		b.consume(topic, events)
	}

	fmt.Println("The same log through a forwarder")
	const topic = "forwarded"
	b.consume(topic, b.forwardLog(topic, "prod", b.mib))
}

// shipper writes each line as a message without a key.
type shipper struct {
	*bench
	topic string
	codec kafkago.Compression
}

func (s shipper) Write(lines []byte) (int, error) {
	var messages []kafkago.Message
	for line := range bytes.Lines(lines) {
		messages = append(messages, kafkago.Message{Value: bytes.TrimSpace(line)})
	}
	s.kafka.Write(s, s.topic, s.codec, messages...)
	return len(lines), nil
}

// consume has the analyzer read a topic. Its time includes its start and joining its group.
func (b *bench) consume(topic string, events int64) {
	var walls, cpus []float64
	for range 1 + b.runs {
		began, analyzer := time.Now(), b.analyze(topic)
		b.awaitMetric(analyzer, consumedEvents, events)
		walls, cpus = append(walls, time.Since(began).Seconds()), append(cpus, analyzer.Metric(b, "process_cpu_seconds_total"))
		b.awaitIncidents(analyzer, 1, events)
		analyzer.Kill()
	}
	wall := measure.Median(walls[1:])
	show("analyzerd run", "%.2f s, %.2f s CPU, %.0f audit events/s", wall, measure.Median(cpus[1:]), float64(events)/wall)
}

// read hands over each message of a partition, which must not be empty.
func (b *bench) read(topic string, partition int, take func(kafkago.Message)) error {
	reader := kafkago.NewReader(kafkago.ReaderConfig{
		Brokers: []string{b.kafka.Address}, Topic: topic, Partition: partition, QueueCapacity: 1000, MaxWait: time.Second,
	})
	defer func() { go reader.Close() }() // It waits for the last fetch, which is no part of the work.
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for {
		m, err := reader.FetchMessage(ctx)
		if err != nil {
			return err
		}
		if take(m); m.Offset+1 == m.HighWaterMark {
			return nil
		}
	}
}
