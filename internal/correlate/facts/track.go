package facts

import (
	"cmp"
	"slices"
	"time"

	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// TrackKey says who asked for what.
type TrackKey struct {
	// User is empty for a pod-log denial that names none; then Pod tells whose it is.
	User string `json:"user,omitempty"`
	Pod  string `json:"pod,omitempty"`
	event.Permission
	// Admission marks the answers of admission, which are about the one object in Name.
	Admission bool   `json:"admission,omitempty"`
	Name      string `json:"name,omitempty"`
	// Lacks is set, with Admission, where it is no permission that is lacking.
	Lacks Lack `json:"lacks,omitempty"`
}

// Lack is what a workload needs besides permissions.
type Lack string

const (
	// Token is on the track of a client's 401s. For audited ones, Pod holds the client's Origin.
	Token Lack = "token"
	// Account is on the track of the pods that could not be made, because User does not exist.
	Account Lack = "account"
)

// Compare gives keys a fixed order.
func (k TrackKey) Compare(l TrackKey) int {
	if k.User != l.User {
		return cmp.Compare(k.User, l.User)
	}
	return cmp.Or(cmp.Compare(k.Pod, l.Pod), ComparePermissions(k.Permission, l.Permission), cmp.Compare(k.Name, l.Name), cmp.Compare(k.Lacks, l.Lacks))
}

// ComparePermissions gives permissions a fixed order.
func ComparePermissions(a, b event.Permission) int {
	return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Group, b.Group),
		cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Subresource, b.Subresource), cmp.Compare(a.Verb, b.Verb))
}

// Mark is one request on a track, dated when it was authorized.
type Mark struct {
	Cite
	Node  string       `json:"node,omitempty"`
	Name  string       `json:"name,omitempty"`
	Grant *event.Grant `json:"grant,omitempty"`
	// Refusal is set on denials; on audited ones its Pod is empty.
	Refusal *event.Logged `json:"refusal,omitempty"`
	// Continues says that marks like this one were dropped between the previous one and it.
	Continues bool `json:"continues,omitempty"`
	// Opening says that the program had only just started, WorkedOn that it
	// went on with its work after this denial, and Fatal that it said that it would not.
	Opening  bool `json:"opening,omitempty"`
	WorkedOn bool `json:"workedOn,omitempty"`
	Fatal    bool `json:"fatal,omitempty"`
}

// Track is the history of one subject's use of one permission. Each list is ordered
// by time and keeps the first and last mark of every stretch of like answers.
type Track struct {
	Key     TrackKey `json:"key"`
	Allowed []Mark   `json:"allowed,omitempty"`
	Denied  []Mark   `json:"denied,omitempty"`
	Logged  []Mark   `json:"logged,omitempty"`
	// Names lists the objects of the allowed requests, once there is more than one. It is [""] for any object.
	Names []string `json:"names,omitempty"`
	// MoreNames says that there were too many to list.
	MoreNames bool `json:"moreNames,omitempty"`
	// Client made the newest request, if the log tells.
	Client *ClientKey `json:"client,omitempty"`
	// Cited says, in a saved record only, that it was pinned.
	Cited bool `json:"cited,omitempty"`
}

// Refused reports whether the track holds any denial.
func (t *Track) Refused() bool { return len(t.Denied)+len(t.Logged) > 0 }

// StillRefused reports whether its last answer was a denial.
func (t *Track) StillRefused() bool { return t.Refused() && t.lastRefusal() >= lastTime(t.Allowed) }

func (t *Track) lastRefusal() event.Time { return max(lastTime(t.Denied), lastTime(t.Logged)) }

func lastTime(marks []Mark) event.Time {
	if len(marks) == 0 {
		return 0
	}
	return marks[len(marks)-1].Time
}

// bucket is the stretch of which only the first and last mark are kept. It is
// shorter than the grace, so a success between two lasting denials always shows.
func (s *Store) bucket() event.Time {
	return event.Time(min(max(s.Grace/3, time.Second), 10*time.Second).Microseconds())
}

// mark puts a mark on one of the track's lists, and keeps that small without changing what it proves.
func (s *Store) mark(t *Track, list *[]Mark, mark Mark) {
	marks := *list
	at := len(marks)
	for at > 0 && marks[at-1].Time >= mark.Time && marks[at-1].Compare(mark.Cite) > 0 {
		at--
	}
	for _, i := range [...]int{at - 1, at} {
		if i >= 0 && i < len(marks) && marks[i].sameRequest(mark.Cite) {
			marks[i].Cite = Earlier(marks[i].Cite, mark.Cite)
			return
		}
	}
	bucket := s.bucket()
	start := mark.Time - mark.Time%bucket
	shares := func(i int) bool { return i >= 0 && i < len(marks) && uint64(marks[i].Time-start) < uint64(bucket) }
	switch {
	case shares(at-1) && shares(at):
	case shares(at-1) && shares(at-2):
		marks[at-1] = mark
	case shares(at) && shares(at+1):
		mark.Continues = marks[at].Continues
		marks[at] = mark
	default:
		mark.Continues = at < len(marks) && marks[at].Continues
		marks, settled := slices.Insert(withRoom(marks), at, mark), mark.Time.Add(-tolerance.Disorder)
		if list == &t.Denied {
			// The first real denial must not be taken for the middle of a stretch that they began.
			marks = slices.DeleteFunc(marks, func(m Mark) bool { return m.Time < settled && s.Coverage.Premature(m) })
		}
		*list = s.compact(t, marks, settled)
		s.cut(t, *list)
	}
}

