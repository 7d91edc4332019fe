package daemon

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"analyzerd/internal/state"
	"analyzerd/internal/verdict"
)

// journal logs one line when a finding opens and one when it resolves.
type journal struct {
	log *slog.Logger

	mu sync.Mutex
	// told holds the state, open or resolved, that was last logged of each finding.
	told map[state.Announced]verdict.State
	// started is false until the first report, whose resolved findings are old news.
	started bool
}

func newJournal(log *slog.Logger) *journal {
	return &journal{log: log, told: map[state.Announced]verdict.State{}}
}

func (j *journal) resume(open []state.Announced) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, finding := range open {
		j.told[finding] = verdict.Open
	}
}

func (j *journal) open() []state.Announced {
	j.mu.Lock()
	defer j.mu.Unlock()
	var open []state.Announced
	for finding, told := range j.told {
		if told == verdict.Open {
			open = append(open, finding)
		}
	}
	slices.SortFunc(open, func(a, b state.Announced) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.ID, b.ID))
	})
	return open
}

// record logs what changed, and reports whether anything did.
func (j *journal) record(latest *judgement) (changed bool) {
	findings, moved := latest.report.Findings, latest.moved
	j.mu.Lock()
	defer j.mu.Unlock()
	gone := maps.Clone(j.told)
	for i := range findings {
		f := &findings[i]
		key := state.Announced{Cluster: f.Cluster, ID: f.ID}
		if f.State == verdict.Pending {
			continue
		}
		told := j.told[key]
		delete(gone, key)
		j.told[key] = f.State
		if told == f.State || moved[f.Cluster] || !j.started && told == "" && f.State == verdict.Resolved {
			continue
		}
		if f.State == verdict.Latent {
			j.log.Warn("finding latent", describe(f)...)
		} else if told != verdict.Open && (told != verdict.Latent || f.State == verdict.Open) {
			j.log.Warn("finding opened", describe(f)...)
		}
		if f.State == verdict.Resolved {
			j.log.Info("finding resolved", describe(f)...)
		}
		changed = true
	}
	for key, told := range gone {
		if told == verdict.Open && !moved[key.Cluster] {
			if latest.behind {
				continue // It may only be held back.
			}
			j.log.Info("finding withdrawn", "id", key.ID, "cluster", key.Cluster)
			changed = true
		}
		delete(j.told, key)
	}
	j.started = true
	return changed
}

func describe(f *verdict.Finding) []any {
	attributes := []any{"id", f.ID, "kind", f.Kind, "cause", f.Cause.Type}
	for _, optional := range [][2]string{
		{"cluster", f.Cluster}, {"namespace", f.Namespace}, {"subject", f.Subject}, {"plan", planName(f)}, {"actor", f.Cause.Actor}, {"story", f.Story},
	} {
		if optional[1] != "" {
			attributes = append(attributes, optional[0], optional[1])
		}
	}
	if f.Silenced != nil {
		attributes = append(attributes, "silenced", f.Silenced.Reason)
	}
	return append(attributes, "summary", f.Summary)
}

func planName(f *verdict.Finding) string {
	if f.Plan == (verdict.Plan{}) {
		return ""
	}
	return f.Plan.String()
}
