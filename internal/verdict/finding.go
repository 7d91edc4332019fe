package verdict

import (
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/event"
)

// Kind is the kind of a finding.
type Kind string

// The kinds of finding.
const (
	LyingPlan         Kind = "lying-plan"
	MissingObject     Kind = "missing-object"
	StaleOwner        Kind = "stale-owner"
	RBACRegression    Kind = "rbac-regression"
	RejectedToken     Kind = "rejected-token"
	MissingPermission Kind = "missing-permission"
	BlockedInstall    Kind = "blocked-install"
)

// Kinds lists every kind, worst first.
func Kinds() []Kind {
	return []Kind{LyingPlan, MissingObject, StaleOwner, RBACRegression, RejectedToken, BlockedInstall, MissingPermission}
}

// State is where a finding is in its life.
type State string

// The states of a finding.
const (
	Open State = "open"
	// Latent is a proven loss of a permission in use, for which nothing has been refused yet.
	Latent   State = "latent"
	Pending  State = "pending"
	Resolved State = "resolved"
)

// States lists the states, the worst first.
func States() []State { return []State{Open, Latent, Pending, Resolved} }

// CauseType says why a finding came about.
type CauseType string

// The causes.
const (
	NeverCreated     CauseType = "never-created"
	Deleted          CauseType = "deleted"
	Edited           CauseType = "edited"
	Overwritten      CauseType = "overwritten"
	DuplicateStep    CauseType = "duplicate-step"
	NamespaceDeleted CauseType = "namespace-deleted"
	Upgrade          CauseType = "upgrade"
	ScopeWidened     CauseType = "scope-widened"
	WrongSubject     CauseType = "wrong-subject"
	MissingRole      CauseType = "missing-role"
	WrongRule        CauseType = "wrong-rule"
	WrongScope       CauseType = "wrong-scope"
	DefaultAccount   CauseType = "default-account"
	AccountRecreated CauseType = "account-recreated"
	AccountDeleted   CauseType = "account-deleted"
	NeverGranted     CauseType = "never-granted"
	OwnerFinalizers  CauseType = "owner-finalizers"
	OwnerDelete      CauseType = "owner-delete"
	Escalation       CauseType = "escalation"
	Failed           CauseType = "failed"
	UnmetRequirement CauseType = "unmet-requirement"
	Unresolved       CauseType = "unresolved"
	Unknown          CauseType = "unknown"
)

// Finding is one thing that is wrong, for one cause. Its lists are never nil.
type Finding struct {
	ID      string `json:"id"`
	Kind    Kind   `json:"kind"`
	State   State  `json:"state"`
	Summary string `json:"summary"`
	// Story is the same for the findings that one change caused. It changes when the cause is corrected.
	Story string `json:"story,omitempty"`
	// FirstSeen and LastSeen are zero where no record states a time.
	FirstSeen  time.Time `json:"firstSeen,omitzero"`
	LastSeen   time.Time `json:"lastSeen,omitzero"`
	ResolvedAt time.Time `json:"resolvedAt,omitzero"`
	// DumpOnly says that nothing shows when it began: FirstSeen is when a dump showed it, or the end of the logs.
	DumpOnly bool   `json:"dumpOnly,omitempty"`
	Cluster  string `json:"cluster,omitempty"`
	// Namespace is the subject's, or else the plan's or the pod's.
	Namespace string `json:"namespace,omitempty"`
	Subject   string `json:"subject,omitempty"`
	// Pod is set where a pod log is all that tells who was denied.
	Pod         string             `json:"pod,omitempty"`
	Plan        Plan               `json:"plan,omitzero"`
	Objects     []event.Ref        `json:"objects"`
	Permissions []event.Permission `json:"permissions"`
	Cause       Cause              `json:"cause"`
	// LostRules are the rules that an edit took out of a role, where both versions were seen.
	LostRules []rbacv1.PolicyRule `json:"lostRules,omitempty"`
	// Mistake is set for a near miss.
	Mistake Mistake `json:"mistake,omitzero"`
	// Chain runs from the account over its binding and role to the rule.
	Chain []Link `json:"chain"`
	// Evidence is ordered by time; what a replayed dump shows has no time and comes last.
	Evidence []Evidence `json:"evidence"`
	Fix      Fix        `json:"fix"`
	Silenced *Silence   `json:"silenced,omitempty"`

	// Repair is what the fix is written from.
	Repair Repair `json:"-"`
}

