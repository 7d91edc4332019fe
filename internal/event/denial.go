package event

import rbacv1 "k8s.io/api/rbac/v1"

// Refusal says which part of the API server refused a request.
type Refusal string

// The causes that `analyzerd denials` prints.
const (
	RBAC                 Refusal = "rbac"
	Escalation           Refusal = "escalation"
	OwnerFinalizers      Refusal = "owner-finalizers"
	OwnerDelete          Refusal = "owner-delete"
	Node                 Refusal = "node"
	SCC                  Refusal = "scc"
	Quota                Refusal = "quota"
	PodSecurity          Refusal = "pod-security"
	NamespaceTerminating Refusal = "namespace-terminating"
	Admission            Refusal = "admission"
)

// Unauthorized is a refused token. It is no denial of a permission, so `analyzerd denials` leaves it out.
const Unauthorized Refusal = "unauthorized"

// AboutPermissions reports whether RBAC can mend the refusal.
func (r Refusal) AboutPermissions() bool {
	return r == RBAC || r == Escalation || r == OwnerFinalizers || r == OwnerDelete
}

// Denial is a refusal, with just the parts that its record states.
// Permission and Name describe the refused request, not what would allow it.
type Denial struct {
	Cause Refusal `json:"cause"`
	User  string  `json:"user,omitempty"`
	Permission
	Name string `json:"name,omitempty"`
	// ScopeUnknown says that an empty Namespace does not mean the cluster scope.
	ScopeUnknown bool `json:"scopeUnknown,omitempty"`
	// Unexplained marks an authorized 403 without a message, as logged before
	// Kubernetes 1.24. Its Cause is Admission until a pod log says more.
	Unexplained bool `json:"unexplained,omitempty"`
	// Lacking holds the rules that an Escalation lists as not held.
	Lacking []rbacv1.PolicyRule `json:"lacking,omitempty"`
	// Owner is the owner's type in an OwnerFinalizers refusal, where the record shows it.
	Owner *OwnerType `json:"owner,omitempty"`
	// Missing holds what the API server says that it did not find: the roles
	// to which the user's bindings refer, or the ServiceAccount of a new pod.
	Missing []Ref `json:"missing,omitempty"`
}

// MissingAccount returns the ServiceAccount for want of which a pod was refused, if it was.
func (d *Denial) MissingAccount() (Ref, bool) {
	if len(d.Missing) != 1 || d.Missing[0].Kind != ServiceAccount {
		return Ref{}, false
	}
	return d.Missing[0], true
}

// OwnerType names an owner by Kind, by Resource, or by both.
type OwnerType struct {
	Group    string `json:"group,omitempty"`
	Kind     string `json:"kind,omitempty"`
	Resource string `json:"resource,omitempty"`
}

// Logged is a denial that a pod printed. Any pod can print anything.
type Logged struct {
	Denial
	Pod Pod `json:"pod,omitzero"`
	// TimeGuessed says that the line gave no year or no zone.
	TimeGuessed bool `json:"timeGuessed,omitempty"`
	// Opening says that the log had only just begun, and Fatal that a program ends with such a line.
	Opening bool `json:"opening,omitempty"`
	Fatal   bool `json:"fatal,omitempty"`
}

// Work says that a program went on with its ordinary work after it had printed these denials.
type Work struct {
	After []Logged `json:"after"`
}
