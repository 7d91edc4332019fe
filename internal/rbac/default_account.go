package rbac

import (
	"fmt"
	"slices"

	"analyzerd/internal/event"
)

const defaultName = "default"

// defaultAccounts finds the unused accounts beside a refused default one that were given what it lacks.
func (q *search) defaultAccounts() []candidate {
	if q.account.name != defaultName {
		return nil
	}
	beside := slices.Clone(bounded(q.set.leads().named[q.account.namespace]))
	for _, who := range q.placed.leads().named[q.account.namespace] {
		if !slices.Contains(beside, who) {
			beside = append(beside, who)
		}
	}
	var found []candidate
	for _, who := range beside {
		absent := !q.exists(who) && q.set.coversRef(who.accountRef())
		if absent || q.inUse(who) || !q.wasGivenAll(who) {
			continue
		}
		found = append(found, candidate{NearMiss{
			Sort: DefaultAccount, Object: q.asGiven(who.accountRef()), Difference: Difference{"serviceAccountName", defaultName, who.name},
			Sentence: fmt.Sprintf("The pod runs as %q, but the permission was given to the account %q, which no pod is seen to use.", defaultName, who.name),
		}, slip})
	}
	return found
}

// wasGivenAll reports whether roles that were written for an account allow it the refused requests.
func (q *search) wasGivenAll(who identity) bool {
	written := func(binding *event.Object) bool {
		return !isSystem(binding) && !q.isSystemRole(binding.RoleRef) && !allowEverything(q.rules(binding.RoleRef))
	}
	return !slices.ContainsFunc(q.refused, func(r Request) bool { return !slices.ContainsFunc(q.allowing(r, who), written) })
}
