package fix

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
	"analyzerd/internal/verdict"
)

var (
	binding     = event.Ref{Kind: event.ClusterRoleBinding, Name: "widget"}
	listSecrets = event.Permission{Verb: "list", Resource: "secrets", Namespace: "widgets"}
)

func finding(kind verdict.Kind, cause verdict.CauseType, lacking ...event.Permission) *verdict.Finding {
	f := &verdict.Finding{
		ID: "f1", Kind: kind, State: verdict.Open, Subject: event.AccountUser("widgets", "operator"),
		Cause: verdict.Cause{Type: cause}, Permissions: lacking,
	}
	for _, p := range lacking {
		f.Repair.Grant = append(f.Repair.Grant, verdict.ScopedRules{Namespace: p.Namespace, Rules: []rbacv1.PolicyRule{p.Rule()}})
	}
	return f
}

func lost(cause verdict.CauseType, actor string) *verdict.Finding {
	f := finding(verdict.MissingObject, cause)
	f.Cause.Actor, f.Objects, f.Plan = actor, []event.Ref{binding}, verdict.Plan{Namespace: "widgets", Name: "install-1"}
	f.Repair.Restore = []event.Object{{
		Ref: binding, UID: "gone", Version: 7, Labels: map[string]string{"olm.managed": "true"},
		RoleRef: event.Ref{Kind: event.ClusterRole, Name: "1e5"}, Subjects: []rbacv1.Subject{rbac.SubjectOf(f.Subject)},
	}}
	return f
}

func with(f *verdict.Finding, change func(*verdict.Finding)) *verdict.Finding {
	change(f)
	return f
}

func documents(t rapid.TB, f *verdict.Finding) (all []document) {
	for text := range strings.SplitSeq(f.Fix.Manifest, "---\n") {
		var d document
		if err := yaml.UnmarshalStrict([]byte(text), &d); err != nil {
			t.Fatal(err)
		} else if text != "" {
			all = append(all, d)
		}
	}
	return all
}

