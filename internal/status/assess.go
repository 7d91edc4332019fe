package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"analyzerd/internal/event"
	"analyzerd/internal/feed"
	"analyzerd/internal/verdict"
)

const (
	// startTime is how long a daemon may take to open its sources and hear from them.
	startTime = 10 * time.Second
	// A silent server beside live ones has probably been replaced after retiredServer, and a silent cluster after retiredCluster.
	retiredServer  = time.Hour
	retiredCluster = 24 * time.Hour
)

// Judgement is what the status needs to know of the report that goes with it.
type Judgement struct {
	Coverage *verdict.Coverage
	// Behind says that it was made during a backlog.
	Behind bool
}

// assessment gathers what stands between a daemon and watching.
type assessment struct {
	*Watch
	now            time.Time
	faults, delays []string
	// patience is, by source, how long its logs count as alive.
	patience map[string]time.Duration
	// reading says that a source has yet to reach the end of its input, so that silence means nothing.
	reading bool
	// sees says that an audit log is alive or, where there never was one, that something else can be read.
	sees bool
}

// Assess says how things stand. Call it often: it also notes which sources have caught up.
func (w *Watch) Assess(sources []feed.Health, last Judgement, now time.Time) *verdict.Status {
	w.mu.Lock()
	defer w.mu.Unlock()
	a := assessment{Watch: w, now: now, patience: map[string]time.Duration{}}
	status := &verdict.Status{Reasons: []string{}, Sources: []verdict.SourceStatus{}}
	for _, health := range sources {
		status.Sources = append(status.Sources, a.assessSource(health))
	}
	a.reading = a.delays != nil
	maps.DeleteFunc(w.backlogs, func(_ logKey, heard time.Time) bool { return now.Sub(heard) > time.Minute })
	if len(w.backlogs) > 0 {
		a.delays = append(a.delays, "The forwarder of "+slices.MinFunc(slices.Collect(maps.Keys(w.backlogs)), compareKeys).String()+" has more to send.")
	}
	if last.Behind && a.delays == nil && a.faults == nil {
		a.delays, a.reading = []string{"What has been read is being judged."}, true
	}
	a.assessLogs(last.Coverage)
	switch status.Reasons = append(append(status.Reasons, a.faults...), a.delays...); {
	case a.faults != nil && !a.sees:
		status.State = verdict.Blind
	case a.faults != nil:
		status.State = verdict.PartlyBlind
	case a.delays != nil:
		status.State = verdict.CatchingUp
	default:
		status.State = verdict.Watching
	}
	return status
}

func (w *Watch) overdue(heard, now time.Time) bool {
	return w.SilentAfter > 0 && now.Sub(heard) > w.SilentAfter
}

func (a *assessment) starting() bool { return a.now.Sub(a.started) < startTime }

func (a *assessment) assessSource(h feed.Health) verdict.SourceStatus {
	s := a.source(h.Kind)
	s.live = h.Ready && (!h.Behind || h.Blind || h.Awaits)
	told := verdict.SourceStatus{Kind: h.Kind, LastEvent: s.lastEvent, Lag: h.Lag, LagSeconds: h.LagTime.Round(time.Millisecond).Seconds(), Error: h.Trouble}
	if told.Error == "" && a.now.Sub(later(s.junk, h.Junked)) < cmp.Or(a.SilentAfter, time.Minute) {
		told.Error = "some of its audit records cannot be read"
	}
	switch {
	case !h.Ready && a.starting():
		told.Error = h.Problem
		a.delays = append(a.delays, "The "+h.Kind+" source is starting.")
	case !h.Ready:
		told.Error, a.patience[h.Kind] = cmp.Or(h.Problem, "it has not started"), -1
		a.faults = append(a.faults, "The "+h.Kind+" source is down: "+told.Error+".")
	case told.Error != "":
		a.patience[h.Kind] = event.MaxSilence
		a.faults = append(a.faults, "The "+h.Kind+" source is in trouble: "+told.Error+".")
	case h.Behind && !h.Awaits:
		a.delays = append(a.delays, "The "+h.Kind+" source has not read all that was written.")
	}
	a.sees = a.sees || h.Kind == "kube" && h.Ready
	return told
}

// assessLogs looks for audit logs that have stopped. The report names those from before a restart too.
func (a *assessment) assessLogs(coverage *verdict.Coverage) {
	for _, cluster := range coverage.Clusters {
		for _, server := range cluster.Servers {
			if key := (logKey{cluster.Name, server.Node}); a.logs[key] == nil && !server.Last.IsZero() {
				last := earlier(server.Last, a.now)
				a.hear(key, auditLog{"", last, last})
			}
		}
	}
	if len(a.logs) == 0 {
		a.assessNoLog(coverage)
		return
	}
	a.sees = false
	alive := map[string]bool{}
	var silent []logKey
	for key, log := range a.logs {
		patience, troubled := a.patience[log.source]
		switch {
		case troubled && a.now.Sub(log.heard) > patience, log.source == "" && len(a.patience) > 0: // Its source's fault has been said.
		case a.overdue(log.heard, a.now) && !a.reading && a.backlogs[key].IsZero():
			silent = append(silent, key)
		default:
			a.sees, alive[key.cluster] = true, true
		}
	}
	silent = slices.DeleteFunc(silent, func(key logKey) bool {
		quiet := a.now.Sub(a.logs[key].heard)
		return alive[key.cluster] && quiet > retiredServer || a.sees && quiet > retiredCluster
	})
	if len(silent) > 0 {
		a.faults = append(a.faults, a.tellSilence(silent))
	}
}

func (a *assessment) assessNoLog(coverage *verdict.Coverage) {
	a.sees = a.sees || a.Partial || len(a.patience) == 0 && coverage.LogLines > 0
	switch {
	case a.starting() && a.faults == nil && a.delays == nil:
		a.delays = []string{"No audit event has arrived yet."}
	case a.delays == nil:
		a.faults = append(a.faults, "No audit event has arrived, so nothing shows who changes what, or what is allowed.")
	}
}

func (a *assessment) tellSilence(silent []logKey) string {
	slices.SortFunc(silent, func(x, y logKey) int { return cmp.Or(a.logs[x].heard.Compare(a.logs[y].heard), compareKeys(x, y)) })
	first := silent[0]
	text := "The audit log"
	if len(a.logs) > 1 || first.cluster != "" {
		text += " of " + first.String()
	}
	text += " has brought no event since " + a.logs[first].heard.UTC().Format(time.DateTime) + " UTC."
	if more := len(silent) - 1; more > 0 {
		text += fmt.Sprintf(" %d more %s silent.", more, english.PluralWord(more, "is", "are"))
	}
	return text
}
