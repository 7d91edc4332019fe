package evidence

import (
	"cmp"
	"fmt"
	"slices"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// What to collect, for the sentences of coverage.limits.
const (
	DumpCommand = "`kubectl get clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts -A -o yaml`"
	AuditAdvice = "Copy the API servers' --audit-log-path with its rotated files; on OpenShift, `oc adm must-gather -- /usr/bin/gather_audit_logs` does."
)

// apiServers lists the logs that can witness a write. Streams that follow on each other become one server.
func apiServers(coverage *facts.Coverage) []*facts.Server {
	all := slices.DeleteFunc(coverage.SortedServers(), func(s *facts.Server) bool { return event.IsSideServer(s.Node) })
	slices.SortStableFunc(all, func(a, b *facts.Server) int { return cmp.Compare(a.Spans.Extent().First, b.Spans.Extent().First) })
	var servers []*facts.Server
	for _, next := range all {
		at := slices.IndexFunc(servers, func(s *facts.Server) bool {
			pause := next.Spans.Extent().First.Sub(s.Spans.Extent().Last)
			return event.IsLogStream(s.Node) && event.IsLogStream(next.Node) && pause.Abs() <= event.MaxSilence
		})
		if at < 0 {
			servers = append(servers, next)
			continue
		}
		joined := &facts.Server{Node: next.Node, Spans: slices.Clone(servers[at].Spans), Holes: slices.Concat(servers[at].Holes, next.Holes)}
		for _, span := range next.Spans {
			joined.Spans = joined.Spans.Add(span, event.MaxSilence)
		}
		servers[at] = joined
	}
	return servers
}

// Gap says what keeps the logs from showing every write of a window; "" if nothing does.
// The witness is the API server whose log must not even pause.
func (v *View) Gap(window facts.Span, witness string) string {
	return v.gap(func(string) facts.Span { return window }, witness)
}

// gap is Gap for a window that each server's clock dates differently.
func (v *View) gap(windowOn func(node string) facts.Span, witness string) string {
	if v.Coverage.Partial() {
		return "this is only a part of the cluster's audit log"
	}
	witnessed := false
	for _, server := range v.servers {
		window := windowOn(server.Node)
		near := window.Widen(tolerance.Serving)
		for _, hole := range server.Holes {
			if hole.Widen(tolerance.Propagation).Overlaps(window) {
				return fmt.Sprintf("the audit log has a hole at that time (%s at %s)", hole.Reason, hole.Place)
			}
		}
		own := server.Node == witness || event.IsLogStream(server.Node) && event.IsLogStream(witness)
		unbroken := server.Spans.Covers(window, 0)
		witnessed = witnessed || own && unbroken
		serving := server.Spans.Extent().Overlaps(near) || server.Beats.Extent().Overlaps(near)
		if serving && server.Node != witness && !server.Spans.Covers(window, tolerance.LeasePause) && !server.Beats.Covers(window, 0) {
			return fmt.Sprintf("the log of API server %s does not cover that time", server.Node)
		}
	}
	if !witnessed {
		return "the audit log does not cover that time without a pause"
	}
	return ""
}

// SilentAfter reports whether an API server's log fell silent before the grace of
// a deletion ran out, while the rest went on, or has a hole then. That server may have made the object again.
func (v *View) SilentAfter(deletion *Moment) bool {
	due := min(deletion.Time.Add(v.Grace), v.AuditClock.Add(-tolerance.LeasePause))
	return slices.ContainsFunc(v.servers, func(server *facts.Server) bool {
		heard := max(server.Spans.Extent().Last, server.Beats.Extent().Last)
		broken := slices.ContainsFunc(server.Holes, func(h facts.Hole) bool {
			return h.Overlaps(facts.Span{First: deletion.Time, Last: deletion.Time.Add(v.Grace)})
		})
		return broken || server.Node != deletion.Node && heard < due && deletion.Time.Sub(heard) < tolerance.Serving
	})
}

// Audited is the stretch from the first audit event to the last.
func (v *View) Audited() facts.Span {
	for _, server := range v.servers {
		if len(server.Spans) > 0 {
			return facts.Span{First: server.Spans[0].First, Last: v.AuditClock}
		}
	}
	return facts.Span{First: event.AfterLogs, Last: v.AuditClock}
}

// SeesRBACWrites reports whether the audit policy is shown to log writes of roles or bindings.
func (v *View) SeesRBACWrites() bool {
	written := v.Coverage.Policy.Written
	return written[event.Role] || written[event.RoleBinding] || written[event.ClusterRole] || written[event.ClusterRoleBinding]
}
