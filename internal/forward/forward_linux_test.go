package forward

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"analyzerd/internal/event"
	"analyzerd/internal/feed"
	"analyzerd/internal/record"
	"analyzerd/internal/state"
)

func TestRecordsAreKeyedByClusterAndFitTheLimit(t *testing.T) {
	r := newRig(t)
	r.audit(500)
	f := r.start(func(o *Options) { o.MaxMessageBytes = 8 << 10 })
	r.awaitEachLineOnce()
	home := kgo.StickyKeyPartitioner(nil).ForTopic(topic).Partition(&kgo.Record{Key: []byte("prod")}, 3)
	for _, m := range r.messages {
		if string(m.Key) != "prod" || int(m.Partition) != home || len(m.Value) > 8<<10 {
			t.Fatalf("a message of %d bytes has key %q in partition %d, want %d", len(m.Value), m.Key, m.Partition, home)
		}
	}
	r.await("readiness", func() bool { return f.Ready() == nil })
}

// forgetful loses every other acknowledgement.
type forgetful struct {
	Producer
	sent int
}

func (p *forgetful) Send(ctx context.Context, message []byte) error {
	err := p.Producer.Send(ctx, message)
	if p.sent++; err == nil && p.sent%2 == 1 {
		return errors.New("timed out")
	}
	return err
}

func TestALostAcknowledgementCountsNothingTwice(t *testing.T) {
	r := newRig(t)
	r.audit(500)
	r.start(func(o *Options) { o.Producer = &forgetful{Producer: o.Producer} })
	if r.awaitEachLineOnce(); r.resent == 0 {
		t.Error("nothing was sent again")
	}
}

func TestARestartSendsAgainOnlyWhatItsCheckpointLacks(t *testing.T) {
	r := newRig(t)
	run := func(after string, resumeAt int64, messageBytes int) {
		r.audit(70)
		defer r.start(func(o *Options) { o.MaxMessageBytes = messageBytes }).stop()
		r.awaitEachLineOnce()
		session := r.sender.Sessions[len(r.sender.Sessions)-1].ID
		for _, m := range r.messages {
			if sent := must(record.Decode(m.Value)); sent.Session == session && len(sent.Spans) > 0 && sent.Spans[0].File != "" {
				if at := sent.Spans[0].Offset.Audit; at != resumeAt {
					t.Errorf("after %s it resumed at event %d, want %d", after, at, resumeAt)
				}
				break
			}
		}
	}
	run("the first start", 0, 64<<10)
	stale := t.TempDir()
	r.check(os.CopyFS(stale, os.DirFS(r.stateDir)))
	run("a clean stop", 70, 64<<10)
	r.stateDir = stale
	run("a crash", 70, 9<<10)
	r.stateDir = t.TempDir()
	run("the loss of the state", 0, 11<<10)
}

func TestPositionsWaitForTheAcknowledgement(t *testing.T) {
	r := newRig(t)
	r.down.Store(true)
	r.audit(100)
	f := r.start()
	r.await("the lines to be read", func() bool {
		size, _, _ := f.outbox.load()
		return size > 0 && f.unready("Not Enough Replicas") && f.logged("Kafka cannot be written to")
	})
	f.stop()
	r.down.Store(false)
	r.start()
	r.awaitEachLineOnce()
}

func TestTheLogFollowsAFaultThatChanges(t *testing.T) {
	r := newRig(t)
	r.down.Store(true)
	f := r.start()
	r.await("the refusal", func() bool { return f.logged("Not Enough Replicas") })
	r.broker.Close()
	r.await("the next cause", func() bool { return f.logged("broker unreachable") && f.unready("broker unreachable") })
}

// overfill writes more than the outbox holds while the broker is down, and waits until reading has stopped.
func (r *rig) overfill(f *running) {
	r.down.Store(true)
	r.audit(4000)
	r.await("reading to wait", func() bool {
		size, _, _ := f.outbox.load()
		return size >= capacity && f.unready("kafka")
	})
	full := f.options.Files.Health().LagTime
	r.await("a stall", func() bool { return f.options.Files.Health().LagTime > full+3*time.Second })
}

