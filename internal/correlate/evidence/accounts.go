package evidence

import (
	"slices"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

const strangersToken = "Some requests lastingly get 401, and nothing shows whose token that is. " +
	"Add audit logs from before the first 401, or the pod's log: `kubectl logs --timestamps -n NAMESPACE POD`."

// placeRejection finds whose token a run of 401s is about, and how it ended. It reports false if that is nobody's known.
func (v *View) placeRejection(r *Run) bool {
	if !r.Audited {
		pod := event.Ref{Kind: "Pod", Namespace: r.Refusal.Pod.Namespace, Name: r.Refusal.Pod.Name}
		if clients := v.clients().byPod[pod]; pod.Name != "" && len(clients) > 0 {
			return false // The audit log shows this pod's requests, and so its 401s.
		}
		if workload := v.workloadOf(pod); workload != nil && AccountOf(workload) != "" {
			r.User = event.AccountUser(pod.Namespace, AccountOf(workload))
		}
		// A pod's log shows no success, and tokens are refused for a while when the cluster's keys change.
		if r.Latest.WorkedOn && v.NowFor(r.Last).Sub(r.Last) > tolerance.Retry {
			r.Finish(&Remark{Cite: r.Latest.Cite, Text: "the pod worked on after this"}, v.Grace)
		}
	} else if r.Client = v.rejected(r); r.Client == nil {
		return false
	} else {
		r.User = r.Client.Key.User
	}
	if gone := v.retirement(r.User, r.Client, r.Last); gone != nil {
		r.Finish(gone, v.Grace)
	}
	return true
}

// rejected finds the one user's client that had the address and the user agent when the 401s began.
func (v *View) rejected(r *Run) (last *facts.Client) {
	clients := slices.DeleteFunc(slices.Clone(v.clients().byOrigin[r.Track.Key.Pod]), func(c *facts.Client) bool { return c.First.Time > r.Lost.Time })
	for _, client := range clients {
		if last == nil || client.Last.Time > last.Last.Time {
			last = client
		}
	}
	shares := func(c *facts.Client) bool { return c.Key.User != last.Key.User && c.Last.Time >= last.First.Time }
	if last == nil || slices.ContainsFunc(clients, shares) {
		return nil
	}
	// An address passes to another pod, which may run the same program.
	if deleted := v.Life(last.Key.PodRef()).First(0, r.Lost.Time, facts.Deleted); deleted != nil && r.Lost.Time.Sub(deleted.Time) > tolerance.Lingering {
		return nil
	}
	return last
}

// TokenDeath finds the deletion of the account with which a run's token died, or nil.
func (v *View) TokenDeath(r *Run) *Absence {
	account, isAccount := event.AccountOf(r.User)
	if !isAccount {
		return nil
	}
	accepted := r.Lost.Time.Add(-tolerance.Lingering)
	if r.Client != nil {
		if accepted = r.Client.Last.Time; accepted > r.Lost.Time.Add(tolerance.TokenCache) {
			accepted = max(r.Client.First.Time, r.Lost.Time.Add(-tolerance.Lingering))
		}
	}
	window := facts.Span{First: accepted.Add(-tolerance.TokenCache), Last: r.Lost.Time}.Widen(tolerance.ClockSkew)
	var death *Absence
	for _, gone := range v.absencesOf(account, window.First) {
		switch {
		case death == nil && (gone.Deleted == nil && gone.Back == nil || gone.Start <= window.Last):
			death = gone
		case death != nil && gone.Deleted != nil && gone.Start <= window.Last:
			death.again, death.Back = append(death.again, gone.Deleted.Change), gone.Back
		}
	}
	// A dump alone shows that the account is younger than the token.
	if look := v.Life(account).Newest(); death == nil && look.Object != nil && r.Client != nil && window.Holds(look.Object.Created) && look.Object.Created > r.Client.First.Time {
		return &Absence{Ref: account, Start: look.Object.Created, Back: &Moment{Change: facts.Change{Cite: look.Cite, Op: facts.Sighted, Watched: look.Watched, Body: look.Object}}}
	}
	return death
}

func (v *View) absencesOf(account event.Ref, since event.Time) []*Absence {
	moments, _ := v.Moments(account, Expected{Forgotten: v.Forgotten.Sightings > 0})
	return Absences(account, moments, since, since)
}

// AccountAbsence returns the last known absence of an account that began by a time, or nil.
func (v *View) AccountAbsence(account event.Ref, by event.Time) (last *Absence) {
	for _, gone := range v.absencesOf(account, 0) {
		if (gone.Start <= by.Add(tolerance.ClockSkew) || gone.Deleted == nil) && (gone.Back == nil || gone.End() >= by) {
			last = gone
		}
	}
	return last
}

// AccountReturn cites the first sign that an account exists after a time, or nil.
func (v *View) AccountReturn(account event.Ref, since event.Time) *Remark {
	var back *Remark
	moments, _ := v.Moments(account, Expected{})
	if at := slices.IndexFunc(moments, func(m Moment) bool { return m.Exists() && m.Time >= since.Add(-tolerance.Propagation) }); at >= 0 {
		if back = v.Tell(account.String(), &moments[at]); moments[at].Body != nil && moments[at].Body.Created.Known() {
			back.Cite = DatedAt(back.Cite, max(since, moments[at].Body.Created))
		}
	}
	for _, client := range v.ClientsOf(event.AccountUser(account.Namespace, account.Name)) {
		if client.First.Time > since {
			return Earliest(back, &Remark{client.First, client.Key.User, "a pod runs as " + account.String()})
		}
	}
	return back
}

// placeUnborn ends a run of pods that could not be made. It reports false where another namespace's pod is all that tells of them.
func (v *View) placeUnborn(r *Run) bool {
	account, _ := event.AccountOf(r.User)
	if pod := r.Refusal.Pod.Namespace; !r.Audited && pod != "" && pod != account.Namespace {
		return false
	}
	r.Finish(Earliest(v.AccountReturn(account, r.Last), v.retirement(r.User, nil, r.Last)), v.Grace)
	return true
}
