package rule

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

// neverGranted takes a sign that the permission was never given, and no loss.
func neverGranted(d *Denial) *symptom.Symptom {
	account, isAccount := event.AccountOf(d.Run.User)
	if !isAccount || d.Run.Before != nil || d.lostSomeGrant() {
		return nil
	}
	sign := d.seenFromBirth(account)
	if sign == nil {
		sign = d.noRuleInDump()
	}
	if sign == nil {
		return nil
	}
	s := d.symptom(verdict.MissingPermission, verdict.NeverGranted)
	s.Cite(verdict.ObjectLane, sign)
	s.Summary = func(f *verdict.Finding) string {
		return fmt.Sprintf("%s %s. Nothing shows that this was ever granted.", symptom.Cannot(f), symptom.Permissions(f.Permissions))
	}
	s.Advice = grantAdvice("If it should not have that, stop the workload from asking.")
	return s
}

// seenFromBirth cites the account's creation, if the log would show each of its requests since then.
func (d *Denial) seenFromBirth(account event.Ref) *evidence.Remark {
	created := d.Life(account).Last(0, d.Run.Lost.Time, facts.Created)
	if created == nil || !d.Run.Audited || d.Forgotten.Uses >= created.Time || !d.LogsReadsOf(d.Run.User) {
		return nil
	}
	return &evidence.Remark{Cite: created.Cite, User: created.User, Text: "account created by " + d.Actor(created) + ", so the log reaches back to its start"}
}

func (d *Denial) noRuleInDump() *evidence.Remark {
	r, listing := d.Run, d.Listing(event.ClusterRoleBinding, "")
	covered := listing != nil && (r.Permission.Namespace == "" || d.Listing(event.RoleBinding, r.Permission.Namespace) != nil)
	if !covered || d.Forgotten.Sightings > 0 || d.Forgotten.Uses > 0 || r.Refusal.ScopeUnknown || r.Audited && !d.LogsReads() {
		return nil
	}
	for _, binding := range d.BindingsOf(r.User) {
		// A binding to a role that is not there may be the trace of a loss.
		body := binding.Newest().Object
		allowed, known := d.EverAllowed(body.RoleRef, r)
		if rbac.Reaches(binding.Ref, r.Permission) && (!known || allowed && body.Created < r.Start && !d.grantedLater(body.RoleRef)) {
			return nil
		}
	}
	if listing.Watched {
		// The listing itself is renewed all the time; cite when the watch began.
		return &evidence.Remark{Cite: facts.Cite{Time: listing.Since, Place: listing.Place}, Text: "no role that the watch had seen granted it"}
	}
	return &evidence.Remark{Cite: listing.Cite, Text: "no role in the dump granted it at that time"}
}

// grantedLater reports whether a role is known to have got the rule only after the denials began.
func (d *Denial) grantedLater(role event.Ref) bool {
	lacked := false
	for _, change := range d.Life(role).History() {
		if change.Body != nil && d.Run.AllowedBy(change.Body.Rules) {
			return lacked && change.Time > d.Run.Start
		}
		lacked = lacked || change.Body != nil
	}
	return false
}

// lostSomeGrant reports whether the account lost a grant of unknown rules before the run.
func (d *Denial) lostSomeGrant() bool {
	r := d.Run
	lossy := func(c facts.Change) bool {
		blindEdit := c.Op == facts.Edited && c.Body == nil && !d.Installs.Generates(&c) && c.User != event.RoleAggregator
		return (c.Op == facts.Deleted || blindEdit) && c.Time <= r.Lost.Time
	}
	return slices.ContainsFunc(d.GrantsOf(r.User), func(grant event.Grant) bool {
		_, known := d.EverAllowed(grant.Role, r)
		unsure := !known || d.Life(grant.Role).Last(0, r.Lost.Time, facts.Edited) != nil
		return unsure && rbac.Reaches(grant.Binding, r.Permission) &&
			(slices.ContainsFunc(d.Life(grant.Binding).History(), lossy) || slices.ContainsFunc(d.Life(grant.Role).History(), lossy))
	})
}