func TestWhileTheBrokerIsDownReadingWaits(t *testing.T) {
	r := newRig(t)
	f := r.start()
	r.overfill(f)
	if size, _, _ := f.outbox.load(); size > 2*capacity || f.traffic.errors.Load() == 0 {
		t.Errorf("%d bytes wait after %d errors", size, f.traffic.errors.Load())
	}
	r.down.Store(false)
	r.awaitEachLineOnce()
	r.await("the backlog's end", func() bool { return !r.sender.Behind && f.Ready() == nil })
	backlog := slices.IndexFunc(r.events, func(e event.Event) bool { return e.Notice != nil && e.Notice.Partial })
	if backlog < 0 || backlog > 1000 {
		t.Errorf("the backlog was told after %d events", backlog)
	}
}

func TestRotationThatOvertakesIsToldAndNotVouchedFor(t *testing.T) {
	r := newRig(t)
	f := r.start()
	r.overfill(f)
	r.check(os.Remove(r.path("audit.log")))
	r.audit(10)
	lostAt := event.At(time.Now())
	r.check(os.Remove(r.path("audit.log")))
	r.audit(5)
	r.down.Store(false)

	r.await("the loss to be told", func() bool {
		return len(r.all(func(e event.Event) bool {
			return e.Notice != nil && strings.Contains(e.Notice.Text, "On node master-0: Rotation took")
		})) > 0 &&
			len(r.all(func(e event.Event) bool { return isHeartbeat(e) && e.Time > lostAt })) > 0 && r.count(event.AuditLog) == r.written-10
	})
	if holes := r.all(isHole); len(holes) != 1 || holes[0].Node != "master-0" || !f.logged("rotation overtook") {
		t.Errorf("holes: %+v", holes)
	}
	for _, e := range r.all(isHeartbeat) {
		if e.Heartbeat.First <= lostAt && lostAt <= e.Time {
			t.Error("a heartbeat calls the node quiet at the time of the lost lines")
		}
	}
}

func TestHeartbeatsVouchForAQuietNodeWithoutAGap(t *testing.T) {
	r := newRig(t)
	started := event.At(time.Now())
	r.start()
	r.await("a heartbeat", func() bool { return len(r.all(isHeartbeat)) > 0 })
	r.audit(1)
	written := event.At(time.Now())
	r.await("an API server's heartbeats", func() bool {
		return len(r.all(func(e event.Event) bool { return isHeartbeat(e) && e.Heartbeat.APIServer && e.Time > written })) > 1
	})
	beats := r.all(isHeartbeat)
	if first := beats[0].Heartbeat; first.APIServer || first.First < started {
		t.Errorf("the first heartbeat: %+v", first)
	}
	for i := 1; i < len(beats); i++ {
		if beats[i].Heartbeat.First != beats[i-1].Time || beats[i].Node != "master-0" {
			t.Errorf("heartbeat %d of node %q does not go on from the one before", i, beats[i].Node)
		}
	}
	if slices.IndexFunc(r.events, func(e event.Event) bool { return isHeartbeat(e) && e.Time > written }) < slices.IndexFunc(r.events, isRequest) {
		t.Error("a heartbeat overtook a line that it vouches for")
	}
}

// script is a source that delivers what the test gives it.
type script struct {
	health feed.Health
	events chan []event.Event
}

func (s script) Health() feed.Health { return s.health }

func (s script) Run(ctx context.Context, _ feed.Positions, sink feed.Sink) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case events := <-s.events:
			if err := sink.Deliver(ctx, feed.Delivery{Events: events}); err != nil {
				return err
			}
		}
	}
}

func TestOnlyAFollowerThatKeepsUpIsVouchedFor(t *testing.T) {
	for health, want := range map[feed.Health]bool{
		{Ready: true}: true, {}: false, {Ready: true, Behind: true}: false, {Ready: true, LagTime: time.Hour}: false,
	} {
		f := must(New(Options{Files: script{health: health}, MaxMessageBytes: 8 << 10}))
		f.beat(time.Now().Add(time.Minute))
		if size, _, _ := f.outbox.load(); size > 0 != want {
			t.Errorf("with health %+v, %d bytes of heartbeat", health, size)
		}
	}
}

