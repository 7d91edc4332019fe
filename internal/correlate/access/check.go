// Package access answers questions about who may do what and who does: would this change break something,
// which rights are unused, and what changed. It makes no findings.
package access

import (
	"fmt"
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
	"analyzerd/internal/verdict"
)

// NoRBAC is the limit where nothing can be evaluated.
const NoRBAC = "Nothing shows all roles and bindings. Add --kube, or the dump that `analyzerd collect DIR` writes."

// change is a proposal held against the cluster.
type change struct {
	before, after *rbac.Set
	// touched holds all that is deleted or applied, and removed what is deleted and not applied again.
	touched, removed map[event.Ref]bool
	// stopped holds the accounts whose workloads go too.
	stopped map[event.Ref]bool
}

// Check finds the permissions in use that a proposal takes away.
func Check(v *evidence.View, proposal *verdict.Proposal) *verdict.Check {
	check := &verdict.Check{Losses: []verdict.Loss{}, Undecided: append([]string{}, v.UnseenUse()...)}
	if !v.SeesRBAC() {
		check.Undecided = append(check.Undecided, NoRBAC)
		return check
	}
	c := newChange(v, proposal)
	var unsure []string
	for _, user := range v.Users() {
		account, _ := event.AccountOf(user)
		if c.stopped[account] || c.removed[event.Ref{Kind: event.Namespace, Name: account.Namespace}] {
			continue
		}
		var lost []*facts.Track
		for _, track := range v.AllowedTo(user) {
			switch answer := c.decide(account, track); {
			case answer == rbac.Allowed || outOfUse(v, track):
			case answer == rbac.Denied:
				lost = append(lost, track)
			default:
				unsure = append(unsure, event.ShortUser(user))
			}
		}
		if lost != nil {
			check.Losses = append(check.Losses, lossOf(user, lost, c.removed[account]))
		}
	}
	if unsure != nil {
		check.Undecided = append(check.Undecided, fmt.Sprintf("The roles and bindings in this input are incomplete or out of date for %s. Collect them again.",
			symptom.Series(slices.Compact(unsure))))
	}
	return check
}

// outOfUse reports whether the program is gone for good. One that a new pod took over from is not: it may yet make the request.
func outOfUse(v *evidence.View, track *facts.Track) bool {
	if !v.Retired(track) {
		return false
	}
	return !slices.ContainsFunc(v.AllowedTo(track.Key.User), func(other *facts.Track) bool {
		sameProgram := track.Client == nil || other.Client == nil || other.Client.Agent == track.Client.Agent && other.Client.Version == track.Client.Version
		return sameProgram && !v.Retired(other)
	})
}

func newChange(v *evidence.View, proposal *verdict.Proposal) *change {
	c := &change{touched: map[event.Ref]bool{}, removed: map[event.Ref]bool{}, stopped: map[event.Ref]bool{}}
	for _, o := range proposal.Delete {
		c.touched[o.Ref], c.removed[o.Ref] = true, true
	}
	for _, o := range proposal.Apply {
		c.touched[o.Ref], c.removed[o.Ref] = true, false
	}
	runsAs := func(o *event.Object) event.Ref {
		return event.RefTo(event.ServiceAccount, o.Namespace, o.Workload.Account)
	}
	for _, o := range slices.Concat(proposal.Delete, proposal.Apply) {
		if o.Workload == nil {
			continue
		}
		if c.removed[o.Ref] {
			c.stopped[runsAs(o)] = true
		} else if old := v.Life(o.Ref).Newest().Object; old != nil && old.Workload != nil {
			c.stopped[runsAs(old)] = true
		}
	}
	// An account stays in use while any workload, old or new, runs as it.
	for account := range c.stopped {
		c.stopped[account] = !slices.ContainsFunc(v.WorkloadsIn(account.Namespace), func(w *facts.Life) bool {
			return !c.touched[w.Ref] && evidence.AccountOf(w) == account.Name && v.Stands(w.Newest())
		})
	}
	for _, o := range proposal.Apply {
		if o.Workload != nil {
			c.stopped[runsAs(o)] = false
		}
	}
	objects, covers := v.Standing()
	kept := slices.DeleteFunc(slices.Clone(objects), func(o *event.Object) bool {
		return c.touched[o.Ref] || c.removed[event.Ref{Kind: event.Namespace, Name: o.Namespace}]
	})
	c.before, c.after = rbac.NewSet(objects, covers), rbac.NewSet(reaggregated(append(kept, proposal.Apply...)), covers)
	return c
}

// reaggregated empties the aggregated roles, as their controller will fill them anew from their sources.
func reaggregated(objects []*event.Object) []*event.Object {
	for i, o := range objects {
		if len(o.Aggregates) > 0 {
			objects[i] = new(*o)
			objects[i].Rules = nil
		}
	}
	return objects
}

// decide says whether a track's requests stay allowed. What is refused already is not this change's doing.
func (c *change) decide(account event.Ref, track *facts.Track) rbac.Answer {
	result := rbac.Allowed
	for _, request := range evidence.RequestsOf(track) {
		before, grant := c.before.Decide(request)
		after, _ := c.after.Decide(request)
		switch used := facts.LastBefore(track.Allowed, event.AfterLogs).Grant; {
		case before == rbac.Allowed && (after == rbac.Denied || c.removed[account]):
			return rbac.Denied
		case after == rbac.Allowed:
		case before == rbac.Allowed && (c.touched[grant.Binding] || c.touched[grant.Role] || c.touchesClusterRoles()),
			before == rbac.CannotTell && used != nil && (c.touched[used.Binding] || c.touched[used.Role]):
			result = rbac.CannotTell
		}
	}
	return result
}

// touchesClusterRoles reports whether an aggregated role can change.
func (c *change) touchesClusterRoles() bool {
	for ref := range c.touched {
		if ref.Kind == event.ClusterRole {
			return true
		}
	}
	return false
}

func lossOf(user string, tracks []*facts.Track, accountGoes bool) verdict.Loss {
	loss := verdict.Loss{Subject: user}
	var last event.Time
	for _, track := range tracks {
		use := facts.LastBefore(track.Allowed, event.AfterLogs)
		remark := evidence.Remark{Cite: use.Cite, User: user, Text: "last allowed: " + track.Key.String()}
		if use.Grant != nil {
			remark.Text += ", through " + use.Grant.Binding.String()
		}
		loss.Permissions, loss.Evidence, last = append(loss.Permissions, track.Key.Permission), append(loss.Evidence, remark.In(verdict.AllowedLane)), max(last, use.Time)
	}
	loss.LastUsed, loss.Summary = last.UTC(), event.ShortUser(user)+" would lose the right to "+symptom.Permissions(loss.Permissions)+"."
	if accountGoes {
		loss.Summary += " Its ServiceAccount would be deleted, and its pods' tokens with it."
	}
	return loss
}
