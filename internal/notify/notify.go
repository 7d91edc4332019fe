// Package notify posts news of findings to a webhook: once for each story, in groups, until it is taken.
package notify

import (
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"analyzerd/internal/verdict"
)

const (
	// mostWaiting bounds the notices that wait. Those past it are counted in the next post.
	mostWaiting = 1000
	// blindFor is how long a daemon must be blind before that is news.
	blindFor = 5 * time.Minute
)

// Options says where and how to post.
type Options struct {
	// URL may be a secret, so no error or log line holds it.
	URL   string
	Slack bool
	// GroupWait is how long news is gathered before a post.
	GroupWait time.Duration
}

// Memory is what a Notifier keeps over a restart.
type Memory struct {
	Stories []Told   `json:"stories,omitempty"`
	Waiting []Notice `json:"waiting,omitempty"`
	Dropped int      `json:"dropped,omitempty"`
	Blind   bool     `json:"blind,omitempty"`
}

// Told is a story that has been announced, and has not ended.
type Told struct {
	// Notice is its latest description, under the event that was announced.
	Notice
	Members []string `json:"members"`
	// Changed is the time of the last change that it tells of.
	Changed time.Time `json:"changed,omitzero"`
	// Muted says that it has since been silenced, so that it is news again once that ends.
	Muted bool `json:"muted,omitempty"`
}

// Notifier is safe for concurrent use. None of its methods but Run waits for the network.
type Notifier struct {
	Options
	page string
	log  *slog.Logger
	news chan struct{}

	mu     sync.Mutex
	memory Memory
	// posting counts the first of the waiting notices, which are on their way and must not change.
	posting    int
	blindSince time.Time
	counts     counts
}

// New takes the address of the page, to which notices link.
func New(options Options, page string, log *slog.Logger) *Notifier {
	return &Notifier{Options: options, page: page, log: log, news: make(chan struct{}, 1)}
}

// Resume takes up what an earlier run stored.
func (n *Notifier) Resume(memory Memory) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.memory = memory
}

// Memory returns a copy to store.
func (n *Notifier) Memory() Memory {
	n.mu.Lock()
	defer n.mu.Unlock()
	copied := n.memory // Stories is replaced, never changed.
	copied.Waiting = slices.Clone(copied.Waiting)
	return copied
}

// Judgement is what a Notifier needs to know of a report.
type Judgement struct {
	Findings []verdict.Finding
	// Behind says that a backlog may hold findings back.
	Behind bool
	// Moved holds the clusters that came from or went to another process, which tells of them.
	Moved map[string]bool
}

// Note queues what has changed, and reports whether anything has.
func (n *Notifier) Note(latest Judgement) (changed bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	stories, toldIn := slices.Clone(n.memory.Stories), map[string]int{}
	for i, told := range stories {
		for _, id := range told.Members {
			toldIn[id] = i
		}
	}
	described := map[int]bool{}
	for _, story := range verdict.StandingStories(latest.Findings) {
		at, newcomers := len(stories), []string(nil)
		for _, f := range story {
			if i, known := toldIn[f.ID]; known {
				at = min(at, i)
			} else {
				newcomers = append(newcomers, f.ID)
			}
		}
		if at == len(stories) {
			stories = append(stories, Told{Notice: Notice{ID: story[0].ID}})
		}
		told, event := &stories[at], Latent
		if story.State() == verdict.Open {
			event = Opened
		}
		told.Members = append(slices.Clip(told.Members), newcomers...)
		was, struckAgain := told.Event, len(newcomers) > 0 && story.Changed().After(told.Changed)
		isNews := was != Opened && was != event || told.Muted || struckAgain
		if !described[at] || isNews {
			told.Notice, described[at] = n.noticeOf(story, told.ID), true
		}
		if told.Event = was; isNews {
			told.Event, told.Muted, told.Changed = event, false, story.Changed()
		}
		if waits := n.correct(told.Notice); isNews && !waits && !latest.Moved[told.Cluster] {
			n.queue(told.Notice)
		}
		changed = changed || isNews || len(newcomers) > 0
	}
	for i := range latest.Findings {
		f := &latest.Findings[i]
		if at, known := toldIn[f.ID]; known && !described[at] && f.Silenced != nil {
			stories[at].Muted = true
		}
	}
	standing := len(stories)
	n.memory.Stories = n.dropEnded(stories, latest)
	return changed || len(n.memory.Stories) < standing
}

// dropEnded tells of the stories whose findings have all resolved, or are gone. A silenced one has not ended.
func (n *Notifier) dropEnded(stories []Told, latest Judgement) []Told {
	states := make(map[string]verdict.State, len(latest.Findings))
	for i := range latest.Findings {
		states[latest.Findings[i].ID] = latest.Findings[i].State
	}
	return slices.DeleteFunc(stories, func(told Told) bool {
		told.Event = Withdrawn
		for _, id := range told.Members {
			if state, listed := states[id]; state == verdict.Resolved {
				told.Event = Resolved
			} else if listed || latest.Behind && !latest.Moved[told.Cluster] {
				return false
			}
		}
		if !latest.Moved[told.Cluster] {
			n.queue(told.Notice)
		}
		return true
	})
}

// NoteStatus queues the start and the end of a lasting blindness, and reports whether it did.
func (n *Notifier) NoteStatus(status *verdict.Status, now time.Time) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if status.State != verdict.Blind || n.blindSince.IsZero() {
		n.blindSince = now
	}
	switch {
	case !n.memory.Blind && now.Sub(n.blindSince) >= blindFor:
		n.queue(Notice{Event: Blind, Summary: cut("analyzerd is blind. " + strings.Join(status.Reasons, " ")), Link: n.page})
	case n.memory.Blind && (status.State == verdict.Watching || status.State == verdict.PartlyBlind):
		n.queue(Notice{Event: Seeing, Summary: cut(strings.Join(append([]string{"analyzerd is no longer blind."}, status.Reasons...), " ")), Link: n.page})
	default:
		return false
	}
	n.memory.Blind = !n.memory.Blind
	return true
}

func (n *Notifier) queue(notice Notice) {
	if notice.Time = time.Now().UTC(); len(n.memory.Waiting) < mostWaiting {
		n.memory.Waiting = append(n.memory.Waiting, notice)
	} else {
		n.memory.Dropped++
		n.counts.dropped++
	}
	select {
	case n.news <- struct{}{}:
	default:
	}
}

// correct brings a notice that still waits up to date, as when more victims have turned up, and reports whether there is one.
func (n *Notifier) correct(notice Notice) (waits bool) {
	for i := n.posting; i < len(n.memory.Waiting); i++ {
		if old := &n.memory.Waiting[i]; old.ID == notice.ID && old.Event == notice.Event {
			notice.Time = old.Time
			*old, waits = notice, true
		}
	}
	return waits
}
