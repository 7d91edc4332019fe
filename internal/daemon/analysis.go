package daemon

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"sync"
	"time"

	"analyzerd/internal/correlate"
	"analyzerd/internal/event"
	"analyzerd/internal/feed"
	"analyzerd/internal/fleet"
	"analyzerd/internal/state"
)

// analysis holds the fleet and the sources' positions under one lock, so that they always agree.
// Judgements and questions hold the lock only to take a copy.
type analysis struct {
	options fleet.Options
	partial bool
	// changed is raised by all news, and urgent too by what should not wait.
	changed, urgent signal

	mu        sync.Mutex
	fleet     *fleet.Fleet
	positions map[string]feed.Positions
	// revision counts the changes that a checkpoint should hold.
	revision uint64
	// idleSince is when each cluster's last log record came, moved on by the time spent behind.
	idleSince map[string]time.Time
	judged    time.Time
	// marked holds the clusters that have been told whether their log is partial.
	marked map[string]bool
	moved  map[string]bool
}

func newAnalysis(options Options) *analysis {
	return &analysis{
		options: options.Fleet, partial: options.PartialLog,
		changed: make(signal, 1), urgent: make(signal, 1),
		fleet: fleet.New(options.Fleet), positions: map[string]feed.Positions{},
		idleSince: map[string]time.Time{}, judged: time.Now(), marked: map[string]bool{}, moved: map[string]bool{},
	}
}

func (a *analysis) apply(kind string, delivery feed.Delivery) {
	now := time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	for i := range delivery.Events {
		e := &delivery.Events[i]
		if a.partial && !a.marked[e.Cluster] {
			a.mark(e.Cluster)
		}
		if e.Tally != nil && (e.Tally.Content == event.AuditLog || e.Tally.Content == event.PodLog) {
			a.idleSince[cmp.Or(e.Cluster, a.options.Cluster)] = now
		}
	}
	urgent := a.fleet.Apply(delivery.Events)
	if a.positions[kind] == nil {
		a.positions[kind] = feed.Positions{}
	}
	for key, position := range delivery.Positions {
		if position == nil {
			delete(a.positions[kind], key)
		} else {
			a.positions[kind][key] = bytes.Clone(position)
		}
	}
	a.revision++
	if urgent {
		a.hurry()
	} else if len(delivery.Events) > 0 {
		a.changed.raise()
	}
}

// hurry asks for a judgement as soon as ingestion can spare the time.
func (a *analysis) hurry() {
	a.changed.raise()
	a.urgent.raise()
}

// mark sets the notice of a partial log, or withdraws one that an earlier run left.
func (a *analysis) mark(cluster string) {
	notice := event.Notice{Key: "partial-log"}
	if notice.Partial = a.partial; a.partial {
		notice.Text = "This process sees only some of the cluster's API servers (--partial-log), so nothing is concluded from what its audit log lacks. " +
			"Replay the logs of all of them together, or forward them to one analyzer."
	}
	a.fleet.Apply([]event.Event{{Cluster: cluster, Notice: &notice}})
	a.marked[cluster] = true
}

// judge makes a report, while events go on coming.
func (a *analysis) judge(isBehind func() bool, expireAfter time.Duration) *judgement {
	began := time.Now()
	round, latest, clusters := a.beginRound(isBehind, expireAfter)
	report := round.Judge()
	a.mu.Lock()
	round.End()
	a.mu.Unlock()
	if round.More {
		a.hurry()
	}
	if len(clusters) == 2 && clusters[0] == "" {
		// Replay would join the two. A daemon cannot know that no third cluster will come.
		report.Coverage.Limits = append(report.Coverage.Limits, fmt.Sprintf(
			"Some input names no cluster, so it is no evidence for cluster %q. If it is from there, restart with --cluster set to that name.", clusters[1]))
	}
	latest.report, latest.took = &report, time.Since(began)
	return latest
}

// beginRound asks isBehind under the lock, since a backlog may be found and delivered from at any time before.
func (a *analysis) beginRound(isBehind func() bool, expireAfter time.Duration) (*fleet.Round, *judgement, []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	latest, clusters := &judgement{behind: isBehind(), moved: maps.Clone(a.moved), acknowledged: a.fleet.Acknowledgements()}, a.fleet.Clusters()
	clear(a.moved)
	a.passIdleTime(clusters, latest.behind)
	maps.DeleteFunc(a.marked, func(cluster string, _ bool) bool { return cluster != "" && a.idleSince[cluster].IsZero() })
	if expireAfter > 0 {
		a.fleet.Expire(expireAfter)
	}
	return a.fleet.Begin(correlate.Conditions{Behind: latest.behind}), latest, clusters
}

// passIdleTime moves the idle clusters' clocks on, unless a source is behind.
func (a *analysis) passIdleTime(clusters []string, behind bool) {
	now, idleSince := time.Now(), make(map[string]time.Time, len(clusters))
	for _, cluster := range clusters {
		since := a.idleSince[cluster]
		switch {
		case since.IsZero(), behind && since.After(a.judged):
			since = now
		case behind:
			since = since.Add(now.Sub(a.judged))
		}
		idleSince[cluster] = since
		a.fleet.Idle(cluster, now.Sub(since))
	}
	a.idleSince, a.judged = idleSince, now
}

func (a *analysis) copyOfAll() *fleet.Fleet {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.fleet.Copy()
}

// copyOf takes a cluster's name as Fleet.One does.
func (a *analysis) copyOf(cluster string) (*correlate.Correlator, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c, err := a.fleet.One(cluster)
	if err != nil {
		return nil, err
	}
	return c.Copy(), nil
}

func (a *analysis) positionsOf(kind string) feed.Positions {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.positions[kind])
}

func (a *analysis) currentRevision() uint64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.revision
}

// snapshot copies the positions and, if asked, the clusters as of one moment. Encoding needs no lock.
func (a *analysis) snapshot(withClusters bool) (map[string]feed.Positions, map[string]state.Encoder) {
	a.mu.Lock()
	defer a.mu.Unlock()
	positions, clusters := map[string]feed.Positions{}, map[string]state.Encoder{}
	for kind, streams := range a.positions {
		positions[kind] = maps.Clone(streams)
	}
	if withClusters {
		for _, cluster := range a.fleet.Clusters() {
			if snapshot := a.fleet.Snapshot(cluster); snapshot != nil {
				clusters[cluster] = snapshot
			}
		}
	}
	return positions, clusters
}

// restore needs the lock, once the sources run.
func (a *analysis) restore(cluster string, snapshot io.Reader) error {
	if err := a.fleet.Restore(cluster, snapshot); err != nil {
		return err
	}
	a.mark(cluster)
	delete(a.idleSince, cluster)
	a.revision++
	a.hurry()
	return nil
}
