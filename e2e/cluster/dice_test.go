//go:build e2e

package cluster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"analyzerd/e2e/controlplane"
	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
)

// dice draws from few words, so that rules and requests often meet and often just miss.
type dice struct{ *rand.Rand }

var testNamespaces = []string{"red", "green", "blue"}

func (d dice) one(words ...string) string { return words[d.IntN(len(words))] }

func (d dice) some(words ...string) (drawn []string) {
	for range 1 + d.IntN(3) {
		drawn = append(drawn, d.one(words...))
	}
	return drawn
}

func (d dice) account() string { return d.one("a", "b", "c", "d") }

func (d dice) user() string {
	if d.IntN(4) == 0 {
		return d.one("kim", "a", "staff", "system:anonymous")
	}
	return event.AccountUser(d.one(testNamespaces...), d.account())
}

func (d dice) rules(urls bool) (rules []rbacv1.PolicyRule) {
	for range 1 + d.IntN(3) {
		rule := rbacv1.PolicyRule{Verbs: d.some("get", "list", "create", "delete", "*")}
		if urls && d.IntN(4) == 0 {
			rule.NonResourceURLs = d.some("/logs", "/logs/*", "/logs*", "/logs/a", "/debug/**", "/debug", "*")
		} else {
			rule.APIGroups = d.some("", "apps", "example.com", "*")
			rule.Resources = d.some("pods", "gears", "secrets", "pods/log", "gears/scale", "*/scale", "pods/*", "*/*", "*")
			if d.IntN(3) == 0 {
				rule.ResourceNames = d.some("x", "y", "*", "")
			}
		}
		rules = append(rules, rule)
	}
	return rules
}

func (d dice) subject(namespace string) rbacv1.Subject {
	switch n := d.IntN(12); {
	case n == 0:
		return rbacv1.Subject{Kind: rbacv1.GroupKind, Name: d.one("system:authenticated", "system:unauthenticated", "system:serviceaccounts")}
	case n < 3:
		return rbacv1.Subject{Kind: rbacv1.GroupKind, Name: d.one("staff", "guests", "system:serviceaccounts:"+d.one(testNamespaces...), d.user())}
	case n < 6:
		return rbacv1.Subject{Kind: rbacv1.UserKind, Name: d.user()}
	case n < 8 && namespace != "":
		return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Name: d.account()}
	}
	return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: d.one(testNamespaces...), Name: d.account()}
}

func (d dice) populate(t *testing.T, admin *controlplane.Client) {
	t.Helper()
	roles := []rbacv1.RoleRef{{Kind: "ClusterRole", Name: "absent"}, {Kind: "ClusterRole", Name: "view"}}
	for i := range 20 {
		meta := metav1.ObjectMeta{Name: fmt.Sprint("plain-", i), Labels: map[string]string{"part": fmt.Sprint(i % 10)}}
		roles = append(roles, createRole(t, admin, rbacv1.ClusterRole{ObjectMeta: meta, Rules: d.rules(true)}))
	}
	// The first two select each other, and the others a random one, which may be themselves.
	for i, next := range []int{1, 0, d.IntN(5), d.IntN(5), d.IntN(5)} {
		roles = append(roles, createRole(t, admin, rbacv1.ClusterRole{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("aggregate-", i), Labels: map[string]string{"whole": fmt.Sprint(i)}},
			AggregationRule: &rbacv1.AggregationRule{ClusterRoleSelectors: []metav1.LabelSelector{
				{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "part", Operator: metav1.LabelSelectorOpIn, Values: []string{fmt.Sprint(d.IntN(10))}}}},
				{MatchLabels: map[string]string{"whole": fmt.Sprint(next)}},
			}},
		}))
	}
	for _, namespace := range append([]string{""}, testNamespaces...) {
		reachable := slices.Clone(roles)
		if namespace != "" {
			admin.Create(t, event.RefTo(event.Namespace, "", namespace), "", "")
			reachable = append(reachable, rbacv1.RoleRef{Kind: "Role", Name: "plain-19"}) // Only a ClusterRole has this name.
			for i := range 12 {
				meta := metav1.ObjectMeta{Name: fmt.Sprint("plain-", i), Namespace: namespace}
				reachable = append(reachable, createRole(t, admin, rbacv1.ClusterRole{ObjectMeta: meta, Rules: d.rules(false)}))
			}
		}
		for i := range 20 {
			meta := metav1.ObjectMeta{Name: fmt.Sprint("binding-", i), Namespace: namespace}
			createBinding(t, admin, meta, reachable[d.IntN(len(reachable))], d.subject(namespace), d.subject(namespace))
		}
	}
}

func (d dice) request() rbac.Request {
	r := rbac.Request{User: d.user(), Permission: event.Permission{Verb: d.one("get", "get", "list", "create", "delete", "patch", "*")}}
	if !strings.HasPrefix(r.User, "system:") || d.IntN(10) == 0 {
		r.Groups = d.some("staff", "guests", "nobody")
	}
	if d.IntN(6) == 0 {
		r.Path = d.one("/logs", "/logs/", "/logs/a", "/logsink", "/debug", "/debug/a/b", "/healthz", "/apis/apps")
		return r
	}
	r.Group, r.Resource = d.one("", "apps", "example.com", "*"), d.one("pods", "gears", "secrets", "scale", "*")
	r.Subresource, r.Name = d.one("", "", "", "log", "scale", "*"), d.one("", "x", "y", "z")
	r.Namespace = d.one("", "elsewhere", d.one(testNamespaces...), d.one(testNamespaces...), d.one(testNamespaces...))
	return r
}
