// Package access answers questions about who may do what and who does: would this change break something,
// which rights are unused, and what changed. It makes no findings.
package access

import (
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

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
	// accounts holds, for each workload that is deleted or applied, the account that it will run as; "" if it goes.
	accounts map[event.Ref]string
	// dropped holds the accounts of the workloads that go, and wanted those of the ones that are applied.
	dropped, wanted map[event.Ref]bool
	// touchesClusterRoles says that an aggregated role can change.
	touchesClusterRoles bool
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
		if c.removed[event.Ref{Kind: event.Namespace, Name: account.Namespace}] {
			continue
		}
		var lost []*facts.Track
		var why string
		for _, track := range v.AllowedTo(user) {
			for _, next := range c.nextAccounts(v, account, track) {
				switch answer := c.decide(next, track); {
				case answer == rbac.Allowed || outOfUse(v, track) || slices.Contains(lost, track):
				case answer == rbac.CannotTell:
					unsure = append(unsure, event.ShortUser(user))
				case c.removed[next]:
					lost, why = append(lost, track), " Its ServiceAccount would be deleted, and its pods' tokens with it."
				case next != account:
					lost, why = append(lost, track), " Its pods would run as "+next.Name+", which lacks that."
				default:
					lost = append(lost, track)
				}
			}
		}
		if lost != nil {
			check.Losses = append(check.Losses, lossOf(user, lost, why))
		}
	}
	if unsure != nil {
		check.Undecided = append(check.Undecided, fmt.Sprintf("The change touches rules of %s whose use this input cannot settle: its roles and bindings are incomplete or out of date, "+
			"or the log does not show every name or impersonated group that was used.",
			symptom.Series(slices.Compact(unsure))))
	}
	return check
}

// outOfUse reports whether the program is gone for good. A pod that is restarted, or is yet to be, will make its requests again.
func outOfUse(v *evidence.View, track *facts.Track) bool {
	if !v.Retired(track) {
		return false
	}
	runners, _ := v.RunnersOf(track)
	client := v.Client(track.Client)
	if client == nil {
		return len(runners) == 0
	}
	upgraded, restarted := false, false
	for _, next := range v.ClientsOf(track.Key.User) {
		if next.Key.Agent == client.Key.Agent && next.First.Time > client.First.Time {
			upgraded, restarted = next.Key.Version != client.Key.Version, next.Key.Version == client.Key.Version && !v.ClientRetired(next)
		}
	}
	return upgraded || !restarted && len(runners) == 0
}

// nextAccounts lists the accounts as which a track's request will be made: none if its workload goes.
func (c *change) nextAccounts(v *evidence.View, account event.Ref, track *facts.Track) (next []event.Ref) {
	runners, sure := v.RunnersOf(track)
	for _, runner := range runners {
		if name, changes := c.accounts[runner.Ref]; !changes {
			next = append(next, account)
		} else if name != "" {
			next = append(next, event.RefTo(event.ServiceAccount, account.Namespace, name))
		}
	}
	if len(runners) == 0 {
		// The input lacks the workload, so the change's own word for its account is taken, unless the pod is plainly another's.
		sure = sure && c.dropped[account] && (track.Client == nil || track.Client.Pod == "" || c.dropsPod(track.Client.PodRef()))
	}
	if !sure || c.wanted[account] && len(next) == 0 {
		next = append(next, account)
	}
	return next
}

func (c *change) dropsPod(pod event.Ref) bool {
	for workload, account := range c.accounts {
		if account == "" && workload.Namespace == pod.Namespace && evidence.NamedAfter(pod.Name, workload) {
			return true
		}
	}
	return false
}

