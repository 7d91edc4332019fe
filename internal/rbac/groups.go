package rbac

import (
	"slices"
	"strings"
)

// dotlessGroups lists all that is or was served in the groups without a dot, to which no CRD can add.
var dotlessGroups = map[string][]string{
	"": {
		"bindings", "componentstatuses", "configmaps", "endpoints", "events", "limitranges", "namespaces", "nodes",
		"persistentvolumeclaims", "persistentvolumes", "pods", "podtemplates", "replicationcontrollers",
		"resourcequotas", "secrets", "serviceaccounts", "services",
		"users", "groups", // Not served, but authorized for impersonation.
	},
	"apps":        {"controllerrevisions", "daemonsets", "deployments", "replicasets", "statefulsets"},
	"autoscaling": {"horizontalpodautoscalers"},
	"batch":       {"cronjobs", "jobs"},
	"extensions":  {"daemonsets", "deployments", "ingresses", "networkpolicies", "podsecuritypolicies", "replicasets"},
	"policy":      {"poddisruptionbudgets", "podsecuritypolicies"},
}

// successors maps a group to those that came to serve some of the same objects.
var successors = map[string][]string{
	"":           {"events.k8s.io"},
	"extensions": {"apps", "networking.k8s.io", "policy"},
}

// cannotServe reports whether no cluster has a resource in a group, as with "core", "apps/v1", or deployments in "".
func cannotServe(group, resource string) bool {
	if strings.Contains(group, ".") {
		return strings.Contains(group, "/")
	}
	return !slices.Contains(dotlessGroups[group], resource)
}

// standsFor reports whether a rule for a resource in one group was meant for the one asked for.
// Mostly it was not: pods are in metrics.k8s.io too, and many projects have gateways or clusters.
func standsFor(written, asked, resource string) bool {
	return cannotServe(written, resource) || slices.Contains(successors[written], asked) || slices.Contains(successors[asked], written) ||
		misspells(written, asked) || movedDomain(written, asked)
}

// movedDomain reports whether a project has kept its name under a new domain of its own.
func movedDomain(written, asked string) bool {
	project, domain, _ := strings.Cut(asked, ".")
	former, _, dotted := strings.Cut(written, ".")
	return dotted && !strings.Contains(domain, ".") && (former == project || misspells(former, project))
}
