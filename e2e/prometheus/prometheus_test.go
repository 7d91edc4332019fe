//go:build e2e

// Package prometheus_test runs the shipped rules in a real Prometheus, against real daemons.
package prometheus_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"analyzerd/e2e/harness"
	"analyzerd/internal/testkit"
	"analyzerd/internal/verdict"
)

const (
	monitoring = "../../deploy/monitoring"
	patience   = 5 * time.Minute
)

type alert struct {
	Labels, Annotations map[string]string
	State               string
}

// prometheus answers HTTP as a daemon does.
type prometheus struct{ harness.Daemon }

// startPrometheus takes the addresses of any Alertmanagers as a YAML list.
func startPrometheus(t *testing.T, alertmanagers string, targets ...string) *prometheus {
	rules, err := filepath.Abs(monitoring + "/rules.yaml")
	harness.Check(t, err)
	config := harness.WriteFile(t, filepath.Join(t.TempDir(), "prometheus.yaml"), fmt.Appendf(nil, `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
alerting: {alertmanagers: [{static_configs: [{targets: %s}]}]}
scrape_configs:
  - {job_name: analyzerd, static_configs: [{targets: ["%s"]}]}
`, rules, alertmanagers, strings.Join(targets, `", "`)))
	p := &prometheus{harness.Daemon{Address: harness.FreeAddress(t)}}
	p.Process = harness.Start(t, exec.Command("prometheus", "--config.file", config, "--storage.tsdb.path", t.TempDir(), "--web.listen-address", p.Address))
	p.AwaitOK(t, "/-/ready")
	return p
}

func ask[T any](t *testing.T, p *prometheus, route string) T {
	var answer struct{ Data T }
	body, err := p.Get(route)
	harness.Check(t, err)
	harness.Check(t, json.Unmarshal(body, &answer))
	return answer.Data
}

func (p *prometheus) firing(t *testing.T) (firing []alert) {
	for _, a := range ask[struct{ Alerts []alert }](t, p, "/api/v1/alerts").Alerts {
		if a.State == "firing" {
			firing = append(firing, a)
		}
	}
	return firing
}

// series returns how many series a query gives.
func (p *prometheus) series(t *testing.T, query string) int {
	return len(ask[struct{ Result []json.RawMessage }](t, p, "/api/v1/query?query="+url.QueryEscape(query)).Result)
}

func (p *prometheus) awaitSeries(t *testing.T, query string, want int) {
	harness.Await(t, patience, query, func() error {
		if got := p.series(t, query); got != want {
			return fmt.Errorf("%d series, want %d", got, want)
		}
		return nil
	})
}

func (p *prometheus) awaitAlert(t *testing.T, description string) (one alert) {
	harness.Await(t, patience, "one alert that says "+description, func() error {
		firing := p.firing(t)
		if len(firing) != 1 || !strings.Contains(firing[0].Annotations["description"], description) {
			return fmt.Errorf("firing: %+v", firing)
		}
		one = firing[0]
		return nil
	})
	return one
}

// Two daemons stand for a DaemonSet: a control-plane node with every log, and a worker with the pods' logs.
func TestAnIncidentFiresOneAlertAndResolves(t *testing.T) {
	t.Parallel()
	binary, logs, workerAudit := harness.Build(t), t.TempDir(), t.TempDir()
	control := harness.StartDaemon(t, binary, "run", "--state-dir", t.TempDir(), logs)
	worker := harness.StartDaemon(t, binary, "run", "--partial-log", filepath.Join(logs, "pods"), workerAudit)
	p := startPrometheus(t, "[]", control.Address, worker.Address)
	p.awaitSeries(t, `analyzerd_open_findings{kind="missing-object"} == 0`, 2)
	if firing := p.firing(t); len(firing) > 0 {
		t.Fatalf("before the incident, these fire: %+v", firing)
	}

	player, err := testkit.NewPlayer("../../testdata/recordings/pruned-binding", logs, 20)
	harness.Check(t, err)
	harness.Check(t, player.PlayLogs(t.Context()))
	p.awaitSeries(t, "analyzerd_finding_info", 2)
	first := p.awaitAlert(t, "rbac-regression, cause deleted, actor ")
	if first.Labels["alertname"] != "AnalyzerdRBACRegression" || first.Labels["severity"] != "critical" {
		t.Errorf("the alert is %+v", first)
	}
	link, err := url.Parse(first.Annotations["link"])
	harness.Check(t, err)
	if page, err := control.Get(link.Path); link.Host != control.Address || err != nil || !bytes.Contains(page, []byte(`id="`+link.Fragment+`"`)) {
		t.Errorf("the link %s does not lead to the finding at %s: %v", link, control.Address, err)
	}

	// The InstallPlan shows that the binding was claimed, which changes the finding's kind.
	harness.Check(t, player.WriteDumps())
	p.awaitAlert(t, "missing-object, cause deleted")
	t.Run("promtool check metrics", func(t *testing.T) {
		metrics, err := control.Get("/metrics")
		harness.Check(t, err)
		check := exec.Command("promtool", "check", "metrics")
		check.Stdin = bytes.NewReader(metrics)
		harness.Output(t, check)
	})
	t.Run("dashboard", func(t *testing.T) { checkDashboard(t, p) })

	finding := control.Report(t).Findings[0]
	mend(t, finding, filepath.Join(logs, "audit/master-0-audit.log"), filepath.Join(workerAudit, "audit.log"))
	p.awaitSeries(t, "analyzerd_finding_info", 0)
	p.awaitSeries(t, `ALERTS{alertstate="firing"}`, 0)
	if got := control.Report(t).Findings; len(got) != 1 || got[0].State != verdict.Resolved {
		t.Errorf("the findings are %+v", got)
	}
	if paged := p.series(t, `count_over_time(ALERTS{alertstate="firing", severity!="info"}[1h])`); paged != 1 {
		t.Errorf("one incident raised %d alerts that page", paged)
	}
}

// mend logs that the binding is made again, and that the operator's requests pass.
func mend(t *testing.T, finding verdict.Finding, auditLogs ...string) {
	now := time.Now()
	text := testkit.AuditRequest{
		Time: now, User: "admin", Verb: "create", Group: "rbac.authorization.k8s.io", Resource: "clusterrolebindings", Name: finding.Cause.Object.Name,
	}.AppendLine(nil)
	for i, p := range finding.Permissions {
		text = testkit.AuditRequest{
			Time: now.Add(time.Second), Serial: 1 + i, User: finding.Subject, Verb: p.Verb, Group: p.Group, Resource: p.Resource, Namespace: p.Namespace,
		}.AppendLine(text)
	}
	for _, path := range auditLogs {
		harness.Check(t, testkit.Append(path, text))
	}
}

func TestRules(t *testing.T) {
	t.Parallel()
	harness.Output(t, exec.Command("promtool", "check", "rules", "--lint-fatal", monitoring+"/rules.yaml"))
	harness.Output(t, exec.Command("promtool", "test", "rules", monitoring+"/rules_test.yaml"))
}
