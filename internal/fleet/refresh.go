package fleet

import (
	"cmp"
	"slices"

	"analyzerd/internal/correlate"
	"analyzerd/internal/verdict"
)

// turnsPerPass is how many clusters without urgent news one Refresh judges.
const turnsPerPass = 4

// turn is a cluster's last judgement.
type turn struct {
	report     *verdict.Report
	conditions correlate.Conditions
	pass       int
}

// Refresh is Report for a caller that asks again and again. Of a large fleet it judges the
// clusters with urgent news, and the others in turn, so that a new finding need not wait for
// all of them. More says that some cluster's part is older than its events.
func (f *Fleet) Refresh(conditions correlate.Conditions) (report verdict.Report, more bool) {
	correlators := f.judged()
	if len(correlators) <= turnsPerPass {
		f.turns = nil
		return f.Report(conditions), false
	}
	f.passes++
	turns := make(map[*correlate.Correlator]turn, len(correlators))
	take := func(c *correlate.Correlator) { turns[c] = turn{new(c.Judge(conditions)), conditions, f.passes} }
	outdated := func(c *correlate.Correlator) bool {
		return c.News() != correlate.NoNews || turns[c].conditions != conditions
	}
	var waiting []*correlate.Correlator
	for _, c := range correlators {
		turns[c] = f.turns[c]
		switch last := turns[c].report; {
		case last == nil || c.News() == correlate.UrgentNews:
			take(c)
		case outdated(c) || slices.ContainsFunc(last.Findings, movesWithTime):
			waiting = append(waiting, c)
		}
	}
	slices.SortStableFunc(waiting, func(a, b *correlate.Correlator) int { return cmp.Compare(turns[a].pass, turns[b].pass) })
	for _, c := range waiting[:min(len(waiting), turnsPerPass)] {
		take(c)
	}
	f.turns = turns
	reports := make([]*verdict.Report, len(correlators))
	for i, c := range correlators {
		reports[i] = turns[c].report
	}
	return f.join(reports), slices.ContainsFunc(waiting, outdated)
}

func movesWithTime(f verdict.Finding) bool { return f.State != verdict.Resolved }
