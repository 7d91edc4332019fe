// Package evidence answers questions about the facts: did it exist then? who can have
// changed it? is the log whole there? It changes no fact and knows no installer.
package evidence

import (
	"iter"
	"slices"
	"strings"
	"sync"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
)

// View is one reading of the facts, with the indexes that its questions share.
type View struct {
	*facts.Store
	Installers Installers
	Conditions
	Clock, AuditClock, podClock event.Time

	servers       []*facts.Server
	sweeps        func() map[event.Kind][]*facts.Sweep
	objects       func() map[event.Kind][]*facts.Life
	naming        func() map[rbac.Key][]*facts.Life
	uses          func() *useIndex
	dumps         func() map[string]dump
	clients       func() *clientIndex
	current       func() *current
	byUser        func() map[string][]inUse
	refused       func() []*facts.Track
	refusedByUser func() map[string][]*facts.Track
	memo          memos
}

// Conditions is what only the caller knows when it asks for a judgement.
type Conditions struct {
	// Behind says that an input has a backlog. What it holds may undo an absence,
	// so no finding opens on one until it has been read.
	Behind bool
	// Final says that no more input will come, so that there is nothing to wait for.
	Final bool
}

// Installers is the little that these questions need to know of them.
type Installers interface {
	// Signature names the installer whose own write this is; "" if it is none's.
	Signature(*facts.Change) string
	// Labels returns those that an installer is known to put on an object, or nil.
	Labels(event.Ref) map[string]string
}

// New reads a store, which must not change while the view is in use.
func New(store *facts.Store, conditions Conditions) *View {
	coverage := &store.Coverage
	v := &View{
		Store: store, Conditions: conditions, Clock: coverage.Clock(), AuditClock: coverage.AuditClock(), podClock: coverage.PodClock(),
		servers: apiServers(coverage),
	}
	v.sweeps = sync.OnceValue(func() map[event.Kind][]*facts.Sweep {
		return groupBy(slices.Values(store.Sweeps()), func(s *facts.Sweep) event.Kind { return s.Kind })
	})
	v.objects = sync.OnceValue(func() map[event.Kind][]*facts.Life {
		return groupBy(store.Lives(), func(l *facts.Life) event.Kind { return l.Ref.Kind })
	})
	v.naming, v.uses, v.dumps = sync.OnceValue(v.indexBindings), sync.OnceValue(v.indexUses), sync.OnceValue(v.indexDumps)
	v.byUser = sync.OnceValue(func() map[string][]inUse { return groupBy(v.allInUse, inUse.user) })
	v.refused = sync.OnceValue(v.listRefused)
	v.refusedByUser = sync.OnceValue(func() map[string][]*facts.Track {
		return groupBy(slices.Values(v.refused()), func(t *facts.Track) string { return t.Key.User })
	})
	v.clients, v.current = sync.OnceValue(v.indexClients), sync.OnceValue(v.indexCurrent)
	return v
}

func groupBy[K comparable, V any](values iter.Seq[V], key func(V) K) map[K][]V {
	groups := map[K][]V{}
	for value := range values {
		k := key(value)
		groups[k] = append(groups[k], value)
	}
	return groups
}

// NowFor is the clock as it stands for something that was last seen at t.
func (v *View) NowFor(t event.Time) event.Time { return max(v.Clock, v.Coverage.IdleSince(t)) }

// Waited reports whether the grace has passed since a time, or there is no more to wait for.
func (v *View) Waited(since event.Time) bool { return v.Final || v.NowFor(since).Sub(since) >= v.Grace }

// AwaitsInput reports whether a source or a forwarder has a backlog that is still to come.
func (v *View) AwaitsInput() bool {
	for key := range v.Coverage.Notices {
		if !v.Final && strings.HasPrefix(key, event.BacklogNotice) {
			return true
		}
	}
	return v.Behind
}

// AnyClock is the clock or, where there is no log at all, the watch's time.
func (v *View) AnyClock() event.Time {
	if listing := v.Listing(event.ClusterRoleBinding, ""); v.Clock == 0 && listing != nil && listing.Watched {
		return listing.Time
	}
	return v.Clock
}

type place struct {
	kind      event.Kind
	namespace string
}

// LivesIn lists the known objects of a kind in a namespace, by name.
func (v *View) LivesIn(kind event.Kind, namespace string) []*facts.Life {
	return v.memo.livesIn.Of(kind, func() map[string][]*facts.Life {
		byNamespace := groupBy(slices.Values(v.LivesOf(kind)), func(l *facts.Life) string { return l.Ref.Namespace })
		for namespace, lives := range byNamespace {
			byNamespace[namespace] = slices.Clip(sortedLives(lives))
		}
		return byNamespace
	})[namespace]
}

// LivesOf lists the known objects of a kind, in no particular order. The list must not be changed.
func (v *View) LivesOf(kind event.Kind) []*facts.Life { return v.objects()[kind] }

// SweepsOf lists the deletecollections of a kind, by time.
func (v *View) SweepsOf(kind event.Kind) []*facts.Sweep { return v.sweeps()[kind] }

func sortedLives(lives []*facts.Life) []*facts.Life {
	return sorted(lives, func(a, b *facts.Life) int { return facts.CompareRefs(a.Ref, b.Ref) })
}

// sorted orders a list of an index when it is first asked for.
func sorted[T any](list []T, compare func(a, b T) int) []T {
	if !slices.IsSortedFunc(list, compare) {
		slices.SortFunc(list, compare)
	}
	return list
}
