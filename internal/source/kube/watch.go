package kube

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"analyzerd/internal/event"
	"analyzerd/internal/feed"
)

const retryJitter = 0.2

// follow keeps one kind in sync until ctx ends. After any fault it lists anew: a watch
// that resumes on an etcd restored from backup would wait, silently, for a future version.
func (s *Source) follow(ctx context.Context, kind event.Kind) {
	info := infoOf(kind)
	for pause := s.pace.beat; s.awaitServer(ctx); {
		began := time.Now()
		err := s.listAndWatch(ctx, newBatch(kind, "watch", true))
		if time.Since(began) > s.pace.retry {
			pause = s.pace.beat
		}
		var reason unreadable
		switch {
		case errors.As(err, &reason):
			s.status.set(kind, kindState{phase: unread})
			s.noteFault(ctx, taskOf(info), nil)
			s.deliver(ctx, kindNotice(kind, reason))
		case err == nil || apierrors.IsResourceExpired(err) || apierrors.IsGone(err):
			// Routine, and no fault: the server no longer has the changes since our version.
		default:
			s.status.set(kind, kindState{phase: broken})
			s.noteFault(ctx, taskOf(info), err)
		}
		if !feed.Pause(ctx, wait.Jitter(pause, retryJitter)) {
			return
		}
		pause = min(2*pause, s.pace.retry)
	}
}

// listAndWatch returns nil when the next full list is due.
func (s *Source) listAndWatch(ctx context.Context, found *batch) error {
	kind := found.info.Kind
	located, err := s.api.open(ctx, found.info, "", "list", "watch")
	if err != nil {
		return err
	}
	flush := func() error {
		events := found.take()
		s.claims.note(events)
		s.deliver(ctx, append(events, kindNotice(kind, found.caveat()))...)
		return ctx.Err()
	}

	s.status.set(kind, kindState{phase: listing})
	// An empty Tally marks the list's start. A reader that missed it must not believe the Listings.
	since, began := s.send(ctx, found.take), time.Now()
	version, err := s.api.list(ctx, located, func(raw json.RawMessage) error {
		if found.decode(raw, false); len(found.events) < pageSize {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if err != nil {
		return err
	}
	s.claims.listed(kind, began)

	opened := func() {
		state := kindState{phase: watching, opened: time.Now()}
		if !found.spoiled {
			state.listing = found.listing(since)
		}
		s.status.set(kind, state)
		s.noteFault(ctx, taskOf(found.info), nil)
	}
	changed := func(raw json.RawMessage, gone bool) error {
		if found.decode(raw, gone); found.spoiled {
			opened()
		}
		return flush()
	}
	for {
		asked := time.Now()
		version, err = s.api.watch(ctx, located, version, opened, changed)
		s.status.set(kind, kindState{phase: watching})
		if err != nil || time.Since(began) > s.pace.relist {
			return err
		}
		if !feed.Pause(ctx, s.pace.beat-time.Since(asked)) {
			return ctx.Err()
		}
		if err := s.api.ask(ctx, "watch", found.info, ""); err != nil {
			return err
		}
	}
}

func taskOf(info event.KindInfo) string {
	if s, is := shelfOf(info.Kind); is {
		return info.Resource + " with " + s.selector
	}
	return info.Resource
}
