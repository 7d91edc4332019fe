package daemon_test

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"analyzerd/e2e/harness"
	"analyzerd/internal/testkit"
	"analyzerd/internal/verdict"
)

const openSeries = `analyzerd_open_findings{kind="missing-permission"}`

func TestAFindingOutlivesItsLogsAndIsLoggedOnce(t *testing.T) {
	s := newSite(t)
	s.start()
	for _, kind := range verdict.Kinds() {
		s.awaitMetric(`analyzerd_open_findings{kind="`+string(kind)+`"}`, 0)
	}
	s.lastingDenial()
	before := s.awaitState(verdict.Open)
	s.awaitMetric(`analyzerd_finding_info{cause="unknown",cluster="",id="`+before.ID+`",kind="missing-permission",plan="",`+
		`subject="`+operator+`",target_namespace="widgets"}`, 1)
	s.awaitMetric(`analyzerd_source_records_total{content="audit",source="file"}`, 9)
	if problems, err := promlint.New(strings.NewReader(s.metrics())).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("the metrics have problems: %v %v", problems, err)
	}
	s.stop()
	if n := s.logged(`msg="finding opened" id=` + before.ID); n != 1 {
		t.Errorf("the opening was logged %d times", n)
	}

	s.check(os.Remove(s.path("logs/audit.log")))
	s.start()
	if diff := cmp.Diff(before, s.awaitState(verdict.Open)); diff != "" {
		t.Errorf("the restart changed the finding:\n%s", diff)
	}
	s.request(false, 45)
	s.awaitState(verdict.Resolved)
	s.awaitMetric(openSeries, 0)
	s.stop()
	if opened, resolved := s.logged("finding opened"), s.logged("finding resolved"); opened != 0 || resolved != 1 {
		t.Errorf("after the restart, %d openings and %d resolutions were logged", opened, resolved)
	}
	s.start()
	if s.stop(); s.logged("finding") != 0 {
		t.Error("a restart logged a resolved finding again")
	}
}

func TestIdleTimeOpensAnAbsence(t *testing.T) {
	s := newSite(t)
	lines, err := testkit.TimedLines(recordings + "/pruned-binding/audit/master-0-audit.log.gz")
	s.check(err)
	deletion := slices.IndexFunc(lines, func(l testkit.TimedLine) bool {
		return bytes.Contains(l.Text, []byte(`"verb":"delete"`)) && bytes.Contains(l.Text, []byte("gitops")) && bytes.Contains(l.Text, []byte("ResponseComplete"))
	})
	plans, err := os.ReadFile(recordings + "/pruned-binding/objects/installplans.yaml")
	s.check(err)
	s.check(os.Chtimes(harness.WriteFile(t, s.path("logs/plans.yaml"), plans), lines[deletion].Time, lines[deletion].Time))
	var text []byte
	for _, line := range lines[:deletion+1] {
		text = append(text, line.Text...)
	}
	harness.WriteFile(t, s.path("logs/audit.log"), text)
	s.start("--grace=2s")
	if finding := s.awaitState(verdict.Open); finding.Kind != verdict.MissingObject {
		t.Errorf("got %+v", finding)
	}
}

func TestSilencesReload(t *testing.T) {
	s := newSite(t)
	reload := func(config string) {
		harness.WriteFile(t, s.path("config.yaml"), []byte(config))
		s.check(syscall.Kill(s.PID(), syscall.SIGHUP))
	}
	harness.WriteFile(t, s.path("config.yaml"), nil)
	s.lastingDenial()
	s.start("--config=config.yaml")
	s.awaitMetric(openSeries, 1)

	reload("silences: [{reason: known, subject: widgets/*}]")
	s.awaitMetric(openSeries, 0)
	s.awaitMetric(`analyzerd_silenced_findings{kind="missing-permission"}`, 1)
	reload("silences: [{subject: other/*}]")
	s.awaitMetric("analyzerd_config_last_reload_successful", 0)
	if silenced := s.awaitState(verdict.Open).Silenced; silenced == nil || silenced.Reason != "known" || strings.Contains(s.metrics(), "analyzerd_finding_info{") {
		t.Errorf("after a bad reload the silence is %+v", silenced)
	}
	reload("grace: 1m")
	s.awaitMetric(openSeries, 1)
	s.awaitMetric("analyzerd_config_last_reload_successful", 1)
	s.await("a word on the flag", func() bool { return s.logged("need a restart") == 1 })
}

func TestAFullDiskKeepsTheLastCheckpoint(t *testing.T) {
	s := newSite(t)
	s.request(true, 0)
	s.start()
	s.awaitState(verdict.Pending)
	s.stop()
	good, err := os.ReadFile(s.path("state/checkpoint.zip"))
	s.check(err)

	// The draft cannot be opened, and being no empty folder, cannot be cleared away.
	s.check(os.MkdirAll(s.path("state/checkpoint.tmp/obstacle"), 0o700))
	s.start("--checkpoint-interval=10ms")
	s.awaitMetric("analyzerd_checkpoint_failing", 1)
	s.request(true, 20, 40)
	s.awaitState(verdict.Open)
	if kept, _ := os.ReadFile(s.path("state/checkpoint.zip")); !bytes.Equal(kept, good) {
		t.Error("the last good checkpoint changed")
	}
	s.check(os.RemoveAll(s.path("state/checkpoint.tmp")))
	s.awaitMetric("analyzerd_checkpoint_failing", 0)
}

func TestUnusableStateStopsTheDaemon(t *testing.T) {
	s := newSite(t)
	refused := func(want string) {
		t.Helper()
		second := s.spawn(runArguments...)
		s.await("the exit", func() bool { return !second.Running() })
		if status := second.Stop(); status != 2 || !strings.Contains(second.Output(), want) {
			t.Errorf("exit status %d, and %q does not say %q", status, second.Output(), want)
		}
	}
	s.start()
	refused("locked by another process")
	s.stop()
	path := harness.WriteFile(t, s.path("state/checkpoint.zip"), []byte("rubbish"))
	refused("corrupt")
	if kept, _ := os.ReadFile(path); string(kept) != "rubbish" {
		t.Errorf("the state became %q", kept)
	}
}

func TestPartialLogComesAndGoesWithItsFlag(t *testing.T) {
	s := newSite(t)
	told := func() bool {
		return slices.ContainsFunc(s.report().Coverage.Limits, func(limit string) bool { return strings.Contains(limit, "--partial-log") })
	}
	s.request(false, 0)
	s.start("--partial-log=true")
	s.await("the notice", told)
	s.stop()
	if s.start(); told() {
		t.Error("the notice outlived the flag")
	}
}

func TestRoutes(t *testing.T) {
	s := newSite(t)
	s.lastingDenial()
	s.start()
	s.AwaitOK(t, "/-/ready")
	finding := s.awaitState(verdict.Open)
	for route, want := range map[string]string{
		"/": "finding-" + finding.ID,
		"/api/v1/history?kind=ClusterRole&name=none": "[]",
	} {
		if body, err := s.Get(route); err != nil || !strings.Contains(string(body), want) {
			t.Errorf("%s lacks %q: %v", route, want, err)
		}
	}
	var histories []verdict.History
	body, err := s.Get("/api/v1/history?kind=serviceaccounts&namespace=widgets&name=operator")
	s.check(err)
	if s.check(json.Unmarshal(body, &histories)); len(histories) != 1 || len(histories[0].Events) == 0 {
		t.Errorf("the account's history is %s", body)
	}
	for route, want := range map[string]string{"/api/v1/history": "400", "/elsewhere": "404"} {
		if _, err := s.Get(route); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", route, err, want)
		}
	}
}
