package rbac

import (
	"slices"

	"k8s.io/component-helpers/auth/rbac/validation"

	"analyzerd/internal/event"
)

// isAnothers reports whether a binding that names nobody may belong to another install.
// Accounts of many installs share a name, and a ClusterRoleBinding outlives its namespace.
func (q *search) isAnothers(binding *event.Object) bool {
	return q.hasTwin(binding) || q.standsApart(binding) || q.hasRival(binding)
}

// pointsTo reports whether a binding is in an account's namespace, or named after it.
func pointsTo(binding *event.Object, account identity) bool {
	return binding.Namespace == account.namespace || mentions(binding.Name, account.namespace)
}

// hasTwin reports whether one of the account's bindings already gives most of what another
// would. The other is then left over from a second install, and no part of this one.
func (q *search) hasTwin(other *event.Object) bool {
	rules := q.rules(other.RoleRef)
	_, all := validation.Covers(nil, rules)
	return slices.ContainsFunc(q.own, func(own *event.Object) bool {
		if own.Namespace != other.Namespace {
			return false
		}
		_, lacking := validation.Covers(q.rules(own.RoleRef), rules)
		return 2*len(lacking) < len(all)
	})
}

// standsApart reports whether the account was bound rightly in a binding's scope, and only
// under names that begin differently. Installers give all their objects one prefix.
func (q *search) standsApart(other *event.Object) bool {
	apart := false
	for _, own := range q.own {
		if firstWord(own.Name) == firstWord(other.Name) {
			return false
		}
		apart = apart || own.Namespace == other.Namespace && !q.isSystemRole(own.RoleRef)
	}
	return apart && !pointsTo(other, q.account)
}

// hasRival reports whether a binding could as well be meant for a namesake in another namespace.
// There are two signs: the binding points to an account, and the account lacks what it gives.
func (q *search) hasRival(binding *event.Object) bool {
	ours := pointsTo(binding, q.account)
	namesakes := q.set.leads().accounts[q.account.name]
	if len(namesakes) > maxCandidates {
		return !ours
	}
	return slices.ContainsFunc(namesakes, func(rival identity) bool {
		if rival == q.account {
			return false
		}
		theirs, lacks := pointsTo(binding, rival), len(q.allowing(q.refused[0], rival)) == 0
		if ours {
			return theirs && lacks
		}
		return theirs || lacks
	})
}
