// Package symptom holds what a rule finds, and the words that rules share.
package symptom

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/event"
	"analyzerd/internal/fix"
	"analyzerd/internal/verdict"
)

// Key is what the symptoms of one finding have in common, besides their cause's type and actor.
type Key struct {
	Kind    verdict.Kind
	Plan    verdict.Plan
	Subject string
	Pod     event.Pod
	Object  event.Ref
}

// Story is a rule's explanation. Its words are written once the finding has gathered all its symptoms.
type Story struct {
	Key     Key
	Cause   verdict.Cause
	Mistake verdict.Mistake
	Grant   event.Grant
	Summary func(*verdict.Finding) string
	Advice  fix.Adviser
}

// Symptom is one lost object or one run of denials.
type Symptom struct {
	evidence.Period
	Story
	Subject string
	// Anchor is what the finding's id derives from. Member identifies the symptom across judgements.
	Anchor, Member string
	// Origin is shared by all that follow from a loss which was latent, and identifies that loss before and after a denial.
	Origin string
	// Seen dates a symptom that only a replayed dump shows.
	Seen event.Time
	// Dumped says that Start is the time of a dump, and so only the latest at which it can have begun.
	Dumped bool

	// Object is set for a symptom of an object, and Run for one of denials.
	Object event.Ref
	Run    *evidence.Run
	// Latent says that the run is only the one that a request would begin: nothing has been refused.
	Latent bool
	// Joins is the symptom whose cause explains these denials.
	Joins *Symptom

	// Evidence is about the cause, and Allowed about what the subject could do before.
	Evidence, Allowed []verdict.Evidence
	Permissions       []event.Permission
	Lost              []event.Ref
	LostRules         []rbacv1.PolicyRule
	Repair            verdict.Repair
	// Rests names further objects whose records must be kept for the story to stay the same.
	Rests []event.Ref
	// Limits say what the input lacks. They are reported while the symptom goes on.
	Limits []string
}

// Cite adds a piece of evidence about the cause.
func (s *Symptom) Cite(lane verdict.Lane, remark *evidence.Remark) {
	s.Evidence = append(s.Evidence, remark.In(lane))
}

// Join puts denials down to the cause of another symptom.
func (s *Symptom) Join(other *Symptom) {
	s.Story, s.Joins, s.Evidence, s.Limits = other.Story, other, nil, nil
}
