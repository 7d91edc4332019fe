package rbac

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
)

// powers are the rights with which an account can get any other.
var powers = []struct {
	name                     string
	verbs, groups, resources []string
}{
	{"access to Secrets", nil, []string{""}, []string{"secrets"}},
	{"the right to escalate roles", []string{"escalate"}, []string{rbacv1.GroupName}, []string{"roles", "clusterroles"}},
	{"the right to bind roles", []string{"bind"}, []string{rbacv1.GroupName}, []string{"roles", "clusterroles"}},
	{"the right to impersonate", []string{"impersonate"}, nil, nil},
}

// Powers names the dangerous rights among rules: Secrets, escalate, bind and impersonate.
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
