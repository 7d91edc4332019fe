package rbac

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"analyzerd/internal/event"
)

const (
	anonymousUser   = "system:anonymous"
	authenticated   = "system:authenticated"
	unauthenticated = "system:unauthenticated"
	allAccounts     = "system:serviceaccounts"
)

// Allows reports whether rules allow a request for the named object, wherever they apply.
func Allows(rules []rbacv1.PolicyRule, permission event.Permission, name string) bool {
	wanted := permission.Rule()
	if permission.Path == "" {
		// Even if it is empty: the authorizer matches no name with the resourceName "".
		wanted.ResourceNames = []string{name}
	}
	covered, _ := validation.Covers(rules, []rbacv1.PolicyRule{wanted})
	return covered
}

// Reaches reports whether a binding applies where a request is made.
// A RoleBinding whose namespace is not stated is known to apply nowhere.
func Reaches(binding event.Ref, permission event.Permission) bool {
	return binding.Kind == event.ClusterRoleBinding || binding.Namespace != "" && binding.Namespace == scopeOf(permission)
}

// scopeOf is the namespace whose RoleBindings count for a permission, if any do.
func scopeOf(permission event.Permission) string {
	if permission.Path != "" {
		return ""
	}
	return permission.Namespace
}

// Names returns the first subject by which a binding names a user, who is in its implied groups and the given ones.
func Names(binding *event.Object, user string, groups ...string) (rbacv1.Subject, bool) {
	return firstSubject(binding, identitiesOf(user, groups))
}

func firstSubject(binding *event.Object, identities []identity) (rbacv1.Subject, bool) {
	for _, subject := range binding.Subjects {
		if slices.Contains(identities, namedBy(subject, binding)) {
			return subject, true
		}
	}
	return rbacv1.Subject{}, false
}

// SubjectOf is the subject that names a user and nobody else.
func SubjectOf(user string) rbacv1.Subject { return identityOf(user).subject() }

// identity is whom a subject means, however it is written.
type identity struct{ kind, namespace, name string }

func accountIn(namespace, name string) identity {
	return identity{rbacv1.ServiceAccountKind, namespace, name}
}

func group(name string) identity { return identity{kind: rbacv1.GroupKind, name: name} }

func accountsOf(namespace string) identity { return group(allAccounts + ":" + namespace) }

func identityOf(user string) identity {
	if account, ok := event.AccountOf(user); ok && account.Namespace != "" {
		return accountIn(account.Namespace, account.Name)
	}
	return identity{kind: rbacv1.UserKind, name: user}
}

func namedBy(subject rbacv1.Subject, binding *event.Object) identity {
	switch {
	case subject.Kind == rbacv1.UserKind:
		return identityOf(subject.Name)
	case subject.Kind != rbacv1.ServiceAccountKind:
		return identity{kind: subject.Kind, name: subject.Name}
	case subject.Namespace == "":
		return accountIn(binding.Namespace, subject.Name)
	}
	return accountIn(subject.Namespace, subject.Name)
}

// identitiesOf lists the user, then its groups, with those that authentication adds.
func identitiesOf(user string, groups []string) []identity {
	self := identityOf(user)
	all := append(make([]identity, 0, len(groups)+4), self)
	if self.isAccount() {
		all = append(all, accountsOf(self.namespace), group(allAccounts))
	}
	for _, name := range groups {
		all = append(all, group(name))
	}
	switch {
	case user == anonymousUser:
		all = append(all, group(unauthenticated))
	case !slices.Contains(groups, unauthenticated):
		all = append(all, group(authenticated))
	}
	return all
}

func (i identity) isAccount() bool { return i.kind == rbacv1.ServiceAccountKind }

func (i identity) accountRef() event.Ref {
	return event.Ref{Kind: event.ServiceAccount, Namespace: i.namespace, Name: i.name}
}

func (i identity) user() string {
	if i.isAccount() {
		return event.AccountUser(i.namespace, i.name)
	}
	return i.name
}

func (i identity) subject() rbacv1.Subject {
	if i.isAccount() {
		return rbacv1.Subject{Kind: i.kind, Namespace: i.namespace, Name: i.name}
	}
	return rbacv1.Subject{Kind: i.kind, APIGroup: rbacv1.GroupName, Name: i.name}
}
