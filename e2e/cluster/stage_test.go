//go:build e2e

// Package cluster tests analyzerd and deploy/ against a real control plane.
package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"sigs.k8s.io/yaml"

	"analyzerd/e2e/controlplane"
	"analyzerd/e2e/harness"
	"analyzerd/internal/verdict"
)

const (
	patience           = controlplane.Patience
	grace              = 5 * time.Second
	checkpointInterval = 2 * time.Second
	clusterFlag        = "--cluster=test"
)

// stage is a cluster on which incidents are played, and the daemon that must notice them.
type stage struct {
	*controlplane.Cluster
	olm    controlplane.OLM
	binary string
	daemon *harness.Daemon
	// dumps is a folder that the daemon follows if it has no watch.
	dumps   string
	podLogs string
	// test owns the daemons, and runs holds every start of one.
	test *testing.T
	runs []run
	// stalled holds the namespaces whose healthy story took too long to be healthy.
	stalled sync.Map
}

type run struct {
	*harness.Process
	args []string
}

func newStage(t *testing.T, policy []byte) *stage {
	t.Helper()
	return &stage{test: t, podLogs: t.TempDir(), binary: harness.Build(t), Cluster: controlplane.Start(t, policy)}
}

func (s *stage) start(args ...string) *harness.Daemon {
	s.test.Helper()
	daemon := harness.StartDaemon(s.test, s.binary, args...)
	s.runs = append(s.runs, run{daemon.Process, args})
	daemon.AwaitOK(s.test, "/-/ready")
	return daemon
}

func (s *stage) run(args ...string) *harness.Daemon {
	s.test.Helper()
	common := []string{"run", clusterFlag, "--grace=" + grace.String(), "--checkpoint-interval=" + checkpointInterval.String(), "--state-dir=" + s.test.TempDir()}
	return s.start(append(common, args...)...)
}

// startAgain starts a daemon that has ended, with the same arguments and so on the same state.
func (s *stage) startAgain(daemon *harness.Daemon) {
	s.test.Helper()
	*daemon = *s.start(s.runs[slices.IndexFunc(s.runs, func(r run) bool { return r.Process == daemon.Process })].args...)
}

func (s *stage) dump(t *testing.T) {
	t.Helper()
	dump := s.Kubectl(t, nil, "get", "clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts", "-A", "-o", "yaml")
	written := harness.WriteFile(t, filepath.Join(t.TempDir(), "rbac.yaml"), dump)
	harness.Check(t, os.Rename(written, filepath.Join(s.dumps, "rbac.yaml")))
}

type subtests map[string]func(*testing.T)

// together runs subtests at once, however few processors there are: they mostly wait.
func together(t *testing.T, groups ...subtests) {
	var running sync.WaitGroup
	for _, group := range groups {
		for name, subtest := range group {
			running.Go(func() { t.Run(name, subtest) })
		}
	}
	running.Wait()
}

func startKafka(t *testing.T) (broker string) {
	t.Helper()
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "analyzerd", "audit"))
	harness.Check(t, err)
	t.Cleanup(kafka.Close)
	return kafka.ListenAddrs()[0]
}

func deployed(t *testing.T, name string) string {
	t.Helper()
	return filepath.Join(harness.Root(t), "deploy", name)
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	harness.Check(t, err)
	return content
}

func decode[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	harness.Check(t, yaml.Unmarshal(text, &value))
	return value
}

func asJSON(findings []verdict.Finding) []byte {
	text, _ := json.MarshalIndent(findings, "", " ")
	return text
}

// findingsIn returns the findings about a namespace that are or were open.
func findingsIn(report verdict.Report, namespace string) []verdict.Finding {
	return slices.DeleteFunc(report.Findings, func(f verdict.Finding) bool { return f.Namespace != namespace || f.State == verdict.Pending })
}

type expected struct {
	kind  verdict.Kind
	cause verdict.CauseType
	actor string
}

func (e expected) matches(f verdict.Finding) bool {
	return f.State == verdict.Open && e == expected{f.Kind, f.Cause.Type, f.Cause.Actor}
}

// awaitFinding waits for a namespace's one finding, calling meanwhile as it does.
// That finding must be right from the moment that it opens.
func awaitFinding(t *testing.T, daemon *harness.Daemon, namespace string, meanwhile func(), want expected) verdict.Finding {
	t.Helper()
	var findings []verdict.Finding
	harness.Await(t, patience, "a finding in "+namespace, func() error {
		if meanwhile != nil {
			meanwhile()
		}
		findings = findingsIn(daemon.Report(t), namespace)
		// An actor is named only once the log is whole for some seconds past the denial, which is as long as the grace here.
		if len(findings) > 0 && findings[0].State != verdict.Latent && (findings[0].Cause.Actor != "" || want.actor == "") {
			return nil
		}
		report := daemon.Report(t)
		pending := slices.DeleteFunc(report.Findings, func(f verdict.Finding) bool { return f.Namespace != namespace })
		return fmt.Errorf("pending are %s, with the limits %q", asJSON(pending), report.Coverage.Limits)
	})
	if len(findings) > 1 || !want.matches(findings[0]) {
		t.Fatalf("want one open %v, have %s", want, asJSON(findings))
	}
	return findings[0]
}

// awaitCorrection waits for a finding to change as wanted, and to keep its id.
func awaitCorrection(t *testing.T, daemon *harness.Daemon, old verdict.Finding, want expected) {
	t.Helper()
	harness.Await(t, patience, "a correction in "+old.Namespace, func() error {
		findings := findingsIn(daemon.Report(t), old.Namespace)
		if len(findings) != 1 || findings[0].ID != old.ID || !want.matches(findings[0]) {
			return fmt.Errorf("want %s as %v, have %s", old.ID, want, asJSON(findings))
		}
		return nil
	})
}

// awaitLimit waits until one of the report's limits holds a text, or until none does.
func awaitLimit(t *testing.T, daemon *harness.Daemon, text string, wanted bool) {
	t.Helper()
	harness.Await(t, patience, fmt.Sprintf("the limit %q to be %t", text, wanted), func() error {
		if limits := strings.Join(daemon.Report(t).Coverage.Limits, "\n"); strings.Contains(limits, text) != wanted {
			return fmt.Errorf("the limits are %q", limits)
		}
		return nil
	})
}

// audited is an audit event, read without the product's parser.
type audited struct {
	Verb, RequestURI string
	User             struct{ Username string }
	ObjectRef        struct{ Resource string }
	ResponseStatus   struct{ Code int }
}

func (s *stage) requestsOf(t *testing.T, user string) (requests []audited) {
	t.Helper()
	for line := range bytes.Lines(read(t, s.AuditLog)) {
		var request audited
		if json.Unmarshal(line, &request) == nil && request.User.Username == user {
			requests = append(requests, request)
		}
	}
	return requests
}

func (s *stage) kubeFlag() string {
	return "--kube.config=" + s.Kubeconfig(controlplane.Token(controlplane.AdminUser))
}

// follow runs a fix's command and applies its manifest, as an admin would.
func (s *stage) follow(t *testing.T, fix verdict.Fix) {
	t.Helper()
	if fix.Command != "" {
		shell := s.AsAdmin("sh", "-ec", fix.Command)
		shell.Env = append(shell.Env, "KUBECACHEDIR="+t.TempDir(), "HOME="+t.TempDir())
		harness.Output(t, shell)
	}
	if fix.Manifest != "" {
		s.Kubectl(t, []byte(fix.Manifest), "apply", "-f", "-")
	}
}
