package daemon

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"analyzerd/internal/feed"
	"analyzerd/internal/status"
	"analyzerd/internal/verdict"
)

const statusInterval = 250 * time.Millisecond

// current is the last report and, beside it, how things stand now.
func (d *daemon) current() (*verdict.Report, *verdict.Status) {
	last := d.published.Load()
	return last.report, d.statusOf(last)
}

func (d *daemon) statusOf(last *judgement) *verdict.Status {
	sources := make([]feed.Health, len(d.Sources))
	for i, source := range d.Sources {
		sources[i] = source.Health()
	}
	return d.watch.Assess(sources, status.Judgement{Coverage: &last.report.Coverage, Behind: last.backlog}, time.Now())
}

// keepAssessing logs each change of the status, but for a backlog that is over in a moment.
func (d *daemon) keepAssessing(ctx context.Context) {
	const briefBacklog = 5 * time.Second
	var seen, logged verdict.Sight
	for since := time.Now(); sleep(ctx, statusInterval, nil); {
		_, now := d.current()
		if d.notifier != nil && d.notifier.NoteStatus(now, time.Now()) {
			d.checkpointWanted.raise()
		}
		if now.State != seen {
			seen, since = now.State, time.Now()
		}
		if seen == logged || seen == verdict.CatchingUp && time.Since(since) < briefBacklog {
			continue
		}
		level := slog.LevelInfo
		if logged = seen; seen == verdict.Blind || seen == verdict.PartlyBlind {
			level = slog.LevelWarn
		}
		d.Log.Log(ctx, level, "status", "state", seen, "reasons", strings.Join(now.Reasons, " "))
	}
}
