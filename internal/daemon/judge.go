package daemon

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"analyzerd/internal/notify"
	"analyzerd/internal/verdict"
)

const (
	// judgeInterval is the least time between judgements.
	judgeInterval = 50 * time.Millisecond
	// freshness is how soon a record should show in the report, when no backlog precedes it.
	freshness = 600 * time.Millisecond
	// With no input, time alone opens and resolves findings. That is looked for every
	// idleInterval or, while none is pending, after idleFactor times a judgement's cost.
	idleInterval = 500 * time.Millisecond
	idleFactor   = 200
	// News that is unlikely to change a finding waits for routineFactor times a judgement's cost, up to longestRoutine.
	routineFactor  = 40
	longestRoutine = 3 * time.Second
	// longestPause bounds how stale the report gets, whatever a judgement costs.
	longestPause   = 30 * time.Second
	expireInterval = time.Minute
)

func (d *daemon) keepJudging(ctx context.Context) {
	for ctx.Err() == nil {
		last, began := d.published.Load(), time.Now()
		for {
			left := restAfter(last.took, d.hasBacklog()) - time.Since(began)
			if left <= 0 || !sleep(ctx, min(left, idleInterval), nil) {
				break
			}
		}
		pause := idleInterval
		if !last.behind && !slices.ContainsFunc(last.report.Findings, func(f verdict.Finding) bool { return f.State == verdict.Pending }) {
			pause = min(longestPause, max(pause, idleFactor*last.took))
		}
		routine := max(0, min(pause, min(longestRoutine, routineFactor*last.took)-time.Since(began)))
		if sleep(ctx, routine, d.analysis.urgent) && sleep(ctx, pause-routine, d.analysis.changed) {
			d.judge()
		}
	}
}

// restAfter is the least pause after a judgement, which takes a core: 15 times as long during a backlog,
// and otherwise 6 times, or down to a quarter where freshness needs that.
func restAfter(took time.Duration, behind bool) time.Duration {
	if behind {
		return max(judgeInterval, min(longestPause, 15*took), 2*took)
	}
	return max(judgeInterval, min(6*took, freshness-2*took), took/4)
}

// sleep waits for the time to pass or for wake, and returns false if ctx ended first.
func sleep(ctx context.Context, pause time.Duration, wake signal) bool {
	timer := time.NewTimer(pause)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	case <-wake:
	}
	return ctx.Err() == nil
}

// judge publishes a new report, and logs what changed.
func (d *daemon) judge() {
	var expireAfter time.Duration
	if time.Since(d.expired) > expireInterval {
		d.expired, expireAfter = time.Now(), d.Retention
	}
	var backlog bool
	latest := d.analysis.judge(func() (behind bool) { behind, backlog = d.lag(); return behind }, expireAfter)
	latest.backlog = backlog
	d.silences.Load().Apply(latest.report.Findings, time.Now())
	verdict.Acknowledge(latest.report.Findings, latest.acknowledged, time.Now())
	var before []story
	if last := d.published.Load(); last != nil {
		before = last.stories
	}
	latest.stories = storiesOf(latest.report.Findings, before)
	latest.series = sync.OnceValue(func() []prometheus.Metric {
		return append(findingSeries(latest.report.Findings), storySeries(latest.stories)...)
	})
	d.published.Store(latest)
	for cluster := range latest.moved {
		d.watch.Forget(cluster)
	}
	noticed := d.notifier != nil && d.notifier.Note(notify.Judgement{Findings: latest.report.Findings, Behind: latest.behind, Moved: latest.moved})
	if d.journal.record(latest) || noticed {
		d.checkpointWanted.raise()
	}
}

// lag says whether input is still to come, and whether that is more than the batch which a sender always has in hand.
func (d *daemon) lag() (behind, backlog bool) {
	for _, source := range d.Sources {
		if health := source.Health(); health.Behind || !health.Ready {
			behind, backlog = true, backlog || !health.Awaits
		}
	}
	return behind, backlog
}

func (d *daemon) hasBacklog() bool {
	_, backlog := d.lag()
	return backlog
}
