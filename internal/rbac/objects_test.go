package rbac

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"analyzerd/internal/event"
)

// The tests' account.
const router = "system:serviceaccount:ingress:router"

type objects = []*event.Object

// ref reads "name" as cluster-scoped, "namespace/name" as namespaced, and "/name" as not stating its namespace.
func ref(name string, cluster, namespaced event.Kind) event.Ref {
	if namespace, name, ok := strings.Cut(name, "/"); ok {
		return event.Ref{Kind: namespaced, Namespace: namespace, Name: name}
	}
	return event.Ref{Kind: cluster, Name: name}
}

func role(name string, rules ...rbacv1.PolicyRule) *event.Object {
	return &event.Object{Ref: ref(name, event.ClusterRole, event.Role), Rules: rules}
}

func binding(name, role string, subjects ...rbacv1.Subject) *event.Object {
	return &event.Object{Ref: ref(name, event.ClusterRoleBinding, event.RoleBinding), RoleRef: ref(role, event.ClusterRole, event.Role), Subjects: subjects}
}

func account(name string) *event.Object {
	return &event.Object{Ref: ref(name, "", event.ServiceAccount)}
}

func sa(name string) rbacv1.Subject {
	r := account(name).Ref
	return accountIn(r.Namespace, r.Name).subject()
}

func person(name string) rbacv1.Subject { return identity{kind: rbacv1.UserKind, name: name}.subject() }

func rule(verbs, groups, resources string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: strings.Split(verbs, ","), APIGroups: strings.Split(groups, ","), Resources: strings.Split(resources, ","), ResourceNames: names}
}

func urlRule(path string) rbacv1.PolicyRule { return event.Permission{Verb: "get", Path: path}.Rule() }

func labelled(o *event.Object, label string) *event.Object {
	o.Labels = map[string]string{label: "true"}
	return o
}

func aggregating(o *event.Object, label string) *event.Object {
	o.Aggregates = []metav1.LabelSelector{{MatchLabels: map[string]string{label: "true"}}}
	return o
}

// ask reads "verb resource.group/subresource [namespace [name]]" or "verb /path [namespace]" as the router's request.
func ask(text string) Request {
	words := append(strings.Fields(text), "", "")
	r := Request{User: router, Permission: event.Permission{Verb: words[0], Namespace: words[2]}, Name: words[3]}
	if strings.HasPrefix(words[1], "/") {
		r.Path = words[1]
		return r
	}
	r.Resource, r.Subresource, _ = strings.Cut(words[1], "/")
	r.Resource, r.Group, _ = strings.Cut(r.Resource, ".")
	return r
}

func pasted(event.Kind, string) bool { return false }

func allBut(lacking event.Kind) Coverage {
	return func(kind event.Kind, _ string) bool { return kind != lacking }
}

var (
	me       = sa("ingress/router")
	readPods = rule("get,list,watch", "", "pods")
)
