package rbac

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/event"
)

type missCase struct {
	objects objects
	// covers is Complete, user the router and refused "list pods", unless set.
	covers        Coverage
	user, refused string
	known         Known
	// want is the sentence, or empty if nothing may be named. The rest is checked if apply is set.
	want    string
	differs Difference
	apply   objects
	deletes bool
}

func checkMisses(t *testing.T, sort Sort, cases map[string]missCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			if c.covers == nil {
				c.covers = Complete
			}
			var refused []Request
			for text := range strings.SplitSeq(cmp.Or(c.refused, "list pods"), ";") {
				refused = append(refused, ask(text))
			}
			got, ok := NewSet(c.objects, c.covers).NearMiss(cmp.Or(c.user, router), refused, c.known)
			if got.Sentence != c.want || ok != (c.want != "") || ok && got.Sort != sort {
				t.Fatalf("got %s: %s\nwant %s", got.Sort, got.Sentence, c.want)
			}
			if c.apply == nil {
				return
			}
			want := NearMiss{Sort: sort, Object: got.Object, Sentence: c.want, Difference: c.differs}
			for _, o := range c.apply {
				want.Apply = append(want.Apply, *o)
			}
			if c.deletes {
				want.Delete = []event.Ref{got.Object}
			}
			if diff := gocmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func only(user string) func(string) bool { return func(u string) bool { return u == user } }

const ingressDefault = "system:serviceaccount:ingress:default"

func TestWrongSubject(t *testing.T) {
	naming := func(subject rbacv1.Subject, more ...*event.Object) objects {
		return append(objects{role("r", readPods), binding("b", "r", person("kim"), subject)}, more...)
	}
	const inDefault = `ClusterRoleBinding b names the account in namespace "default", but it lives in "ingress".`
	checkMisses(t, WrongSubject, map[string]missCase{
		"namespace": {
			objects: naming(sa("default/router")), want: inDefault,
			differs: Difference{"subjects[1].namespace", "default", "ingress"}, apply: objects{binding("b", "r", person("kim"), me)},
		},
		"pasted":               {objects: naming(sa("default/router"), account("/router")), covers: pasted, want: inDefault},
		"nearer than a scope":  {objects: naming(sa("default/router"), binding("ingress/b", "r", me)), want: inDefault},
		"no namespace":         {objects: naming(sa("/router"), account("/router")), covers: pasted, want: `ClusterRoleBinding b names the account without its namespace, "ingress".`},
		"kind":                 {objects: naming(person("router")), want: `ClusterRoleBinding b names the User "router", but the account is the ServiceAccount ingress/router.`},
		"spelling":             {objects: naming(sa("ingress/ruoter")), want: `ClusterRoleBinding b names the account "ruoter", but it is called "router".`},
		"prefix":               {objects: naming(sa("ingress/prod-router")), want: `ClusterRoleBinding b names the account "prod-router", but it is called "router".`},
		"perhaps a sibling":    {objects: naming(sa("ingress/router-hooks")), covers: pasted},
		"a namesake exists":    {objects: naming(sa("web/router"), account("web/router"))},
		"a namesake is in use": {objects: naming(sa("web/router")), covers: pasted, known: Known{InUse: only("system:serviceaccount:web:router")}},
		"a person exists":      {objects: naming(person("router")), known: Known{Exists: only("router")}},
		"its namespace exists": {objects: naming(sa("web/router"), role("web/other")), covers: pasted},
		"accounts not listed":  {objects: naming(sa("web/router")), covers: allBut(event.ServiceAccount)},
		"another default":      {objects: naming(sa("web/default")), user: ingressDefault},
		"two as near":          {objects: naming(sa("web/router"), binding("c", "r", sa("shop/router")))},
		"not enough":           {objects: naming(sa("web/router")), refused: "list pods;list nodes"},
		"already allowed":      {objects: naming(sa("web/router"), binding("c", "r", group(allAccounts).subject()))},
		"out of reach":         {objects: objects{role("r", readPods), binding("web/b", "r", sa("web/router"))}, refused: "list pods web;list pods"},
		"cluster-admin":        {objects: objects{role("root", rule("*", "*", "*")), binding("b", "root", sa("web/router"))}},
		"the platform's":       {objects: objects{role("r", readPods), binding("system:router", "r", sa("kube-system/router"))}},
		"left by an old install": {objects: objects{
			role("old", rule("list", "", "pods,nodes,services")), binding("old", "old", sa("gone/router")),
			role("new", rule("list", "", "nodes,services")), binding("new", "new", me),
		}},
		"left by another program": {objects: naming(sa("gone/router"), role("own", urlRule("/")), binding("own", "own", me))},
		"one of its own bindings": {objects: naming(sa("default/router"), role("own", urlRule("/")), binding("b-urls", "own", me)), want: inDefault},
		"a namesake lacks it too": {objects: naming(sa("default/router"), account("web/router"))},
		"a namesake has its own":  {objects: naming(sa("default/router"), account("web/router"), binding("c", "r", sa("web/router"))), want: inDefault},
		"named after a namesake": {objects: objects{
			role("r", readPods), binding("web-router", "r", sa("default/router")), account("web/router"), binding("c", "r", sa("web/router")),
		}},
		"named after the account": {
			objects: objects{role("r", readPods), binding("ingress-router", "r", sa("default/router")), account("web/router")},
			want:    `ClusterRoleBinding ingress-router names the account in namespace "default", but it lives in "ingress".`,
		},
		"a manifest": {
			objects: objects{role("/r", readPods), binding("/b", "/r", sa("default/router"))}, covers: pasted, refused: "list pods ingress",
			want:    `RoleBinding b names the account in namespace "default", but it lives in "ingress".`,
			differs: Difference{"subjects[0].namespace", "default", "ingress"}, apply: objects{binding("ingress/b", "ingress/r", me)},
		},
		"a manifest that the listing lacks": {objects: objects{role("/r", readPods), binding("/b", "/r", sa("default/router"))}, refused: "list pods ingress"},
		"a correct manifest":                {objects: objects{role("/r", readPods), binding("/b", "/r", sa("/router"))}, covers: pasted, refused: "list pods ingress"},
	})
}

func TestMissingRole(t *testing.T) {
	dangling := binding("b", "reader", me)
	const (
		renamed = `ClusterRoleBinding b refers to the ClusterRole "reader", but the rules are in the ClusterRole "prod-reader".`
		absent  = `ClusterRoleBinding b refers to the ClusterRole "reader", which does not exist.`
	)
	checkMisses(t, MissingRole, map[string]missCase{
		"renamed": {
			objects: objects{dangling, role("prod-reader", readPods)}, want: renamed,
			differs: Difference{"roleRef.name", "reader", "prod-reader"}, apply: objects{binding("b", "prod-reader", me)}, deletes: true,
		},
		"pasted": {objects: objects{dangling, role("prod-reader", readPods)}, covers: pasted, want: renamed},
		"kind": {
			objects: objects{binding("web/b", "web/view", me), role("view", readPods)}, refused: "list pods web",
			want: `RoleBinding web/b refers to the Role "view", but the rules are in the ClusterRole "view".`,
		},
		"nothing like it": {
			objects: objects{dangling, role("unrelated", readPods)}, want: absent,
			differs: Difference{"roleRef.name", "reader", ""}, apply: objects{role("reader", rule("list,watch", "", "pods"))},
		},
		"the like one is another's": {objects: objects{dangling, role("prod-reader", readPods), binding("c", "prod-reader", person("kim"))}, want: absent},
		"the server says so":        {objects: objects{dangling}, covers: pasted, known: Known{Absent: []event.Ref{dangling.RoleRef}}, want: absent},
		"only not pasted":           {objects: objects{dangling}, covers: pasted},
		"two as near":               {objects: objects{dangling, role("prod-reader", readPods), role("test-reader", readPods)}},
		"an optional role":          {objects: objects{dangling, role("main", urlRule("/")), binding("main", "main", me)}},
		"the platform's":            {objects: objects{binding("b", "system:reader", me)}},
		"everybody's":               {objects: objects{binding("b", "reader", group(authenticated).subject())}},
		"a request for everything":  {objects: objects{dangling}, refused: "* *"},
	})
}

func TestWrongRule(t *testing.T) {
	with := func(rules ...rbacv1.PolicyRule) objects { return objects{role("r", rules...), binding("b", "r", me)} }
	const singular = `ClusterRole r has "pod" among its resources, where it should have "pods".`
	checkMisses(t, WrongRule, map[string]missCase{
		"resource, twice": {
			objects: with(rule("list", "", "nodes,pod"), rule("delete", "", "pod")), refused: "list pods;delete pods", want: singular,
			differs: Difference{"rules[0].resources", "pod", "pods"}, apply: objects{role("r", rule("list", "", "nodes,pods"), rule("delete", "", "pods"))},
		},
		"in a source": {
			objects: objects{aggregating(role("top", rule("list", "", "pod")), "up"), labelled(role("r", rule("list", "", "pod")), "up"), binding("b", "top", me)}, want: singular,
		},
		"verb": {objects: with(rule("LIST", "", "pods")), want: `ClusterRole r has "LIST" among its verbs, where it should have "list".`},
		"group": {
			objects: with(rule("list", "", "pods,jobs")), refused: "list jobs.batch",
			want:    `ClusterRole r allows jobs in API group "", but the account asks in "batch".`,
			differs: Difference{"rules[0].apiGroups", "", "batch"}, apply: objects{role("r", rule("list", "", "pods"), rule("list", "batch", "jobs"))},
		},
		"retired group": {
			objects: with(rule("list", "extensions", "deployments")), refused: "list deployments.apps",
			want:    `ClusterRole r allows deployments in API group "extensions", but the account asks in "apps".`,
			differs: Difference{"rules[0].apiGroups", "extensions", "apps"}, apply: objects{role("r", rule("list", "extensions,apps", "deployments"))},
		},
		"new domain": {
			objects: with(rule("list", "acme.example.com", "gears")), refused: "list gears.acme.io",
			want: `ClusterRole r allows gears in API group "acme.example.com", but the account asks in "acme.io".`,
		},
		"name": {
			objects: with(rule("get", "", "configmaps,secrets", "a")), refused: "get configmaps web b",
			want:    `ClusterRole r allows only the configmaps named "a", but the account asks for "b".`,
			differs: Difference{"rules[0].resourceNames", "a", "b"},
			apply:   objects{role("r", rule("get", "", "configmaps,secrets", "a"), rule("get", "", "configmaps", "b"))},
		},
		"create by name": {
			objects: with(rule("get,create", "", "configmaps", "a")), refused: "create configmaps web",
			want: `ClusterRole r limits create on configmaps by resourceNames, which a create never matches.`,
		},
		"a token of no name":    {objects: with(rule("create", "", "serviceaccounts/token", "a")), refused: "create serviceaccounts/token web"},
		"another's privileges":  {objects: with(rule("impersonate", "", "users", "kim")), refused: "impersonate users web root"},
		"a like subresource":    {objects: with(rule("get", "", "nodes/stats")), refused: "get nodes/status"},
		"a like resource":       {objects: with(rule("list", "example.com", "routes")), refused: "list routers.example.com"},
		"list beyond names":     {objects: with(rule("list", "", "pods", "a"))},
		"another real resource": {objects: with(readPods), refused: "list pods.metrics.k8s.io"},
		"another project's":     {objects: with(rule("list", "extensions", "ingresses")), refused: "list ingresses.config.example.com"},
		"a verb is lacking":     {objects: with(rule("get", "", "pods"))},
		"a subresource lacks":   {objects: with(readPods), refused: "get pods/log"},
		"two mistakes in one":   {objects: with(rule("list", "apps", "pod"))},
		"two mistakes":          {objects: with(rule("list", "", "pod,node")), refused: "list pods;list nodes"},
		"out of reach":          {objects: objects{role("r", rule("list", "", "pod")), binding("web/b", "r", me)}},
		"the platform's":        {objects: objects{labelled(role("r", rule("list", "", "pod")), "kubernetes.io/bootstrapping"), binding("b", "r", me)}},
	})
}

func TestWrongScope(t *testing.T) {
	broad := objects{role("ingress/r", rule("*", "", "pods,secrets"), rule("get", "", "configmaps", "a")), binding("ingress/b", "ingress/r", me)}
	const (
		made   = "b-for-ingress-router"
		across = "RoleBinding ingress/b allows this only in its own namespace, but the account asks across the cluster."
	)
	controller := objects{
		role("ingress/r", rule("get,list,update", ",coordination.k8s.io", "configmaps,leases"), rule("create", "", "events")), binding("ingress/b", "ingress/r", me),
		role("work", readPods), binding("work", "work", me),
	}
	in := func(namespace string) objects { return objects{role("r", readPods), binding(namespace+"/b", "r", me)} }
	kind := Difference{"kind", "RoleBinding", "ClusterRoleBinding"}
	checkMisses(t, WrongScope, map[string]missCase{
		"only what was refused": {objects: broad, refused: "list pods web;list pods", want: across, differs: kind, apply: objects{role(made, readPods), binding(made, made, me)}},
		"a name that is taken": {
			objects: slices.Concat(broad, objects{role(made)}), want: across, differs: kind, apply: objects{role(made+"-2", readPods), binding(made+"-2", made+"-2", me)},
		},
		"the whole ClusterRole": {
			objects: objects{role("r", readPods), binding("ingress/b", "r", me)}, want: across, differs: kind, apply: objects{binding(made, "r", me)}, deletes: true,
		},
		"others keep theirs": {
			objects: objects{role("r", readPods), binding("ingress/b", "r", me, person("kim"))}, want: across, differs: kind, apply: objects{binding(made, "r", me)},
		},
		"another namespace": {
			objects: broad, refused: "get configmaps web a", want: `RoleBinding ingress/b allows this only in its own namespace, but the account asks in "web".`,
			differs: Difference{"metadata.namespace", "ingress", "web"},
			apply:   objects{role("web/"+made, rule("get", "", "configmaps", "a")), binding("web/"+made, "web/"+made, me)},
		},
		"applied in default": {objects: in("default"), refused: "list pods shop", want: `RoleBinding default/b allows this only in its own namespace, but the account asks in "shop".`},
		"not at home":        {objects: in("web"), refused: "list pods ingress", want: `RoleBinding web/b allows this only in its own namespace, but the account asks in "ingress".`},
		"a lease elsewhere": {
			objects: controller, refused: "get leases.coordination.k8s.io web",
			want: `RoleBinding ingress/b allows this only in its own namespace, but the account asks in "web".`,
		},
		"the election's ConfigMaps":      {objects: controller, refused: "list configmaps"},
		"the election's events":          {objects: controller, refused: "create events web"},
		"let in by one namespace":        {objects: in("web"), refused: "list pods shop"},
		"granted namespace by namespace": {objects: objects{role("r", readPods), binding("ingress/b", "r", me), binding("web/b", "r", me)}, refused: "list pods shop"},
		"a stock role":                   {objects: objects{role("edit", readPods), binding("ingress/b", "edit", me)}},
	})
}

func TestDefaultAccount(t *testing.T) {
	given := objects{role("r", readPods), binding("b", "r", me), account("ingress/router")}
	const unused = `The pod runs as "default", but the permission was given to the account "router", which no pod is seen to use.`
	checkMisses(t, DefaultAccount, map[string]missCase{
		"unused":       {objects: given, user: ingressDefault, want: unused},
		"a manifest":   {objects: objects{role("/r", readPods), binding("/b", "/r", sa("/router"))}, covers: pasted, user: ingressDefault, refused: "list pods ingress", want: unused},
		"in use":       {objects: given, user: ingressDefault, known: Known{InUse: only(router)}},
		"absent":       {objects: given[:2], user: ingressDefault},
		"not default":  {objects: given, user: "system:serviceaccount:ingress:web"},
		"two as near":  {objects: slices.Concat(given, objects{binding("c", "r", sa("ingress/web")), account("ingress/web")}), user: ingressDefault},
		"a stock role": {objects: objects{role("edit", readPods), binding("b", "edit", me), given[2]}, user: ingressDefault},
	})
}
