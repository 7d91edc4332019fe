package correlate

import (
	"time"

	"analyzerd/internal/correlate/access"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/rule"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// Check says which permissions in use a proposal would take away. It changes nothing.
func (c *Correlator) Check(proposal *verdict.Proposal) *verdict.Check {
	scene := c.scene(Conditions{})
	check := access.Check(scene.View, proposal)
	check.Basis = c.basis(scene)
	return check
}

// Usage holds what the wanted users are granted against what they used.
func (c *Correlator) Usage(wanted func(user string) bool) *verdict.Usage {
	scene := c.scene(Conditions{})
	usage := access.Usage(scene.View, wanted)
	if usage.Basis = c.basis(scene); !scene.SeesRBAC() {
		usage.Coverage.Limits = append(usage.Coverage.Limits, access.NoRBAC)
	}
	return usage
}

// Changes lists the writes to RBAC and ServiceAccounts. Window is given the newest event's time; a zero end is open.
func (c *Correlator) Changes(window func(newest time.Time) (since, until time.Time)) *verdict.Changes {
	scene, span := c.scene(Conditions{}), facts.Span{Last: event.AfterLogs}
	since, until := window(scene.AnyClock().UTC())
	if !since.IsZero() {
		span.First = event.At(since)
	}
	if !until.IsZero() {
		span.Last = event.At(until)
	}
	changes := &verdict.Changes{Basis: c.basis(scene), Changes: access.Changes(scene.View, span)}
	limits := &changes.Coverage.Limits
	if dropped := scene.JournalDropped; dropped > span.First {
		*limits = append(*limits, "Changes up to "+dropped.UTC().Format(time.RFC3339)+" were forgotten to bound memory. Replay the logs of that time, or use a larger --memory-mib or --capacity.")
	}
	if !scene.SeesRBACWrites() {
		*limits = append(*limits, "No audit log shows a write of a role or binding, so changes may be missing, and a watch cannot say who made one.")
	}
	return changes
}

// basis leaves out the limits that concern only findings.
func (c *Correlator) basis(scene rule.Scene) verdict.Basis {
	basis := verdict.Basis{Schema: verdict.Schema, Cluster: c.cluster, Coverage: c.coverage(scene, nil, 0)}
	basis.Coverage.Limits = append([]string{}, holeLimits(c.store.Sources())...)
	for _, notice := range c.store.Coverage.SortedNotices() {
		basis.Coverage.Limits = append(basis.Coverage.Limits, notice.Text)
	}
	if basis.Coverage.Sources == nil {
		basis.Coverage.Sources = []verdict.Source{}
	}
	if scene.AuditClock > 0 {
		audited := scene.Audited()
		basis.From, basis.To = audited.First.UTC(), audited.Last.UTC()
	}
	return basis
}
