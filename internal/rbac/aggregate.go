package rbac

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"analyzerd/internal/event"
)

// aggregate is what the aggregation controller would write into a ClusterRole, and where it is from.
type aggregate struct {
	sources []*event.Object
	rules   []rbacv1.PolicyRule
}

// awaitsAggregation tells a manifest from a dumped role: the authorizer reads only stored rules.
func awaitsAggregation(role *event.Object) bool {
	return len(role.Aggregates) > 0 && len(role.Rules) == 0
}

func (s *Set) clusterRoles() []*event.Object {
	var roles []*event.Object
	for _, o := range s.objects {
		if o.Kind == event.ClusterRole && o.Group == "" {
			roles = append(roles, o)
		}
	}
	slices.SortFunc(roles, byName)
	return roles
}

// gather follows selectors through the roles that await aggregation, each once, so cycles end.
func gather(role *event.Object, clusterRoles []*event.Object) aggregate {
	var gathered aggregate
	seen := map[*event.Object]bool{role: true}
	for queue := []*event.Object{role}; len(queue) > 0; queue = queue[1:] {
		selectors := selectorsOf(queue[0])
		for _, source := range clusterRoles {
			selects := func(selector labels.Selector) bool { return selector.Matches(labels.Set(source.Labels)) }
			if seen[source] || !slices.ContainsFunc(selectors, selects) {
				continue
			}
			seen[source] = true
			if awaitsAggregation(source) {
				queue = append(queue, source)
			} else {
				gathered.sources = append(gathered.sources, source)
				gathered.rules = append(gathered.rules, source.Rules...)
			}
		}
	}
	return gathered
}

// selectorsOf returns none if one is invalid, as the controller then writes nothing.
func selectorsOf(role *event.Object) []labels.Selector {
	var selectors []labels.Selector
	for i := range role.Aggregates {
		selector, err := metav1.LabelSelectorAsSelector(&role.Aggregates[i])
		if err != nil {
			return nil
		}
		selectors = append(selectors, selector)
	}
	return selectors
}
