package event

import (
	"slices"
	"strings"
)

// Kind is a Kubernetes kind.
type Kind string

// The kinds that rules refer to by name.
const (
	ClusterRole        Kind = "ClusterRole"
	ClusterRoleBinding Kind = "ClusterRoleBinding"
	Role               Kind = "Role"
	RoleBinding        Kind = "RoleBinding"
	ServiceAccount     Kind = "ServiceAccount"
	InstallPlan        Kind = "InstallPlan"
	CSV                Kind = "ClusterServiceVersion"
	Subscription       Kind = "Subscription"
	OperatorGroup      Kind = "OperatorGroup"
	CRD                Kind = "CustomResourceDefinition"
	Deployment         Kind = "Deployment"
	StatefulSet        Kind = "StatefulSet"
	DaemonSet          Kind = "DaemonSet"
	CronJob            Kind = "CronJob"
	Namespace          Kind = "Namespace"
	Secret             Kind = "Secret"
	ConfigMap          Kind = "ConfigMap"
	Kustomization      Kind = "Kustomization"
	HelmRelease        Kind = "HelmRelease"
	Application        Kind = "Application"
	Extension          Kind = "ClusterExtension"
	// ExtensionRevision became ObjectSet in operator-controller 1.9.
	ExtensionRevision Kind = "ClusterExtensionRevision"
	ObjectSet         Kind = "ClusterObjectSet"
	// Pieces is the kind under which a watch lists the Secrets that hold the objects of OLM v1's revisions.
	Pieces Kind = "RevisionSecret"
	// Manifest is no kind of any cluster: it stands for a file that Helm rendered.
	Manifest Kind = "HelmManifest"
)

// The API groups that rules refer to by name.
const (
	RBACGroup  = "rbac.authorization.k8s.io"
	OLMGroup   = "operators.coreos.com"
	OLMv1Group = "olm.operatorframework.io"
)

// KindInfo says where the API serves a kind.
type KindInfo struct {
	Kind       Kind
	Group      string
	Resource   string
	Namespaced bool
}

// kinds lists what an InstallPlan can make, and the few kinds that explain a verdict.
var kinds = []KindInfo{
	{ClusterRole, RBACGroup, "clusterroles", false},
	{ClusterRoleBinding, RBACGroup, "clusterrolebindings", false},
	{Role, RBACGroup, "roles", true},
	{RoleBinding, RBACGroup, "rolebindings", true},
	{ServiceAccount, "", "serviceaccounts", true},
	{InstallPlan, OLMGroup, "installplans", true},
	{CSV, OLMGroup, "clusterserviceversions", true},
	{Subscription, OLMGroup, "subscriptions", true},
	{OperatorGroup, OLMGroup, "operatorgroups", true},
	{CRD, "apiextensions.k8s.io", "customresourcedefinitions", false},
	{Deployment, "apps", "deployments", true},
	{StatefulSet, "apps", "statefulsets", true},
	{DaemonSet, "apps", "daemonsets", true},
	{CronJob, "batch", "cronjobs", true},
	{Namespace, "", "namespaces", false},
	{Secret, "", "secrets", true},
	{ConfigMap, "", "configmaps", true},
	{Kustomization, "kustomize.toolkit.fluxcd.io", "kustomizations", true},
	{HelmRelease, "helm.toolkit.fluxcd.io", "helmreleases", true},
	{Application, "argoproj.io", "applications", true},
	{Extension, OLMv1Group, "clusterextensions", false},
	{ExtensionRevision, OLMv1Group, "clusterextensionrevisions", false},
	{ObjectSet, OLMv1Group, "clusterobjectsets", false},
	{"Service", "", "services", true},
	{"NetworkPolicy", "networking.k8s.io", "networkpolicies", true},
	{"PodDisruptionBudget", "policy", "poddisruptionbudgets", true},
	{"PriorityClass", "scheduling.k8s.io", "priorityclasses", false},
	{"VerticalPodAutoscaler", "autoscaling.k8s.io", "verticalpodautoscalers", true},
	{"PodMonitor", "monitoring.coreos.com", "podmonitors", true},
	{"PrometheusRule", "monitoring.coreos.com", "prometheusrules", true},
	{"ServiceMonitor", "monitoring.coreos.com", "servicemonitors", true},
	{"ConsoleCLIDownload", "console.openshift.io", "consoleclidownloads", false},
	{"ConsoleLink", "console.openshift.io", "consolelinks", false},
	{"ConsolePlugin", "console.openshift.io", "consoleplugins", false},
	{"ConsoleQuickStart", "console.openshift.io", "consolequickstarts", false},
	{"ConsoleYAMLSample", "console.openshift.io", "consoleyamlsamples", false},
}

