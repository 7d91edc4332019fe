package rbac

import (
	"slices"

	"analyzerd/internal/event"

	rbacv1 "k8s.io/api/rbac/v1"
)

// powers are the rights with which an account can get any other.
var powers = []struct {
	name                     string
	verbs, groups, resources []string
}{
	{"access to Secrets", nil, []string{""}, []string{"secrets"}},
	{"the right to run commands in pods", []string{"create", "get"}, []string{""}, []string{"pods/exec", "pods/attach", "nodes/proxy"}},
	{"the right to make accounts' tokens", []string{"create"}, []string{""}, []string{"serviceaccounts/token"}},
	{"the right to escalate roles", []string{"escalate"}, []string{rbacv1.GroupName}, []string{"roles", "clusterroles"}},
	{"the right to bind roles", []string{"bind"}, []string{rbacv1.GroupName}, []string{"roles", "clusterroles"}},
	{"the right to impersonate", []string{"impersonate"}, nil, nil},
}

// Powers names the dangerous rights among rules: those with which an account can get others.
func Powers(rules []rbacv1.PolicyRule) []string {
	meets := func(have, want []string) bool {
		return want == nil || slices.ContainsFunc(have, func(word string) bool { return word == "*" || slices.Contains(want, word) })
	}
	var names []string
	for _, p := range powers {
		if slices.ContainsFunc(rules, func(r rbacv1.PolicyRule) bool {
			// A rule for everything in one API group does not reach the users, groups and accounts of the core group.
			reaches := p.groups != nil || slices.Contains(r.Verbs, "impersonate") ||
				meets(r.APIGroups, []string{""}) && meets(r.Resources, []string{"users", "groups", "serviceaccounts"})
			return reaches && meets(r.Verbs, p.verbs) && meets(r.APIGroups, p.groups) && meets(r.Resources, p.resources)
		}) {
			names = append(names, p.name)
		}
	}
	return names
}

// BuiltinPowers returns the dangerous rules that Kubernetes gives a role of its own, or nil.
func BuiltinPowers(role event.Ref) []rbacv1.PolicyRule {
	all := []string{"*"}
	switch {
	case role.Kind != event.ClusterRole:
	case role.Name == "cluster-admin":
		return []rbacv1.PolicyRule{{Verbs: all, APIGroups: all, Resources: all}}
	case role.Name == "admin", role.Name == "edit":
		return []rbacv1.PolicyRule{
			{Verbs: []string{"get", "create"}, APIGroups: []string{""}, Resources: []string{"secrets", "pods/exec", "serviceaccounts/token"}},
			{Verbs: []string{"impersonate"}, APIGroups: []string{""}, Resources: []string{"serviceaccounts"}},
		}
	}
	return nil
}
