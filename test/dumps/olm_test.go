package dumps_test

import (
	"fmt"
	"testing"
)

func olmObject(kind, name string, minute int, rest string) string {
	return fmt.Sprintf("apiVersion: operators.coreos.com/v1alpha1\nkind: %s\nmetadata: {name: %s, namespace: shop, creationTimestamp: '2026-03-04T10:%02d:00Z'}\n%s", kind, name, minute, rest)
}

func failedPlan(message string) string {
	return olmObject("InstallPlan", "install-a", 1, fmt.Sprintf(`spec: {clusterServiceVersionNames: [cart.v1]}
status: {phase: Failed, conditions: [{type: Installed, status: 'False', reason: InstallComponentFailed, lastTransitionTime: '2026-03-04T10:02:00Z', message: %q}]}`, message))
}

func csv(status string) string {
	return olmObject("ClusterServiceVersion", "cart.v1", 1, "status: {lastUpdateTime: '2026-03-04T10:03:00Z', "+status+"}")
}

func subscription(name, status string) string {
	return olmObject("Subscription", name, 0, "spec: {name: "+name+"}\nstatus: {lastUpdated: '2026-03-04T10:03:00Z', "+status+"}")
}

func TestBlockedInstallsOfOLM(t *testing.T) {
	const unmet, unresolved = "open blocked-install unmet-requirement", "open blocked-install unresolved"
	const lacksCRD = "reason: RequirementsNotMet, requirementStatus: [{kind: CustomResourceDefinition, name: carts.example.com, status: NotPresent, message: CRD is not present}]"
	const unsatisfiable = "conditions: [{type: ResolutionFailed, status: 'True', reason: ConstraintsNotSatisfiable, message: no operators found in package cart}]"
	quota := failedPlan("services is forbidden: exceeded quota: small")
	laterPlan := olmObject("InstallPlan", "install-b", 5, "spec: {clusterServiceVersionNames: [cart.v1]}\nstatus: {phase: Complete}")
	group := func(name string) string { return olmObject("OperatorGroup", name, 0, "") }
	replayEach(t, []dump{
		{"a failed plan", []string{quota}, failed, "Raise the ResourceQuota"},
		{"its Subscription and CSV tell of it too", []string{
			quota, subscription("cart", "currentCSV: cart.v1, installPlanRef: {name: install-a}"), csv("phase: Pending, " + lacksCRD),
		}, failed, "exceeded quota: small"},
		{"the Subscription alone", []string{
			subscription("cart", "currentCSV: cart.v1, installPlanRef: {name: install-a}, conditions: [{type: InstallPlanFailed, status: 'True', message: it broke}]"),
		}, failed, "it broke"},
		{"a later plan took over", []string{quota, laterPlan}, "", ""},
		{"the operator came up all the same", []string{quota, csv("phase: Succeeded")}, "", ""},
		{"its Subscription has another plan", []string{quota, subscription("cart", "currentCSV: cart.v2, installPlanRef: {name: install-c}")}, "", ""},
		{"a message that echoes a body", []string{failedPlan(`Secret "db" is invalid: {"data":{"password":"` + secret + `"}}`)}, failed, "[withheld]"},
		{"a message that echoes a value", []string{failedPlan(`Secret "db" is invalid: data[x]: Invalid value: "` + secret + `": too long`)}, failed, "too long"},
		{"a message with a password in a URL", []string{failedPlan("cannot pull https://me:" + secret + "@registry.example/cart")}, failed, "registry.example"},

		{"a CSV lacks an API", []string{csv("phase: Pending, " + lacksCRD)}, unmet, "carts.example.com"},
		{"the API has come since", []string{
			csv("phase: Pending, " + lacksCRD), "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: carts.example.com, uid: a, creationTimestamp: '2026-03-04T10:04:00Z'}",
		}, "", ""},
		{"a copied CSV", []string{csv("phase: Failed, reason: Copied"), group("only")}, "", ""},
		{"a pod that may be restarting", []string{csv("phase: Failed, reason: ComponentUnhealthy")}, "pending blocked-install failed", "do not become ready"},

		{"a namespace does not resolve", []string{subscription("cart", unsatisfiable), subscription("till", unsatisfiable)}, unresolved, "Correct the package"},
		{"a plan was made since", []string{subscription("cart", unsatisfiable), laterPlan}, "", ""},
		{"two OperatorGroups", []string{subscription("cart", ""), group("one"), group("two")}, unmet, "has 2 OperatorGroups"},
		{"a CSV says that there is none", []string{csv("phase: Failed, reason: NoOperatorGroup")}, unmet, "exactly one OperatorGroup"},
		{"a namespace that was deleted as soon as it was made", []string{
			subscription("cart", unsatisfiable),
			"apiVersion: v1\nkind: Namespace\nmetadata: {name: shop, creationTimestamp: '2026-03-04T10:00:00Z', deletionTimestamp: '2026-03-04T10:00:00Z'}",
		}, "", ""},
		{"a Subscription that has only just been made", []string{subscription("cart", ""), group("only")}, "", ""},
	})
}

func TestPodsThatLackTheirAccount(t *testing.T) {
	const deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, uid: a, creationTimestamp: '2026-03-04T10:00:00Z'}
spec: {template: {spec: {serviceAccountName: web, containers: [{env: [{name: KEY, value: ` + secret + `}]}]}}}
status:
  conditions:
  - {type: ReplicaFailure, status: 'True', lastTransitionTime: '2026-03-04T10:00:01Z',
     message: 'pods "web-1-" is forbidden: error looking up service account shop/web: serviceaccount "web" not found'}`
	const account = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: web, namespace: shop, uid: b, creationTimestamp: '2026-03-04T10:01:00Z'}"
	replayEach(t, []dump{
		{"the Deployment says so", []string{deployment}, "open missing-object unknown", "shop/web"},
		{"the account has come since", []string{deployment, account}, "", ""},
	})
}
