// Package rbac says what a set of roles and bindings allows, as the API server's RBAC
// authorizer does, and which one mistake keeps it from allowing more. It does no I/O.
package rbac

import (
	"cmp"
	"slices"
	"sort"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/event"
)

// Coverage reports whether a Set holds every object of a kind in a namespace.
// The namespace is empty for a cluster-scoped kind.
type Coverage func(kind event.Kind, namespace string) bool

// Complete is the Coverage of a Set that lacks nothing.
func Complete(event.Kind, string) bool { return true }

// Set is the RBAC of one cluster at one moment. It is safe for concurrent use.
type Set struct {
	covers  Coverage
	objects map[event.Ref]*event.Object
	// bindings are sorted by namespace and name, so that those of one scope can be cut out.
	bindings   map[identity][]*event.Object
	aggregates map[*event.Object]func() aggregate
	// unplaced holds the namespaced objects that state no namespace, as in a manifest.
	unplaced []*event.Object
	// leads is built by the first search for a near miss, as most Sets see none.
	leads func() *leads
}

// NewSet indexes roles, bindings, ServiceAccounts and Namespaces, which must not change afterwards.
// Of two objects with one name the later counts. A nil Coverage covers nothing.
//
// A namespaced object that states no namespace allows nothing, since it may be
// anywhere or nowhere. Only the search for a near miss looks at it.
func NewSet(objects []*event.Object, covers Coverage) *Set {
	if covers == nil {
		covers = func(event.Kind, string) bool { return false }
	}
	s := &Set{
		covers:     covers,
		objects:    make(map[event.Ref]*event.Object, len(objects)),
		bindings:   make(map[identity][]*event.Object, len(objects)/3),
		aggregates: map[*event.Object]func() aggregate{},
	}
	s.leads = sync.OnceValue(s.findLeads)
	replaced := false
	for _, o := range objects {
		before := len(s.objects)
		s.objects[o.Ref] = o
		replaced = replaced || len(s.objects) == before
	}
	clusterRoles := sync.OnceValue(s.clusterRoles)
	for _, o := range objects {
		switch {
		case o.Group != "", replaced && s.objects[o.Ref] != o:
		case o.Kind == event.ClusterRoleBinding && o.RoleRef.Kind == event.Role: // The API server stores none.
		case isUnplaced(o.Ref):
			s.unplaced = append(s.unplaced, o)
		case o.Kind.IsBinding():
			for _, subject := range o.Subjects {
				named := namedBy(subject, o)
				s.bindings[named] = append(s.bindings[named], o)
			}
		case len(o.Aggregates) > 0:
			s.aggregates[o] = sync.OnceValue(func() aggregate { return gather(o, clusterRoles()) })
		}
	}
	for named, bindings := range s.bindings {
		if len(bindings) > 1 {
			slices.SortFunc(bindings, byName)
			s.bindings[named] = slices.Compact(bindings)
		}
	}
	return s
}

func isUnplaced(ref event.Ref) bool {
	return ref.Namespace == "" && (ref.Kind == event.Role || ref.Kind == event.RoleBinding || ref.Kind == event.ServiceAccount)
}

func byName(a, b *event.Object) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// bindingsIn lists the RoleBindings of a namespace that name someone or, for "", the ClusterRoleBindings.
func (s *Set) bindingsIn(namespace string, named identity) []*event.Object {
	all := s.bindings[named]
	from := sort.Search(len(all), func(i int) bool { return all[i].Namespace >= namespace })
	to := sort.Search(len(all), func(i int) bool { return all[i].Namespace > namespace })
	return all[from:to:to]
}

// Rules returns what a role is known to allow, and whether that is all.
// A role that is known to be absent allows nothing, and that is all.
// An aggregated role is gathered from its sources only if it was given without rules.
func (s *Set) Rules(ref event.Ref) (rules []rbacv1.PolicyRule, complete bool) {
	switch role := s.objects[ref]; {
	case role == nil:
		return nil, s.coversRef(ref)
	case awaitsAggregation(role):
		gathered := s.aggregates[role]
		if gathered == nil {
			return nil, false
		}
		return gathered().rules, s.covers(event.ClusterRole, "")
	default:
		return role.Rules, true
	}
}

func (s *Set) coversRef(ref event.Ref) bool {
	return !isUnplaced(ref) && s.covers(ref.Kind, ref.Namespace)
}

// Grants lists the bindings that name a user, in any scope and whether or not their roles exist.
func (s *Set) Grants(user string, groups ...string) []event.Grant {
	identities := identitiesOf(user, groups)
	var bindings []*event.Object
	for _, named := range identities {
		bindings = append(bindings, s.bindings[named]...)
	}
	slices.SortFunc(bindings, byName)
	var grants []event.Grant
	for _, binding := range slices.Compact(bindings) {
		grants = append(grants, grantOf(binding, identities))
	}
	return grants
}

func grantOf(binding *event.Object, identities []identity) event.Grant {
	grant := event.Grant{Binding: binding.Ref, Role: binding.RoleRef}
	if subject, _ := firstSubject(binding, identities); subject.Kind == rbacv1.GroupKind {
		grant.Group = subject.Name
	}
	return grant
}
