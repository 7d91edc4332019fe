package rbac

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"analyzerd/internal/event"
)

// isInvitation reports whether one namespace has let the account in, and others merely have not,
// as with a monitor. A binding in default is none: manifests land there by mistake.
func (q *search) isInvitation(binding *event.Object) bool {
	isForeign := func(namespace string) bool { return namespace != "" && namespace != q.account.namespace }
	return binding.Namespace != defaultName && isForeign(binding.Namespace) &&
		!slices.ContainsFunc(q.refused, func(r Request) bool { return !isForeign(scopeOf(r.Permission)) })
}

// electionRules cover client-go's leader election, with its former locks and its events.
var electionRules = []rbacv1.PolicyRule{{
	Verbs:     []string{rbacv1.VerbAll},
	APIGroups: []string{"", "coordination.k8s.io", "events.k8s.io"},
	Resources: []string{"leases", "configmaps", "configmaps/status", "endpoints", "events"},
}}

// isForElection reports whether a binding serves a controller's leader election, while another serves
// its work. A controller that is refused ConfigMaps or events then lacks a rule in that other role.
func (q *search) isForElection(binding *event.Object) bool {
	rules := q.rules(binding.RoleRef)
	nothingElse, _ := validation.Covers(electionRules, rules)
	return nothingElse && Allows(rules, event.Permission{Verb: "create", Resource: "events"}, "") &&
		!slices.ContainsFunc(q.refused, func(r Request) bool { return r.Resource == "leases" }) &&
		slices.ContainsFunc(q.own, q.reachesAll)
}