func TestTheTimeInWhichFilesCouldNotBeSeenIsNeverVouchedFor(t *testing.T) {
	for _, health := range []feed.Health{{}, {Ready: true, Behind: true, Blind: true}} {
		f := must(New(Options{Cluster: "prod", Node: "master-0", Files: script{health: health}, MaxMessageBytes: 8 << 10}))
		unseen := time.Now().Add(time.Minute)
		f.beat(unseen)
		f.options.Files = script{health: feed.Health{Ready: true}}
		f.beat(unseen.Add(time.Minute))
		p, _ := f.outbox.first(unseen)
		if beat := must(record.Decode(f.encode(p, nil))).Spans[0].Events[0].Heartbeat; beat.First != event.At(unseen) {
			t.Errorf("after health %+v at %s, a heartbeat vouches from %s", health, unseen.UTC(), beat.First.UTC())
		}
	}
}

func TestANodeThatCannotOpenItsAuditLogMakesTheClustersLogPartial(t *testing.T) {
	blind := script{health: feed.Health{Behind: true, Blind: true}}
	f := must(New(Options{Cluster: "prod", Node: "master-0", Files: blind, MaxMessageBytes: 8 << 10}))
	var sender record.Sender
	events, _ := sender.Take(must(record.Decode(f.encode(&parcel{sequence: 1}, nil))), nil)
	if len(events) != 1 || !events[0].Notice.Partial {
		t.Fatalf("the analyzer learns %+v", events)
	}
	f.options.Files = script{health: feed.Health{Ready: true}}
	if sender.Take(must(record.Decode(f.encode(&parcel{sequence: 2}, nil))), nil); sender.Behind {
		t.Error("the notice was not withdrawn")
	}
}

func TestAQuietNodeStillStoresCheckpoints(t *testing.T) {
	dir := t.TempDir()
	store := must(state.Open(dir, "forward"))
	defer store.Close()
	f := must(New(Options{Store: store}))
	f.saved = f.saved.Add(-2 * quietCheckpointInterval)
	f.checkpoint()
	if _, err := os.Stat(filepath.Join(dir, "checkpoint.zip")); err != nil {
		t.Error(err)
	}
}

func TestACheckpointThatFailsIsLoggedOnceAndIsNoReasonToFail(t *testing.T) {
	r := newRig(t)
	r.check(os.MkdirAll(filepath.Join(r.stateDir, "checkpoint.tmp", "in the way"), 0o700))
	r.audit(10)
	f := r.start()
	r.awaitEachLineOnce()
	r.await("the failure", func() bool { return f.logged("last good checkpoint") })
	f.stop()
	if n := strings.Count(string(must(os.ReadFile(f.logFile))), "last good checkpoint"); n != 1 {
		t.Errorf("it was logged %d times", n)
	}
}

func TestAWatchProvesAbsenceOnlyIfAllItsSightingsCame(t *testing.T) {
	r := newRig(t, kfake.BrokerConfigs(map[string]string{"message.max.bytes": "4096"}))
	watch := script{feed.Health{Kind: "kube", Ready: true}, make(chan []event.Event)}
	f := r.start(func(o *Options) { o.Files, o.Watch = nil, watch })
	place := event.Place{Source: "watch:roles"}
	sighting := func(labels int) []event.Event {
		role := &event.Object{Ref: event.RefTo(event.Role, "shop", "reader"), Labels: map[string]string{}}
		for i := range labels {
			role.Labels[fmt.Sprint(i*i*i)] = ""
		}
		return []event.Event{{Place: place, Sighting: &event.Sighting{Object: role, Watched: true}}}
	}
	listing := []event.Event{
		{Place: place, Listing: &event.Listing{Kind: event.Role, Watched: true}},
		{Place: place, Tally: &event.Tally{Content: event.Watch, Records: 1}},
	}

	watch.events <- sighting(1)
	watch.events <- listing
	r.await("the list", func() bool { return r.count(event.Watch) == 1 })
	if listings := r.all(isListing); len(listings) != 1 || listings[0].Place.Source != "master-0:watch:roles" {
		t.Fatalf("listings: %+v", listings)
	}

	watch.events <- sighting(10_000)
	watch.events <- listing
	r.await("what follows the record that is too large", func() bool { return r.count(event.Watch) == 2 })
	if len(r.all(isListing)) != 1 || f.traffic.dropped.Load() != 1 || !f.logged("a record was dropped") {
		t.Errorf("%d listings were believed after %d dropped records", len(r.all(isListing)), f.traffic.dropped.Load())
	}
}
