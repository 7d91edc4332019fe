// Package kube reads plans, operators and RBAC from a cluster's API, and never writes.
//
// Objects are trimmed and passed on as they arrive. All that stays here is the
// names of the plans, the CSVs and the claimed objects that no watch covers.
package kube

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"analyzerd/internal/event"
	"analyzerd/internal/feed"
)

// pace holds the intervals of a Source.
type pace struct {
	// beat lies between two Listings, and before the first retry.
	beat time.Duration
	// retry is the longest wait after a fault, and between looks at a kind that cannot be read.
	retry time.Duration
	// recheck lies between two looks at a claimed object that no watch covers.
	recheck time.Duration
	// relist lies between full lists, which let a reader that joined late catch up.
	relist time.Duration
}

var defaultPace = pace{beat: time.Second, retry: 15 * time.Second, recheck: time.Minute, relist: time.Hour}

// Source is a feed.Source that watches a cluster. It has no positions: every start lists anew.
type Source struct {
	api    api
	log    *slog.Logger
	pace   pace
	status *status
	claims *claims
	// serverReady is the latest probe's result. Without it, no other request is begun.
	serverReady atomic.Bool

	// sending keeps events in the order of their times.
	sending sync.Mutex
	sink    feed.Sink
	stop    context.CancelCauseFunc
	notices map[string]string
}

// New returns a Source that has made no request yet.
func New(config *rest.Config, options Options, log *slog.Logger) (*Source, error) {
	client, err := newAPI(config)
	if err != nil {
		return nil, err
	}
	return &Source{api: client, log: log, pace: defaultPace, status: newStatus(options.kinds()), claims: newClaims()}, nil
}

// Health implements feed.Source.
func (s *Source) Health() feed.Health { return s.status.health() }

// Run implements feed.Source. Only the sink's failure ends it early.
// Once it has returned, it may be called again, and then says everything anew.
func (s *Source) Run(ctx context.Context, _ feed.Positions, sink feed.Sink) error {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s.sink, s.stop, s.notices = sink, stop, map[string]string{}

	var tasks sync.WaitGroup
	for _, kind := range s.status.listed {
		tasks.Go(func() { s.follow(running, kind) })
	}
	tasks.Go(func() { s.checkClaims(running) })
	tasks.Go(func() { s.vouch(running) })
	tasks.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(running)
}

// vouch repeats the Listing of each kind for as long as its watch, and those of the heralds, are in sync.
func (s *Source) vouch(ctx context.Context) {
	defer s.serverReady.Store(false)
	for live := true; live; live = feed.Pause(ctx, s.pace.beat) {
		asked := time.Now()
		err := s.api.probe(ctx)
		s.serverReady.Store(err == nil)
		s.noteFault(ctx, "readyz", err)
		s.send(ctx, func() []event.Event {
			outage := &event.Notice{Key: "kube"}
			if s.status.failing() {
				outage.Text = "Requests to the API server fail, so the watch may be out of date. A kind whose watch is broken proves nothing until it is back in sync."
			}
			events := []event.Event{{Notice: outage}}
			if err != nil || !s.status.seesRemovals() {
				return events
			}
			// A watch that has only just opened may yet be refused, or be catching up.
			return append(events, s.status.listings(asked.Add(-s.pace.beat/2))...)
		})
	}
}

// awaitServer reports whether ctx is still live once the API server is ready.
func (s *Source) awaitServer(ctx context.Context) bool {
	const looksPerBeat = 10
	for !s.serverReady.Load() {
		if !feed.Pause(ctx, s.pace.beat/looksPerBeat) {
			return false
		}
	}
	return ctx.Err() == nil
}

// send dates and delivers the events that build returns, less notices that say nothing new.
// It returns that date.
func (s *Source) send(ctx context.Context, build func() []event.Event) event.Time {
	s.sending.Lock()
	defer s.sending.Unlock()
	now := event.At(time.Now())
	var news []event.Event
	for _, e := range build() {
		if e.Notice == nil || s.isNews(e.Notice) {
			e.Time = now
			news = append(news, e)
		}
	}
	if len(news) == 0 || ctx.Err() != nil {
		return now
	}
	if err := s.sink.Deliver(ctx, feed.Delivery{Events: news}); err != nil {
		s.stop(err)
	}
	return now
}

func (s *Source) deliver(ctx context.Context, events ...event.Event) {
	s.send(ctx, func() []event.Event { return events })
}

// isNews lets the first withdrawal of a key pass too: stored state may still hold that notice.
func (s *Source) isNews(notice *event.Notice) bool {
	if last, sent := s.notices[notice.Key]; sent && last == notice.Text {
		return false
	}
	s.notices[notice.Key] = notice.Text
	if notice.Text != "" && notice.Kind != "" {
		s.log.Warn("a kind is not read from the cluster", "kind", notice.Kind, "reason", notice.Text)
	}
	return true
}

// noteFault records how a task's latest attempt went, and logs when that changes.
func (s *Source) noteFault(ctx context.Context, task string, err error) {
	switch {
	case ctx.Err() != nil || !s.status.setFault(task, err):
	case err != nil:
		s.log.Warn("cannot read from the cluster; trying again", "what", task, "error", err)
	default:
		s.log.Info("reading from the cluster again", "what", task)
	}
}