// compact drops the marks before a time that lie inside a stretch of like answers.
func (s *Store) compact(t *Track, marks []Mark, before event.Time) []Mark {
	kept := 1
	for i := 1; i < len(marks); i++ {
		if i+1 < len(marks) && marks[i+1].Time < before && s.inside(t, &marks[kept-1], &marks[i], &marks[i+1]) {
			marks[i+1].Continues = true
			continue
		}
		if kept != i {
			marks[kept] = marks[i]
		}
		kept++
	}
	clear(marks[kept:])
	return marks[:kept]
}

func (s *Store) inside(t *Track, prev, mark, next *Mark) bool {
	if mark.Refusal == nil {
		return sameGrant(prev.Grant, mark.Grant) && sameGrant(mark.Grant, next.Grant) &&
			!anyBetween(t.Denied, prev.Time, next.Time) && !anyBetween(t.Logged, prev.Time, next.Time)
	}
	apart := s.Pause(prev, mark) || s.Pause(mark, next) || t.Parts(prev, mark) || t.Parts(mark, next)
	return !apart && mark.Refusal.Cause == next.Refusal.Cause &&
		mark.Refusal.Pod.Namespace == prev.Refusal.Pod.Namespace && !anyBetween(t.Allowed, prev.Time, next.Time)
}

// Pause reports whether denials stopped for long enough between two marks to count as over.
func (s *Store) Pause(prev, next *Mark) bool {
	return !next.Continues && next.Time.Sub(prev.Time) > s.ResolveAfter && !Recurs(prev, next)
}

// Recurs reports whether two denials are of the runs of a job, which got no further than that.
func Recurs(prev, next *Mark) bool {
	return prev.Opening && !prev.WorkedOn && next.Opening && next.Time.Sub(prev.Time) <= tolerance.Nightly
}

// Parts reports whether a program did without what it never had between two denials: until
// its next start or, in a pod's log, which shows no success, for longer than it would wait to retry.
func (t *Track) Parts(prev, next *Mark) bool {
	gap := next.Time.Sub(prev.Time)
	return prev.WorkedOn && !next.Continues && len(t.Allowed) == 0 &&
		(next.Opening && gap > tolerance.Opening || next.AuditID.IsZero() && gap > tolerance.Retry)
}

// askedBy notes who made a request, before it is marked. The client may be nil.
func (t *Track) askedBy(client *Client, at event.Time) {
	if client != nil && at >= max(lastTime(t.Allowed), lastTime(t.Denied)) {
		t.Client = client.Key
	}
}

// cut drops the oldest part of a track that flaps without end. It cuts all lists
// at one time, because denials without the successes between them would look lasting.
func (s *Store) cut(t *Track, marks []Mark) {
	const history = 48
	if len(marks) <= history || len(marks) <= history+2*int(event.Time(tolerance.Disorder.Microseconds())/s.bucket()) {
		return
	}
	s.Evictions++
	before := marks[history/2].Time
	for _, list := range []*[]Mark{&t.Allowed, &t.Denied, &t.Logged} {
		keepFrom, _ := slices.BinarySearchFunc(*list, before, func(m Mark, t event.Time) int { return cmp.Compare(m.Time, t) })
		if list == &t.Allowed {
			keepFrom = max(0, keepFrom-1)
		}
		*list = slices.Delete(*list, 0, keepFrom)
	}
}

func sameGrant(a, b *event.Grant) bool { return a == b || a != nil && b != nil && *a == *b }

func anyBetween(marks []Mark, from, to event.Time) bool {
	for i := range marks {
		if marks[i].Time >= from {
			return marks[i].Time <= to
		}
	}
	return false
}

func (t *Track) detach() {
	t.Allowed, t.Denied, t.Logged = slices.Clone(t.Allowed), slices.Clone(t.Denied), slices.Clone(t.Logged)
}

// LastBefore returns the last of the marks before a time, or nil.
func LastBefore(marks []Mark, t event.Time) *Mark {
	for i := len(marks) - 1; i >= 0; i-- {
		if marks[i].Time < t {
			return &marks[i]
		}
	}
	return nil
}

// LastUse returns the newest allowed request, or nil.
func (t *Track) LastUse() *Mark { return LastBefore(t.Allowed, event.AfterLogs) }

// NamesUsed lists the objects of the allowed requests, of which there must be one. The empty name stands for any.
func (t *Track) NamesUsed() []string {
	if t.Names != nil {
		return t.Names
	}
	var names []string
	for i := range t.Allowed {
		names = append(names, t.Allowed[i].Name)
	}
	if names = slices.Compact(slices.Sorted(slices.Values(names))); names[0] == "" {
		return anyName
	}
	return names
}

var anyName = []string{""}

// noteName comes before the request's mark. Marks are thinned, so they alone would lose names.
func (t *Track) noteName(name string) {
	const mostNames = 16
	if n := len(t.Allowed); n == 0 || t.MoreNames && name != "" || t.Allowed[n-1].Name == name {
		return
	}
	switch names := t.NamesUsed(); {
	case names[0] == "", slices.Contains(names, name):
		t.Names = names
	case name == "":
		t.Names, t.MoreNames = anyName, false
	case len(names) >= mostNames:
		t.Names, t.MoreNames = names, true
	default:
		t.Names = append(slices.Clip(names), name) // A copy of the store may share the old list.
	}
}
