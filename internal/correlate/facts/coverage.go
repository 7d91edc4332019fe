package facts

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// The caps on what is remembered about the input itself.
const (
	mostServers  = 256
	mostSources  = 1000
	mostSpans    = 2048
	mostHoles    = 256
	mostNotices  = 200
	mostPodSpans = 64
	mostLoads    = 64
)

// Server is what one API server's log covers.
type Server struct {
	Node string `json:"node,omitempty"`
	// Spans are the stretches in which the log never pauses for more than event.MaxSilence.
	Spans Spans `json:"spans,omitempty"`
	// Beats are the stretches for which a forwarder vouched.
	Beats Spans  `json:"beats,omitempty"`
	Holes []Hole `json:"holes,omitempty"`
	// Loads are the stretches in which its authorizer may not have had the roles and bindings.
	Loads Spans `json:"loads,omitempty"`
}

func (s *Server) noteLoad(listed event.Time) {
	loads := s.Loads.Add(Span{listed.Add(-tolerance.AuthorizerLoad), listed.Add(tolerance.Propagation)}, 0)
	s.Loads = loads[max(0, len(loads)-mostLoads):]
}

// Premature reports whether an API server gave an answer before its authorizer had loaded.
func (c *Coverage) Premature(mark Mark) bool {
	server := c.Servers[mark.Node]
	return server != nil && server.Loads.Covers(Span{mark.Time, mark.Time}, 0)
}

// Hole is a stretch in which records were broken or lost.
type Hole struct {
	Span
	Place  event.Place `json:"place,omitzero"`
	Reason string      `json:"reason"`
}

// Source is what was read from one file, partition or watch.
type Source struct {
	Name       string        `json:"name"`
	Content    event.Content `json:"content"`
	Node       string        `json:"node,omitempty"`
	Records    int64         `json:"records,omitempty"`
	Unreadable int64         `json:"unreadable,omitempty"`
	Span       Span          `json:"span,omitzero"`
	// Broken is the first hole in the source.
	Broken *Hole `json:"broken,omitempty"`
}

// Policy is what the audit log has shown of the policy and the filters behind it.
type Policy struct {
	// Written holds the kinds of which a write was logged.
	Written map[event.Kind]bool `json:"written,omitempty"`
	// Conflicts says that a 409 was logged.
	Conflicts bool `json:"conflicts,omitempty"`
	// AccountClusterWrites says that a service account's write to a cluster-scoped object was logged.
	AccountClusterWrites bool `json:"accountClusterWrites,omitempty"`
	// Grants says that an allowed request named its binding.
	Grants bool `json:"grants,omitempty"`
}

// LogsWrites reports whether writes of a kind are shown to be logged. A policy tells roles from bindings, or the
// cluster's from a namespace's, so one that logs three of RBAC's four kinds logs the last too.
func (p *Policy) LogsWrites(kind event.Kind) bool {
	shown := 0
	for written := range p.Written {
		if written.IsRBAC() {
			shown++
		}
	}
	return p.Written[kind] || kind.IsRBAC() && shown == 3
}

// Idle says that no log had a record after From until the clock reached Until.
type Idle struct {
	From  event.Time `json:"from"`
	Until event.Time `json:"until"`
}

// Coverage is what is known about the input.
type Coverage struct {
	Records       map[event.Content]int64 `json:"records,omitempty"`
	Unreadable    int64                   `json:"unreadable,omitempty"`
	OtherRefusals int64                   `json:"otherRefusals,omitempty"`
	Servers       map[string]*Server      `json:"servers,omitempty"`
	// TooManyServers says that some logs' coverage was not kept.
	TooManyServers bool                    `json:"tooManyServers,omitempty"`
	PodSpans       Spans                   `json:"podSpans,omitempty"`
	Notices        map[string]event.Notice `json:"notices,omitempty"`
	Policy         Policy                  `json:"policy,omitzero"`
	// Idles holds the idle stretches that no later one outreaches, oldest first.
	Idles []Idle `json:"idles,omitempty"`
}

func (c *Coverage) server(node string) *Server {
	server := c.Servers[node]
	if server == nil {
		server = &Server{Node: node}
		if len(c.Servers) < mostServers {
			c.Servers[node] = server
		} else {
			c.TooManyServers = true
		}
	}
	return server
}

