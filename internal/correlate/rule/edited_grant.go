package rule

import (
	"fmt"
	"slices"

	"k8s.io/component-helpers/auth/rbac/validation"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/event"
	"analyzerd/internal/fix"
	"analyzerd/internal/verdict"

	rbacv1 "k8s.io/api/rbac/v1"
)

const noRBACBodies = "The audit log holds no bodies of roles and bindings, so it cannot show which edit removed a rule. " +
	"The audit rule `{level: RequestResponse, verbs: [create, update, patch, delete], resources: [{group: rbac.authorization.k8s.io}]}` logs them."

// editedGrant explains a run by an edit of the role or the binding, or by a change to a role that it aggregates.
func editedGrant(d *Denial) *symptom.Symptom {
	loss, edited := d.Loss, d.Loss.Edited
	if edited.Name == "" {
		return nil
	}
	s := d.regression(verdict.Edited)
	d.citeSuspects(s, &loss.Blame)
	how := edited.String() + " was changed, and this input does not show by whom"
	s.Cause.Object = edited
	if culprit := loss.Culprit(); culprit != nil {
		deed := "edited"
		if s.Cause = loss.Cause(verdict.Edited, culprit.Ref); culprit.Op == facts.Deleted && culprit.Ref != edited {
			s.Cause.Type, deed = verdict.Deleted, "deleted"
		} else if culprit.Op != facts.Edited {
			deed = "replaced"
		}
		how = fmt.Sprintf("%s was %s by %s", culprit.Ref, deed, d.Actor(&culprit.Change))
		if culprit.ByTiming {
			how += " just before " + edited.Name + ", which aggregates other roles, changed"
		} else if culprit.Ref != edited && culprit.Ref.Kind == event.ClusterRole {
			how += ", and " + edited.Name + " aggregates it"
		}
	} else if d.fight {
		how = edited.String() + " is changed back and forth"
	} else if loss.Contested() {
		how, s.Limits = "several users changed its role or binding just before, and this input does not show whose change did it", append(s.Limits, noRBACBodies)
	}
	s.Key.Object, s.Lost, s.Summary = s.Cause.Object, []event.Ref{s.Cause.Object}, lostRight(how)
	if claims := d.Installs.Claimants(edited, d.Run.Start); len(claims) > 0 {
		s.Key.Plan = claims[0].Plan.Name
	}
	d.noteBreakage(s)
	s.Advice = func(f *verdict.Finding, m *fix.Manifest) fix.Advice {
		undo, prevention := "Undo the change to "+f.Cause.Object.String(), d.recurrence(f, &loss.Blame)
		if m.Roles != "" {
			undo += fmt.Sprintf(", or give %s what it lost with the %s below", fix.Holder(f), m.Roles)
		}
		return fix.Advice{Now: undo + ". " + prevention, Prevention: prevention}
	}
	return s
}

// noteBreakage says which rules an edit took, where both versions are known.
func (d *Denial) noteBreakage(s *symptom.Symptom) {
	loss, edited := d.Loss, d.Loss.Edited
	if loss.Had == nil || loss.Lacks == nil {
		return
	}
	if !loss.Lacks.Op.Audited() {
		s.Cite(verdict.ObjectLane, &evidence.Remark{Cite: loss.Lacks.Cite, Text: edited.String() + " no longer grants it"})
	}
	if mended := loss.Mended; mended != nil && mended.Time >= d.Run.Last && mended.Time.Known() {
		s.Finish(&evidence.Remark{Cite: mended.Cite, User: mended.User, Text: edited.String() + " grants it again"}, d.Grace)
	}
	var lost []rbacv1.PolicyRule
	if edited.Kind.IsRole() {
		_, lost = validation.Covers(loss.Lacks.Body.Rules, loss.Had.Body.Rules)
		s.LostRules = lost
	} else if role := d.Life(loss.Role).Newest().Object; role != nil {
		lost = role.Rules
	}
	if loss.Binding.Namespace != "" {
		lost = slices.DeleteFunc(slices.Clone(lost), func(rule rbacv1.PolicyRule) bool { return len(rule.NonResourceURLs) > 0 })
	}
	if len(lost) > 0 {
		s.Repair.Grant = []verdict.ScopedRules{{Namespace: loss.Binding.Namespace, Rules: lost}}
	}
}
