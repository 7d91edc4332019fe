// Package fleet keeps one correlator for each cluster and joins their reports.
package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"analyzerd/internal/correlate"
	"analyzerd/internal/event"
	"analyzerd/internal/fair"
	"analyzerd/internal/verdict"
)

// Options configures a Fleet.
type Options struct {
	correlate.Options
	// Shared, unless it is 0, is a capacity for all clusters together. Those that need less leave the rest to the others.
	Shared int
	// Cluster names the cluster of events that name none.
	Cluster string
	// JoinUnnamed counts events that name no cluster towards the named one, if there is only one.
	JoinUnnamed bool
}

// Fleet is not safe for concurrent use.
type Fleet struct {
	options  Options
	clusters map[string]*correlate.Correlator
	// joined takes all events for as long as there are just an unnamed and one named
	// cluster. They are kept apart too, in case a second name shows that to be wrong.
	joined *correlate.Correlator
	// refused counts the events of clusters past event.MaxClusters.
	refused int64
	// turns holds what a Round last made of each cluster, and passes counts the rounds.
	turns  map[*correlate.Correlator]turn
	passes int
	// unshared counts the events since the shared capacity was divided.
	unshared int
}

// New returns an empty fleet.
func New(options Options) *Fleet {
	return &Fleet{options: options, clusters: map[string]*correlate.Correlator{}}
}

// Apply takes events in, and reports whether a cluster of theirs has urgent news.
// It keeps neither the slice nor the events' Requests.
func (f *Fleet) Apply(events []event.Event) (urgent bool) {
	var current *correlate.Correlator
	for i := range events {
		e := &events[i]
		if i == 0 || e.Cluster != events[i-1].Cluster {
			current = f.correlator(f.named(e.Cluster))
		}
		if current == nil {
			f.refused++
			continue
		}
		current.Apply(e)
		if f.joined != nil {
			f.joined.Apply(e)
		}
		urgent = urgent || current.News() == correlate.UrgentNews
	}
	if f.unshared += len(events); f.unshared > 4096 {
		f.divide()
	}
	return urgent
}

// divide gives every cluster the same capacity: the most at which what they all need fits the shared one.
func (f *Fleet) divide() {
	const least = 1000
	if f.unshared = 0; f.options.Shared == 0 {
		return
	}
	var needs []int
	for _, c := range f.clusters {
		needs = append(needs, c.Needs())
	}
	f.options.Capacity = max(least, fair.Share(f.options.Shared, needs))
	for _, c := range f.clusters {
		c.Resize(f.options.Capacity)
	}
}

func (f *Fleet) named(cluster string) string { return cmp.Or(cluster, f.options.Cluster) }

func (f *Fleet) correlator(cluster string) *correlate.Correlator {
	if c, ok := f.clusters[cluster]; ok || len(f.clusters) >= event.MaxClusters {
		return c
	}
	f.joined = nil
	if f.options.JoinUnnamed && len(f.clusters) == 1 {
		if other := f.Clusters()[0]; other == "" || cluster == "" {
			f.joined = f.clusters[other].Fork(cmp.Or(cluster, other))
		}
	}
	f.clusters[cluster] = correlate.New(cluster, f.options.Options)
	return f.clusters[cluster]
}

// judged lists the correlators whose verdicts count, by name.
func (f *Fleet) judged() []*correlate.Correlator {
	if f.joined != nil {
		return []*correlate.Correlator{f.joined}
	}
	var correlators []*correlate.Correlator
	for _, name := range f.Clusters() {
		correlators = append(correlators, f.clusters[name])
	}
	return correlators
}

// Idle says for how long all logs of a cluster have been idle since its last Tally.
func (f *Fleet) Idle(cluster string, idle time.Duration) {
	if c := f.clusters[f.named(cluster)]; c != nil {
		c.Idle(idle)
	}
}

// Expire forgets findings resolved, and plans retired, more than retention ago in event time.
func (f *Fleet) Expire(retention time.Duration) {
	for _, c := range f.judged() {
		c.Expire(retention)
	}
}

// History tells the story of the objects of a kind and name; an empty namespace matches any.
// A ServiceAccount's story includes its requests.
func (f *Fleet) History(object event.Ref) []verdict.History {
	var histories []verdict.History
	for _, c := range f.judged() {
		histories = append(histories, c.History(object)...)
	}
	return histories
}

// Copy returns a fleet that knows the same, and that another goroutine may use.
func (f *Fleet) Copy() *Fleet {
	copied := New(f.options)
	for name, c := range f.clusters {
		copied.clusters[name] = c.Copy()
	}
	return copied
}

// Clusters lists the names of the clusters, sorted.
func (f *Fleet) Clusters() []string { return slices.Sorted(maps.Keys(f.clusters)) }

// Snapshot quickly copies a cluster's state; nil if there is none. Write it without holding a lock.
func (f *Fleet) Snapshot(cluster string) *correlate.Snapshot {
	if c := f.clusters[f.named(cluster)]; c != nil {
		return c.Snapshot()
	}
	return nil
}

// Restore replaces a cluster's state with a written Snapshot, or changes nothing and fails.
func (f *Fleet) Restore(cluster string, r io.Reader) error {
	c, err := correlate.Restore(f.named(cluster), f.options.Options, r)
	if err == nil {
		f.clusters[f.named(cluster)] = c
	}
	return err
}

// Drop forgets a cluster.
func (f *Fleet) Drop(cluster string) { delete(f.clusters, f.named(cluster)) }

// One returns the correlator of a cluster. The name may be left out where there is only one.
func (f *Fleet) One(cluster string) (*correlate.Correlator, error) {
	judged := f.judged()
	switch {
	case len(judged) == 0:
		return nil, errors.New("nothing has been read yet")
	case len(judged) == 1 && (cluster == "" || f.clusters[cluster] != nil):
		return judged[0], nil
	case cluster != "" && f.clusters[cluster] != nil:
		return f.clusters[cluster], nil
	}
	return nil, fmt.Errorf("choose one of the clusters %q", f.Clusters())
}

// Acknowledgements lists them by cluster.
func (f *Fleet) Acknowledgements() map[string][]verdict.Acknowledgement {
	all := map[string][]verdict.Acknowledgement{}
	for name, c := range f.clusters {
		if list := c.Acknowledged(); len(list) > 0 {
			all[name] = list
		}
	}
	return all
}

// Acknowledge replaces a finding's acknowledgement, or removes it if that is nil. It reports whether the finding's cluster is here.
func (f *Fleet) Acknowledge(finding *verdict.Finding, given *verdict.Acknowledgement, now time.Time) bool {
	c := f.clusters[finding.Cluster]
	if c == nil {
		return false
	}
	all := slices.DeleteFunc(slices.Clone(c.Acknowledged()), func(a verdict.Acknowledgement) bool { return a.Concerns(finding) || !now.Before(a.Expires) })
	if given != nil {
		all = append(all, *given)
	}
	c.SetAcknowledged(all)
	return true
}
