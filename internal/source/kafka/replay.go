package kafka

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"analyzerd/internal/broker"
	"analyzerd/internal/event"
)

const (
	// clockSkew is how much earlier than its events a message may be stamped.
	clockSkew = 5 * time.Minute
	// replayAttempts rides out a change of leader.
	replayAttempts = 5
)

// Window is a stretch of event time. A zero time is no bound.
type Window struct{ Since, Until time.Time }

// excludes reports whether e lies outside. Objects seen before the window still stand in it.
func (w Window) excludes(e event.Event) bool {
	first := e.Time
	switch {
	case !e.Time.Known() || e.Notice != nil:
		return false
	case e.Tally != nil && e.Tally.First.Known():
		first = e.Tally.First
	case e.Hole != nil:
		first = e.Hole.First
	case e.Heartbeat != nil:
		first = e.Heartbeat.First
	}
	if !w.Until.IsZero() && first > event.At(w.Until) {
		return true
	}
	return e.Time < event.At(w.Since) && e.Sighting == nil && e.Listing == nil
}

// clip keeps a tally or heartbeat that straddles a bound from vouching for what was left out.
func (w Window) clip(e *event.Event) {
	var first *event.Time
	switch {
	case e.Tally != nil && e.Tally.First.Known():
		first = &e.Tally.First
	case e.Heartbeat != nil:
		first = &e.Heartbeat.First
	default:
		return
	}
	if *first = max(*first, event.At(w.Since)); !w.Until.IsZero() {
		e.Time = min(e.Time, event.At(w.Until))
	}
}

// Replay emits what the topics hold now within a window, merged by event time. It joins no
// group and commits nothing. emit must not keep the slice.
func Replay(ctx context.Context, connection *broker.Connection, options Options, window Window, emit func([]event.Event)) error {
	client := newClient(connection, metadataRefresh, options.Topics...)
	defer client.Reset()
	sizes, err := client.Sizes(ctx, options.Topics...)
	if err != nil {
		return err
	}
	in := newIntake(ledger{})
	in.sizes, in.held = sizes, map[partition]bool{}
	m := &merger{client: client, toEnd: true, report: giveUpAfter(replayAttempts)}
	for _, topic := range options.Topics {
		for id := range sizes[topic] {
			p := partition{topic, id}
			start, err := client.startOf(ctx, p, window.Since)
			if err != nil {
				return err
			}
			in.held[p], in.ledger.account(p).Offset = true, start
			r := newReader(p, start, nil, options)
			r.chunker.window = window
			m.readers = append(m.readers, r)
		}
	}
	return m.run(ctx, func(p partition, c *chunk) error {
		events := slices.DeleteFunc(in.take(p, c).Events, window.excludes)
		for i := range events {
			window.clip(&events[i])
		}
		if len(events) > 0 {
			emit(events)
		}
		return nil
	})
}

func (c *client) startOf(ctx context.Context, p partition, since time.Time) (int64, error) {
	timestamp := since.Add(-clockSkew).UnixMilli()
	if timestamp <= 0 {
		return fromStart, nil
	}
	first, firstErr := c.offsetAt(ctx, p, kafkago.FirstOffset)
	start, err := c.offsetAt(ctx, p, timestamp)
	if err == nil && start < 0 {
		start, err = c.offsetAt(ctx, p, kafkago.LastOffset)
	}
	if start == first {
		start = fromStart // What came before it may have expired.
	}
	return start, errors.Join(firstErr, err)
}

// giveUpAfter returns a merger's report that fails once a partition has failed so often in a row.
func giveUpAfter(attempts int) func(partition, error) error {
	var mu sync.Mutex
	failures := map[partition]int{}
	return func(p partition, err error) error {
		mu.Lock()
		defer mu.Unlock()
		if failures[p]++; err == nil {
			failures[p] = 0
		}
		if failures[p] < attempts {
			return nil
		}
		return err
	}
}
