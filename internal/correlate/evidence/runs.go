package evidence

import (
	"cmp"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
)

// Run is a stretch in which a subject was refused one thing, with no success between.
type Run struct {
	Period
	Track      *facts.Track
	User       string
	Permission event.Permission
	// First and Latest are its ends. Refusal merges what all records say of it.
	First, Latest *facts.Mark
	Refusal       event.Logged
	Audited       bool
	// Before is the last success before it, and Lost the first denial since then.
	Before, Lost *facts.Mark
	// OtherName says that only other objects were allowed before, as resourceNames would have it.
	OtherName bool
	// Quiet says that only silence ended it, and that no other run follows.
	Quiet bool
	// Recurs is set on the last runs of a track, where those follow closely on each other.
	Recurs *Recurrence
	// Client is whose token was refused, where the audit log tells.
	Client *facts.Client
	// echo is a pod's own account of an audited refusal, where that told more.
	echo *facts.Mark
}

// AllowedBy reports whether rules allow the run's request.
func (r *Run) AllowedBy(rules []rbacv1.PolicyRule) bool {
	return rbac.Allows(rules, r.Permission, r.First.Name)
}

// RunsOf cuts a track's denials into runs.
func (v *View) RunsOf(track *facts.Track) []*Run {
	var runs []*Run
	var current *Run
	allowed, denials := v.believable(track.Allowed), v.denialsOf(track)
	for i := range denials {
		mark := &denials[i]
		next, _ := slices.BinarySearchFunc(allowed, mark.Time, func(m facts.Mark, t event.Time) int { return cmp.Compare(m.Time, t) })
		if next > 0 && next < len(allowed) && allowed[next].Continues {
			continue // It came so late that the successes around it are no longer known.
		}
		cleared := current != nil && succeededBetween(allowed[:next], current.Latest, mark)
		if current == nil || cleared || v.Pause(current.Latest, mark) {
			previous := current
			current = &Run{Track: track, User: track.Key.User, Permission: track.Key.Permission, First: mark, Lost: mark}
			if previous != nil && !cleared {
				current.Lost = previous.Lost
			}
			runs = append(runs, current)
		}
		current.Latest = mark
		current.Audited = current.Audited || !mark.AuditID.IsZero() || len(track.Logged) == 0
		current.absorb(mark.Refusal)
	}
	for i, r := range runs {
		until := event.AfterLogs
		if i+1 < len(runs) {
			until = runs[i+1].First.Time
		}
		r.Start, r.Last = r.First.Time, r.Latest.Time
		own := marksOf(denials, r)
		r.Lasting = r.Start.Known() && v.persists(r, own, allowed) && (r.Audited || v.lastsForOnePod(r, own)) || v.diedOf(r, allowed)
		if r.findLastSuccess(allowed); r.OtherName && v.isDenied(r, r.Before.Name) {
			r.OtherName = false // No rule is left for that object either.
		}
		r.End = v.endOf(r, own, allowed, until)
	}
	v.noteRecurrence(runs)
	return runs
}

// findLastSuccess prefers a success on the refused object. Those on others stand for it once they
// are too many for a rule with resourceNames to be likely, unless they go on beside the denials.
func (r *Run) findLastSuccess(allowed []facts.Mark) {
	const manyNames = 3
	r.Before = facts.LastBefore(allowed, r.Lost.Time)
	if r.Before == nil || r.Permission.Verb == "create" && r.Permission.Subresource == "" {
		return // The authorizer sees no name in a create.
	}
	spared := slices.ContainsFunc(allowed, func(m facts.Mark) bool { return m.Time > r.Lost.Time.Add(tolerance.CacheLag) && m.Time < r.Last })
	names := map[string]bool{}
	for i := len(allowed) - 1; i >= 0; i-- {
		switch mark := &allowed[i]; {
		case mark.Time >= r.Lost.Time:
		case mark.Name == "" || mark.Name == r.First.Name:
			r.Before = mark
			return
		default:
			if names[mark.Name] = true; len(names) >= manyNames && !spared {
				return
			}
		}
	}
	r.OtherName = true
}

func (v *View) isDenied(r *Run, name string) bool {
	answer, _ := v.RBAC().Decide(rbac.Request{User: r.User, Permission: r.Permission, Name: name})
	return answer == rbac.Denied
}

