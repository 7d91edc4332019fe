package evidence

import (
	"cmp"
	"slices"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
)

// This file tells the denials that break a workload from those that it lives with.

func marksOf(denials []facts.Mark, r *Run) []facts.Mark {
	at := func(mark *facts.Mark) int {
		i, _ := slices.BinarySearchFunc(denials, mark, func(m facts.Mark, mark *facts.Mark) int { return m.Compare(mark.Cite) })
		return min(i, len(denials)-1)
	}
	return denials[at(r.First) : max(at(r.First), at(r.Latest))+1]
}

// persists reports whether one burst of denials outlives the grace, or a running program is refused in very many.
func (v *View) persists(r *Run, marks, allowed []facts.Mark) bool {
	const manyBursts = 8
	since, bursts := r.Start, 1
	for i := 1; i < len(marks); i++ {
		prev, next := &marks[i-1], &marks[i]
		switch rerun := !next.Continues && next.Time.Sub(prev.Time) > v.ResolveAfter; {
		case rerun && (!v.Waited(next.Time) || v.soonAllowed(next, allowed)):
			since = next.Time // It may only have started before its binding was made.
		case r.Track.Parts(prev, next):
			if since = next.Time; !next.Opening {
				bursts++
			}
		}
		if next.Time.Sub(since) >= v.Grace || bursts >= manyBursts {
			return true
		}
	}
	return v.Grace == 0
}

func (v *View) soonAllowed(denial *facts.Mark, allowed []facts.Mark) bool {
	success := facts.LastBefore(allowed, denial.Time.Add(v.Grace))
	return success != nil && success.Time >= denial.Time
}

// lastsForOnePod tells a lasting denial from the last lines of several pods that were being removed.
func (v *View) lastsForOnePod(r *Run, marks []facts.Mark) bool {
	since := map[event.Pod]event.Time{}
	for _, mark := range marks {
		since[mark.Refusal.Pod] = cmp.Or(since[mark.Refusal.Pod], mark.Time)
		if mark.Time.Sub(since[mark.Refusal.Pod]) >= v.Grace {
			return true
		}
	}
	return r.Last.Sub(r.Start) >= tolerance.Lingering
}

// diedOf reports whether a program ended with the denial, and nothing shows that its next start went better.
func (v *View) diedOf(r *Run, allowed []facts.Mark) bool {
	last := r.Latest
	if !last.Fatal || last.WorkedOn || !v.Waited(last.Time) || v.soonAllowed(last, allowed) {
		return false
	}
	return r.Audited || !slices.ContainsFunc(v.Sources(), func(s *facts.Source) bool {
		// The logs of one container's starts lie in one folder.
		return s.Content == event.PodLog && s.Name != last.Place.Source && folderOf(s.Name) == folderOf(last.Place.Source) && s.Span.First >= last.Time
	})
}

// InForce reports whether a run's permission is proven lost for the grace, though the denials
// did not last, and how that loss ended. Standing says that it is proven lost still.
// Removed says how the workload's install or account went, if it did. The grace counts from since.
func (v *View) InForce(r *Run, loss *Loss, removed *Remark, since event.Time) (lasted, standing bool, end *Remark) {
	if r.Before == nil || r.OtherName || r.Track.Key.Admission || r.Before.Grant == nil && !loss.Explains() {
		return false, false, nil
	}
	if !r.Quiet {
		end = r.End
	}
	for _, gone := range loss.Gone {
		end = Earliest(end, v.Return(string(gone.Ref.Kind), gone))
	}
	if mended := loss.Mended; mended != nil {
		end = Earliest(end, &Remark{mended.Cite, mended.User, loss.Edited.String() + " grants it again"})
	}
	// One denial after a write of unknown content may be a hiccup, and no doing of that write.
	shown := loss.Gone != nil || loss.Lacks != nil
	answer, given := v.Decide(r.Request())
	end = Earliest(end, given)
	retired := v.Retirement(r.Track)
	switch gone := Earliest(retired, removed); {
	case gone != nil && !gone.Time.Known():
		return false, false, nil // A dump does not say when, so it may have gone with the permission.
	case gone == nil && r.Start <= v.Forgotten.Removals.Add(tolerance.Lingering) && !v.Pins.Reported(r.Track):
		return false, false, nil // What showed these to be the last breaths of an uninstall may have been evicted.
	case retired != nil && retired.Time.Sub(r.Start) < tolerance.Cleanup:
		return false, false, nil // The old pods of a rollout.
	case end != nil:
		return shown && end.Time.Known() && end.Time > r.Last && end.Time.Sub(since) >= v.Grace, false, Earliest(end, retired)
	case answer == rbac.Denied:
		return v.Waited(since), retired == nil, retired
	case answer == rbac.Allowed || !shown || !v.SeesRBACWrites() || v.Coverage.Partial():
		return false, false, nil
	}
	write := v.nextWrite(r)
	return min(v.NowFor(r.Start), write).Sub(r.Start) >= v.Grace, write == event.AfterLogs && retired == nil, retired
}

// nextWrite is the time of the first write since a run's last denial that may have given the permission back.
func (v *View) nextWrite(r *Run) event.Time {
	lives := slices.Concat(v.LivesIn(event.ClusterRoleBinding, ""), v.LivesIn(event.RoleBinding, r.Permission.Namespace))
	for _, grant := range v.GrantsOf(r.User) {
		lives = append(lives, v.Life(grant.Role))
	}
	next := event.AfterLogs
	for _, life := range lives {
		if write := life.First(r.Last.Add(-tolerance.CacheLag), next, facts.Created, facts.Edited, facts.Attempted); write != nil {
			next = write.Time
		}
	}
	return next
}

// Request is the question that a run puts to the authorizer.
func (r *Run) Request() rbac.Request {
	request := rbac.Request{User: r.User, Permission: r.Permission, Name: r.First.Name}
	if r.Permission.Verb == "create" && r.Permission.Subresource == "" {
		request.Name = ""
	}
	return request
}

// Recurrence is a loss that keeps coming back. It is over once three of its turns have passed without a denial.
type Recurrence struct {
	Period
	Spells []*Run
}

func (v *View) noteRecurrence(runs []*Run) {
	const turns = 3
	n, turn := len(runs), v.Grace
	if n < 2 || runs[n-1].Before == nil {
		return
	}
	first, last := n-1, runs[n-1]
	for ; first > 0 && runs[first-1].Before != nil && runs[first].Start.Sub(runs[first-1].Last) <= v.ResolveAfter; first-- {
		turn = max(turn, runs[first].Start.Sub(runs[first-1].Start))
	}
	if first == n-1 || last.Last.Sub(runs[first].Start) < v.Grace {
		return
	}
	recurs := &Recurrence{Period{Start: runs[first].Start, Last: last.Last, Lasting: true}, runs[first:]}
	if over := last.Last.Add(turns * turn); last.End != nil && v.AuditClock > over {
		recurs.End = new(*last.End)
		recurs.End.Time = over
	}
	for _, r := range recurs.Spells {
		r.Recurs = recurs
	}
}

// Latest is the last of the spells.
func (r *Recurrence) Latest() *Run { return r.Spells[len(r.Spells)-1] }
