package evidence

import (
	"cmp"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
)

func (v *View) indexBindings() map[rbac.Key][]*facts.Life {
	index := map[rbac.Key][]*facts.Life{}
	for life := range v.Lives() {
		for _, change := range life.Changes {
			if change.Body == nil {
				continue
			}
			for _, subject := range change.Body.Subjects {
				appendOnce(index, rbac.KeyOf(subject, change.Body), life)
			}
		}
	}
	return index
}

// BindingsOf lists the bindings of which some known version names the user.
func (v *View) BindingsOf(user string) []*facts.Life {
	var lives []*facts.Life
	for _, key := range rbac.Keys(user) {
		lives = append(lives, v.naming()[key]...)
	}
	return slices.Compact(sortedLives(lives))
}

// GrantsOf lists every grant that a user is known to have had: first from use, then from bodies.
func (v *View) GrantsOf(user string) []event.Grant {
	return v.memo.grants.Of(user, func() []event.Grant { return v.grantsOf(user) })
}

func (v *View) grantsOf(user string) (grants []event.Grant) {
	seen := map[[2]event.Ref]bool{}
	add := func(grant event.Grant) {
		if pair := [2]event.Ref{grant.Binding, grant.Role}; !seen[pair] {
			seen[pair], grants = true, append(grants, grant)
		}
	}
	for _, track := range v.AllowedTo(user) {
		for _, mark := range track.Allowed {
			if mark.Grant != nil {
				add(*mark.Grant)
			}
		}
	}
	for _, life := range v.BindingsOf(user) {
		add(event.Grant{Binding: life.Ref, Role: life.Newest().Object.RoleRef})
	}
	return grants
}

// EverAllowed reports whether a known version of the role allows a run's request, and whether any is known.
func (v *View) EverAllowed(role event.Ref, r *Run) (allowed, known bool) {
	for _, change := range v.Life(role).History() {
		if known = known || change.Body != nil; change.Body != nil && r.AllowedBy(change.Body.Rules) {
			return true, true
		}
	}
	return false, known
}

// Rebuild returns an object as it last was, without what the API server fills in; nil if that is not known.
// Of a binding that only the authorizer named, it knows the role and the subjects that were served.
func (v *View) Rebuild(ref event.Ref) *event.Object {
	if body := v.Life(ref).Newest().Object; body != nil {
		return &event.Object{Ref: ref, Labels: body.Labels, Rules: body.Rules, Aggregates: body.Aggregates, Subjects: body.Subjects, RoleRef: body.RoleRef}
	}
	if binding := v.memo.rebuilt.Of(ref, func() *event.Object { return v.rebuildFromUses(ref) }); binding != nil {
		return new(*binding)
	}
	return nil
}

func (v *View) rebuildFromUses(ref event.Ref) *event.Object {
	if !ref.Kind.IsBinding() {
		return nil
	}
	binding, newest, named := &event.Object{Ref: ref}, event.Time(0), map[rbacv1.Subject]bool{}
	for track := range v.AllowedBy(ref) {
		for _, mark := range track.Allowed {
			if mark.Grant == nil || mark.Grant.Binding != ref {
				continue
			}
			subject := rbac.SubjectOf(track.Key.User)
			if mark.Grant.Group != "" {
				subject = rbacv1.Subject{Kind: rbacv1.GroupKind, APIGroup: rbacv1.GroupName, Name: mark.Grant.Group}
			}
			if !named[subject] {
				named[subject], binding.Subjects = true, append(binding.Subjects, subject)
			}
			if mark.Time >= newest {
				binding.RoleRef, newest = mark.Grant.Role, mark.Time
			}
		}
	}
	if binding.Subjects == nil {
		return nil
	}
	return binding
}

// SoleHolder names the one user whom a binding is known to serve; "" if there is none, or several.
func (v *View) SoleHolder(binding event.Ref) string {
	body := v.Rebuild(binding)
	if body == nil || len(body.Subjects) == 0 {
		return ""
	}
	users := map[string]bool{}
	for _, subject := range body.Subjects {
		switch subject.Kind {
		case rbacv1.ServiceAccountKind:
			users[event.AccountUser(cmp.Or(subject.Namespace, binding.Namespace), subject.Name)] = true
		case rbacv1.UserKind:
			users[subject.Name] = true
		default:
			return ""
		}
	}
	if len(users) > 1 {
		return ""
	}
	return slices.Collect(maps.Keys(users))[0]
}

// RulesOf returns what a role is known to allow: its rules, or else what it was seen to allow and what its name tells.
func (v *View) RulesOf(role event.Ref) []rbacv1.PolicyRule {
	if body := v.Life(role).Newest().Object; body != nil {
		return body.Rules
	}
	return v.memo.rules.Of(role, func() []rbacv1.PolicyRule {
		rules, seen := rbac.BuiltinPowers(role), map[event.Permission]bool{}
		for _, u := range v.usesOf(role) {
			p := u.permission()
			if p.Namespace = ""; !seen[p] {
				seen[p], rules = true, append(rules, p.Rule())
			}
		}
		return slices.Clip(rules)
	})
}