var byResource, byKind = func() (map[string]KindInfo, map[Kind]KindInfo) {
	resources, names := map[string]KindInfo{}, map[Kind]KindInfo{}
	for _, info := range kinds {
		resources[info.Resource], names[info.Kind] = info, info
	}
	return resources, names
}()

// Kinds returns every kind whose objects are followed. Callers must not change it.
func Kinds() []KindInfo { return kinds }

// KindOf finds the followed kind that is served at a group and resource.
func KindOf(group, resource string) (KindInfo, bool) {
	info, ok := byResource[resource]
	return info, ok && info.Group == group
}

// Info describes k if its objects are followed.
func (k Kind) Info() (KindInfo, bool) {
	info, ok := byKind[k]
	return info, ok
}

// IsRole reports whether k is Role or ClusterRole.
func (k Kind) IsRole() bool { return k == Role || k == ClusterRole }

// IsBinding reports whether k is RoleBinding or ClusterRoleBinding.
func (k Kind) IsBinding() bool { return k == RoleBinding || k == ClusterRoleBinding }

// IsRBAC reports whether k is a role or a binding.
func (k Kind) IsRBAC() bool { return k.IsRole() || k.IsBinding() }

// HasBody reports whether more than the metadata of such an object is evidence.
// No other body in an audit log is decoded, which keeps Secret data out of everything.
func (k Kind) HasBody() bool {
	return k.IsRBAC() || k == ServiceAccount || k == InstallPlan || k == CSV || k == Subscription || k.IsRelease()
}

// ReleaseKinds are those whose every object is a Release.
var ReleaseKinds = []Kind{Kustomization, HelmRelease, Application, Extension, ExtensionRevision, ObjectSet}

// IsRelease reports whether k is one of the ReleaseKinds.
func (k Kind) IsRelease() bool { return slices.Contains(ReleaseKinds, k) }

// NamedBySecret reports whether a resource's names must never be kept: OpenShift names
// an OAuth token's object after the token or, since 4.6, its hash.
func NamedBySecret(resource string) bool {
	return strings.HasSuffix(resource, "tokens") && strings.Contains(resource, "oauth")
}

// Ref names an object. Cluster-scoped objects have no namespace.
type Ref struct {
	// Group is the API group, unless that is the one in which the kind is followed. So
	// Kubernetes' Role has none here, and differs from a Role of any other group.
	Group     string `json:"group,omitempty"`
	Kind      Kind   `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// RefTo names an object, dropping the namespace that the audit log and plans
// give even to cluster-scoped ones.
func RefTo(kind Kind, namespace, name string) Ref {
	if info, ok := kind.Info(); ok {
		return info.Ref(namespace, name)
	}
	return Ref{Kind: kind, Namespace: namespace, Name: name}
}

// RefIn is RefTo for an object of any API group. Documents that leave the group out mean the usual one.
func RefIn(group string, kind Kind, namespace, name string) Ref {
	if info, ok := kind.Info(); group == "" || ok && group == info.Group {
		return RefTo(kind, namespace, name)
	}
	return Ref{Group: group, Kind: kind, Namespace: namespace, Name: name}
}

// Followed reports whether the audit log's requests for the object are kept.
func (r Ref) Followed() bool {
	_, known := r.Kind.Info()
	return known && r.Group == ""
}

// Ref is RefTo for a kind that has been looked up.
func (i KindInfo) Ref(namespace, name string) Ref {
	if !i.Namespaced {
		namespace = ""
	}
	return Ref{Kind: i.Kind, Namespace: namespace, Name: name}
}

// String reads like "RoleBinding widgets/leader-election".
func (r Ref) String() string {
	kind := string(r.Kind)
	if r.Group != "" {
		kind += "." + r.Group
	}
	if r.Namespace == "" {
		return kind + " " + r.Name
	}
	return kind + " " + r.Namespace + "/" + r.Name
}
