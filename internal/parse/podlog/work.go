package podlog

import (
	"slices"
	"time"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/refusal"
)

const (
	// opening is how long after a log's first line a program is still starting.
	opening = 30 * time.Second
	// A program works on if it prints an ordinary line after lastWords, or manyLines of them before.
	lastWords = time.Second
	manyLines = 3
	// mostUnanswered bounds the denials that wait for such a sign.
	mostUnanswered = 16
)

// unanswered holds one pod's latest denials, after which no work has been seen. It never changes, as a checkpoint may share it.
type unanswered struct {
	Denials []event.Logged `json:"denials"`
	Last    event.Time     `json:"last,omitempty"`
	Lines   int            `json:"lines,omitempty"`
}

func (r *Reader) await(logged *event.Logged) {
	next := &unanswered{Last: r.Last}
	if old := r.Unanswered; old != nil && old.Denials[0].Pod == logged.Pod {
		others := slices.DeleteFunc(slices.Clone(old.Denials), func(l event.Logged) bool { return refusal.Same(l.Denial, logged.Denial) })
		next.Denials = others[max(0, len(others)-mostUnanswered+1):]
	}
	d := logged.Denial
	next.Denials = append(next.Denials, event.Logged{Denial: event.Denial{Cause: d.Cause, User: d.User, Permission: d.Permission, Name: d.Name}, Pod: logged.Pod})
	r.Unanswered = next
}

// noteWork takes a line that holds no denial.
func (r *Reader) noteWork(dst []event.Event, l *Line) []event.Event {
	waiting := r.Unanswered
	if waiting == nil || waiting.Denials[0].Pod != l.Pod || !isOrdinary(l.Text) {
		return dst
	}
	if own, _ := TimeOf(l.Text, l.Reference); own == 0 && r.Last.Sub(waiting.Last) < lastWords {
		return dst // It may be the rest of the same message.
	}
	if waiting.Lines+1 < manyLines && r.Last.Sub(waiting.Last) < lastWords {
		r.Unanswered = &unanswered{waiting.Denials, waiting.Last, waiting.Lines + 1}
		return dst
	}
	r.Unanswered = nil
	return append(dst, event.Event{Cluster: l.Cluster, Node: l.Node, Time: r.Last, Place: l.Place, Work: &event.Work{After: waiting.Denials}})
}
