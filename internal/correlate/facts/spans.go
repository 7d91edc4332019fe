package facts

import (
	"cmp"
	"slices"
	"time"

	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// Span is a stretch of event time, both ends included.
type Span struct {
	First event.Time `json:"first"`
	Last  event.Time `json:"last"`
}

// Overlaps reports whether the spans share a moment.
func (s Span) Overlaps(o Span) bool { return s.First <= o.Last && o.First <= s.Last }

// Holds reports whether t is in the span.
func (s Span) Holds(t event.Time) bool { return s.First <= t && t <= s.Last }

// Widen returns s with a margin on both sides.
func (s Span) Widen(margin time.Duration) Span { return Span{s.First.Add(-margin), s.Last.Add(margin)} }

// Spans are ordered and do not overlap.
type Spans []Span

// Add merges span with those that are at most pause away from it.
func (s Spans) Add(span Span, pause time.Duration) Spans {
	reach := span.Widen(pause)
	from, _ := slices.BinarySearchFunc(s, reach.First, func(s Span, t event.Time) int { return cmp.Compare(s.Last, t) })
	to := from
	for ; to < len(s) && s[to].First <= reach.Last; to++ {
		span = Span{min(span.First, s[to].First), max(span.Last, s[to].Last)}
	}
	return slices.Replace(s, from, to, span)
}

// Covers reports whether the spans reach over window with no pause longer than the given one.
func (s Spans) Covers(window Span, pause time.Duration) bool {
	reached := event.Time(0)
	for _, span := range s {
		if span.First > window.First && (reached == 0 || span.First.Sub(reached) > pause) {
			return false
		}
		if reached = span.Last; reached >= window.Last {
			return true
		}
	}
	return false
}

// Extent is the span from the first moment to the last.
func (s Spans) Extent() Span {
	if len(s) == 0 {
		return Span{}
	}
	return Span{s[0].First, s[len(s)-1].Last}
}

// mostStrays is how many isolated records at the end of a log are distrusted.
const mostStrays = 3

// newest is the last moment of the spans, passing over stray records dated far ahead.
func newest(spans []Span) event.Time {
	busy := func(span Span) bool { return span.Last.Sub(span.First) >= event.MaxSilence }
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Or(cmp.Compare(b.Last, a.Last), cmp.Compare(a.First, b.First)) })
	for i, span := range spans {
		if i == mostStrays || i == len(spans)-1 || busy(span) {
			return span.Last
		}
		if pause := span.First.Sub(spans[i+1].Last); pause <= tolerance.BusyPause || pause <= tolerance.SparsePause && !busy(spans[i+1]) {
			return span.Last
		}
	}
	return 0
}

// tail returns as many of the last spans as newest needs.
func (s Spans) tail() []Span { return s[max(0, len(s)-mostStrays-1):] }
