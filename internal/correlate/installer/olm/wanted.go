package olm

import (
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// byCleanup reports whether a deletion looks like the tidying up after a CSV.
func byCleanup(c *facts.Change) bool { return c.Agent == caretakerAgent || evidence.Carries(c) }

// Wanted looks for the CSV. A plan outlives it, so without it an absence may be an uninstall that the input does not cover.
func (p *plan) Wanted(c *installer.Claim, gone *evidence.Absence) bool {
	sighted, audited := p.lastSighted(c.App), event.Time(0)
	if last := p.olm.Life(c.App).Last(p.Start, event.AfterLogs, facts.Created, facts.Conflicted, facts.Edited, facts.StatusWritten, facts.Touched); last != nil {
		audited = last.Time
	}
	switch {
	case gone.Deleted != nil && byCleanup(&gone.Deleted.Change):
		return max(sighted, audited).Sub(gone.Start) > finalizing || p.collectedAtBirth(c, gone)
	case gone.Deleted != nil:
		return sighted > 0 || audited > 0 || slices.ContainsFunc(c.Accounts, func(user string) bool { return len(p.olm.AllowedTo(user)) > 0 })
	case sighted > 0 && gone.Start.Sub(sighted) <= tolerance.DumpSpread, audited >= gone.Start:
		return true
	}
	return audited > 0 && !slices.ContainsFunc(p.Claims, func(other *installer.Claim) bool {
		absent := other.Absent()
		return other.App == c.App && absent != nil && absent.Deleted == nil && absent.Before != nil
	})
}

// lastSighted is the last time that a dump or a watch showed the CSV, or an object that would have been collected with it.
func (p *plan) lastSighted(csv event.Ref) event.Time {
	last := p.olm.LastSighted(csv)
	for _, c := range p.Claims {
		if life := p.olm.Life(c.Ref); life != nil && life.Look != nil && life.Look.Body != nil && slices.Contains(life.Look.Body.OwnerCSVs, csv.Name) {
			last = max(last, p.olm.LastSighted(c.Ref))
		}
	}
	return last
}

// collectedAtBirth reports whether the object was deleted right after it was made, in a stretch of log that would show an uninstall.
func (p *plan) collectedAtBirth(c *installer.Claim, gone *evidence.Absence) bool {
	created := p.olm.Life(c.App).First(p.Start, gone.Start, facts.Created)
	return created != nil && gone.Before != nil && gone.Before.Op == facts.Created && gone.Start.Sub(gone.Before.Time) <= birth &&
		p.olm.Gap(facts.Span{First: created.Time, Last: gone.Start}, gone.Deleted.Node) == ""
}

// retirement says how a plan's CSV was replaced or removed; nil if nothing shows that it was.
func (p *plan) retirement(csv event.Ref) *evidence.Remark {
	s, life := p.olm, p.olm.Life(csv)
	// The start is rounded down: a deletion in that second, before the CSV's creation, ended an earlier install.
	made := p.Start
	if created := life.First(p.Start, p.Due, facts.Created); created != nil {
		made = min(created.Time, p.Start.Add(tolerance.Rounding))
	}
	ends := []*evidence.Remark{s.Removal(event.Ref{Kind: event.Namespace, Name: csv.Namespace}, made, event.AfterLogs+1), s.Removal(csv, made, p.Due)}
	if listing := s.Listing(event.CSV, csv.Namespace); listing != nil && listing.Time >= p.Due && listing.Lacks(life) && !p.leftOutOf(listing, csv) {
		ends = append(ends, &evidence.Remark{Cite: listing.Cite, Text: csv.String() + " no longer exists"})
	}
	if newest := life.Newest(); newest.Object != nil && newest.Object.Created > p.Due {
		ends = append(ends, &evidence.Remark{Cite: evidence.DatedAt(newest.Cite, newest.Object.Created), Text: csv.String() + " was installed again"})
	}
	for _, sweep := range s.SweepsOf(event.ClusterRoleBinding) {
		if sweep.Time >= made && cleansUpAfter(sweep) == csv {
			ends = append(ends, &evidence.Remark{Cite: sweep.Cite, User: sweep.User, Text: "OLM cleaned up after " + csv.String()})
		}
	}
	if next := s.declaredSuccessor(csv); next != nil && next.Time >= p.Start && s.Life(next.New).Last(next.Time, event.AfterLogs, facts.Deleted) == nil {
		ends = append(ends, &evidence.Remark{Cite: next.Cite, User: next.User, Text: csv.String() + " was replaced by " + next.New.Name})
	}
	return evidence.Earliest(ends...)
}

// cleansUpAfter names the CSV whose cluster RBAC a sweep of OLM's removes, as it does from 0.27 on.
func cleansUpAfter(sweep *facts.Sweep) event.Ref {
	if sweep.Agent != caretakerAgent || sweep.Selects() == nil {
		return event.Ref{}
	}
	name, _ := sweep.Selects().RequiresExactMatch(ownerLabel)
	namespace, _ := sweep.Selects().RequiresExactMatch(ownerNamespaceLabel)
	return csvIn(namespace, name)
}

// leftOutOf reports whether a dump lacks a CSV only because it was asked for others: the
// log shows the CSV and not its deletion, and what would have gone with it was dumped.
func (p *plan) leftOutOf(listing *facts.Listing, csv event.Ref) bool {
	if listing.Watched || p.olm.Life(csv).Last(p.Start, event.AfterLogs, facts.Created, facts.StatusWritten, facts.Touched) == nil {
		return false
	}
	return slices.ContainsFunc(p.status.Steps, func(step event.Step) bool {
		life := p.olm.Life(targetOf(step, csv.Namespace))
		return life != nil && evidence.Dumped(life.Look) && life.Look.Time >= listing.Time && slices.Contains(life.Look.Body.OwnerCSVs, csv.Name)
	})
}
