package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"analyzerd/internal/event"
	"analyzerd/internal/feed"
)

const (
	mostServers = 256
	// mostBatches covers the retries of servers that post 200 times a second in all, and mostStored those of one that a crash can cut off.
	mostBatches = 16384
	mostStored  = 32
)

// position is what a checkpoint holds of one API server. It is a stored format.
type position struct {
	// Newest is the time of its newest event.
	Newest event.Time `json:"newest"`
	// Batches are the digests of its last posts, by which a retry is known.
	Batches []string `json:"batches"`
}

type batchID struct{ server, digest string }

type server struct {
	position
	heard time.Time
}

// resume tells of each known server's downtime as a hole: what it posted since the checkpoint may be lost.
func (s *Source) resume(ctx context.Context, from feed.Positions) error {
	now, delivery := time.Now(), feed.Delivery{Positions: feed.Positions{}}
	s.mu.Lock()
	for name, stored := range from {
		known := &server{}
		if err := json.Unmarshal(stored, &known.position); err != nil {
			s.mu.Unlock()
			return fmt.Errorf("the webhook's stored position is corrupt: %w", err)
		}
		delivery.Events = append(delivery.Events, hole(name, known.Newest, "the webhook was down"))
		if s.resumed = now; now.Sub(known.Newest.UTC()) > forgetAfter {
			delivery.Positions[name] = nil
		} else {
			s.servers[name] = known
		}
		for _, digest := range known.Batches {
			s.taken.Add(batchID{name, digest}, struct{}{})
		}
	}
	s.running = true
	s.mu.Unlock()
	if len(delivery.Events) == 0 {
		return nil
	}
	return s.sink.Deliver(ctx, delivery)
}

// forgetAfter lets go of a server that has been replaced.
const forgetAfter = 24 * time.Hour

func hole(name string, newest event.Time, reason string) event.Event {
	return event.Event{Node: name, Time: max(event.At(time.Now()), newest), Place: placeOf(name), Hole: &event.Hole{Content: event.AuditLog, First: max(0, newest.Add(-lateBy)), Reason: reason}}
}

func (s *Source) lost(name string) []event.Event {
	return []event.Event{hole(name, event.At(time.Now()), "a batch was too large")}
}

var errTooManyServers = errors.New("too many API servers")

// deliver takes a batch, unless one with its digest has been taken. The digest may be empty.
func (s *Source) deliver(ctx context.Context, name, digest string, events []event.Event) error {
	s.delivering.Lock()
	defer s.delivering.Unlock()
	s.mu.Lock()
	known, full := s.servers[name], len(s.servers) >= mostServers
	s.mu.Unlock()
	next := &server{heard: time.Now()}
	switch {
	case s.sink == nil:
		return context.Canceled
	case known == nil && full:
		return errTooManyServers
	case known == nil:
	case digest != "" && s.taken.Contains(batchID{name, digest}):
		return nil
	default:
		next.position = known.position
	}
	if digest != "" {
		next.Batches = append(slices.Clip(next.Batches[max(0, len(next.Batches)-mostStored+1):]), digest)
	}
	for i := range events {
		if events[i].Tally != nil {
			next.Newest = max(next.Newest, events[i].Time)
		}
	}
	stored, err := json.Marshal(next.position)
	if err == nil {
		err = s.sink.Deliver(ctx, feed.Delivery{Events: events, Positions: feed.Positions{name: stored}})
	}
	if err == nil {
		s.taken.Add(batchID{name, digest}, struct{}{})
		s.mu.Lock()
		s.servers[name] = next
		s.mu.Unlock()
	}
	return err
}
