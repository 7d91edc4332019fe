package rbac

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"analyzerd/internal/event"
)

// wrongScopes finds the account's RoleBindings that would allow the requests, were they made in their namespace.
func (q *search) wrongScopes() []candidate {
	var found []candidate
	invited := false
	for _, binding := range q.own {
		// A stock role such as edit has a rule for nearly anything, so it shows no intent.
		if binding.Kind != event.RoleBinding || q.isSystemRole(binding.RoleRef) || !q.fits(binding.RoleRef) || q.isForElection(binding) {
			continue
		}
		if found = append(found, candidate{q.widen(binding), mismatch}); len(found) > 1 {
			return found // They tie, however many more there are.
		}
		invited = q.isInvitation(binding)
	}
	if invited {
		return nil
	}
	return found
}

func (q *search) widen(binding *event.Object) NearMiss {
	rules := q.rules(binding.RoleRef)
	needed := q.neededByScope(rules)
	scopes := slices.Sorted(maps.Keys(needed))
	miss := NearMiss{Sort: WrongScope, Object: q.asGiven(binding.Ref)}
	for _, scope := range scopes {
		name := q.freeName(scope, binding.Name)
		role := event.Ref{Kind: roleKind(scope), Namespace: scope, Name: name}
		if allNeeded, _ := validation.Covers(needed[scope], rules); allNeeded && q.isPlainClusterRole(binding.RoleRef) {
			role = binding.RoleRef
			if scope == "" && len(binding.Subjects) == 1 && namedBy(binding.Subjects[0], binding) == q.account {
				miss.Delete = []event.Ref{binding.Ref} // The new binding gives all that it did.
			}
		} else {
			miss.Apply = append(miss.Apply, event.Object{Ref: role, Rules: needed[scope]})
		}
		miss.Apply = append(miss.Apply, event.Object{
			Ref:     event.Ref{Kind: bindingKind(scope), Namespace: scope, Name: name},
			RoleRef: role, Subjects: []rbacv1.Subject{q.account.subject()},
		})
	}
	where := "across the cluster"
	miss.Difference = Difference{"kind", string(event.RoleBinding), string(event.ClusterRoleBinding)}
	if scopes[0] != "" {
		where = "in " + quoted(scopes)
		miss.Difference = Difference{"metadata.namespace", miss.Object.Namespace, strings.Join(scopes, ", ")}
	}
	miss.Sentence = fmt.Sprintf("%s allows this only in its own namespace, but the account asks %s.", miss.Object, where)
	return miss
}

// isPlainClusterRole reports whether a role can be bound elsewhere, and will not grow by aggregation.
func (q *search) isPlainClusterRole(role event.Ref) bool {
	return role.Kind == event.ClusterRole && len(q.object(role).Aggregates) == 0
}

// neededByScope cuts out of rules what was refused in each namespace, or in "" for the cluster.
func (q *search) neededByScope(rules []rbacv1.PolicyRule) map[string][]rbacv1.PolicyRule {
	needed := map[string][]rbacv1.PolicyRule{}
	clusterFirst := slices.SortedStableFunc(slices.Values(q.refused), func(a, b Request) int {
		return strings.Compare(scopeOf(a.Permission), scopeOf(b.Permission))
	})
	for _, r := range clusterFirst {
		if Allows(needed[""], r.Permission, r.Name) {
			continue
		}
		var names []string
		name := ""
		if !Allows(rules, r.Permission, "") {
			name, names = r.Name, []string{r.Name}
		}
		verbs := []string{r.Verb}
		if r.Verb == "list" || r.Verb == "watch" {
			// An informer needs both, and get shows nothing that they do not.
			verbs = slices.DeleteFunc([]string{"get", "list", "watch"}, func(verb string) bool {
				read := r.Permission
				read.Verb = verb
				return !Allows(rules, read, name)
			})
		}
		scope := scopeOf(r.Permission)
		needed[scope] = withRule(needed[scope], r.Permission, verbs, names)
	}
	return needed
}

// freeName names a new role and binding so that they overwrite none, also of another install's fix.
func (q *search) freeName(scope, binding string) string {
	base := binding + "-for-" + q.account.namespace
	if !mentions(binding, q.account.name) {
		base += "-" + q.account.name
	}
	for name, n := base, 2; ; name, n = fmt.Sprintf("%s-%d", base, n), n+1 {
		taken := func(kind event.Kind) bool {
			return q.object(event.Ref{Kind: kind, Namespace: scope, Name: name}) != nil
		}
		if !taken(roleKind(scope)) && !taken(bindingKind(scope)) {
			return name
		}
	}
}
