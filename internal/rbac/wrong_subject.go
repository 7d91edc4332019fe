package rbac

import (
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/event"
)

// wrongSubjects finds the bindings that would allow the requests, and name nobody in place of the account.
func (q *search) wrongSubjects() []candidate {
	var found []candidate
	for _, written := range q.lookalikes() {
		if q.exists(written) {
			continue
		}
		for _, binding := range bounded(q.reaching(q.refused[0], written)) {
			far, mistaken := q.mistaken(written, binding)
			if mistaken && !isSystem(binding) && q.reachesAll(binding) && q.fits(binding.RoleRef) && !q.isAnothers(binding) {
				found = append(found, candidate{q.correctSubject(binding, written), far})
			}
		}
	}
	return found
}

// lookalikes lists whom someone may have named who meant the account.
func (q *search) lookalikes() []identity {
	namespace, name := q.account.namespace, q.account.name
	alike := []identity{group(q.account.user())}
	for _, user := range []string{name, namespace + ":" + name, namespace + "/" + name, allAccounts + ":" + namespace + ":" + name} {
		alike = append(alike, identityOf(user))
	}
	add := func(who identity) {
		if who != q.account && !slices.Contains(alike, who) {
			alike = append(alike, who)
		}
	}
	for _, set := range []*Set{q.set, q.placed} {
		for _, scope := range scopesOf(q.refused[0].Permission) {
			for _, who := range bounded(set.leads().strays[scopedName{scope, name}]) {
				add(who)
			}
		}
		for _, who := range bounded(set.leads().named[namespace]) {
			if misspells(who.name, name) || extends(who.name, name) {
				add(who)
			}
		}
	}
	return alike
}

// mistaken weighs a lookalike that is not known to exist, which is less than known not to.
func (q *search) mistaken(written identity, binding *event.Object) (distance, bool) {
	absent := q.set.coversRef(written.accountRef())
	switch {
	case written.name == defaultName || q.account.name == defaultName && written.isAccount():
		return slip, false // Every namespace has one, so the name says nothing.
	case !written.isAccount():
		return slip, true
	case written.name == q.account.name:
		return slip, absent || !q.mayLiveElsewhere(written, binding)
	case misspells(written.name, q.account.name):
		return slip, true
	}
	return mismatch, absent // The parts of one program have such names: web and web-hooks.
}

// mayLiveElsewhere reports whether a namesake whose namespace was not listed could well be real.
func (q *search) mayLiveElsewhere(namesake identity, binding *event.Object) bool {
	if namesake.namespace == "" {
		return false
	}
	// Manifests are written for these two, and that they exist is no news.
	if namesake.namespace != "default" && namesake.namespace != "kube-system" && q.set.leads().inhabited[namesake.namespace] {
		return true
	}
	// A few objects were picked because they belong to the account. A whole listing is mostly other people's.
	tied := pointsTo(binding, q.account) || namesake.namespace == "default"
	return !tied && q.set.coversRef(binding.Ref)
}

func (q *search) correctSubject(binding *event.Object, written identity) NearMiss {
	i := slices.IndexFunc(binding.Subjects, func(s rbacv1.Subject) bool { return namedBy(s, binding) == written })
	fixed := manifestOf(binding)
	fixed.Subjects = slices.Clone(binding.Subjects)
	fixed.Subjects[i] = q.account.subject()

	miss := NearMiss{Sort: WrongSubject, Object: q.asGiven(binding.Ref), Apply: []event.Object{fixed}}
	was, field, account := binding.Subjects[i], fmt.Sprintf("subjects[%d]", i), event.ShortUser(q.account.user())
	switch {
	case was.Kind != rbacv1.ServiceAccountKind:
		miss.Difference = Difference{field, was.Kind + " " + was.Name, "ServiceAccount " + account}
		miss.Sentence = fmt.Sprintf("%s names the %s %q, but the account is the ServiceAccount %s.", miss.Object, was.Kind, was.Name, account)
	case written.name != q.account.name:
		miss.Difference = Difference{field + ".name", was.Name, q.account.name}
		miss.Sentence = fmt.Sprintf("%s names the account %q, but it is called %q.", miss.Object, was.Name, q.account.name)
	case was.Namespace == "":
		miss.Difference = Difference{field + ".namespace", "", q.account.namespace}
		miss.Sentence = fmt.Sprintf("%s names the account without its namespace, %q.", miss.Object, q.account.namespace)
	default:
		miss.Difference = Difference{field + ".namespace", was.Namespace, q.account.namespace}
		miss.Sentence = fmt.Sprintf("%s names the account in namespace %q, but it lives in %q.", miss.Object, was.Namespace, q.account.namespace)
	}
	return miss
}
