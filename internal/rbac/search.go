package rbac

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/event"
)

// maxCandidates bounds each list that a search goes through. Among more, a likeness is chance.
const maxCandidates = 1000

func bounded[T any](candidates []T) []T {
	if len(candidates) > maxCandidates {
		return nil
	}
	return candidates
}

// search is one account's refusals, and the objects in which to look for the mistake.
type search struct {
	set *Set
	// placed holds the objects that state no namespace, as if applied in the account's.
	placed  *Set
	account identity
	refused []Request
	known   Known
	// own holds the bindings that were written for the account, or for those of its namespace.
	own []*event.Object
}

func newSearch(set *Set, user string, refused []Request, known Known) (*search, bool) {
	q := &search{set: set, account: identityOf(user), known: known}
	if !q.account.isAccount() || len(set.bindings[q.account])+len(set.bindings[accountsOf(q.account.namespace)]) > maxCandidates {
		return nil, false
	}
	q.placed = set.placeIn(q.account.namespace)
	for _, r := range refused {
		if !isConcrete(r.Permission) {
			return nil, false
		}
		if len(q.allowing(r, identitiesOf(user, nil)...)) == 0 {
			q.refused = append(q.refused, r)
		}
	}
	for _, named := range []identity{q.account, accountsOf(q.account.namespace)} {
		for _, binding := range slices.Concat(set.bindings[named], q.placed.bindings[named]) {
			if !isSystem(binding) && !slices.Contains(q.own, binding) {
				q.own = append(q.own, binding)
			}
		}
	}
	return q, len(q.refused) > 0
}

// isConcrete keeps a request for "*", or for something unknown, from becoming a rule.
func isConcrete(p event.Permission) bool {
	return p.Verb != "" && p.Resource+p.Path != "" && !strings.Contains(p.Verb+p.Target(), "*")
}

// placeIn puts the unplaced objects in a namespace, except where it is known what is there.
func (s *Set) placeIn(namespace string) *Set {
	var placed []*event.Object
	for _, o := range bounded(s.unplaced) {
		moved := *o
		moved.Namespace = namespace
		if moved.RoleRef.Kind == event.Role {
			moved.RoleRef.Namespace = namespace
		}
		if s.objects[moved.Ref] == nil && !s.coversRef(moved.Ref) {
			placed = append(placed, &moved)
		}
	}
	return NewSet(placed, nil)
}

// asGiven undoes placeIn, so that a report does not state a namespace that the input did not.
func (q *search) asGiven(ref event.Ref) event.Ref {
	if q.placed.objects[ref] != nil {
		ref.Namespace = ""
	}
	return ref
}

func (q *search) object(ref event.Ref) *event.Object {
	if o := q.set.objects[ref]; o != nil {
		return o
	}
	return q.placed.objects[ref]
}

func (q *search) rules(role event.Ref) []rbacv1.PolicyRule {
	if placed := q.placed.objects[role]; placed != nil {
		return placed.Rules
	}
	rules, _ := q.set.Rules(role)
	return rules
}

// reaching lists the bindings that name someone and apply where a request is made.
func (q *search) reaching(r Request, named identity) []*event.Object {
	var bindings []*event.Object
	for _, scope := range scopesOf(r.Permission) {
		bindings = slices.Concat(bindings, q.set.bindingsIn(scope, named), q.placed.bindingsIn(scope, named))
	}
	return bindings
}

func (q *search) allowing(r Request, identities ...identity) []*event.Object {
	var bindings []*event.Object
	for _, named := range identities {
		bindings = append(bindings, q.reaching(r, named)...)
	}
	return slices.DeleteFunc(bindings, func(b *event.Object) bool { return !Allows(q.rules(b.RoleRef), r.Permission, r.Name) })
}

func (q *search) reachesAll(binding *event.Object) bool {
	return !slices.ContainsFunc(q.refused, func(r Request) bool { return !Reaches(binding.Ref, r.Permission) })
}

func (q *search) allowAll(rules []rbacv1.PolicyRule) bool {
	return !slices.ContainsFunc(q.refused, func(r Request) bool { return !Allows(rules, r.Permission, r.Name) })
}

// fits reports whether a role looks meant for the refused requests. One that allows everything does not.
func (q *search) fits(role event.Ref) bool {
	rules := q.rules(role)
	return q.allowAll(rules) && !allowEverything(rules)
}

func allowEverything(rules []rbacv1.PolicyRule) bool {
	return Allows(rules, event.Permission{Verb: "*", Group: "*", Resource: "*"}, "")
}

func (q *search) inUse(who identity) bool { return q.known.InUse != nil && q.known.InUse(who.user()) }

func (q *search) exists(who identity) bool {
	listed := who.namespace != "" && q.object(who.accountRef()) != nil
	return listed || q.inUse(who) || q.known.Exists != nil && q.known.Exists(who.user())
}

// isSystem reports whether an object is the platform's own, and so nobody's mistake.
func isSystem(o *event.Object) bool {
	return o.Labels["kubernetes.io/bootstrapping"] != "" || hasSystemName(o.Ref)
}

func hasSystemName(ref event.Ref) bool {
	builtIn := ref.Kind == event.ClusterRole && slices.Contains([]string{"cluster-admin", "admin", "edit", "view"}, ref.Name)
	return builtIn || strings.HasPrefix(ref.Name, "system:")
}

func (q *search) isSystemRole(ref event.Ref) bool {
	role := q.object(ref)
	return hasSystemName(ref) || role != nil && isSystem(role)
}
