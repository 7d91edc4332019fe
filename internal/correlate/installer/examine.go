package installer

import (
	"cmp"
	"fmt"
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// Examine gives every claim its verdict. A backlog keeps a claim from being called a lie, unless it was accused before.
func (in *Installs) Examine(accused map[string]bool) {
	for _, plan := range in.Plans {
		for _, c := range plan.Claims {
			if c.Claimed && c.Ref.Followed() {
				in.gather(c)
			}
		}
		plan.Review()
		for _, c := range plan.Claims {
			c.Absences = evidence.Absences(c.Ref, c.Moments, cmp.Or(c.Since, plan.Start), plan.Due)
		}
		for _, c := range plan.Claims {
			in.decide(c, accused)
		}
		for _, c := range plan.Claims {
			c.Moments = nil
			for _, gone := range c.Absences {
				gone.Detach()
			}
		}
	}
}

func (in *Installs) gather(c *Claim) {
	start, evicted := c.Plan.Start, c.Plan.Record.Forgotten.Sightings
	forgotten := evicted > 0 && (!c.Fresh || evicted >= start)
	moments, outdated := in.view.Moments(c.Ref, evidence.Expected{Labels: c.Labels, Since: start, Forgotten: forgotten})
	if c.Moments = moments; outdated && c.Retired == nil {
		in.limits = append(in.limits, evidence.OutdatedDump)
	}
	// The proof is the first sign since the start or, failing that, the last one before it that no deletion follows.
	for i := range moments {
		if m := &moments[i]; m.Exists() {
			if c.Proof = new(*m); m.Time >= start {
				return
			}
		} else if m.Time < start {
			c.Proof = nil
		}
	}
}

func (in *Installs) decide(c *Claim, accused map[string]bool) {
	c.Verdict = verdict.Unverified
	switch {
	case !c.Ref.Followed():
		c.Reason = "objects of this kind are not followed"
	case !c.Claimed:
		c.Reason = "the " + c.Plan.Terms.Plan + " does not claim to have made it"
	case c.Plan.Excuse(c):
		c.Absences = nil
	default:
		if c.Proof == nil || len(c.Absences) > 0 && c.Absences[0].Before == nil {
			c.Witness, c.Blind = in.witness(c, accused)
		}
		in.weigh(c)
	}
}

// witness asks the installer only once the log is shown to hold such creates at all.
func (in *Installs) witness(c *Claim, accused map[string]bool) (*Witness, string) {
	v, forgotten := in.view, c.Plan.Record.Forgotten
	switch info, _ := c.Ref.Kind.Info(); {
	case v.AuditClock == 0:
		return nil, "there is no audit log"
	case !v.Coverage.Policy.LogsWrites(c.Ref.Kind):
		return nil, fmt.Sprintf("the audit log holds no write of any %s", c.Ref.Kind)
	case !info.Namespaced && !v.Coverage.Policy.AccountClusterWrites:
		return nil, "the audit log holds no service account's write to a cluster-scoped object, so a filter may drop them"
	case !c.Fresh && !v.Coverage.Policy.Conflicts:
		return nil, "the audit log holds no 409, so a filter may drop them"
	case !c.Plan.Start.Known():
		return nil, "the " + c.Plan.Terms.Plan + " does not say when it started"
	case max(forgotten.Writes, forgotten.Uses) >= c.Plan.Start:
		return nil, "records from the time of the install were evicted"
	case v.Behind && !accused[c.Member()]:
		return nil, "an input still has a backlog"
	}
	return c.Plan.Witness(c)
}

func (in *Installs) weigh(c *Claim) {
	settle := func(v verdict.Verdict, reason string, m *evidence.Moment) {
		c.Verdict, c.Reason, c.User = v, fmt.Sprintf(reason, in.view.Describe(m)), m.User
	}
	terms := c.Plan.Terms
	switch gone := c.Absent(); {
	case c.Retired != nil && (gone != nil || !c.outlivesApp()):
		c.Verdict, c.Reason, c.User = verdict.Retired, c.Retired.Text, c.Retired.User
	case gone != nil && !c.Plan.Wanted(c, gone):
		c.Reason = "it is gone, but nothing shows that it is still meant to be installed"
		c.Absences, c.Witness = c.Absences[:len(c.Absences)-1], nil
		in.limits = append(in.limits, "Some claimed objects are gone, and nothing shows whether they are still meant to be installed. Add the output of "+terms.Dump+".")
	case gone != nil && c.Lied(gone):
		settle(verdict.Contradicted, "the log shows the "+terms.Plan+"'s other objects being created, but not this one, and %s", gone.Shown)
	case gone != nil && gone.Deleted != nil:
		settle(verdict.Missing, "%s, and not made again", gone.Deleted)
	case gone != nil:
		settle(verdict.Missing, "%s", gone.Shown)
	case len(c.Absences) > 0:
		settle(verdict.Confirmed, "it was missing for a time, then %s", c.Absences[len(c.Absences)-1].Back)
	case c.Proof != nil:
		settle(verdict.Confirmed, "%s", c.Proof)
	case c.Witness != nil:
		c.Reason = "the log shows the " + terms.Plan + "'s other objects being created, but not this one. Another API server may have taken it: `" + symptom.GetCommand(c.Ref) + "` settles it"
	default:
		c.Reason = "no dump covers it, and " + c.Blind
		notices := in.view.Coverage.SortedNotices()
		if at := slices.IndexFunc(notices, func(n event.Notice) bool { return n.Kind == c.Ref.Kind }); at >= 0 {
			c.Reason = notices[at].Text
		}
	}
}

// outlivesApp reports whether the object is shown to exist well after it was retired.
func (c *Claim) outlivesApp() bool {
	for _, m := range slices.Backward(c.Moments) {
		if !m.Exists() {
			return false
		}
		if m.Op == facts.Sighted && m.Time >= c.Retired.Time || m.Time.Sub(c.Retired.Time) > tolerance.Cleanup {
			return true
		}
	}
	return false
}

// Rows lists the claims for the report.
func (in *Installs) Rows(cluster string) []verdict.Claim {
	rows := make([]verdict.Claim, 0, len(in.claimOf))
	for c := range in.Claims {
		rows = append(rows, verdict.Claim{
			Cluster: cluster, Plan: c.Plan.Name, Object: c.Ref, Claimed: c.Says, Verdict: c.Verdict, Reason: c.Reason, User: c.User, Suspect: c.Suspect(),
		})
	}
	return rows
}

// Coverage reports whether any plans can be seen, and what keeps claims from a verdict. Suspected lies come first.
func (in *Installs) Coverage() (seesPlans, lacksPlans bool, limits []string) {
	const mostSuspects = 10
	unverified := 0
	for _, plan := range in.Plans {
		var suspects []event.Ref
		for _, c := range plan.Claims {
			if c.Suspect() {
				suspects = append(suspects, c.Ref)
			} else if c.Verdict == verdict.Unverified && c.Blind != "" {
				unverified++
			}
		}
		if len(suspects) > 0 && len(limits) < mostSuspects {
			limits = append(limits, fmt.Sprintf("Plan %s may be lying: the log shows its other objects being created, but not its %s. Another API server may have taken %s. "+
				"If `%s` finds nothing, add the output of %s for the proof.",
				plan.Name, symptom.Kinds(suspects), symptom.Number(suspects, "it", "them"), symptom.GetCommand(suspects[len(suspects)-1]), plan.Terms.Dump))
		}
	}
	for _, survey := range in.Surveys {
		sees, lacks := survey.Coverage()
		lacksPlans = lacksPlans || !sees && len(lacks) > 0 && !survey.Terms().Guarded
		seesPlans, limits = seesPlans || sees, append(limits, lacks...)
	}
	if unverified > 0 {
		limits = append(limits, fmt.Sprintf("Claims that could not be verified: %d; each one's reason says why. "+
			"The output of %s settles those of RBAC, and `kubectl get KIND -A -o yaml` confirms others.", unverified, evidence.DumpCommand))
	}
	return seesPlans, lacksPlans, append(limits, in.limits...)
}
