package olm

import (
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/event"
)

// Review marks the claims that a CSV's requirementStatus shows absent. That status goes stale, so it
// counts only if it is from a later second than the plan's end, and anything that is known better overrides it.
func (p *plan) Review() {
	for _, csv := range p.Claims {
		if csv.Ref.Kind != event.CSV || !csv.Claimed || p.Finished == 0 {
			continue
		}
		operator := p.olm.operatorOf(csv.Ref)
		if operator == nil || operator.Updated <= p.Finished || !waiting(operator) {
			continue
		}
		accounts := map[event.Kind]int{}
		for _, unmet := range operator.Unmet {
			if unmet.ClusterRules {
				accounts[event.ClusterRole]++
			}
			if unmet.NamespacedRules {
				accounts[event.Role]++
			}
			if unmet.Absent {
				p.markUnmet(csv.Ref, "its CSV says that it does not exist", p.claims(func(c *installer.Claim) bool {
					return c.Claimed && c.App == csv.Ref && c.Ref.Kind == unmet.Kind && c.Ref.Name == unmet.Name
				}))
			}
		}
		for role, scope := range map[event.Kind]string{event.ClusterRole: "cluster", event.Role: "namespaced"} {
			pairs := p.claims(func(c *installer.Claim) bool {
				return c.Claimed && c.App == csv.Ref && c.Generated() && (c.Ref.Kind == role || c.Partner.Kind == role)
			})
			// Names are never parsed, so unless every pair belongs to an unmet account, nothing tells which it is.
			if len(pairs) == 2*accounts[role] {
				p.markUnmet(csv.Ref, "its CSV says that its "+scope+" rules are not satisfied", pairs)
			}
		}
	}
}

// waiting reports whether OLM has not got the CSV past its requirements.
func waiting(operator *event.Operator) bool {
	return operator.Phase == "Pending" || operator.Phase == "Failed"
}

func (p *plan) markUnmet(csv event.Ref, says string, claims []*installer.Claim) {
	version := p.olm.Life(csv).Newest()
	updated, someUnproven := version.Object.Operator.Updated, false
	for _, c := range claims {
		someUnproven = someUnproven || c.Proof == nil
		if slices.ContainsFunc(c.Moments, func(m evidence.Moment) bool { return p.explainsUnmet(&m, updated) }) {
			return
		}
	}
	gone := facts.Change{Cite: version.Cite, Op: facts.Gone, Watched: !version.FromDump()}
	gone.Time = max(gone.Time, p.Due)
	for _, c := range claims {
		knownBetter := slices.ContainsFunc(c.Moments, func(m evidence.Moment) bool { return m.Op == facts.Sighted || m.Exists() && m.Time >= updated })
		if !knownBetter && (c.Proof == nil || !someUnproven) {
			c.Moments = evidence.SortMoments(append(c.Moments, evidence.Moment{Change: gone, Hearsay: says}))
		}
	}
}

// explainsUnmet reports whether m is a better account of the status than an unknown loss.
func (p *plan) explainsUnmet(m *evidence.Moment, updated event.Time) bool {
	switch m.Op {
	case facts.Deleted, facts.Gone:
		return m.Time >= p.Start
	case facts.Edited:
		return m.Time >= p.Start && !hasAgent(&m.Change)
	case facts.Created, evidence.Used:
		return m.Time >= updated
	}
	return false
}
