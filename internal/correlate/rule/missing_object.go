package rule

import (
	"fmt"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/fix"
	"analyzerd/internal/verdict"
)

// deletedObject explains a claimed object whose deletion is in the log.
func deletedObject(a *Absence) *symptom.Symptom {
	if a.Gone.Deleted == nil {
		return nil
	}
	s, blame, terms := a.symptom(verdict.MissingObject), a.Deleter(a.Gone), a.Claim.Plan.Terms
	s.Cause, s.Advice = blame.Cause(verdict.Deleted, a.Claim.Ref), a.heal(&blame)
	a.citeSuspects(s, &blame)
	s.Cite(verdict.ActorLane, a.Tell(a.Claim.Ref.String(), a.Gone.Deleted))
	by := a.deletedBy(a.Gone, &blame)
	if culprit := blame.Culprit(); culprit != nil && a.Installs.Writer(&culprit.Change) == terms {
		by += terms.Itself
	}
	s.Summary = func(f *verdict.Finding) string {
		life := "existed until"
		if before := a.Gone.Before; before != nil && before.Op == facts.Created {
			life = symptom.Number(f.Objects, "was", "were") + " created, then"
		}
		return fmt.Sprintf("The %s told the truth: its %s %s deleted %s.", terms.Plan, symptom.Kinds(f.Objects), life, by)
	}
	return s
}

// vanishedObject covers a claimed object that only a dump, a watch or a status shows absent.
func vanishedObject(a *Absence) *symptom.Symptom {
	s, c, nobody := a.symptom(verdict.MissingObject), a.Claim, &evidence.Blame{}
	s.Cause, s.Advice = nobody.Cause(verdict.Unknown, c.Ref), a.heal(nobody)
	a.citeSuspects(s, nobody)
	s.Summary = func(f *verdict.Finding) string {
		plan, kinds := "The "+c.Plan.Terms.Plan, symptom.Kinds(f.Objects)
		is := symptom.Tense(f, symptom.Number(f.Objects, "is", "are"), symptom.Number(f.Objects, "was", "were"))
		what := fmt.Sprintf("%s says %s, but its %s %s missing", plan, c.Says, kinds, is)
		if hearsay := a.Gone.Shown.Hearsay; hearsay != "" {
			what = fmt.Sprintf("%s says %s for its %s, but %s", plan, c.Says, kinds, hearsay)
		}
		if a.Gone.Before != nil {
			return fmt.Sprintf("%s. %s told the truth, but this input does not show who deleted %s.", what, plan, symptom.Number(f.Objects, "it", "them"))
		}
		return what + ". This input cannot tell a create that never happened from a later deletion: " + c.Blind + "."
	}
	return s
}

// heal leads with the installer's own way to get an object back, where it has one.
func (a *Absence) heal(blame *evidence.Blame) fix.Adviser {
	plan := a.Claim.Plan
	byHand := a.restore(plan.Terms.Restore, blame)
	if plan.Heal.Advice == "" {
		return byHand
	}
	return func(f *verdict.Finding, m *fix.Manifest) fix.Advice {
		advice := byHand(f, m)
		if len(m.Restored) > 0 || m.Roles != "" {
			advice.Now = plan.Heal.Advice + " Or " + fix.Continued(advice.Now)
		} else {
			advice.Now = plan.Heal.Advice + " " + advice.Prevention
		}
		advice.Command = plan.Heal.Command
		return advice
	}
}
