package evidence

import (
	"slices"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// instant is a time by one machine's clock.
type instant struct {
	event.Time
	node string
}

// elsewhere stands for the clock of a pod or a watch, which is no API server's.
const elsewhere = "\x00"

func instantOf(cite facts.Cite, node string) instant {
	if cite.AuditID.IsZero() {
		node = elsewhere
	}
	return instant{cite.Time, node}
}

// on gives the stretch in which the instant lies by a node's clock.
func (i instant) on(node string) facts.Span {
	at := facts.Span{First: i.Time, Last: i.Time}
	if node == i.node && node != elsewhere {
		return at
	}
	return at.Widen(tolerance.ClockSkew)
}

// window is when a permission was lost: after every instant of from, and before every one of to.
type window struct{ from, to []instant }

// between is the window from a time at which a request was allowed to one at which it was refused.
func between(allowed, refused instant) window {
	allowed.Time, refused.Time = allowed.Add(-tolerance.CacheLag), refused.Add(tolerance.InFlight)
	return window{[]instant{allowed}, []instant{refused}}
}

func (w window) after(i instant) window  { return window{append(slices.Clip(w.from), i), w.to} }
func (w window) before(i instant) window { return window{w.from, append(slices.Clip(w.to), i)} }

// on gives the window at its widest by a node's clock.
func (w window) on(node string) facts.Span {
	span := facts.Span{Last: event.AfterLogs}
	for _, i := range w.from {
		span.First = max(span.First, i.on(node).First)
	}
	for _, i := range w.to {
		span.Last = min(span.Last, i.on(node).Last)
	}
	return span
}

// logged is the stretch of a node's log that holds every write of the window.
func (w window) logged(node string) facts.Span {
	span := w.on(node)
	return facts.Span{First: min(span.First, span.Last), Last: max(span.First, span.Last).Add(tolerance.SlowAnswer)}
}

// precedes and follows report whether a change is surely outside the window.
func (w window) precedes(c *facts.Change) bool { return c.Start() > w.on(clockOf(c)).Last }
func (w window) follows(c *facts.Change) bool  { return c.Time < w.on(clockOf(c)).First }
func (w window) holds(c *facts.Change) bool    { return !w.precedes(c) && !w.follows(c) }

// mayPrecede reports whether one change can have taken effect before another, however they are dated.
func mayPrecede(a, b *facts.Change) bool { return a.Start() <= endOf(b).on(clockOf(a)).Last }

// heardBy reports whether even a busy authorizer knew of a change when it answered a request.
func heardBy(c *facts.Change, request instant) bool {
	return c.Time.Add(tolerance.CacheLag) < request.on(clockOf(c)).First
}

func endOf(c *facts.Change) instant { return instantOf(c.Cite, c.Node) }
func askedAt(m *facts.Mark) instant { return instantOf(m.Cite, m.Node) }

func clockOf(c *facts.Change) string { return instantOf(c.Cite, c.Node).node }
