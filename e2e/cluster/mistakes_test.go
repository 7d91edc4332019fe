//go:build e2e

package cluster

import (
	"net/http"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"analyzerd/e2e/controlplane"
	"analyzerd/e2e/harness"
	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
)

const (
	appName        = "router"
	otherNamespace = "kube-public"
)

// mistake is an install of an account, a role and a binding, with one thing wrong.
type mistake struct {
	namespace string
	sort      rbac.Sort
	role      rbacv1.ClusterRole
	binding   rbacv1.RoleBinding
	// runsAs is the pod's account, if that is not appName.
	runsAs  string
	refused rbac.Request
	// gains is all that the correction may and must give: in gainsIn or, for "", everywhere.
	gains   []rbacv1.PolicyRule
	gainsIn string
	// void is what the account may lose, as it never allowed anything.
	void []rbacv1.PolicyRule
}

func allow(verbs, group, resource string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: strings.Split(verbs, ","), APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: names}
}

// sound is an install that works, across the cluster or in its namespace, until spoil changes it.
func sound(namespace string, sort rbac.Sort, kind event.Kind, spoil func(*mistake)) mistake {
	role := event.RefTo(kind, namespace, namespace+"-"+appName)
	meta := metav1.ObjectMeta{Namespace: role.Namespace, Name: role.Name}
	rules := func() []rbacv1.PolicyRule {
		return []rbacv1.PolicyRule{allow("get,list,watch", "", "pods"), allow("get,delete", "", "secrets")}
	}
	m := mistake{
		namespace: namespace, sort: sort, gains: rules(), gainsIn: role.Namespace,
		role: rbacv1.ClusterRole{ObjectMeta: meta, Rules: rules()},
		binding: rbacv1.RoleBinding{
			ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: string(kind), Name: role.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: appName}},
		},
		refused: rbac.Request{Permission: event.Permission{Verb: "list", Resource: "pods", Namespace: role.Namespace}},
	}
	spoil(&m)
	return m
}

func mistakes() []mistake {
	return []mistake{
		sound("subject-namespace", rbac.WrongSubject, event.ClusterRole, func(m *mistake) { m.binding.Subjects[0].Namespace = "default" }),
		sound("subject-spelling", rbac.WrongSubject, event.Role, func(m *mistake) { m.binding.Subjects[0].Name = "ruoter" }),
		sound("subject-kind", rbac.WrongSubject, event.ClusterRole, func(m *mistake) {
			m.binding.Subjects[0] = rbacv1.Subject{Kind: rbacv1.UserKind, Name: appName}
		}),
		sound("role-name", rbac.MissingRole, event.ClusterRole, func(m *mistake) { m.role.Name += "-role" }),
		sound("role-kind", rbac.MissingRole, event.Role, func(m *mistake) { m.role.Namespace = "" }),
		sound("role-absent", rbac.MissingRole, event.Role, func(m *mistake) {
			m.role, m.gains = rbacv1.ClusterRole{}, []rbacv1.PolicyRule{allow("list,watch", "", "pods")}
		}),
		sound("rule-resource", rbac.WrongRule, event.ClusterRole, func(m *mistake) {
			m.role.Rules[0].Resources = []string{"pod"}
			m.gains, m.void = m.gains[:1], m.role.Rules[:1]
		}),
		sound("rule-verb", rbac.WrongRule, event.Role, func(m *mistake) {
			m.role.Rules[0].Verbs[1] = "LIST"
			m.gains, m.void = []rbacv1.PolicyRule{allow("list", "", "pods")}, []rbacv1.PolicyRule{allow("LIST", "", "pods")}
		}),
		sound("rule-group", rbac.WrongRule, event.Role, func(m *mistake) {
			m.role.Rules[0].Resources = []string{"pods", "jobs"}
			m.refused.Group, m.refused.Resource = "batch", "jobs"
			m.gains, m.void = []rbacv1.PolicyRule{allow("get,list,watch", "batch", "jobs")}, []rbacv1.PolicyRule{allow("get,list,watch", "", "jobs")}
		}),
		sound("rule-names", rbac.WrongRule, event.Role, func(m *mistake) {
			m.role.Rules[0] = allow("get,update", "", "serviceaccounts", "old")
			m.refused.Verb, m.refused.Resource, m.refused.Name = "get", "serviceaccounts", appName
			m.gains = []rbacv1.PolicyRule{allow("get,update", "", "serviceaccounts", appName)}
		}),
		sound("rule-create", rbac.WrongRule, event.Role, func(m *mistake) {
			m.role.Rules[0] = allow("get,create", "", "configmaps", "lock")
			m.refused.Verb, m.refused.Resource = "create", "configmaps"
			m.gains = []rbacv1.PolicyRule{allow("create", "", "configmaps")}
		}),
		sound("scope-cluster", rbac.WrongScope, event.Role, func(m *mistake) { m.refused.Namespace, m.gains, m.gainsIn = "", m.gains[:1], "" }),
		sound("scope-namespace", rbac.WrongScope, event.Role, func(m *mistake) {
			m.refused.Namespace, m.gains, m.gainsIn = otherNamespace, m.gains[:1], otherNamespace
		}),
		sound("scope-binding", rbac.WrongScope, event.ClusterRole, func(m *mistake) {
			m.binding.Namespace, m.role.Rules, m.gains = m.namespace, m.role.Rules[:1], m.gains[:1]
		}),
		sound("no-account", rbac.DefaultAccount, event.ClusterRole, func(m *mistake) { m.runsAs, m.gains = "default", nil }),
	}
}

func (m mistake) account(name string) event.Ref {
	return event.RefTo(event.ServiceAccount, m.namespace, name)
}

func (m mistake) atFault() event.Ref {
	switch m.sort {
	case rbac.DefaultAccount:
		return m.account(appName)
	case rbac.WrongRule:
		return roleAt(m.role.ObjectMeta)
	}
	return bindingAt(m.binding.ObjectMeta)
}

func (m mistake) install(t *testing.T, admin *controlplane.Client) {
	t.Helper()
	admin.Create(t, event.RefTo(event.Namespace, "", m.namespace), "", "")
	admin.Create(t, m.account(appName), "", "")
	harness.Await(t, patience, "the default account", func() error {
		_, err := admin.Try(http.MethodGet, controlplane.Path(m.account("default")), nil)
		return err
	})
	if m.role.Name != "" {
		createRole(t, admin, m.role)
	}
	createBinding(t, admin, m.binding.ObjectMeta, m.binding.RoleRef, m.binding.Subjects...)
}