// SortedServers lists the API servers by node.
func (c *Coverage) SortedServers() []*Server {
	return slices.SortedFunc(maps.Values(c.Servers), func(a, b *Server) int { return cmp.Compare(a.Node, b.Node) })
}

// SortedNotices lists the notices by key.
func (c *Coverage) SortedNotices() []event.Notice {
	return slices.SortedFunc(maps.Values(c.Notices), func(a, b event.Notice) int { return cmp.Compare(a.Key, b.Key) })
}

// Partial reports whether the audit log is known to be only a part of the cluster's.
func (c *Coverage) Partial() bool {
	for _, notice := range c.Notices {
		if notice.Partial {
			return true
		}
	}
	return c.TooManyServers
}

// AuditClock is the time of the newest audit event that is no stray.
func (c *Coverage) AuditClock() event.Time {
	var spans []Span
	for _, server := range c.Servers {
		spans = append(spans, server.Spans.tail()...)
	}
	return newest(spans)
}

// Clock is the time of the newest log record that is no stray.
func (c *Coverage) Clock() event.Time {
	audit := c.AuditClock()
	spans := slices.Clone(c.PodSpans.tail())
	if audit > 0 {
		spans = append(spans, Span{audit.Add(-event.MaxSilence), audit})
	}
	return max(audit, newest(spans))
}

// PodClock is the time of the newest pod log line that is no stray.
func (c *Coverage) PodClock() event.Time { return newest(slices.Clone(c.PodSpans.tail())) }

// NoteIdle records that the logs have been idle for a while since their newest record.
func (c *Coverage) NoteIdle(idle time.Duration) {
	const mostIdles = 8
	from := c.Clock()
	if from == 0 {
		return
	}
	now := Idle{From: from, Until: from.Add(idle)}
	if n := len(c.Idles); n > 0 && c.Idles[n-1].From == from && c.Idles[n-1].Until >= now.Until {
		return
	}
	c.Idles = slices.DeleteFunc(c.Idles, func(old Idle) bool { return old.Until <= now.Until })
	c.Idles = append(c.Idles[max(0, len(c.Idles)-mostIdles+1):], now)
}

// IdleSince is how far idle time has moved the clock for something last seen at t.
// Idle time from before t does not count: the logs were late, not quiet.
func (c *Coverage) IdleSince(t event.Time) event.Time {
	var until event.Time
	for _, idle := range c.Idles {
		if idle.From >= t {
			until = max(until, idle.Until)
		}
	}
	return until
}

func (c *Coverage) notice(notice event.Notice) {
	_, known := c.Notices[notice.Key]
	switch {
	case notice.Text == "":
		delete(c.Notices, notice.Key)
	case known || notice.Partial || len(c.Notices) < mostNotices:
		c.Notices[notice.Key] = notice
	}
}

func (s *Server) addHole(hole Hole) {
	at, found := slices.BinarySearchFunc(s.Holes, hole, func(a, b Hole) int {
		return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.Last, b.Last))
	})
	if found {
		return
	}
	s.Holes = slices.Insert(s.Holes, at, hole)
	if len(s.Holes) > mostHoles {
		// The two oldest become one: a wider hole proves less, never more.
		s.Holes[0].Last = max(s.Holes[0].Last, s.Holes[1].Last)
		s.Holes = slices.Delete(s.Holes, 1, 2)
	}
}

func (c *Coverage) clone() Coverage {
	out := *c
	out.Records, out.Notices, out.Policy.Written = maps.Clone(c.Records), maps.Clone(c.Notices), maps.Clone(c.Policy.Written)
	out.PodSpans, out.Idles = slices.Clone(c.PodSpans), slices.Clone(c.Idles)
	out.Servers = make(map[string]*Server, len(c.Servers))
	for node, s := range c.Servers {
		out.Servers[node] = &Server{Node: node, Spans: slices.Clone(s.Spans), Beats: slices.Clone(s.Beats), Holes: slices.Clone(s.Holes), Loads: slices.Clone(s.Loads)}
	}
	return out
}

func newCoverage() Coverage {
	return Coverage{
		Records: map[event.Content]int64{},
		Servers: map[string]*Server{},
		Notices: map[string]event.Notice{},
		Policy:  Policy{Written: map[event.Kind]bool{}},
	}
}
