package daemon

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"analyzerd/internal/metric"
	"analyzerd/internal/verdict"
)

// The most findings and clusters that get series of their own.
const (
	maxFindingSeries = 500
	maxClusterSeries = 1000
)

var (
	openFindings     = metric.Gauge("analyzerd_open_findings", "Open findings that are not silenced.", "kind")
	silencedFindings = metric.Gauge("analyzerd_silenced_findings", "Open findings that are silenced.", "kind")
	pendingFindings  = metric.Gauge("analyzerd_pending_findings", "Findings that have not yet lasted for the grace period.", "kind")
	latentFindings   = metric.Gauge("analyzerd_latent_findings", "Permissions in use that are proven lost, and not yet refused. Silenced ones are left out.", "kind")
	latentInfo       = metric.Gauge("analyzerd_latent_finding_info", "1 for each latent finding that is not silenced, up to a cap.",
		"id", "kind", "cause", "cluster", "target_namespace", "subject", "plan")
	findingInfo = metric.Gauge("analyzerd_finding_info", "1 for each open finding that is not silenced, worst first up to a cap.",
		"id", "kind", "cause", "cluster", "target_namespace", "subject", "plan")
	findingInfoOverflow = metric.Gauge("analyzerd_finding_info_overflow", "Open findings past the cap, which have no series of their own.")
	storyInfo           = metric.Gauge("analyzerd_story_info", "The number of open and latent findings that one cause has, worst first up to a cap. Silenced ones are left out.",
		"id", "state", "kind", "cause", "cluster", "target_namespace", "subject", "plan", "actor", "summary")
	storyInfoOverflow = metric.Gauge("analyzerd_story_info_overflow", "Stories past the cap, which raise no alert of their own.")
	claims            = metric.Gauge("analyzerd_claims", "Installers' claims, by verdict.", "verdict")

	evictions = metric.Counter("analyzerd_evictions_total", "Records that were forgotten to bound memory.")
	losses    = metric.Counter("analyzerd_evictions_in_use_total", "Those of the forgotten records that could still have explained a denial.")
	overflow  = metric.Counter("analyzerd_overflow_total", "Findings and plans that were left out past their caps.")
	limits    = metric.Gauge("analyzerd_coverage_limits", "Sentences in the report that say what the input cannot show.")

	seesPlans      = metric.Gauge("analyzerd_cluster_sees_plans", "1 if some source shows the cluster's plans. Absent where no installer is seen.", "cluster")
	seesRBACWrites = metric.Gauge("analyzerd_cluster_sees_rbac_writes", "1 if the cluster's audit log shows writes to RBAC objects.", "cluster")
	auditEvents    = metric.Counter("analyzerd_cluster_audit_events_total", "The cluster's audit events, those from before a restart included.", "cluster")
	lastAuditEvent = metric.Gauge("analyzerd_cluster_last_audit_event_timestamp_seconds", "Event time of the cluster's newest audit event, if it has one.", "cluster")

	sight             = metric.Gauge("analyzerd_status", "1 for the state that the daemon is in: watching, catching-up, partly-blind or blind.", "state")
	pageInfo          = metric.Gauge("analyzerd_page_info", "Always 1; the label is --web.external-url, to which alerts link.", "url")
	judgementDuration = metric.Gauge("analyzerd_judgement_duration_seconds", "How long the last report took to work out.")
	reloadSuccessful  = metric.Gauge("analyzerd_config_last_reload_successful", "0 if the last reload of the config file was refused.")
)

func (d *daemon) collect(out chan<- prometheus.Metric) {
	last := d.published.Load()
	for _, series := range last.series() {
		out <- series
	}
	collectCoverage(out, &last.report.Coverage)
	verdicts := map[verdict.Verdict]int{verdict.Confirmed: 0, verdict.Contradicted: 0, verdict.Missing: 0, verdict.Retired: 0, verdict.Unverified: 0}
	for i := range last.report.Claims {
		verdicts[last.report.Claims[i].Verdict]++
	}
	for name, count := range verdicts {
		out <- claims.Of(float64(count), string(name))
	}
	now := d.statusOf(last).State
	for _, state := range verdict.Sights() {
		out <- sight.If(state == now, string(state))
	}
	out <- judgementDuration.Of(last.took.Seconds())
	out <- reloadSuccessful.If(!d.reloadFailed.Load())
	if d.PageURL != "" {
		out <- pageInfo.Of(1, d.PageURL)
	}
}

func findingSeries(findings []verdict.Finding) (all []prometheus.Metric) {
	open, silenced, pending := map[verdict.Kind]int{}, map[verdict.Kind]int{}, map[verdict.Kind]int{}
	latent, alerting, warning := map[verdict.Kind]int{}, 0, 0
	for i := range findings {
		switch f := &findings[i]; {
		case f.Alerting():
			open[f.Kind]++
			if alerting++; alerting <= maxFindingSeries {
				all = append(all, findingInfo.Of(1, f.ID, string(f.Kind), string(f.Cause.Type), f.Cluster, f.Namespace, f.Subject, planName(f)))
			}
		case f.State == verdict.Open:
			silenced[f.Kind]++
		case f.Warning():
			latent[f.Kind]++
			if warning++; warning <= maxFindingSeries {
				all = append(all, latentInfo.Of(1, f.ID, string(f.Kind), string(f.Cause.Type), f.Cluster, f.Namespace, f.Subject, planName(f)))
			}
		case f.State == verdict.Pending:
			pending[f.Kind]++
		}
	}
	all = append(all, findingInfoOverflow.Of(float64(max(0, alerting-maxFindingSeries))))
	for _, kind := range verdict.Kinds() {
		all = append(all, openFindings.Of(float64(open[kind]), string(kind)))
		all = append(all, silencedFindings.Of(float64(silenced[kind]), string(kind)))
		all = append(all, latentFindings.Of(float64(latent[kind]), string(kind)))
		all = append(all, pendingFindings.Of(float64(pending[kind]), string(kind)))
	}
	return all
}

func storySeries(stories []story) (all []prometheus.Metric) {
	for _, s := range stories[:min(len(stories), maxFindingSeries)] {
		worst := s.Story[0]
		all = append(all, storyInfo.Of(float64(len(s.Story)), s.id, string(s.State()), string(worst.Kind), string(worst.Cause.Type), worst.Cluster,
			worst.Namespace, worst.Subject, planName(worst), worst.Cause.Actor, metric.Sentence(s.Summary())))
	}
	all = append(all, storyInfoOverflow.Of(float64(max(0, len(stories)-maxFindingSeries))))
	return all
}

func collectCoverage(out chan<- prometheus.Metric, coverage *verdict.Coverage) {
	out <- evictions.Of(float64(coverage.Evictions))
	out <- losses.Of(float64(coverage.Losses))
	out <- overflow.Of(float64(coverage.Overflow))
	out <- limits.Of(float64(len(coverage.Limits)))
	for _, cluster := range coverage.Clusters[:min(len(coverage.Clusters), maxClusterSeries)] {
		if cluster.SeesPlans || cluster.LacksPlans {
			out <- seesPlans.If(cluster.SeesPlans, cluster.Name)
		}
		out <- seesRBACWrites.If(cluster.SeesRBACWrites, cluster.Name)
		out <- auditEvents.Of(float64(cluster.AuditEvents), cluster.Name)
		var last time.Time
		for _, server := range cluster.Servers {
			if server.Last.After(last) {
				last = server.Last
			}
		}
		if !last.IsZero() {
			out <- lastAuditEvent.Of(float64(last.UnixMilli())/1e3, cluster.Name)
		}
	}
}
