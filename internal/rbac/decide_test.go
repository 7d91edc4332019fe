package rbac

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/event"
)

func TestAllows(t *testing.T) {
	for _, c := range []struct {
		rule    rbacv1.PolicyRule
		request string
		want    bool
	}{
		{readPods, "get pods web one", true},
		{readPods, "delete pods", false},
		{readPods, "get pods/log", false},
		{readPods, "get pods.metrics.k8s.io", false},
		{rule("*", "*", "*"), "get pods/log", true},
		{rule("*", "*", "*"), "get /metrics", false},
		{rule("get", "*", "*/scale"), "get deployments.apps/scale", true},
		{rule("get", "*", "*/scale"), "get scale", false},
		{rule("get", "", "pods/*"), "get pods/log", false},
		{rule("*", "", "pods", "one"), "get pods web one", true},
		{rule("*", "", "pods", "one"), "list pods web", false},
		{rule("*", "", "pods", "*"), "get pods web one", false},
		{rule("*", "", "pods", ""), "list pods web", true},
		{urlRule("/metrics"), "get /metrics/slis", false},
		{urlRule("/metrics/*"), "get /metrics/slis", true},
	} {
		if r := ask(c.request); Allows([]rbacv1.PolicyRule{c.rule}, r.Permission, r.Name) != c.want {
			t.Errorf("%v allows %q: want %v", c.rule, c.request, c.want)
		}
	}
}

func TestDecide(t *testing.T) {
	reader := role("reader", readPods, urlRule("/metrics"))
	via := func(name string, subject rbacv1.Subject) objects {
		return objects{reader, binding(name, "reader", subject)}
	}
	top := func(rules ...rbacv1.PolicyRule) *event.Object {
		return labelled(aggregating(role("top", rules...), "to-top"), "to-middle")
	}
	middle, bound := labelled(aggregating(role("middle"), "to-middle"), "to-top"), binding("b", "top", me)
	source := labelled(role("source", readPods), "to-middle")
	for name, c := range map[string]struct {
		objects objects
		covers  Coverage
		request string
		want    Answer
	}{
		"by account":                    {via("b", me), pasted, "list pods web", Allowed},
		"by user name":                  {via("b", person(router)), pasted, "list pods", Allowed},
		"by all accounts":               {via("b", group(allAccounts).subject()), pasted, "list pods", Allowed},
		"by being authenticated":        {via("b", group(authenticated).subject()), pasted, "list pods", Allowed},
		"another namespace's accounts":  {via("b", accountsOf("web").subject()), Complete, "list pods", Denied},
		"a group named as the user":     {via("b", group(router).subject()), Complete, "list pods", Denied},
		"subject in binding's":          {via("ingress/b", sa("/router")), Complete, "list pods ingress", Allowed},
		"subject in another namespace":  {via("web/b", sa("/router")), Complete, "list pods web", Denied},
		"subject in none":               {via("b", sa("/router")), Complete, "list pods", Denied},
		"RoleBinding, whole cluster":    {via("web/b", me), Complete, "list pods", Denied},
		"RoleBinding, URL":              {via("web/b", me), Complete, "get /metrics web", Denied},
		"unplaced, whole cluster":       {via("/b", me), Complete, "list pods", Denied},
		"unplaced, namespace":           {via("/b", me), pasted, "list pods ingress", CannotTell},
		"a Role for the whole cluster":  {objects{role("/r", readPods), binding("b", "/r", me)}, Complete, "list pods", Denied},
		"the later version counts":      {append(via("b", me), binding("b", "reader")), Complete, "list pods", Denied},
		"role absent":                   {objects{bound}, Complete, "list pods", Denied},
		"role not covered":              {objects{bound}, allBut(event.ClusterRole), "list pods", CannotTell},
		"role out of reach not covered": {objects{binding("web/b", "web/r", me)}, allBut(event.Role), "list pods shop", Denied},
		"bindings not covered":          {nil, allBut(event.RoleBinding), "list pods web", CannotTell},
		"bindings that do not matter":   {nil, allBut(event.RoleBinding), "list pods", Denied},
		"no coverage":                   {nil, nil, "list pods", CannotTell},
		"aggregated in a cycle":         {objects{top(), middle, source, bound}, Complete, "list pods", Allowed},
		"an empty cycle":                {objects{top(), middle, bound}, Complete, "list pods", Denied},
		"sources not covered":           {objects{top(), bound}, allBut(event.ClusterRole), "list pods", CannotTell},
		"stored rules count":            {objects{top(urlRule("/")), middle, source, bound}, Complete, "list pods", Denied},
	} {
		if got, _ := NewSet(c.objects, c.covers).Decide(ask(c.request)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestDecideForPeople(t *testing.T) {
	set := NewSet(objects{role("r", readPods), binding("b", "r", group("staff").subject()), binding("web/b", "r", group(authenticated).subject())}, Complete)
	for _, c := range []struct {
		user    string
		groups  []string
		request string
		want    Answer
	}{
		{"kim", []string{"staff"}, "list pods", Allowed},
		{"kim", []string{"guests"}, "list pods", Denied},
		{"kim", nil, "list pods", CannotTell},
		{"kim", nil, "list pods web", Allowed},
		{anonymousUser, nil, "list pods web", Denied},
	} {
		if got, _ := set.Decide(Request{User: c.user, Groups: c.groups, Permission: ask(c.request).Permission}); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestGrants(t *testing.T) {
	ours := accountsOf("ingress").subject()
	wide, narrow := binding("wide", "r", ours, me), binding("web/narrow", "r", me, me)
	set := NewSet(objects{narrow, wide, binding("other", "r", sa("web/router")), role("r", readPods)}, Complete)
	want := []event.Grant{{Binding: wide.Ref, Role: wide.RoleRef, Group: ours.Name}, {Binding: narrow.Ref, Role: narrow.RoleRef}}
	if diff := cmp.Diff(want, set.Grants(router)); diff != "" {
		t.Error(diff)
	}
	if _, got := set.Decide(ask("list pods web")); got != want[0] {
		t.Errorf("allowed by %v, want %v", got, want[0])
	}
	if got, _ := Names(narrow, router); got != SubjectOf(router) {
		t.Errorf("named by %v", got)
	}
}
