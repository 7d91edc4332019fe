// Package status works out how much of its input a daemon sees. It reads no clock.
package status

import (
	"cmp"
	"maps"
	"strings"
	"sync"
	"time"

	"analyzerd/internal/event"
)

// Options configures a Watch.
type Options struct {
	// SilentAfter is how long an audit log may pause; 0 is for ever.
	SilentAfter time.Duration
	// Cluster names the cluster of events that name none.
	Cluster string
	// Partial says that the process may be on a node with no API server.
	Partial bool
}

// Watch notes what arrives. It is safe for concurrent use.
type Watch struct {
	Options
	started time.Time

	mu      sync.Mutex
	sources map[string]*source
	logs    map[logKey]*auditLog
	// backlogs holds the forwarders that have more to send, and when each was last heard.
	backlogs map[logKey]time.Time
}

type source struct {
	lastEvent time.Time
	// live says that what it delivers is new, rather than a backlog.
	live bool
	// junk is when it last delivered an audit record that could not be read.
	junk time.Time
}

type logKey struct{ cluster, node string }

// auditLog is one API server's. It is timed by arrival, so that a wrong clock or a delayed feed is no silence.
type auditLog struct {
	source string
	// heard is when it last got further than ever, to the event time newest. A copy of an old file does not.
	heard, newest time.Time
}

// New starts the time that a daemon has to begin.
func New(options Options, now time.Time) *Watch {
	return &Watch{Options: options, started: now, sources: map[string]*source{}, logs: map[logKey]*auditLog{}, backlogs: map[logKey]time.Time{}}
}

func (w *Watch) source(kind string) *source {
	if w.sources[kind] == nil {
		w.sources[kind] = &source{}
	}
	return w.sources[kind]
}

// Note takes a delivery from the source of that kind.
func (w *Watch) Note(kind string, events []event.Event, now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	from := w.source(kind)
	for i := range events {
		e := &events[i]
		if e.Tally == nil && e.Hole == nil && e.Notice == nil {
			continue
		}
		key, stated := logKey{cmp.Or(e.Cluster, w.Cluster), e.Node}, earlier(e.Time.UTC(), now)
		heard := stated
		if from.live {
			heard = now
		}
		switch {
		case e.Tally != nil:
			if from.lastEvent = later(from.lastEvent, stated); e.Tally.Content == event.AuditLog {
				w.hear(key, auditLog{kind, heard, stated})
			}
			if _, behind := w.backlogs[key]; behind {
				w.backlogs[key] = now
			}
		case e.Hole != nil:
			if e.Hole.Content == event.AuditLog && e.Hole.Unreadable > 0 {
				from.junk = later(from.junk, heard)
			}
		default:
			w.noteBacklog(key.cluster, e.Notice, now)
		}
	}
}

// mostLogs bounds what forwarded records can make the Watch hold.
const mostLogs = 8 * event.MaxClusters

func (w *Watch) hear(key logKey, latest auditLog) {
	if known := w.logs[key]; known != nil && !latest.newest.Before(known.newest) {
		latest.heard = later(known.heard, latest.heard)
		*known = latest
	} else if known == nil && len(w.logs) < mostLogs {
		w.logs[key] = &latest
	}
}

func (w *Watch) noteBacklog(cluster string, notice *event.Notice, now time.Time) {
	node, isBacklog := strings.CutPrefix(notice.Key, event.BacklogNotice)
	if key := (logKey{cluster, node}); isBacklog && notice.Text == "" {
		delete(w.backlogs, key)
	} else if isBacklog && len(w.backlogs) < mostLogs {
		w.backlogs[key] = now
	}
}

// Forget drops a cluster that another process has taken over.
func (w *Watch) Forget(cluster string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.logs, func(key logKey, _ *auditLog) bool { return key.cluster == cluster })
	maps.DeleteFunc(w.backlogs, func(key logKey, _ time.Time) bool { return key.cluster == cluster })
}

func (k logKey) String() string {
	switch {
	case k.cluster == "":
		return cmp.Or(k.node, "a node")
	case k.node == "":
		return "cluster " + k.cluster
	}
	return k.node + " in cluster " + k.cluster
}

func compareKeys(a, b logKey) int {
	return cmp.Or(cmp.Compare(a.cluster, b.cluster), cmp.Compare(a.node, b.node))
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
