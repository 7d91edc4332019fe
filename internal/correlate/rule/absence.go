package rule

import (
	"cmp"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
	"analyzerd/internal/verdict"
)

const silentServer = "One API server's log ends early or has a hole, so it may have made a deleted object again. Collect the rest of that log, or add the output of " + evidence.DumpCommand + "."

// Absence is the case of a claimed object that was not there while it was wanted.
type Absence struct {
	Scene
	Claim *installer.Claim
	Gone  *evidence.Absence

	explained *symptom.Symptom
}

func newAbsence(scene Scene, c *installer.Claim, gone *evidence.Absence) *Absence {
	if !c.Answers || c.Ref == c.App || c.Retired != nil && c.Retired.Time <= gone.Start {
		return nil
	}
	return &Absence{Scene: scene, Claim: c, Gone: gone}
}

// symptom is what the rules about absent objects share.
func (a *Absence) symptom(kind verdict.Kind) *symptom.Symptom {
	c, gone := a.Claim, a.Gone
	s := &symptom.Symptom{Object: c.Ref, Member: c.Member(), Seen: c.Plan.Finished}
	s.Key, s.Grant = symptom.Key{Kind: kind, Plan: c.Plan.Name}, a.grant()
	s.Start, s.Last, s.End = gone.Start, max(gone.Start, gone.Confirmed), evidence.Earliest(a.Return(c.Label(), gone), c.Retired)
	if s.Lasting = a.Lasts(gone, s.End); gone.Shown == nil && a.SilentAfter(gone.Deleted) {
		s.Limits = append(s.Limits, silentServer)
	}
	s.Dumped = gone.Deleted == nil && gone.Final && gone.Start == gone.Shown.Time
	s.Subject, s.Anchor = a.subject(s.Grant.Binding)
	if object := a.rebuild(s); object != nil {
		s.Repair.Restore, s.Repair.Gives = []event.Object{*object}, a.rules(s.Grant.Role, s.Subject)
	}
	s.Cite(verdict.PlanLane, &evidence.Remark{Cite: c.Plan.Cite, Text: fmt.Sprintf("%s %s says %s: %s", c.Plan.Terms.Plan, c.Plan.Name.Name, c.Says, c.Label())})
	if gone.Shown != nil {
		s.Cite(verdict.ObjectLane, a.Tell(c.Label(), gone.Shown))
	}
	if gone.Before != nil {
		s.Cite(verdict.ObjectLane, a.Tell(c.Label(), gone.Before))
	}
	return s
}

// grant returns the binding and role that the object is one of, as far as they are known.
func (a *Absence) grant() event.Grant {
	switch c := a.Claim; {
	case c.Ref.Kind.IsRole():
		return event.Grant{Binding: c.Partner, Role: c.Ref}
	case c.Ref.Kind.IsBinding():
		return event.Grant{Binding: c.Ref, Role: cmp.Or(a.Rebuild(c.Ref), c.Meant, &event.Object{RoleRef: c.Partner}).RoleRef}
	}
	return event.Grant{}
}

// subject names the account that the object serves, if that is certain, and in any case something stable for the finding's id.
func (a *Absence) subject(binding event.Ref) (subject, anchor string) {
	c := a.Claim
	switch sole := a.SoleHolder(binding); {
	case a.Subjects.Watches(sole):
		subject = sole
	case c.Ref.Kind == event.ServiceAccount:
		subject = event.AccountUser(c.Ref.Namespace, c.Ref.Name)
	case len(c.Accounts) == 1:
		subject = c.Accounts[0]
	case len(c.Accounts) > 1:
		return "", c.Accounts[0]
	}
	return subject, cmp.Or(subject, c.Plan.Record.Ref().String())
}

// rules returns what a role of the object's grant is known, or was meant, to allow a user.
func (a *Absence) rules(role event.Ref, user string) []rbacv1.PolicyRule {
	if meant := a.Claim.Plan.Rules(a.Claim, user); meant != nil && a.Life(role).Newest().Object == nil {
		return meant
	}
	return a.RulesOf(role)
}

// rebuild returns the object as it was or should have been; nil if that is not known.
func (a *Absence) rebuild(s *symptom.Symptom) *event.Object {
	c := a.Claim
	known, meant := a.Rebuild(c.Ref), &event.Object{Ref: c.Ref, Labels: c.Labels}
	switch kind := c.Ref.Kind; {
	case !kind.IsRBAC() && kind != event.ServiceAccount:
		return nil
	case c.Meant != nil && a.Life(c.Ref).Newest().Object == nil:
		return c.Meant
	case known != nil:
		if known.Labels == nil {
			known.Labels = c.Labels
		}
		return known
	case kind.IsRole():
		if meant.Rules = c.Plan.Rules(c, s.Subject); meant.Rules == nil {
			return nil
		}
	case kind.IsBinding() && (s.Subject == "" || !c.Generated()):
		return nil
	case kind.IsBinding():
		meant.RoleRef, meant.Subjects = c.Partner, []rbacv1.Subject{rbac.SubjectOf(s.Subject)}
	}
	return meant
}
