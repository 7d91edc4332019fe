package rbac

import "analyzerd/internal/event"

// Request is a question to the authorizer.
type Request struct {
	User string
	// Groups come on top of those that the user name implies. A person's cannot be
	// inferred, so a person is never Denied unless at least one is stated.
	Groups []string
	event.Permission
	// Name is the object's name as the authorizer sees it. A POST to a collection has none.
	Name string
}

// Answer is what a Set says to a Request.
type Answer string

// The answers. CannotTell means that nothing at hand allows the request, and something else might.
const (
	Allowed    Answer = "allowed"
	Denied     Answer = "denied"
	CannotTell Answer = "cannot-tell"
)

// Decide answers a request, with a grant if it is Allowed. Like the API server it prefers a
// ClusterRoleBinding to a RoleBinding. Among several of one kind the server's choice is arbitrary.
func (s *Set) Decide(r Request) (Answer, event.Grant) {
	identities := identitiesOf(r.User, r.Groups)
	complete := identities[0].isAccount() || r.User == anonymousUser || len(r.Groups) > 0
	for _, scope := range scopesOf(r.Permission) {
		complete = complete && s.covers(bindingKind(scope), scope)
		for _, named := range identities {
			for _, binding := range s.bindingsIn(scope, named) {
				rules, all := s.Rules(binding.RoleRef)
				if Allows(rules, r.Permission, r.Name) {
					return Allowed, grantOf(binding, identities)
				}
				complete = complete && all
			}
		}
	}
	if !complete {
		return CannotTell, event.Grant{}
	}
	return Denied, event.Grant{}
}

// scopesOf lists where a binding can be that reaches a permission: "" is the cluster.
func scopesOf(permission event.Permission) []string {
	if namespace := scopeOf(permission); namespace != "" {
		return []string{"", namespace}
	}
	return []string{""}
}

func bindingKind(scope string) event.Kind {
	if scope == "" {
		return event.ClusterRoleBinding
	}
	return event.RoleBinding
}
