package olm

import (
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// Witness takes the same pass's other creates and the write of the plan's status, with no hole between.
func (p *plan) Witness(c *installer.Claim) (*installer.Witness, string) {
	if p.olm.missesStatusOf(c.App) {
		return nil, "the audit log lacks OLM's writes of the CSV's status, so another API server took a part of the install"
	}
	creates := p.createsBeside(c)
	// CSVs and CRDs can go in a pass of their own, so their creates do not vouch for the rest.
	if !slices.ContainsFunc(creates, func(s evidence.Suspect) bool { return s.Ref.Kind != event.CSV && s.Ref.Kind != event.CRD }) {
		return nil, "the audit log does not hold the install"
	}
	after, audited := max(creates[len(creates)-1].Time, p.Finished), !p.Cite.AuditID.IsZero()
	if completed := p.Record.Milestones[Complete]; !completed.AuditID.IsZero() {
		after = max(after, completed.Time)
	}
	closing := p.olm.Life(p.Record.Ref()).First(after, event.AfterLogs, facts.StatusWritten)
	if closing == nil {
		return nil, "the audit log does not hold the end of the install"
	}
	if p.Finished == 0 && !audited {
		return nil, "the plan has not finished"
	}
	// A status write that follows at once may be the real end of the pass.
	window := facts.Span{First: p.Start, Last: closing.Time.Add(tolerance.Propagation)}
	// Installed is rounded down, so a write in that second may have ended an earlier pass.
	if !audited && closing.Time.Sub(p.Finished) < tolerance.Rounding {
		window.Last = max(window.Last, p.Due)
	}
	if why := p.olm.Gap(window, closing.Node); why != "" {
		return nil, "during the install, " + why
	}
	return &installer.Witness{Creates: creates, Closing: closing}, ""
}

// missesStatusOf reports whether a CSV's status was written while the log ran, and the log has no such write.
func (s *survey) missesStatusOf(csv event.Ref) bool {
	operator, life := s.operatorOf(csv), s.Life(csv)
	return operator != nil && operator.Updated > 0 && operator.Updated.Add(tolerance.CacheLag) < s.AuditClock &&
		life.Last(0, operator.Updated.Add(tolerance.Rounding), facts.Created) != nil && life.Last(0, event.AfterLogs, facts.StatusWritten, facts.Edited) == nil
}

func (p *plan) createsBeside(c *installer.Claim) []evidence.Suspect {
	until := min(p.Due.Add(slowPass), p.Cite.Time)
	var creates []evidence.Suspect
	for _, other := range p.Claims {
		if other.Ref == c.Ref || !other.Claimed {
			continue
		}
		// Whoever else makes an object of the same name, such as the user who mends the plan, is no witness.
		create := p.olm.Life(other.Ref).First(p.Start, until, facts.Created, facts.Conflicted)
		if create != nil && (len(creates) == 0 || create.Agent == creates[0].Agent) {
			creates = append(creates, evidence.Suspect{Moment: evidence.Moment{Change: *create}, Ref: other.Ref})
		}
	}
	slices.SortFunc(creates, func(a, b evidence.Suspect) int { return a.Compare(b.Cite) })
	return creates
}
