package forward

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"analyzerd/internal/broker"
	"analyzerd/internal/event"
	"analyzerd/internal/feed"
	"analyzerd/internal/record"
)

const (
	// An API server's node beats often, since verdicts wait for it. Most nodes are not one.
	apiServerBeat, nodeBeat = time.Second, 15 * time.Second
	// unreadFor is how long a written line may take to be delivered while the follower keeps up.
	unreadFor = 2 * time.Second

	leastBackoff, mostBackoff = 250 * time.Millisecond, 4 * time.Second
	// repeatAfter is how often a lasting fault is logged.
	repeatAfter = time.Minute
	// maxForgotten keeps a record's list of gone files within its recordOverhead.
	maxForgotten = 16
)

// send sends each parcel when it is due, and heartbeats between them, until ctx ends.
func (f *Forwarder) send(ctx context.Context) {
	// An empty first record shows at once whether Kafka can be reached.
	f.outbox.hurry()
	for ctx.Err() == nil {
		f.beat(time.Now())
		p, due := f.outbox.first(time.Now())
		if p != nil {
			f.ship(ctx, p)
			continue
		}
		wait := apiServerBeat
		if !due.IsZero() {
			wait = min(wait, time.Until(due))
		}
		select {
		case <-ctx.Done():
		case <-f.outbox.changed:
		case <-time.After(wait):
		}
	}
}

// drain sends all that waits, until ctx ends.
func (f *Forwarder) drain(ctx context.Context) {
	for ctx.Err() == nil {
		p, _ := f.outbox.first(time.Now().Add(lazyLinger))
		if p == nil {
			return
		}
		f.ship(ctx, p)
	}
}

// beat vouches for the time since the last heartbeat, if the follower has delivered all of it.
// The heartbeat queues behind those deliveries, so it arrives only once they have.
func (f *Forwarder) beat(now time.Time) {
	_, backlog, apiServer := f.outbox.load()
	if apiServer && f.nextBeat.After(now.Add(apiServerBeat)) {
		f.nextBeat = now
	}
	if backlog || now.Before(f.nextBeat) {
		return
	}
	until := event.At(now.Add(-unreadFor))
	if f.options.Files != nil {
		health := f.options.Files.Health()
		if !health.Ready || health.Blind {
			f.vouched = event.At(now) // Files may come and go unseen.
		}
		if !health.Ready || health.Behind {
			return
		}
		until = until.Add(-health.LagTime)
	}
	// While the follower waited, rotation may have taken whole files that it never saw.
	if f.vouched = max(f.vouched, event.At(f.outbox.lastStall())); until <= f.vouched {
		return
	}
	heartbeat := event.Event{Time: until, Heartbeat: &event.Heartbeat{First: f.vouched, APIServer: apiServer}}
	_ = f.outbox.add("", feed.Delivery{Events: []event.Event{heartbeat}}, 0) // A heartbeat always has a JSON form.
	if f.vouched, f.nextBeat = until, now.Add(nodeBeat); apiServer {
		f.nextBeat = now.Add(apiServerBeat)
	}
}

// ship sends a parcel until the broker has it, or ctx ends.
func (f *Forwarder) ship(ctx context.Context, p *parcel) {
	f.mu.Lock()
	forget := slices.Clone(f.forgettable[:min(len(f.forgettable), maxForgotten)])
	f.forgettable = f.forgettable[len(forget):]
	f.mu.Unlock()

	var logged time.Time
	var cause string
	for backoff := leastBackoff; ; backoff = min(2*backoff, mostBackoff) {
		message := f.encode(p, forget)
		err := f.options.Producer.Send(ctx, message)
		switch {
		case err == nil:
			f.traffic.sent(len(message))
		case ctx.Err() != nil:
			return
		case errors.Is(err, broker.ErrTooLarge):
			// Waiting would stop all that follows. The analyzer sees the missing number.
			f.traffic.dropped.Add(1)
			f.options.Log.Error("a record was dropped; lower --kafka.max-message-bytes or raise the topic's max.message.bytes", "err", err)
		default:
			f.traffic.errors.Add(1)
			f.setProblem(err)
			// A broker that shuts down first refuses, and only then is unreachable.
			if since := time.Since(logged); since > repeatAfter || since > mostBackoff && err.Error() != cause {
				f.options.Log.Error("Kafka cannot be written to; reading waits until it can", "err", err)
				logged, cause = time.Now(), err.Error()
			}
			if !feed.Pause(ctx, backoff/2+rand.N(backoff/2)) {
				return
			}
			continue
		}
		if f.setProblem(nil); !logged.IsZero() {
			f.options.Log.Info("Kafka answers again")
		}
		f.acknowledge(p)
		f.outbox.done()
		return
	}
}

func (f *Forwarder) setProblem(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.problem = err
}

func (f *Forwarder) encode(p *parcel, forget []string) []byte {
	_, backlog, apiServer := f.outbox.load()
	var blind bool
	for _, source := range []feed.Source{f.options.Files, f.options.Webhook} {
		if source != nil {
			health := source.Health()
			backlog, blind = backlog || health.Behind, blind || health.Blind
		}
	}
	message, _ := json.Marshal(record.Record[json.RawMessage]{ // Its events are JSON already.
		Version: record.Version, Cluster: f.options.Cluster, Node: f.options.Node,
		Session: f.session, Sequence: p.sequence, Sent: event.At(time.Now()),
		// An API server whose log never opened would be unknown, and its creates taken for lies.
		APIServer: apiServer || blind || f.options.Webhook != nil, Behind: backlog,
		Spans: p.spans, Forget: forget,
	})
	return message
}
