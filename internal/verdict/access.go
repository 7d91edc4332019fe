package verdict

import (
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/event"
)

// Proposal is a change to a cluster that has not been made. What is deleted goes first.
type Proposal struct {
	Delete []*event.Object `json:"delete"`
	Apply  []*event.Object `json:"apply"`
}

// Basis is what an answer about access rests on.
type Basis struct {
	Schema  int    `json:"schema"`
	Cluster string `json:"cluster,omitempty"`
	// From and To are the ends of the audit log.
	From     time.Time `json:"from,omitzero"`
	To       time.Time `json:"to,omitzero"`
	Coverage Coverage  `json:"coverage"`
}

// Version is the schema, for code that takes any of the answers.
func (b Basis) Version() int { return b.Schema }

// Check says which permissions in use a Proposal takes away.
type Check struct {
	Basis
	Losses []Loss `json:"losses"`
	// Undecided says why there may be more losses than those.
	Undecided []string `json:"undecided"`
}

// Loss is what one subject would lose.
type Loss struct {
	Subject     string             `json:"subject"`
	Permissions []event.Permission `json:"permissions"`
	LastUsed    time.Time          `json:"lastUsed"`
	Summary     string             `json:"summary"`
	Evidence    []Evidence         `json:"evidence"`
}

// Usage holds what accounts are granted against what they used.
type Usage struct {
	Basis
	Accounts []Account `json:"accounts"`
	// Unsafe says why roles that are cut down to this use could break something.
	Unsafe []string `json:"unsafe"`
}

// Account is the usage of one subject.
type Account struct {
	Subject string `json:"subject"`
	// Concerns are its wildcards, and the dangerous rights that it did not use.
	Concerns []string  `json:"concerns"`
	Used     []Use     `json:"used"`
	Granted  []Granted `json:"granted"`
	// Needs are the smallest rules that cover its use.
	Needs []ScopedRules `json:"needs"`
}

// Use is a permission that was used.
type Use struct {
	event.Permission
	// Names are the objects that it was used on, and MoreNames says that there were others.
	MoreNames bool      `json:"moreNames,omitempty"`
	Names     []string  `json:"names,omitempty"`
	LastUsed  time.Time `json:"lastUsed"`
	Source    string    `json:"source"`
}

// Granted is one rule that a binding gives.
type Granted struct {
	Binding event.Ref         `json:"binding"`
	Role    event.Ref         `json:"role"`
	Rule    rbacv1.PolicyRule `json:"rule"`
	// Unused is the part of the rule that allows no request which was seen.
	Unused   []rbacv1.PolicyRule `json:"unused"`
	LastUsed time.Time           `json:"lastUsed,omitzero"`
}

// Changes lists the writes to RBAC and ServiceAccounts, the earliest first.
type Changes struct {
	Basis
	Changes []Change `json:"changes"`
}

// Change is one write. The object has no name where a collection was deleted.
type Change struct {
	Time         time.Time `json:"time"`
	Action       string    `json:"action"`
	Object       event.Ref `json:"object"`
	Actor        string    `json:"actor,omitempty"`
	Impersonator string    `json:"impersonator,omitempty"`
	Agent        string    `json:"agent,omitempty"`
	// Compared says that the object is known before and after, so that Gained and Lost are all.
	Compared bool     `json:"compared"`
	Gained   Contents `json:"gained,omitzero"`
	Lost     Contents `json:"lost,omitzero"`
	// UsedBy lists the subjects that had been allowed through the object, or had run as it.
	UsedBy  []string `json:"usedBy"`
	Source  string   `json:"source"`
	AuditID string   `json:"auditID,omitempty"`
}

// Contents is a part of a role or a binding.
type Contents struct {
	Rules    []rbacv1.PolicyRule `json:"rules,omitempty"`
	Subjects []rbacv1.Subject    `json:"subjects,omitempty"`
	Role     event.Ref           `json:"role,omitzero"`
	// Labels are a ClusterRole's, by which others aggregate it, and Selectors those by which it aggregates others.
	Labels    []string `json:"labels,omitempty"`
	Selectors []string `json:"selectors,omitempty"`
}
