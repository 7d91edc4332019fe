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

// resume tells of each known server's downtime as a hole: what it posted since the checkpoint may be lost.
func (s *Source) resume(ctx context.Context, from feed.Positions) error {
	now, delivery := time.Now(), feed.Delivery{Positions: feed.Positions{}}
	s.mu.Lock()
	for name, stored := range from {
		known := &position{}
		if err := json.Unmarshal(stored, known); err != nil {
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

// noteRefusal has a hole go before any later evidence. The server may give the batch up, and nothing tells its retry from another batch.
func (s *Source) noteRefusal(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.refused) < mostServers {
		s.refused[name] = true
	}
}

// takeRefusals gives each hole the room of a batch that has been tried again and again, from a server whose clock may be wrong.
func (s *Source) takeRefusals() (holes []event.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name := range s.refused {
		newest := event.At(time.Now())
		if known := s.servers[name]; known != nil && known.Newest > 0 {
			newest = known.Newest
		}
		lost := hole(name, newest, "a batch was refused")
		lost.Hole.First = max(0, min(newest, event.At(time.Now())).Add(-retriesEnd-lateBy))
		holes = append(holes, lost)
	}
	clear(s.refused)
	return holes
}

var errTooManyServers = errors.New("too many API servers")

// deliver takes a batch, unless one with its digest has been taken. The digest may be empty.
func (s *Source) deliver(ctx context.Context, name, digest string, events []event.Event) error {
	s.delivering.Lock()
	defer s.delivering.Unlock()
	s.mu.Lock()
	known, full := s.servers[name], len(s.servers) >= mostServers
	s.mu.Unlock()
	next := &position{}
	switch {
	case s.sink == nil:
		return context.Canceled
	case known == nil && full:
		return errTooManyServers
	case known == nil:
	case digest != "" && s.taken.Contains(batchID{name, digest}):
		return nil
	default:
		*next = *known
	}
	if digest != "" {
		next.Batches = append(slices.Clip(next.Batches[max(0, len(next.Batches)-mostStored+1):]), digest)
	}
	for i := range events {
		if events[i].Tally != nil {
			next.Newest = max(next.Newest, events[i].Time)
		}
	}
	stored, err := json.Marshal(next)
	if err == nil {
		err = s.sink.Deliver(ctx, feed.Delivery{Events: append(s.takeRefusals(), events...), Positions: feed.Positions{name: stored}})
	}
	if err == nil {
		s.taken.Add(batchID{name, digest}, struct{}{})
		s.mu.Lock()
		s.servers[name], s.heard = next, time.Now()
		s.mu.Unlock()
	}
	return err
}
