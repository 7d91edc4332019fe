package rbac

import (
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/event"
)

// missingRoles finds the account's bindings that would reach the requests, and refer to no role.
func (q *search) missingRoles() []candidate {
	var found []candidate
	for _, binding := range q.own {
		if q.object(binding.RoleRef) != nil || !q.reachesAll(binding) {
			continue
		}
		absent := q.set.coversRef(binding.RoleRef) || slices.Contains(q.known.Absent, binding.RoleRef)
		if !absent && hasSystemName(binding.RoleRef) {
			continue // Nobody pastes the roles that every cluster has.
		}
		found = append(found, q.standIns(binding, absent)...)
		if absent && q.mayCreateRole(binding) {
			found = append(found, candidate{q.createRole(binding), gap})
		}
	}
	return found
}

// standIns finds the roles that a binding may have meant. Unless its own is known
// to be absent, only a role that nothing else refers to is a sign of a mistake.
func (q *search) standIns(binding *event.Object, absent bool) []candidate {
	var found []candidate
	consider := func(role event.Ref, far distance) {
		if q.fits(role) {
			found = append(found, candidate{q.correctRoleRef(binding, role), far})
		}
	}
	written := binding.RoleRef.Name
	for _, scope := range slices.Compact([]string{"", binding.Namespace}) {
		if absent {
			consider(event.Ref{Kind: roleKind(scope), Namespace: scope, Name: written}, slip)
		}
		for _, role := range slices.Concat(bounded(q.set.leads().unbound[scope]), q.placed.leads().unbound[scope]) {
			switch {
			case role.Name == written && absent, q.isSystemRole(role), q.isBoundByPlaced(role):
			case role.Name == written, misspells(written, role.Name):
				consider(role, slip)
			case role.Name == binding.Name, role.Kind == binding.RoleRef.Kind && extends(written, role.Name):
				consider(role, mismatch)
			}
		}
	}
	return found
}

func (q *search) isBoundByPlaced(role event.Ref) bool {
	for _, o := range q.placed.objects {
		if o.RoleRef == role {
			return true
		}
	}
	return false
}

func roleKind(scope string) event.Kind {
	if scope == "" {
		return event.ClusterRole
	}
	return event.Role
}

// mayCreateRole reports whether the missing role is the place for the refused rules. Charts leave bindings
// to optional roles, so it is not if the account has another binding there, or the role is the platform's.
func (q *search) mayCreateRole(binding *event.Object) bool {
	role := binding.RoleRef
	valid := role.Kind == event.ClusterRole || role.Kind == event.Role && role.Namespace != ""
	return valid && !hasSystemName(role) &&
		!slices.ContainsFunc(q.own, func(own *event.Object) bool { return own != binding && own.Namespace == binding.Namespace })
}

func (q *search) correctRoleRef(binding *event.Object, role event.Ref) NearMiss {
	fixed := manifestOf(binding)
	fixed.RoleRef = role
	was := binding.RoleRef
	miss := NearMiss{
		Sort: MissingRole, Object: q.asGiven(binding.Ref), Difference: Difference{"roleRef.name", was.Name, role.Name},
		Delete: []event.Ref{binding.Ref}, Apply: []event.Object{fixed},
	}
	if was.Kind != role.Kind {
		miss.Difference = Difference{"roleRef", string(was.Kind) + " " + was.Name, string(role.Kind) + " " + role.Name}
	}
	miss.Sentence = fmt.Sprintf("%s refers to the %s %q, but the rules are in the %s %q.", miss.Object, was.Kind, was.Name, role.Kind, role.Name)
	return miss
}

func (q *search) createRole(binding *event.Object) NearMiss {
	role := event.Object{Ref: binding.RoleRef}
	for _, r := range q.refused {
		verbs := []string{r.Verb}
		if r.Verb == "list" {
			verbs = append(verbs, "watch") // An informer asks for it only once the list succeeds.
		}
		role.Rules = withRule(role.Rules, r.Permission, verbs, nil)
	}
	at := q.asGiven(binding.Ref)
	return NearMiss{
		Sort: MissingRole, Object: at, Difference: Difference{Field: "roleRef.name", Was: role.Name}, Apply: []event.Object{role},
		Sentence: fmt.Sprintf("%s refers to the %s %q, which does not exist.", at, role.Kind, role.Name),
	}
}

// withRule adds verbs on a permission's target, in the rule for that target if there is one.
func withRule(rules []rbacv1.PolicyRule, target event.Permission, verbs, names []string) []rbacv1.PolicyRule {
	rule := target.Rule()
	i := slices.IndexFunc(rules, func(r rbacv1.PolicyRule) bool {
		return slices.Equal(r.APIGroups, rule.APIGroups) && slices.Equal(r.Resources, rule.Resources) &&
			slices.Equal(r.NonResourceURLs, rule.NonResourceURLs) && slices.Equal(r.ResourceNames, names)
	})
	if i < 0 {
		rule.Verbs, rule.ResourceNames = nil, names
		i, rules = len(rules), append(rules, rule)
	}
	rules[i].Verbs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(rules[i].Verbs, verbs))))
	return rules
}