// Alerting reports whether the finding should fail a replay or page someone.
func (f *Finding) Alerting() bool { return f.State == Open && f.Silenced == nil }

// Warning reports whether the finding is latent and not silenced.
func (f *Finding) Warning() bool { return f.State == Latent && f.Silenced == nil }

// Namespaces lists those that a finding concerns, sorted.
func (f *Finding) Namespaces() []string {
	all := []string{"", f.Namespace, f.Plan.Namespace}
	for _, o := range f.Objects {
		all = append(all, o.Namespace)
	}
	for _, p := range f.Permissions {
		all = append(all, p.Namespace)
	}
	slices.Sort(all)
	return slices.Compact(all)[1:]
}

// Cause is why a finding came about. Actor is set only where an audit event proves it.
type Cause struct {
	Type  CauseType `json:"type"`
	Actor string    `json:"actor,omitempty"`
	// Impersonator is who acted as the actor.
	Impersonator string `json:"impersonator,omitempty"`
	// Agent is the actor's user agent, up to its first slash.
	Agent  string    `json:"agent,omitempty"`
	Time   time.Time `json:"time,omitzero"`
	Object event.Ref `json:"object,omitzero"`
}

// Mistake is the wrong value in a field of the cause's object, beside the right one.
type Mistake struct {
	Field    string `json:"field"`
	Was      string `json:"was"`
	ShouldBe string `json:"shouldBe"`
}

// Lane says whose story a piece of evidence tells.
type Lane string

// The lanes of a finding's timeline.
const (
	PlanLane    Lane = "plan"
	ObjectLane  Lane = "object"
	ActorLane   Lane = "actor"
	AllowedLane Lane = "allowed"
	DeniedLane  Lane = "denied"
	// WitnessLane holds the records that show the log to be complete enough to prove a lie.
	WitnessLane Lane = "witness"
)

// Evidence is one record that a finding rests on.
type Evidence struct {
	Time    time.Time `json:"time,omitzero"`
	Summary string    `json:"summary"`
	Source  string    `json:"source"`
	AuditID string    `json:"auditID,omitempty"`
	Lane    Lane      `json:"lane"`
	// User made the audited request. Summary names no other user but the finding's subject.
	User string `json:"user,omitempty"`
}

// Link is one step from an account to a permission.
type Link struct {
	// Kind is a Kubernetes kind, "User" or "Rule".
	Kind string `json:"kind"`
	// Name is empty where the input does not show which object it is, or there is none.
	Name   string `json:"name,omitempty"`
	Broken bool   `json:"broken,omitempty"`
}

// Fix is the smallest change that mends a finding. analyzerd never applies it.
type Fix struct {
	Summary string `json:"summary"`
	// Manifest is YAML for `kubectl apply -f`.
	Manifest string `json:"manifest,omitempty"`
	// Command is a shell command, where no manifest can make the change.
	Command string `json:"command,omitempty"`
}

// Silence says why a finding is not alerted on.
type Silence struct {
	Reason  string    `json:"reason"`
	Expires time.Time `json:"expires,omitzero"`
	// Acknowledged says that it comes from a person's request, By's if that is known, and not from the config file.
	Acknowledged bool   `json:"acknowledged,omitempty"`
	By           string `json:"by,omitempty"`
}

// Repair holds the facts, beyond a finding's own fields, that its fix needs.
type Repair struct {
	// Restore holds RBAC and ServiceAccounts to apply: lost ones that can be made again exactly, or corrected ones.
	Restore []event.Object
	// Grant holds the rules that the subject must be given besides. It leaves out
	// whatever the input does not pin down, so it may be empty.
	Grant []ScopedRules
	// WasClusterWide says that what was lost had been granted in all namespaces.
	WasClusterWide bool
	// Gives holds the rules that Restore brings back, as far as they are known.
	Gives []rbacv1.PolicyRule
	// Watched lists the namespaces that the operator watched before its scope widened.
	Watched []string
}

// ScopedRules are rules in one namespace or, if that is empty, in the whole cluster.
type ScopedRules struct {
	Namespace string              `json:"namespace,omitempty"`
	Rules     []rbacv1.PolicyRule `json:"rules"`
}