func newChange(v *evidence.View, proposal *verdict.Proposal) *change {
	c := &change{touched: map[event.Ref]bool{}, removed: map[event.Ref]bool{}, accounts: map[event.Ref]string{}, dropped: map[event.Ref]bool{}, wanted: map[event.Ref]bool{}}
	runs := func(o *event.Object) bool { return o.Workload != nil && o.Kind.IsWorkload() }
	for _, o := range proposal.Delete {
		if c.touched[o.Ref], c.removed[o.Ref] = true, true; runs(o) {
			c.accounts[o.Ref], c.dropped[event.RefTo(event.ServiceAccount, o.Namespace, o.Workload.Account)] = "", true
		}
	}
	for _, o := range proposal.Apply {
		if c.touched[o.Ref], c.removed[o.Ref] = true, false; runs(o) {
			c.accounts[o.Ref], c.wanted[event.RefTo(event.ServiceAccount, o.Namespace, o.Workload.Account)] = o.Workload.Account, true
		}
	}
	c.touchesClusterRoles = slices.ContainsFunc(slices.Concat(proposal.Delete, proposal.Apply), func(o *event.Object) bool { return o.Kind == event.ClusterRole })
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

// decide says whether a track's requests are allowed to an account afterwards. What is refused already is not this change's doing.
func (c *change) decide(next event.Ref, track *facts.Track) rbac.Answer {
	result, requests, used := rbac.Allowed, evidence.RequestsOf(track), track.LastUse().Grant
	if track.MoreNames {
		requests = append(requests, rbac.Request{User: track.Key.User, Permission: track.Key.Permission})
	}
	for _, request := range requests {
		before, grant := c.before.Decide(request)
		if next.Name != "" {
			request.User = event.AccountUser(next.Namespace, next.Name)
		}
		after, _ := c.after.Decide(request)
		switch touchesUsed := used != nil && (c.touched[used.Binding] || c.touched[used.Role]); {
		case before == rbac.Allowed && (after == rbac.Denied || c.removed[next]):
			return rbac.Denied
		case after == rbac.Allowed:
		case before == rbac.Allowed && (c.touched[grant.Binding] || c.touched[grant.Role] || c.touchesClusterRoles || request.User != track.Key.User),
			before == rbac.CannotTell && touchesUsed:
			result = rbac.CannotTell
		}
	}
	// The log shows neither every name of very many, nor the groups that go with an impersonated user.
	if track.MoreNames || track.Key.Verb == "impersonate" {
		if kept, _ := validation.Covers(rulesLike(c.after, track), rulesLike(c.before, track)); !kept && (!track.MoreNames || !c.allowsAny(track)) {
			return rbac.CannotTell
		}
	}
	return result
}

func (c *change) allowsAny(track *facts.Track) bool {
	answer, _ := c.after.Decide(rbac.Request{User: track.Key.User, Permission: track.Key.Permission})
	return answer == rbac.Allowed
}

// rulesLike narrows a user's rules to what a track may have used without the log showing it:
// all that are about impersonating, or the named objects of its resource.
func rulesLike(set *rbac.Set, track *facts.Track) (like []rbacv1.PolicyRule) {
	p := track.Key.Permission
	for _, grant := range set.Grants(track.Key.User) {
		rules, _ := set.Rules(grant.Role)
		for _, rule := range rules {
			switch {
			case p.Verb == "impersonate" && slices.Contains(rule.Verbs, p.Verb) && grant.Binding.Namespace == "":
				rule.Verbs = []string{p.Verb}
				like = append(like, rule)
			case len(rule.ResourceNames) > 0 && rbac.Reaches(grant.Binding, p) && rbac.Allows([]rbacv1.PolicyRule{rule}, p, rule.ResourceNames[0]):
				named := p.Rule()
				named.ResourceNames = rule.ResourceNames
				like = append(like, named)
			}
		}
	}
	return like
}

func lossOf(user string, tracks []*facts.Track, why string) verdict.Loss {
	loss := verdict.Loss{Subject: user}
	var last event.Time
	for _, track := range tracks {
		use := track.LastUse()
		remark := evidence.Remark{Cite: use.Cite, User: user, Text: "last allowed: " + track.Key.String()}
		if use.Grant != nil {
			remark.Text += ", through " + use.Grant.Binding.String()
		}
		loss.Permissions, loss.Evidence, last = append(loss.Permissions, track.Key.Permission), append(loss.Evidence, remark.In(verdict.AllowedLane)), max(last, use.Time)
	}
	loss.LastUsed, loss.Summary = last.UTC(), event.ShortUser(user)+" would lose the right to "+symptom.Permissions(loss.Permissions)+"."+why
	return loss
}
