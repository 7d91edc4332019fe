package correlate

import (
	"fmt"
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/rule"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// coverage says what was read, what it cannot show, and what to collect for that.
func (c *Correlator) coverage(scene rule.Scene, limits []string, overflow int64) verdict.Coverage {
	known := &c.store.Coverage
	seesPlans, lacksPlans, ofClaims := scene.Installs.Coverage()
	cluster := verdict.Cluster{
		Name: c.cluster, Clock: scene.Clock.UTC(), AuditEvents: known.Records[event.AuditLog], Servers: []verdict.Server{},
		SeesPlans: seesPlans, LacksPlans: !seesPlans && lacksPlans, SeesRBACWrites: scene.SeesRBACWrites(),
	}
	for _, server := range known.SortedServers() {
		extent := server.Spans.Extent()
		cluster.Servers = append(cluster.Servers, verdict.Server{Node: server.Node, First: extent.First.UTC(), Last: extent.Last.UTC(), Holes: holesOf(server)})
	}
	coverage := verdict.Coverage{
		AuditEvents: cluster.AuditEvents, LogLines: known.Records[event.PodLog], Objects: known.Records[event.Dump] + known.Records[event.Watch],
		Unreadable: known.Unreadable, OtherRefusals: known.OtherRefusals, Evictions: c.store.Evictions, Losses: c.store.Losses, Overflow: overflow + c.store.PlansRefused,
		Clusters: []verdict.Cluster{cluster},
	}
	for _, s := range c.store.Sources() {
		coverage.Sources = append(coverage.Sources, verdict.Source{
			Cluster: c.cluster, Name: s.Name, Content: s.Content, Node: s.Node, Records: s.Records, Unreadable: s.Unreadable,
			First: s.Span.First.UTC(), Last: s.Span.Last.UTC(),
		})
	}
	slices.Sort(limits)
	limits = slices.Concat(ofClaims, auditLimits(scene.View), holeLimits(c.store.Sources()), limits)
	if coverage.Evictions > 0 {
		limits = append(limits, fmt.Sprintf("%d records of objects and permissions were forgotten to bound memory, so some causes may be unknown. A larger --memory-mib or --capacity keeps more.", coverage.Evictions))
	}
	if coverage.Overflow > 0 {
		limits = append(limits, fmt.Sprintf("%d denials, findings or plans were left out past their caps. A larger --memory-mib or --capacity raises those.", coverage.Overflow))
	}
	for _, notice := range known.SortedNotices() {
		limits = append(limits, notice.Text)
	}
	coverage.Limits = slices.Compact(limits)
	return coverage
}

func auditLimits(v *evidence.View) []string {
	if v.Coverage.Records[event.AuditLog] == 0 {
		return []string{"There is no audit log, so nothing shows who created, changed or deleted an object, or what used to be allowed. " + evidence.AuditAdvice}
	}
	var limits []string
	if !v.SeesRBACWrites() {
		limits = append(limits, "The audit log holds no write of a role or binding. If the policy leaves them out, no deletion or edit can be seen: "+
			"the audit rule `{level: Metadata, resources: [{group: rbac.authorization.k8s.io}]}` logs them.")
	}
	if !v.SeesRBAC() && v.Coverage.Policy.Grants {
		limits = append(limits, "Nothing shows all roles and bindings, so a permission that is lost is seen only once a request is refused. "+
			"Add --kube, or the dump that `analyzerd collect DIR` writes.")
	}
	if !v.Coverage.Policy.Grants && len(v.Refused()) > 0 {
		limits = append(limits, "No allowed request in the audit log names its binding, so a denial cannot be traced to one. "+
			"Log service accounts' requests at Metadata level or above, as deploy/audit-policy.yaml does.")
	}
	return limits
}

func holeLimits(sources []*facts.Source) []string {
	const mostSources = 5
	var limits []string
	more := 0
	for _, source := range sources {
		switch {
		case source.Broken == nil:
		case len(limits) == mostSources:
			more++
		case source.Unreadable > 0:
			limits = append(limits, fmt.Sprintf("Unreadable records skipped: %d, the first at %s (%s). What they held is not known; collect that input again, uncut.", source.Unreadable, source.Broken.Place, source.Broken.Reason))
		default:
			limits = append(limits, fmt.Sprintf("Evidence is missing at %s: %s. Nothing is concluded from what that stretch lacks.", source.Broken.Place, source.Broken.Reason))
		}
	}
	if more > 0 {
		limits = append(limits, fmt.Sprintf("%d more sources have unreadable or missing records; coverage.sources lists them.", more))
	}
	return limits
}

// holesOf lists a server's most recent broken records and pauses.
func holesOf(server *facts.Server) []verdict.Hole {
	const most = 50
	holes := []verdict.Hole{}
	for _, hole := range server.Holes[max(0, len(server.Holes)-most):] {
		holes = append(holes, verdict.Hole{From: hole.First.UTC(), To: hole.Last.UTC(), Reason: hole.Reason, Source: hole.Place.String()})
	}
	for i := max(1, len(server.Spans)-most); i < len(server.Spans); i++ {
		holes = append(holes, verdict.Hole{From: server.Spans[i-1].Last.UTC(), To: server.Spans[i].First.UTC(), Reason: "no event for more than " + event.MaxSilence.String()})
	}
	slices.SortStableFunc(holes, func(a, b verdict.Hole) int { return a.From.Compare(b.From) })
	return holes
}
