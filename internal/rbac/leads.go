package rbac

import "analyzerd/internal/event"

// leads indexes the loose ends of a Set, which are where a search for a near miss starts.
type leads struct {
	// strays are the accounts that bindings name and the Set does not hold, by name and the bindings' scope.
	strays map[scopedName][]identity
	// named are all accounts that bindings name, by their namespace.
	named map[string][]identity
	// accounts are the ServiceAccounts that the Set holds, by name.
	accounts map[string][]identity
	// unbound are the roles to which no binding refers, by namespace.
	unbound map[string][]event.Ref
	// inhabited are the namespaces that some object shows to exist.
	inhabited map[string]bool
}

type scopedName struct{ scope, name string }

func (s *Set) findLeads() *leads {
	l := &leads{
		strays: map[scopedName][]identity{}, named: map[string][]identity{}, accounts: map[string][]identity{},
		unbound: map[string][]event.Ref{}, inhabited: map[string]bool{},
	}
	for who, bindings := range s.bindings {
		if !who.isAccount() {
			continue
		}
		l.named[who.namespace] = append(l.named[who.namespace], who)
		if who.namespace != "" && s.objects[who.accountRef()] != nil {
			continue
		}
		for i, binding := range bindings {
			if i == 0 || binding.Namespace != bindings[i-1].Namespace {
				key := scopedName{binding.Namespace, who.name}
				l.strays[key] = append(l.strays[key], who)
			}
		}
	}
	bound := map[*event.Object]bool{}
	for _, o := range s.objects {
		switch {
		case o.Kind == event.Namespace:
			l.inhabited[o.Name] = true
		case o.Namespace != "":
			l.inhabited[o.Namespace] = true
		}
		if o.Kind == event.ServiceAccount && o.Group == "" && o.Namespace != "" {
			l.accounts[o.Name] = append(l.accounts[o.Name], accountIn(o.Namespace, o.Name))
		}
		if o.Kind.IsBinding() {
			bound[s.objects[o.RoleRef]] = true
		}
	}
	for ref, o := range s.objects {
		if ref.Kind.IsRole() && ref.Group == "" && !isUnplaced(ref) && !bound[o] {
			l.unbound[ref.Namespace] = append(l.unbound[ref.Namespace], ref)
		}
	}
	return l
}
