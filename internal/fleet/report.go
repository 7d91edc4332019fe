package fleet

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"analyzerd/internal/correlate"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// Report judges every cluster. The result, fixes included, shares no memory that later changes.
func (f *Fleet) Report(conditions correlate.Conditions) verdict.Report {
	var reports []*verdict.Report
	for _, c := range f.judged() {
		reports = append(reports, new(c.Judge(conditions)))
	}
	return f.frame(len(reports)).join(reports)
}

// frame is what the fleet adds to its clusters' reports.
type frame struct {
	refused int64
	limits  []string
}

func (f *Fleet) frame(clusters int) frame { return frame{f.refused, f.limits(clusters)} }

func (f frame) join(reports []*verdict.Report) verdict.Report {
	report := verdict.Report{
		Schema: verdict.Schema, Findings: []verdict.Finding{}, Claims: []verdict.Claim{},
		Coverage: verdict.Coverage{Sources: []verdict.Source{}, Clusters: []verdict.Cluster{}, Limits: []string{}},
	}
	for _, one := range reports {
		report.Findings = append(report.Findings, one.Findings...)
		report.Claims = append(report.Claims, one.Claims...)
		addCoverage(&report.Coverage, one.Coverage, len(reports) > 1)
	}
	slices.SortStableFunc(report.Findings, worstFirst)
	report.Coverage.Overflow += f.refused
	report.Coverage.Limits = append(report.Coverage.Limits, f.limits...)
	return report
}

func addCoverage(total *verdict.Coverage, one verdict.Coverage, several bool) {
	total.AuditEvents += one.AuditEvents
	total.LogLines += one.LogLines
	total.Objects += one.Objects
	total.Unreadable += one.Unreadable
	total.OtherRefusals += one.OtherRefusals
	total.Evictions += one.Evictions
	total.Losses += one.Losses
	total.Overflow += one.Overflow
	total.Sources = append(total.Sources, one.Sources...)
	total.Clusters = append(total.Clusters, one.Clusters...)
	for _, limit := range one.Limits {
		if several {
			limit = "Cluster " + cmp.Or(one.Clusters[0].Name, "(unnamed)") + ": " + limit
		}
		total.Limits = append(total.Limits, limit)
	}
}

func (f *Fleet) limits(clusters int) []string {
	var limits []string
	if clusters == 0 {
		limits = append(limits, "Nothing has been read yet.")
	}
	if _, unnamed := f.clusters[""]; unnamed && clusters > 1 {
		limits = append(limits, "Some input names no cluster, so it is evidence in none of the named ones. --cluster says which it belongs to.")
	}
	if f.refused > 0 {
		limits = append(limits, fmt.Sprintf("%d events were left out because the input names more than %d clusters.", f.refused, event.MaxClusters))
	}
	return limits
}

func worstFirst(a, b verdict.Finding) int {
	states, kinds := verdict.States(), verdict.Kinds()
	return cmp.Or(
		cmp.Compare(slices.Index(states, a.State), slices.Index(states, b.State)),
		cmp.Compare(slices.Index(kinds, a.Kind), slices.Index(kinds, b.Kind)),
		// Of denials that go on, this is the earliest; those that have stopped come later.
		cmp.Compare(age(b), age(a)), a.FirstSeen.Compare(b.FirstSeen), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.ID, b.ID),
	)
}

// age is roughly for how long a finding has been seen, so that two which go on do not change places all the time.
func age(f verdict.Finding) int {
	if f.State != verdict.Open {
		return 0
	}
	return bits.Len64(uint64(f.LastSeen.Sub(f.FirstSeen) / (10 * time.Minute)))
}