func TestARestoredObjectIsAsItWas(t *testing.T) {
	const want = `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    olm.managed: "true"
  name: widget
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "1e5"
subjects:
- kind: ServiceAccount
  name: operator
  namespace: widgets
`
	if got := with(lost(verdict.Deleted, ""), write).Fix.Manifest; got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestAGrantAllowsExactlyItsRules(t *testing.T) {
	words := func(least int, choices ...string) *rapid.Generator[[]string] {
		return rapid.SliceOfN(rapid.SampledFrom(choices), least, least+1)
	}
	rule := rapid.Custom(func(t *rapid.T) rbacv1.PolicyRule {
		verbs := words(1, "get", "list", "use", "*").Draw(t, "verbs")
		if rapid.IntRange(0, 4).Draw(t, "url") == 0 {
			return rbacv1.PolicyRule{Verbs: verbs, NonResourceURLs: words(1, "/metrics", "pods").Draw(t, "urls")}
		}
		return rbacv1.PolicyRule{
			Verbs: verbs, APIGroups: words(1, "", "apps").Draw(t, "groups"),
			Resources: words(1, "pods", "pods/log", "jobs").Draw(t, "resources"), ResourceNames: words(0, "a", "b").Draw(t, "names"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		rules := rapid.SliceOfN(rule, 1, 8).Draw(t, "rules")
		f := finding(verdict.MissingPermission, verdict.Escalation)
		f.Repair.Grant = []verdict.ScopedRules{{Rules: rules}}
		first := with(f, write).Fix.Manifest
		granted := documents(t, f)[0].Rules
		enough, _ := rbacvalidation.Covers(granted, rules)
		noMore, _ := rbacvalidation.Covers(rules, granted)
		slices.Reverse(rules)
		if !enough || !noMore || with(f, write).Fix.Manifest != first {
			t.Fatalf("enough %v, no more %v, or the order matters:\n%s", enough, noMore, first)
		}
	})
}

func TestNamesAreValidAndDistinct(t *testing.T) {
	names := map[string]bool{}
	for _, change := range []func(*verdict.Finding){
		func(*verdict.Finding) {},
		func(f *verdict.Finding) { f.ID = "f2" },
		func(f *verdict.Finding) { f.Repair.Grant[0].Rules[0].Verbs = []string{"get"} },
		func(f *verdict.Finding) { f.Subject = "Jo/Doe\n---\nkind: Secret" },
		func(f *verdict.Finding) { f.Subject = event.AccountUser("widgets", strings.Repeat("a.", 100)+"b") },
	} {
		f := with(finding(verdict.MissingPermission, verdict.NeverGranted, listSecrets), change)
		var role document
		text, _, _ := strings.Cut(with(f, write).Fix.Manifest, "\n---\n")
		if err := yaml.Unmarshal([]byte(text), &role); err != nil || names[role.Name] || validation.IsDNS1123Subdomain(role.Name) != nil {
			t.Errorf("%q: %v", role.Name, err)
		}
		if names[role.Name] = true; strings.Count(f.Fix.Manifest, "\n---\n") != 1 {
			t.Errorf("not two documents:\n%s", f.Fix.Manifest)
		}
	}
}

func write(f *verdict.Finding) {
	Write(f, func(_ *verdict.Finding, m *Manifest) Advice {
		return Advice{Now: m.Give("that"), Prevention: "Take care."}
	})
}

func TestWhatComesWithTheAdvice(t *testing.T) {
	lacks := func(p event.Permission) *verdict.Finding {
		return finding(verdict.MissingPermission, verdict.Unknown, p)
	}
	bind := event.Permission{Verb: "bind", Group: rbacv1.GroupName, Resource: "clusterroles"}
	for want, f := range map[string]*verdict.Finding{
		"Careful: this grants access to Secrets. Apply the Role":           lacks(listSecrets),
		"Careful: this grants the right to bind roles. Apply the Cluster":  lacks(bind),
		"Careful: this grants the right to impersonate. Apply the Cluster": lacks(event.Permission{Verb: "impersonate", Resource: "users"}),
		"Careful: this grants access to Secrets. Give": with(lost(verdict.Deleted, ""), func(f *verdict.Finding) {
			f.Repair.Gives = []rbacv1.PolicyRule{listSecrets.Rule()}
		}),
		"Apply the ClusterRole": lacks(event.Permission{Verb: "*", Group: "apps", Resource: "*"}),
		"Give widgets/operator that; this input does not show the exact rule": lacks(event.Permission{Verb: "get", Resource: "pods", Namespace: "No Such"}),
		"Nothing is needed now. Take care.":                                   with(lacks(listSecrets), func(f *verdict.Finding) { f.State = verdict.Resolved }),
		"If this lasts, give the account of pod widgets/p that; the audit log": with(lacks(listSecrets), func(f *verdict.Finding) {
			f.Subject, f.Pod, f.State = "", "widgets/p", verdict.Pending
		}),
	} {
		if got := with(f, write).Fix.Summary; !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want it to start with %q", got, want)
		}
	}
}

func TestAFixIsWidenedOnlyForWhatWasClusterWideOrIsPastReview(t *testing.T) {
	for _, c := range []struct {
		namespaces int
		wasWide    bool
		objects    int
	}{{2, true, 4}, {3, true, 2}, {20, false, 40}, {21, false, 2}} {
		var lacking []event.Permission
		for i := range c.namespaces {
			lacking = append(lacking, event.Permission{Verb: "list", Resource: "pods", Namespace: fmt.Sprint("n", i)})
		}
		f := finding(verdict.RBACRegression, verdict.Edited, lacking...)
		f.Repair.WasClusterWide = c.wasWide
		if all := documents(t, with(f, write)); len(all) != c.objects || (all[0].Kind == "ClusterRole") != (c.objects == 2) {
			t.Errorf("%+v: %d objects, the first a %s", c, len(all), all[0].Kind)
		}
	}
}
