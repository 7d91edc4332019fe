package kube

import (
	"maps"
	"slices"
	"sync"
	"time"

	"analyzerd/internal/event"
	"analyzerd/internal/feed"
)

type phase int

const (
	starting phase = iota
	listing
	watching
	// unread is a kind that is not served, or that the account may not read.
	unread
	broken
)

type kindState struct {
	phase phase
	// listing is what a watch that has been open since opened proves. It may be empty.
	listing event.Event
	opened  time.Time
}

// status is what the tasks of a Source tell each other, and Health.
type status struct {
	listed []event.Kind

	mu           sync.Mutex
	kinds        map[event.Kind]kindState
	faults       map[string]string
	failingSince time.Time
	errors       int64
	// begun says that every kind has had its first list, or turned out to be unread.
	begun bool
}

func newStatus(listed []event.Kind) *status {
	return &status{listed: listed, kinds: map[event.Kind]kindState{}, faults: map[string]string{}}
}

func (s *status) set(kind event.Kind, state kindState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kinds[kind] = state
	s.begun = s.begun || s.count(watching)+s.count(unread) == len(s.listed)
}

func (s *status) count(p phase) (n int) {
	for _, kind := range s.listed {
		if s.kinds[kind].phase == p {
			n++
		}
	}
	return n
}

// setFault reports whether the task has just begun or ceased to fail.
func (s *status) setFault(task string, err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, failed := s.faults[task]
	if err == nil {
		delete(s.faults, task)
		return failed
	}
	if len(s.faults) == 0 {
		s.failingSince = time.Now()
	}
	s.faults[task] = err.Error()
	s.errors++
	return !failed
}

func (s *status) failing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.faults) > 0
}

// seesRemovals is false while CSVs or namespaces could be watched and are not. An uninstall
// would then go unseen, and the objects that it removes would seem to be missing.
func (s *status) seesRemovals() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !slices.ContainsFunc(heralds, func(kind event.Kind) bool {
		return s.kinds[kind].phase != unread && s.kinds[kind].opened.IsZero()
	})
}

// listings returns those of the watches that have been open since before a time.
func (s *status) listings(before time.Time) (events []event.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, kind := range s.listed {
		if state := s.kinds[kind]; state.listing.Listing != nil && state.opened.Before(before) {
			events = append(events, state.listing)
		}
	}
	return events
}

func (s *status) health() feed.Health {
	s.mu.Lock()
	defer s.mu.Unlock()
	health := feed.Health{Kind: "kube", Errors: s.errors, Behind: s.count(listing) > 0}
	switch {
	case len(s.faults) > 0:
		task := slices.Min(slices.Collect(maps.Keys(s.faults)))
		health.Problem = task + ": " + s.faults[task]
		health.LagTime = time.Since(s.failingSince)
	case !s.begun:
		health.Problem, health.Behind = "the first list of the cluster's objects is under way", true
	case !slices.ContainsFunc(essential, func(kind event.Kind) bool { return s.kinds[kind].phase != unread }):
		health.Problem = errNothingReadable.Error()
	default:
		health.Ready = true
	}
	return health
}

func (s *status) countError() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.errors++
}
