package event

import (
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Object is one version of a Kubernetes object, trimmed to what is evidence.
// It never holds other annotations than a CSV's targets, data or a step's manifest.
type Object struct {
	Ref
	UID string `json:"uid,omitempty"`
	// Version is the resourceVersion, or 0 if that is absent or no number.
	Version uint64 `json:"version,omitempty"`
	Created Time   `json:"created,omitempty"`
	// Deleting is the deletionTimestamp.
	Deleting Time `json:"deleting,omitempty"`
	// Labels are kept for RBAC kinds only.
	Labels map[string]string `json:"labels,omitempty"`
	// OwnerCSVs names the CSVs among the ownerReferences.
	OwnerCSVs []string `json:"ownerCSVs,omitempty"`
	// Owners are the other ownerReferences of a role, a binding or a ServiceAccount.
	Owners []Ref `json:"owners,omitempty"`
	// Written is the newest time in the managedFields of a role or a binding, in whole seconds.
	Written Time `json:"written,omitempty"`

	Rules      []rbacv1.PolicyRule    `json:"rules,omitempty"`
	Aggregates []metav1.LabelSelector `json:"aggregates,omitempty"`
	Subjects   []rbacv1.Subject       `json:"subjects,omitempty"`
	Workload   *Workload              `json:"workload,omitempty"`
	// RoleRef has the binding's namespace if it names a Role.
	RoleRef Ref `json:"roleRef,omitzero"`

	Plan     *Plan     `json:"plan,omitempty"`
	Operator *Operator `json:"operator,omitempty"`
	// Release is set for the documents of the other installers, and Mark for a role or binding that names one as its owner.
	Release *Release `json:"release,omitempty"`
	Mark    *Mark    `json:"mark,omitempty"`
	// Subscribed is set for a Subscription.
	Subscribed *Subscribed `json:"subscribed,omitempty"`
}

// Plan is the status of an InstallPlan.
type Plan struct {
	Phase string `json:"phase,omitempty"`
	// Started is status.startTime.
	Started Time `json:"started,omitempty"`
	// Installed is when the Installed condition became true.
	Installed Time   `json:"installed,omitempty"`
	Steps     []Step `json:"steps,omitempty"`
	// Replaces maps a CSV of this plan to the one that it replaces, from status.bundleLookups.
	Replaces map[string]string `json:"replaces,omitempty"`
	// CSVs names what it is to install, which it says before it has steps.
	CSVs []string `json:"csvs,omitempty"`
	// Halt is the condition that says why it is not installed, and Message is status.message, kept like a condition's.
	Halt    *Condition `json:"halt,omitempty"`
	Message string     `json:"message,omitempty"`
}

// Step is one entry of status.plan.
type Step struct {
	// CSV is the step's "resolving".
	CSV   string `json:"csv,omitempty"`
	Group string `json:"group,omitempty"`
	// Kind is the Kubernetes kind: Secret for OLM's BundleSecret.
	Kind   Kind   `json:"kind"`
	Name   string `json:"name"`
	Status string `json:"status,omitempty"`
}

// Claims reports whether the step says that its object exists.
func (s Step) Claims() bool { return s.Status == "Created" || s.Status == "Present" }

// Operator is what a ClusterServiceVersion asks for and what OLM says of it.
type Operator struct {
	// Copied marks a copy in a target namespace. Its other fields are left empty.
	Copied   bool   `json:"copied,omitempty"`
	Replaces string `json:"replaces,omitempty"`
	Phase    string `json:"phase,omitempty"`
	// Updated is status.lastUpdateTime.
	Updated Time `json:"updated,omitempty"`
	// Asks holds clusterPermissions, then permissions, each in the CSV's order.
	Asks []Ask `json:"asks,omitempty"`
	// Targets are the namespaces in which the namespaced Asks hold as well; "" is all of them.
	Targets []string `json:"targets,omitempty"`
	// Owned lists the CRDs that the CSV owns.
	Owned []OwnerType `json:"owned,omitempty"`
	// Unmet holds the entries of status.requirementStatus that are not Present.
	Unmet []Unmet `json:"unmet,omitempty"`
	// Why is the reason for a phase of Pending or Failed.
	Why *Condition `json:"why,omitempty"`
	// Setback is the last failure in status.conditions, unless a success has followed it.
	Setback *Condition `json:"setback,omitempty"`
}

// Ask is one entry of a CSV's permissions or clusterPermissions.
type Ask struct {
	Account string              `json:"account"`
	Cluster bool                `json:"cluster,omitempty"`
	Rules   []rbacv1.PolicyRule `json:"rules,omitempty"`
}

// Unmet is a requirement that OLM last found unmet. It goes stale.
type Unmet struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	// Status is OLM's word for it. Message is kept like a condition's.
	Status  string `json:"status,omitempty"`
	Message string `json:"message,omitempty"`
	// Absent says that the status is NotPresent.
	Absent bool `json:"absent,omitempty"`
	// OtherOwner says that the account is owned by another CSV.
	OtherOwner bool `json:"otherOwner,omitempty"`
	// ClusterRules and NamespacedRules say in which scope a rule is not satisfied.
	ClusterRules    bool `json:"clusterRules,omitempty"`
	NamespacedRules bool `json:"namespacedRules,omitempty"`
}

// Sighting is an object as a dump or the API showed it at the event's time.
// A Role, RoleBinding or ServiceAccount has no namespace if it is from a manifest that states none.
type Sighting struct {
	Object *Object `json:"object"`
	// Gone says that the API showed the object deleted or not found.
	Gone bool `json:"gone,omitempty"`
	// Watched says that a running watch saw it. A dump or a single snapshot is not watched.
	Watched bool `json:"watched,omitempty"`
	// Rendered says that it is only what a chart asks for, and so no sign that the object exists.
	Rendered bool `json:"rendered,omitempty"`
}

// Listing promises that every object of a kind that exists at the event's time
// came as a Sighting dated Since or later, before this event. So it proves absence.
//
// A dump's Since is its time. A watch repeats its Listing while it is in sync,
// with Since at the start of its last full list, and stops when it breaks. Each
// full list also sends a Tally from the Listing's source, even if it was empty.
type Listing struct {
	Kind Kind `json:"kind"`
	// Namespace is empty for all namespaces and for a cluster-scoped kind.
	Namespace string `json:"namespace,omitempty"`
	Since     Time   `json:"since"`
	Watched   bool   `json:"watched,omitempty"`
}

// Place puts a namespaced object that states no namespace in one.
func (o *Object) Place(namespace string) {
	if o.Namespace = namespace; o.RoleRef.Kind == Role {
		o.RoleRef.Namespace = namespace
	}
}
