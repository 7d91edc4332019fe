// Package verdict is the report as data. Its JSON form is a promise to users.
package verdict

import (
	"strings"
	"time"

	"analyzerd/internal/event"
)

// Schema is the version of the report's JSON form.
const Schema = 1

// Report is what replay prints and the daemon serves. Its lists are never nil.
type Report struct {
	Schema int `json:"schema"`
	// Status is set by a daemon.
	Status *Status `json:"status,omitempty"`
	// Findings are ordered worst first: by state, then kind, then time.
	Findings []Finding `json:"findings"`
	Claims   []Claim   `json:"claims"`
	Coverage Coverage  `json:"coverage"`
}

// Verdict is the judgement on one claim.
type Verdict string

// The verdicts.
const (
	Confirmed    Verdict = "confirmed"
	Contradicted Verdict = "contradicted"
	Missing      Verdict = "missing"
	Retired      Verdict = "retired"
	Unverified   Verdict = "unverified"
)

// Claim is one step of a plan, held against the evidence.
type Claim struct {
	Cluster string    `json:"cluster,omitempty"`
	Plan    Plan      `json:"plan"`
	Object  event.Ref `json:"object"`
	Claimed string    `json:"claimed"`
	Verdict Verdict   `json:"verdict"`
	Reason  string    `json:"reason"`
	// User is the one user whom Reason may name, so that the name can be redacted.
	User string `json:"-"`
	// Suspect marks an unverified claim whose create is not in a log that should hold it.
	Suspect bool `json:"suspect,omitempty"`
}

// Plan names what made a claim.
type Plan struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Installer string `json:"installer,omitempty"`
}

func (p Plan) String() string { return strings.TrimPrefix(p.Namespace+"/"+p.Name, "/") }

// Coverage says what was read and what it cannot show.
type Coverage struct {
	AuditEvents int64 `json:"auditEvents"`
	LogLines    int64 `json:"logLines"`
	// Objects counts the objects read from dumps and watches.
	Objects    int64 `json:"objects"`
	Unreadable int64 `json:"unreadable"`
	// OtherRefusals counts audited refusals that cannot lead to a finding: those of
	// people, nodes and anonymous callers, and those that RBAC cannot mend.
	OtherRefusals int64 `json:"otherRefusals"`
	// Evictions counts the records that were forgotten to bound memory.
	Evictions int64 `json:"evictions"`
	// Losses counts those of them that could still have explained a denial.
	Losses int64 `json:"losses"`
	// Overflow counts the findings and plans that were left out past their caps.
	Overflow int64 `json:"overflow"`
	// Filtered counts the findings that --since, --until or --namespace left out.
	Filtered int `json:"filtered,omitempty"`
	// SkippedFiles counts the files that held nothing analyzerd reads.
	SkippedFiles int64     `json:"skippedFiles"`
	Sources      []Source  `json:"sources"`
	Clusters     []Cluster `json:"clusters"`
	Limits       []string  `json:"limits"`
}

// Source is one file, partition or watch.
type Source struct {
	Cluster    string        `json:"cluster,omitempty"`
	Name       string        `json:"name"`
	Content    event.Content `json:"content"`
	Node       string        `json:"node,omitempty"`
	Records    int64         `json:"records"`
	Unreadable int64         `json:"unreadable"`
	First      time.Time     `json:"first,omitzero"`
	Last       time.Time     `json:"last,omitzero"`
}

// Cluster says how well one cluster can be seen.
type Cluster struct {
	Name        string    `json:"name,omitempty"`
	Clock       time.Time `json:"clock,omitzero"`
	AuditEvents int64     `json:"auditEvents"`
	// SeesPlans and SeesRBACWrites say whether claims can be checked at all.
	SeesPlans      bool `json:"seesPlans"`
	SeesRBACWrites bool `json:"seesRBACWrites"`
	// LacksPlans says that an installer is at work, and no source shows its plans.
	LacksPlans bool     `json:"lacksPlans,omitempty"`
	Servers    []Server `json:"servers"`
}

// Server is the audit log of one API server.
type Server struct {
	Node  string    `json:"node,omitempty"`
	First time.Time `json:"first,omitzero"`
	Last  time.Time `json:"last,omitzero"`
	// Holes holds the most recent ones, oldest first.
	Holes []Hole `json:"holes"`
}

// Hole is a stretch of a log that proves nothing.
type Hole struct {
	From   time.Time `json:"from,omitzero"`
	To     time.Time `json:"to,omitzero"`
	Reason string    `json:"reason"`
	Source string    `json:"source,omitempty"`
}

// History is what is known of one object or account in one cluster, oldest first.
type History struct {
	Cluster string     `json:"cluster,omitempty"`
	Object  event.Ref  `json:"object"`
	Events  []Evidence `json:"events"`
}
