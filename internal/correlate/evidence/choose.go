package evidence

import (
	"cmp"
	"maps"
	"slices"

	"analyzerd/internal/event"
	"analyzerd/internal/fair"
)

// This file bounds the runs that one judgement explains. What stands never competes with what is over.

// OlderResolved is the limit for resolved findings past their cap.
const OlderResolved = "Only the newest resolved findings are listed. Replay the logs of an earlier time for the others, or use a larger --memory-mib or --capacity."

// mayStand reports whether a run can be part of an open finding, or was at the last judgement.
func (v *View) mayStand(r *Run) bool {
	return r.End == nil || r.Quiet && r.Before != nil || r.Recurs != nil && r.Recurs.End == nil || v.Pins.Stands(r.Track)
}

// mostTelling gives each user a fair share of the room, so that one who is refused a thousand things hides nobody.
func (v *View) mostTelling(runs []*Run, most int) []*Run {
	if len(runs) <= most {
		return runs
	}
	type ranked struct {
		*Run
		stands bool
	}
	all, counts := make([]ranked, len(runs)), map[string]int{}
	for i, r := range runs {
		all[i] = ranked{r, v.Pins.Stands(r.Track)}
		counts[r.User]++
	}
	slices.SortFunc(all, func(a, b ranked) int {
		if first := cmp.Or(TrueFirst(a.stands, b.stands), TrueFirst(a.End == nil, b.End == nil), TrueFirst(a.Lasting, b.Lasting),
			TrueFirst(a.Before != nil, b.Before != nil), a.First.Compare(b.First.Cite)); first != 0 {
			return first
		}
		return a.Track.Key.Compare(b.Track.Key)
	})
	share, kept := max(1, fair.Share(most, slices.Collect(maps.Values(counts)))), runs[:0]
	clear(counts)
	for _, r := range all {
		if counts[r.User]++; counts[r.User] <= share && len(kept) < most {
			kept = append(kept, r.Run)
		}
	}
	return kept
}

// newestEnded keeps the runs of the users who were refused last. A user's runs stay together, since they may be one finding.
func newestEnded(ended, standing []*Run, most int) []*Run {
	if len(ended) <= most {
		return ended
	}
	newest := map[string]event.Time{}
	for _, r := range ended {
		newest[r.User] = max(newest[r.User], r.Last)
	}
	for _, r := range standing {
		newest[r.User] = event.AfterLogs
	}
	slices.SortFunc(ended, func(a, b *Run) int {
		if first := cmp.Or(cmp.Compare(newest[b.User], newest[a.User]), cmp.Compare(a.User, b.User), b.First.Compare(a.First.Cite)); first != 0 {
			return first
		}
		return a.Track.Key.Compare(b.Track.Key)
	})
	if cut := slices.IndexFunc(ended, func(r *Run) bool { return r.User == ended[most].User }); cut > 0 {
		most = cut
	}
	return ended[:most]
}
