package fix

import (
	"cmp"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"analyzerd/internal/verdict"
)

// rulesByNamespace sorts the grant's rules by scope, and leaves out those that the API server would reject.
func rulesByNamespace(f *verdict.Finding) map[string][]rbacv1.PolicyRule {
	byNamespace := map[string][]rbacv1.PolicyRule{}
	for _, scope := range f.Repair.Grant {
		for _, rule := range scope.Rules {
			words := slices.Concat(rule.Verbs, rule.Resources, rule.NonResourceURLs)
			if len(rule.Verbs) == 0 || slices.Contains(words, "") {
				continue
			}
			// Only a ClusterRole can hold a URL.
			if len(rule.NonResourceURLs) > 0 {
				byNamespace[""] = append(byNamespace[""], rbacv1.PolicyRule{Verbs: rule.Verbs, NonResourceURLs: rule.NonResourceURLs})
			}
			if len(rule.Resources) > 0 && len(rule.APIGroups) > 0 && (scope.Namespace == "" || validation.IsDNS1123Label(scope.Namespace) == nil) {
				rule.NonResourceURLs = nil
				byNamespace[scope.Namespace] = append(byNamespace[scope.Namespace], rule)
			}
		}
	}
	return byNamespace
}

// Merge allows exactly what rules do, in one order: first it gathers the verbs of
// each resource or URL, then it joins those that have the same verbs.
func Merge(rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	merged := join(byResource(rules), func(r *rbacv1.PolicyRule) *[]string {
		if len(r.NonResourceURLs) > 0 {
			return &r.NonResourceURLs
		}
		return &r.Resources
	})
	for _, rule := range merged {
		slices.SortStableFunc(rule.Verbs, func(a, b string) int { return cmp.Compare(verbRank(a), verbRank(b)) })
	}
	return merged
}

// join unites the rules that differ in only one field.
func join(rules []rbacv1.PolicyRule, field func(*rbacv1.PolicyRule) *[]string) []rbacv1.PolicyRule {
	groups := map[string]*rbacv1.PolicyRule{}
	for _, r := range rules {
		values, others := *field(&r), r
		*field(&others) = []string{""}
		key := keyOf(others)
		if group := groups[key]; group != nil {
			*field(group) = append(*field(group), values...)
		} else {
			*field(&r) = slices.Clone(values)
			groups[key] = &r
		}
	}
	var joined []rbacv1.PolicyRule
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		values := field(groups[key])
		*values = set(*values)
		joined = append(joined, *groups[key])
	}
	return joined
}

func set(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }

// verbRank puts verbs in the order in which people write them, and unusual ones last.
func verbRank(verb string) uint {
	return uint(slices.Index([]string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"}, verb))
}

// widen moves to the cluster's scope each rule that too many namespaces need, and reports whether there was one.
// What was cluster-wide is given back as that. Anything else is only widened where a role in each would be past review.
func widen(byNamespace map[string][]rbacv1.PolicyRule, wasClusterWide bool) (widened bool) {
	most := 20
	if wasClusterWide {
		most = 2
	}
	if len(byNamespace) <= most {
		return false
	}
	needed := map[string]int{}
	for namespace, rules := range byNamespace {
		byNamespace[namespace] = byResource(rules)
		for _, r := range byNamespace[namespace] {
			needed[keyOf(r)]++
		}
	}
	wide := byNamespace[""]
	delete(byNamespace, "")
	for namespace, rules := range byNamespace {
		byNamespace[namespace] = slices.DeleteFunc(rules, func(r rbacv1.PolicyRule) bool {
			if needed[keyOf(r)] > most {
				wide, widened = append(wide, r), true
			}
			return needed[keyOf(r)] > most
		})
	}
	byNamespace[""] = wide
	maps.DeleteFunc(byNamespace, func(_ string, rules []rbacv1.PolicyRule) bool { return len(rules) == 0 })
	return widened
}

// byResource gives each resource or URL one rule, with all its verbs.
func byResource(rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	var single []rbacv1.PolicyRule
	for _, r := range rules {
		for _, resource := range r.Resources {
			single = append(single, rbacv1.PolicyRule{Verbs: r.Verbs, APIGroups: set(r.APIGroups), Resources: []string{resource}, ResourceNames: set(r.ResourceNames)})
		}
		for _, url := range r.NonResourceURLs {
			single = append(single, rbacv1.PolicyRule{Verbs: r.Verbs, NonResourceURLs: []string{url}})
		}
	}
	return join(single, func(r *rbacv1.PolicyRule) *[]string { return &r.Verbs })
}

func keyOf(r rbacv1.PolicyRule) string {
	key := make([]byte, 0, 128)
	for _, list := range [...][]string{r.APIGroups, r.Resources, r.NonResourceURLs, r.ResourceNames, r.Verbs} {
		for _, word := range list {
			key = append(append(key, word...), 0)
		}
		key = append(key, 0xff) // No text holds this byte.
	}
	return string(key)
}
