package rbac

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/event"
)

var (
	someTargets = []string{"pods", "pods/log", "secrets", "configmaps", "deployments.apps", "jobs.batch", "gears.example.com"}
	someVerbs   = []string{"get", "list", "watch", "update", "delete"}
)

// install is the router's role and binding, in a namespace or for "" in the cluster.
func install(scope string, rules []rbacv1.PolicyRule) (r, b *event.Object) {
	name := strings.TrimPrefix(scope+"/router", "/")
	return role(name, slices.Clone(rules)...), binding(name, name, me, person("kim"))
}

func randomRules(random *rand.Rand) (rules []rbacv1.PolicyRule) {
	for _, target := range random.Perm(len(someTargets))[:1+random.IntN(4)] {
		r := ask("get " + someTargets[target]).Rule()
		first := random.IntN(len(someVerbs))
		r.Verbs = someVerbs[first : first+1+random.IntN(len(someVerbs)-first)]
		if random.IntN(3) == 0 {
			r.ResourceNames = []string{"a"}
		}
		rules = append(rules, r)
	}
	return rules
}

func everyRequest() (all []Request) {
	for _, user := range []string{router, "kim", ingressDefault, "system:serviceaccount:web:router"} {
		for _, target := range someTargets {
			for _, verb := range someVerbs {
				for _, where := range []string{"", "ingress", "ingress a", "ingress b", "web", "web a"} {
					r := ask(verb + " " + target + " " + where)
					r.User = user
					all = append(all, r)
				}
			}
		}
	}
	return all
}

func allows(s *Set, r Request) bool {
	answer, _ := s.Decide(r)
	return answer == Allowed
}

// Each round makes one mistake in a sound install, beside another team's of the same program.
func TestCorrectionsGiveWhatWasMeantAndNoMore(t *testing.T) {
	mistakes := []struct {
		sort Sort
		make func(r, b *event.Object)
	}{
		{WrongSubject, func(_, b *event.Object) { b.Subjects[0].Namespace = "default" }},
		{WrongSubject, func(_, b *event.Object) { b.Subjects[0].Name = "ruoter" }},
		{WrongSubject, func(_, b *event.Object) { b.Subjects[0] = person("router") }},
		{MissingRole, func(r, _ *event.Object) { r.Name = "prod-router" }},
		{WrongRule, func(r, _ *event.Object) { r.Rules[0].Resources = []string{strings.ToUpper(r.Rules[0].Resources[0])} }},
		{WrongRule, func(r, _ *event.Object) { r.Rules[0].APIGroups = []string{"v1"} }},
		{WrongScope, func(r, b *event.Object) {
			r.Ref, b.Ref = role("default/router").Ref, event.RefTo(event.RoleBinding, "default", "router")
			b.RoleRef = r.Ref
		}},
	}
	random, requests := rand.New(rand.NewPCG(1, 2)), everyRequest()
	for round := range 140 {
		mistake, rules, scope := mistakes[round%len(mistakes)], randomRules(random), []string{"", "ingress"}[random.IntN(2)]
		others := objects{account("ingress/router"), account("web/router"), role("web-router", rules...), binding("web-router", "web-router", sa("web/router"))}
		r, b := install(scope, rules)
		meant := NewSet(slices.Concat(others, objects{r, b}), Complete)
		r, b = install(scope, rules)
		mistake.make(r, b)
		broken := slices.Concat(others, objects{r, b})
		before := NewSet(broken, Complete)

		lost := slices.DeleteFunc(slices.Clone(requests), func(r Request) bool { return r.User != router || !allows(meant, r) || allows(before, r) })
		refused := []Request{lost[random.IntN(len(lost))], lost[random.IntN(len(lost))]}
		miss, _ := before.NearMiss(router, refused, Known{})
		story := fmt.Sprintf("round %d, refused %v, %+v", round, refused, miss)
		if miss.Sort != mistake.sort {
			t.Fatalf("want %s: %s", mistake.sort, story)
		}
		fixed := slices.DeleteFunc(slices.Clone(broken), func(o *event.Object) bool { return slices.Contains(miss.Delete, o.Ref) })
		for i := range miss.Apply {
			fixed = append(fixed, &miss.Apply[i])
		}
		after := NewSet(fixed, Complete)
		for _, r := range requests {
			isRefused := func(other Request) bool {
				return other.User == r.User && other.Permission == r.Permission && other.Name == r.Name
			}
			sameTarget := func(other Request) bool { return other.User == r.User && other.Target() == r.Target() }
			switch was, is := allows(before, r), allows(after, r); {
			case !is && (was || slices.ContainsFunc(refused, isRefused)):
				t.Fatalf("%v is not allowed: %s", r, story)
			case is && !was && !allows(meant, r):
				t.Fatalf("%v was never meant: %s", r, story)
			case is && !was && miss.Sort == WrongScope && !slices.ContainsFunc(refused, sameTarget):
				t.Fatalf("%v was widened, and not refused: %s", r, story)
			}
		}
	}
}
