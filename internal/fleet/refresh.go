package fleet

import (
	"cmp"
	"slices"

	"analyzerd/internal/correlate"
	"analyzerd/internal/verdict"
)

// turnsPerPass is how many clusters without urgent news one Round judges.
const turnsPerPass = 4

// turn is a cluster's last judgement.
type turn struct {
	report     *verdict.Report
	conditions correlate.Conditions
	pass       int
}

// Round is Report for a caller that asks again and again, while events go on coming. Of a large fleet it judges the
// clusters with urgent news, and the others in turn, so that a new finding need not wait for all of them.
type Round struct {
	fleet      *Fleet
	conditions correlate.Conditions
	clusters   []*correlate.Correlator
	lent       map[*correlate.Correlator]*correlate.Correlator
	turns      map[*correlate.Correlator]turn
	pass       int
	frame      frame
	// More says that some cluster's part will be older than its events.
	More bool
}

// Begin copies the clusters whose turn it is. One round must end before the next begins.
func (f *Fleet) Begin(conditions correlate.Conditions) *Round {
	f.passes++
	r := &Round{
		fleet: f, conditions: conditions, clusters: f.judged(), pass: f.passes,
		lent: map[*correlate.Correlator]*correlate.Correlator{}, turns: map[*correlate.Correlator]turn{},
	}
	outdated := func(c *correlate.Correlator) bool {
		return c.News() != correlate.NoNews || r.turns[c].conditions != conditions
	}
	var waiting []*correlate.Correlator
	for _, c := range r.clusters {
		r.turns[c] = f.turns[c]
		switch last := r.turns[c].report; {
		case last == nil || c.News() == correlate.UrgentNews:
			r.lent[c] = c.Lend()
		case outdated(c) || slices.ContainsFunc(last.Findings, movesWithTime):
			waiting = append(waiting, c)
		}
	}
	slices.SortStableFunc(waiting, func(a, b *correlate.Correlator) int { return cmp.Compare(r.turns[a].pass, r.turns[b].pass) })
	taken := min(len(waiting), turnsPerPass)
	for _, c := range waiting[:taken] {
		r.lent[c] = c.Lend()
	}
	r.More, r.frame = slices.ContainsFunc(waiting[taken:], outdated), f.frame(len(r.clusters))
	return r
}

// Judge does the work. It may run beside any of the fleet's methods.
func (r *Round) Judge() verdict.Report {
	reports := make([]*verdict.Report, len(r.clusters))
	for i, c := range r.clusters {
		if lent := r.lent[c]; lent != nil {
			r.turns[c] = turn{new(lent.Judge(r.conditions)), r.conditions, r.pass}
		}
		reports[i] = r.turns[c].report
	}
	return r.frame.join(reports)
}

// End gives the fleet what the judgements left.
func (r *Round) End() {
	for c, lent := range r.lent {
		c.Adopt(lent)
	}
	r.fleet.turns = r.turns
}

func movesWithTime(f verdict.Finding) bool { return f.State != verdict.Resolved }
