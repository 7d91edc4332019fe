package controlplane

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"analyzerd/internal/event"
)

// The rules that every operator's CSV asks for, each in YAML's flow style.
const (
	NodesRule      = `{apiGroups: [""], resources: [nodes], verbs: [get, list]}`
	ConfigMapsRule = `{apiGroups: [""], resources: [configmaps], verbs: [get, list, create]}`
	PodsRule       = `{apiGroups: [""], resources: [pods], verbs: [list]}`
)

// SecretData is what every operator's Secret holds, in base64.
const SecretData = "bm90LWZvci1hbnktcmVwb3J0"

// Operator names the objects of one operator, which has a namespace to itself.
type Operator struct {
	Namespace string
	// Owns is the kind that the operator manages. Install defines it unless it is empty.
	Owns event.KindInfo
	// Upgrades and Reinstalls count what came before. Each has a plan of its own.
	Upgrades, Reinstalls int
	// ShipsAccount puts the ServiceAccount into the bundle too, so an upgrade leaves it its old owner.
	ShipsAccount bool
}

// Upgraded returns the operator's next version.
func (o Operator) Upgraded() Operator {
	o.Upgrades++
	return o
}

// replaces names the CSV of the version before, if there is one.
func (o Operator) replaces() string {
	if o.Upgrades == 0 {
		return ""
	}
	o.Upgrades--
	return o.Ref(event.CSV).Name
}

// Ref names the operator's object of a kind.
func (o Operator) Ref(kind event.Kind) event.Ref {
	name := o.Namespace + "-operator"
	switch {
	case kind == event.InstallPlan:
		name = fmt.Sprintf("install-x7k%d%d", o.Upgrades, o.Reinstalls)
	case kind == event.CRD:
		name = o.Owns.Resource + "." + o.Owns.Group
	case kind == event.CSV:
		name += fmt.Sprintf(".v1.%d.0", o.Upgrades)
	case kind.IsRBAC():
		name += fmt.Sprintf(".v1.%d.0-4Mp2atRcanyd", o.Upgrades)
	}
	return event.RefTo(kind, o.Namespace, name)
}

// User is the operator's user name.
func (o Operator) User() string {
	return event.AccountUser(o.Namespace, o.Ref(event.ServiceAccount).Name)
}

// Steps lists the kinds of the plan's steps.
func (o Operator) Steps() []event.Kind {
	steps := []event.Kind{event.CSV, "Service", event.Secret, event.ServiceAccount, event.Role, event.RoleBinding, event.ClusterRole, event.ClusterRoleBinding}
	if o.Owns.Kind != "" {
		steps = slices.Insert(steps, 1, event.CRD)
	}
	if o.ShipsAccount {
		steps = slices.Insert(steps, slices.Index(steps, event.ServiceAccount), event.ServiceAccount)
	}
	return steps
}

// planStatus calls the steps Unknown until there is an outcome for them.
func (o Operator) planStatus(phase, more string, outcomes map[int]string) []byte {
	status := fmt.Appendf(nil, "status:\n  phase: %s\n  %s\n  plan:\n", phase, more)
	for i, kind := range o.Steps() {
		info, _ := kind.Info()
		name := o.Ref(kind).Name
		if kind == event.Secret {
			kind = "BundleSecret"
		}
		status = fmt.Appendf(status, "  - {resolving: %s, status: %s, resource: {group: %q, kind: %s, name: %s, manifest: %q}}\n",
			o.Ref(event.CSV).Name, cmp.Or(outcomes[i], "Unknown"), info.Group, kind, name, strings.Repeat("a reference to the unpacked bundle ", 12))
	}
	return status
}

func (o Operator) csvSpec() string {
	account, owned := o.Ref(event.ServiceAccount).Name, ""
	if o.Owns.Kind != "" {
		owned = fmt.Sprintf("{kind: %s, name: %s, version: v1}", o.Owns.Kind, o.Ref(event.CRD).Name)
	}
	return fmt.Sprintf(`
spec:
  replaces: %[7]q
  icon: [{base64data: %[1]s}]
  customresourcedefinitions: {owned: [%s]}
  install:
    strategy: deployment
    spec:
      clusterPermissions: [{serviceAccountName: %s, rules: [%s]}]
      permissions: [{serviceAccountName: %[3]s, rules: [%[5]s, %[6]s]}]
`, strings.Repeat("icon", 10_000), owned, account, NodesRule, ConfigMapsRule, PodsRule, o.replaces())
}

func (o Operator) ownerLabels() string {
	return fmt.Sprintf("%s=%s,%s=%s,%s=%s", "olm.owner", o.Ref(event.CSV).Name, "olm.owner.kind", event.CSV, "olm.owner.namespace", o.Namespace)
}

// Manifest returns the metadata and the rest of the manifest of one of the operator's objects.
func (o Operator) Manifest(kind event.Kind) (metadata, rest string) {
	account := o.Ref(event.ServiceAccount)
	return "labels: {" + strings.NewReplacer("=", ": ", ",", ", ").Replace(o.ownerLabels()) + "}", map[event.Kind]string{
		"Service":                "spec: {ports: [{port: 8443}]}",
		event.Secret:             "data: {seed: " + SecretData + "}",
		event.Role:               "rules: [" + ConfigMapsRule + ", " + PodsRule + "]",
		event.RoleBinding:        Binds(account, o.Ref(event.Role)),
		event.ClusterRole:        "rules: [" + NodesRule + "]",
		event.ClusterRoleBinding: Binds(account, o.Ref(event.ClusterRole)),
	}[kind]
}
