package evidence

import (
	"maps"
	"slices"
	"time"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/fair"
	"analyzerd/internal/rbac"
)

// This file finds the permissions that are lost before anything is refused.

// Unrefused lists, for each permission whose grant has changed since its last use and that the RBAC
// no longer allows, the run that a request for it would begin. Such a run has no denial to cite.
func (v *View) Unrefused() []*Run {
	if !v.SeesRBAC() {
		return nil
	}
	// The logs must be whole a little past a denial for anyone to be named.
	asked := v.AuditClock.Add(-tolerance.SlowAnswer - tolerance.InFlight)
	suspects := v.changedSinceUse(asked)
	var runs []*Run
	var counts []int
	for _, uses := range suspects {
		counts = append(counts, len(uses))
	}
	most := v.Capacity / 2
	share := max(1, fair.Share(most, counts))
	for _, user := range slices.Sorted(maps.Keys(suspects)) {
		room := min(len(runs)+share, most)
		for _, u := range sorted(suspects[user], compareUses) {
			if len(runs) == room {
				break
			}
			track := u.track()
			if lost := v.denied(RequestsOf(track)); lost != nil {
				runs = append(runs, unaskedRun(track, lost.Name, asked))
			}
		}
	}
	return runs
}

// changedSinceUse lists, by user, the tracks that are not refused and whose grant may have changed since it last allowed them.
func (v *View) changedSinceUse(asked event.Time) map[string][]inUse {
	suspects, changed := map[string][]inUse{}, Memo[*event.Grant, event.Time]{}
	for u := range v.allInUse {
		used, grant := u.last()
		if grant == nil || used >= asked || u.full != nil && u.full.StillRefused() {
			continue
		}
		if changed.Of(grant, func() event.Time { return max(v.lastChange(grant.Binding), v.lastChange(grant.Role)) }) >= used.Add(-tolerance.CacheLag-tolerance.ClockSkew) {
			suspects[u.user()] = append(suspects[u.user()], u)
		}
	}
	return suspects
}

func unaskedRun(track *facts.Track, name string, asked event.Time) *Run {
	use := track.LastUse()
	mark := &facts.Mark{Cite: use.Cite, Node: use.Node, Name: name, Refusal: &event.Logged{Denial: event.Denial{Cause: event.RBAC}}}
	mark.Time = asked
	return &Run{
		Period: Period{Start: asked, Last: asked}, Track: track, User: track.Key.User, Permission: track.Key.Permission,
		First: mark, Latest: mark, Lost: mark, Before: use, Refusal: *mark.Refusal, Audited: true,
	}
}

// SeesRBAC reports whether a dump or a watch lists the cluster's bindings.
func (v *View) SeesRBAC() bool { return v.Listing(event.ClusterRoleBinding, "") != nil }

// lastChange is the latest at which an object can have changed. It is never 0.
func (v *View) lastChange(ref event.Ref) event.Time {
	life := v.Life(ref)
	if listing := v.Listing(ref.Kind, ref.Namespace); listing != nil && listing.Lacks(life) {
		return listing.Time
	}
	if c := life.Last(0, event.AfterLogs, facts.Created, facts.Edited, facts.Deleted, facts.Sighted); c != nil {
		return c.Time
	}
	return 1
}

func (v *View) denied(requests []rbac.Request) *rbac.Request {
	for _, request := range requests {
		if answer, _ := v.RBAC().Decide(request); answer == rbac.Denied {
			return &request
		}
	}
	return nil
}

// LostAt is when a grant is shown to have been lost, after its last use; 0 if the input does not show that.
func (v *View) LostAt(loss *Loss) event.Time {
	var shown facts.Cite
	switch {
	case loss.LastUse == nil:
		return 0
	case loss.Gone != nil && loss.Gone[0].Deleted != nil:
		return loss.Gone[0].Start
	case loss.Gone != nil:
		shown = loss.Gone[0].Shown.Cite
	case loss.Lacks != nil:
		shown = loss.Lacks.Cite
	default:
		return 0
	}
	dump, dumped := v.dumps()[shown.Place.Source]
	if shown.Time.Known() && !dumped {
		return shown.Time
	}
	used := loss.LastUse.Time
	first := loss.first()
	if first == nil {
		// Only what the dump holds can show that it is the newer.
		if dump.taken > used.Add(tolerance.ClockSkew) {
			return dump.taken
		}
		return 0
	}
	// An older dump would lack what a write gave between it and the use.
	if dump.taken < used && v.Life(loss.Edited).Last(dump.taken.Add(tolerance.CacheLag), used, facts.Created, facts.Edited) != nil &&
		(loss.Lacks == nil || loss.Lacks.Body.Written < used) {
		return 0
	}
	return loss.Suspects[len(loss.Suspects)-1].Time
}

// Patience is how long a loss must stand to count. A rollout may take its RBAC along, and its old pods take a while to go.
func (v *View) Patience(user string, loss *Loss) time.Duration {
	account, _ := event.AccountOf(user)
	for _, workload := range v.WorkloadsIn(account.Namespace) {
		runsAs := AccountOf(workload)
		for _, s := range loss.Suspects {
			if write := workload.Last(s.Time.Add(-tolerance.Cleanup), s.Time.Add(tolerance.Cleanup), facts.Edited, facts.Deleted); write != nil &&
				write.Writer == s.Writer && (runsAs == "" || runsAs == account.Name) {
				return max(v.Grace, tolerance.Lingering)
			}
		}
	}
	return v.Grace
}

// LatentSince is when a loss began that had outlasted its patience by a time; 0 if it had not.
func (v *View) LatentSince(user string, loss *Loss, by event.Time) event.Time {
	if lost := v.LostAt(loss); lost.Known() && by.Known() && by.Sub(lost) >= v.Patience(user, loss) {
		return lost
	}
	return 0
}

// Needed reports whether something that will make a track's request again is shown to be there at or after a time.
func (v *View) Needed(track *facts.Track, since event.Time) bool {
	if v.Retired(track) {
		return false
	}
	client := v.Client(track.Client)
	if client != nil && client.Last.Time > since && v.AuditClock.Sub(client.Last.Time) <= tolerance.WatchLife || v.Watches(track) {
		return true
	}
	if runners, sure := v.RunnersOf(track); sure && len(runners) > 0 {
		return true
	}
	// One run of a job may be the only one. A second shows that it recurs.
	runs := 0
	for _, other := range v.ClientsOf(track.Key.User) {
		if client != nil && other.Key.Agent == client.Key.Agent && other.Last.Time.Add(tolerance.Opening) < client.First.Time {
			runs++
		}
	}
	return runs > 0 && v.AuditClock.Sub(client.Last.Time) <= tolerance.Nightly
}

// Watches reports whether a track's last request is a watch that may still be open. kubectl's ends with its command.
func (v *View) Watches(track *facts.Track) bool {
	use := track.LastUse()
	return track.Key.Verb == "watch" && v.AuditClock.Sub(use.Time) <= tolerance.WatchLife && (track.Client == nil || track.Client.Agent != "kubectl")
}