// absorb adds what one more record says of the refusal.
func (r *Run) absorb(more *event.Logged) {
	had := r.Refusal
	if had.Cause == "" || !more.Unexplained {
		r.Refusal = *more
	}
	r.Refusal.Owner = cmp.Or(r.Refusal.Owner, had.Owner)
	if len(r.Refusal.Lacking) == 0 {
		r.Refusal.Lacking = had.Lacking
	}
}

// believable leaves out the marks that are dated far ahead of the clock.
func (v *View) believable(marks []facts.Mark) []facts.Mark {
	for v.Clock > 0 && len(marks) > 0 && marks[len(marks)-1].Time > v.Clock.Add(tolerance.SparsePause) {
		marks = marks[:len(marks)-1]
	}
	return marks
}

// denialsOf prefers the audit log: a pod's lines only add the times that it does not cover.
func (v *View) denialsOf(track *facts.Track) []facts.Mark {
	denied, logged := v.believable(track.Denied), v.believable(track.Logged)
	if len(denied) == 0 {
		return logged
	}
	covered := v.Audited().Widen(tolerance.ClockSkew)
	marks := slices.DeleteFunc(slices.Clone(denied), v.Coverage.Premature)
	for i := range marks {
		marks[i].Fatal = slices.ContainsFunc(logged, func(m facts.Mark) bool { return m.Fatal && m.Time.Sub(marks[i].Time).Abs() <= tolerance.ClockSkew })
	}
	for _, mark := range logged {
		if mark.Time.Known() && !mark.Refusal.TimeGuessed && !covered.Holds(mark.Time) {
			marks = append(marks, mark)
		}
	}
	slices.SortFunc(marks, func(a, b facts.Mark) int { return a.Compare(b.Cite) })
	return marks
}

// succeededBetween reports whether a success parts two denials. A rule with resourceNames
// allows one object and refuses another, so a success on another name does not.
func succeededBetween(allowed []facts.Mark, earlier, later *facts.Mark) bool {
	for i := len(allowed) - 1; i >= 0 && allowed[i].Time >= earlier.Time; i-- {
		if name := allowed[i].Name; name == "" || name == later.Name || earlier.Name != later.Name || later.Name == "" {
			return true
		}
	}
	return false
}

// endOf says how a run ended before the next one began, or nil if it goes on.
func (v *View) endOf(r *Run, own, allowed []facts.Mark, next event.Time) *Remark {
	followed := next < event.AfterLogs
	for i := range allowed {
		mark := &allowed[i]
		if mark.Time < r.Last || mark.Time > next || mark.Time.Sub(r.Last) > v.ResolveAfter {
			continue
		}
		sameObject := mark.Name == "" || mark.Name == r.Latest.Name || r.Latest.Name == ""
		allowedAllAlong := i > 0 && (allowed[i-1].Time >= r.Start || allowed[i-1].Name == mark.Name)
		if sameObject || followed || !allowedAllAlong {
			if r.Track.Key.Lacks == facts.Token {
				return &Remark{Cite: mark.Cite, Text: "its token is accepted again"}
			}
			return &Remark{mark.Cite, r.User, "allowed again: " + r.Permission.String()}
		}
	}
	if !r.Last.Known() {
		if followed || len(allowed) > 0 {
			return &Remark{Cite: r.Latest.Cite}
		}
		return nil
	}
	heard := v.AuditClock // While the audit log is itself silent, its silence resolves nothing.
	if !r.Lasting {
		heard = v.NowFor(r.Last)
	} else if !r.Audited {
		heard = max(v.podClock, v.Coverage.IdleSince(r.Last))
	}
	patience := v.ResolveAfter
	if n := len(own); r.Lasting && n > 1 && !r.Latest.Continues && r.Last.Sub(own[n-2].Time) > patience {
		patience += r.Last.Sub(own[n-2].Time).Round(time.Minute) // The job's next run will tell.
	}
	if !followed && heard.Sub(r.Last) <= patience {
		return nil
	}
	quiet := &Remark{r.Latest.Cite, r.User, "no denial since this one, for " + patience.String()}
	quiet.Time, r.Quiet = r.Last.Add(patience), !followed
	return quiet
}
