package rule

import (
	"fmt"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/fix"
	"analyzerd/internal/verdict"
)

const pastUnseen = "This input does not show whether a refused permission was ever granted. Add audit logs from before the first denial, and the output of " + evidence.DumpCommand + "."

// unexplainedLoss covers a request that used to be allowed, where no change is known to have done it.
func unexplainedLoss(d *Denial) *symptom.Symptom {
	if d.Run.Before == nil || d.Run.OtherName {
		return nil
	}
	s := d.regression(verdict.Unknown)
	s.Allowed = lastAllowed(d.Run.Before, d.Run.Track)
	d.citeSuspects(s, &d.Loss.Blame)
	s.Summary = func(f *verdict.Finding) string {
		return fmt.Sprintf("%s lost the right to %s. This input does not show what took it away.", symptom.Who(f), symptom.Permissions(f.Permissions))
	}
	s.Advice = func(_ *verdict.Finding, m *fix.Manifest) fix.Advice {
		const again = " This input does not show what took it away, so that may happen again: keep the audit logs of all API servers to find out."
		return fix.Advice{Now: m.Give("what it lost") + again, Prevention: keepGrant}
	}
	return s
}

// unknownDenial covers every other denial.
func unknownDenial(d *Denial) *symptom.Symptom {
	s := d.symptom(verdict.MissingPermission, verdict.Unknown)
	s.Limits = append(s.Limits, pastUnseen)
	s.Summary = func(f *verdict.Finding) string {
		return fmt.Sprintf("%s %s. This input does not show whether it ever could.", symptom.Cannot(f), symptom.Permissions(f.Permissions))
	}
	s.Advice = grantAdvice("This input does not show whether it once had the permission; audit logs from before the first denial would.")
	return s
}
