package evidence

import (
	"cmp"
	"slices"
	"strings"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

const (
	refusalUnexplained = "Some requests are lastingly refused after being authorized, and before Kubernetes 1.24 the audit log does not say why. " +
		"Add the pod logs of the refused accounts: `kubectl logs --timestamps -n NAMESPACE POD`."
	foreignDenial = "A pod's log tells of denials to an account of another namespace. Any pod can print anything, so they stay pending until an audit log confirms them."
)

// Denials are the runs that can be findings.
type Denials struct {
	Runs   []*Run
	Limits []string
	// Overflow counts the runs past the caps, which keep a flood from slowing every judgement.
	Overflow int64
}

// Denials lists the runs that go on, or lasted and ended after the horizon.
func (v *View) Denials(horizon event.Time) Denials {
	var standing, brief, ended []*Run
	var limits []string
	for _, track := range v.Refused() {
		for _, r := range v.RunsOf(track) {
			switch lacks := track.Key.Lacks; {
			case lacks == facts.Token && !v.placeRejection(r):
				if r.Audited && r.Lasting && r.End == nil {
					limits = append(limits, strangersToken)
				}
			case lacks == facts.Account && !v.placeUnborn(r):
			case r.End != nil && r.End.Time < horizon && (!r.Quiet || r.Before == nil):
			case !r.Lasting && !v.mayLast(r):
			case !v.mayStand(r):
				ended = append(ended, r)
			case r.Lasting || r.Before != nil:
				standing = append(standing, r)
			default:
				brief = append(brief, r)
			}
		}
	}
	runs := slices.Concat(v.mostTelling(standing, v.Capacity/2), v.mostTelling(brief, v.Capacity/20))
	d := Denials{Limits: limits, Overflow: int64(len(standing) + len(brief) - len(runs))}
	newest := newestEnded(ended, runs, v.Capacity/8)
	if runs = append(runs, newest...); len(newest) < len(ended) {
		d.Limits = append(d.Limits, OlderResolved)
	}
	slices.SortFunc(runs, func(a, b *Run) int {
		if a.Track == b.Track {
			return a.First.Compare(b.First.Cite)
		}
		return cmp.Or(a.Track.Key.Compare(b.Track.Key), a.First.Compare(b.First.Cite))
	})
	for _, r := range v.joinEchoes(runs) {
		account, _ := event.AccountOf(r.User)
		if pod := r.Refusal.Pod.Namespace; !r.Audited && r.User != "" && pod != "" && pod != account.Namespace {
			if r.Lasting = false; r.End == nil {
				d.Limits = append(d.Limits, foreignDenial)
			}
		}
		if !r.Refusal.Unexplained {
			d.Runs = append(d.Runs, r)
		} else if r.Lasting && r.End == nil {
			d.Limits = append(d.Limits, refusalUnexplained)
		}
	}
	return d
}

// mayLast reports whether brief denials can be a finding all the same: they go on, they recur, or a proven loss outlasts them.
func (v *View) mayLast(r *Run) bool {
	return r.End == nil || r.Recurs != nil && r == r.Recurs.Latest() || r.Before != nil && r.End.Time.Sub(r.Before.Time) >= v.Grace
}

// TrueFirst compares for sorting.
func TrueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// joinEchoes folds the pod-log denials that leave out the user, the verb or the
// namespace into the fuller record of the same object and time.
func (v *View) joinEchoes(runs []*Run) []*Run {
	if !slices.ContainsFunc(runs, (*Run).isFragment) {
		return runs
	}
	byResource := groupBy(slices.Values(runs), func(r *Run) string { return r.Permission.Resource })
	refusedOn := groupBy(slices.Values(v.Refused()), func(t *facts.Track) string { return t.Key.Resource })
	accountsOfPod := map[event.Pod][]string{}
	for _, r := range runs {
		account, isAccount := event.AccountOf(r.User)
		for _, mark := range r.Track.Logged {
			if pod := mark.Refusal.Pod; isAccount && pod.Name != "" && account.Namespace == pod.Namespace {
				appendOnce(accountsOfPod, pod, r.User)
			}
		}
	}
	return slices.DeleteFunc(runs, func(r *Run) bool {
		if !r.isFragment() {
			return false
		}
		joined := false
		for _, whole := range byResource[r.Permission.Resource] {
			if !whole.isFragment() && r.echoes(whole) {
				whole.hear(r)
				joined = true
			}
		}
		if accounts := accountsOfPod[r.Refusal.Pod]; r.User == "" && len(accounts) == 1 {
			r.User = accounts[0]
		}
		return joined || slices.ContainsFunc(refusedOn[r.Permission.Resource], r.clearedBy)
	})
}

func (r *Run) isFragment() bool {
	return !r.Audited && r.Track.Key.Lacks == "" && (r.Track.Key.User == "" || r.Track.Key.Admission || r.Refusal.ScopeUnknown)
}

// echoes reports whether r can be a pod's account of the same refusals as whole.
func (r *Run) echoes(whole *Run) bool {
	if !r.describes(whole.Track.Key) || !whole.Refusal.Unexplained && whole.Refusal.Cause != r.Refusal.Cause {
		return false
	}
	return !r.Start.Known() || r.Refusal.TimeGuessed ||
		facts.Span{First: r.Start, Last: r.Last}.Widen(tolerance.ClockSkew).Overlaps(facts.Span{First: whole.Start, Last: whole.Last})
}

// describes reports whether all that a fragment states fits a track.
func (r *Run) describes(key facts.TrackKey) bool {
	mine := r.Track.Key
	fits := func(stated, actual string) bool { return stated == "" || stated == actual }
	account, _ := event.AccountOf(key.User)
	sameUser := mine.User == key.User || mine.User == "" && fits(r.Refusal.Pod.Namespace, account.Namespace)
	// A pod prints a generateName where the audit log has no name.
	sameName := fits(mine.Name, key.Name) || key.Name == "" || strings.HasSuffix(mine.Name, "-") && strings.HasPrefix(key.Name, mine.Name)
	return key.User != "" && key.Lacks == "" && sameUser && sameName && mine.Admission == key.Admission && mine.Resource == key.Resource &&
		fits(mine.Verb, key.Verb) && fits(mine.Group, key.Group) && fits(mine.Namespace, key.Namespace)
}

// hear takes from an echo what the fuller record lacks.
func (r *Run) hear(echo *Run) {
	if r.Refusal.Unexplained {
		// Only the pod tells which of the 403s were about permissions, and for how long.
		r.Refusal.Cause, r.Refusal.Unexplained, r.echo = echo.Refusal.Cause, false, echo.First
		r.Lasting = r.Lasting && echo.Lasting
	}
	if r.Refusal.Owner == nil && echo.Refusal.Owner != nil {
		r.Refusal.Owner, r.echo = echo.Refusal.Owner, echo.First
	}
	if len(r.Refusal.Lacking) == 0 && len(echo.Refusal.Lacking) > 0 {
		r.Refusal.Lacking, r.echo = echo.Refusal.Lacking, echo.First
	}
}

// clearedBy reports whether a fragment echoes audited denials that are no finding,
// such as those of a pod that started before its binding was made.
func (r *Run) clearedBy(track *facts.Track) bool {
	if len(track.Denied) == 0 || !r.describes(track.Key) {
		return false
	}
	audited := facts.Span{First: track.Denied[0].Time, Last: track.Denied[len(track.Denied)-1].Time}
	return !r.Last.Known() || r.Refusal.TimeGuessed || audited.Widen(tolerance.ClockSkew).Holds(r.Last)
}
