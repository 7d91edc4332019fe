package rule

import (
	"fmt"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/fix"
	"analyzerd/internal/verdict"
)

// neverCreated explains an object that a plan claims and the API server never stored.
func neverCreated(a *Absence) *symptom.Symptom {
	if !a.Claim.Lied(a.Gone) {
		return nil
	}
	s, witness, terms := a.symptom(verdict.LyingPlan), a.Claim.Witness, a.Claim.Plan.Terms
	s.Start = witness.Closing.Time
	s.Cause = verdict.Cause{Type: verdict.NeverCreated, Time: s.Start.UTC(), Object: a.Claim.Ref}
	for _, create := range [...]evidence.Suspect{witness.Creates[0], witness.Creates[len(witness.Creates)-1]} {
		s.Cite(verdict.WitnessLane, a.Tell("for comparison, the log does show its "+string(create.Ref.Kind), &create.Moment))
	}
	closed := fmt.Sprintf("%s's status written after %d other creates; the log has no hole in between", terms.Plan, len(witness.Creates))
	s.Cite(verdict.WitnessLane, &evidence.Remark{Cite: witness.Closing.Cite, User: witness.Closing.User, Text: closed})
	s.Summary = func(f *verdict.Finding) string {
		return fmt.Sprintf("The %[1]s says %[2]s, but its %[3]s %[4]s never stored: the audit log shows the %[1]s's other objects being created, but not %[5]s.",
			terms.Plan, a.Claim.Says, symptom.Kinds(f.Objects), symptom.Number(f.Objects, "was", "were"), symptom.Number(f.Objects, "this one", "these"))
	}
	s.Advice = func(f *verdict.Finding, m *fix.Manifest) fix.Advice {
		return fix.Advice{Now: restoration("Create", terms.Restore, f, m) + " " + terms.Report, Prevention: terms.Report}
	}
	return s
}
