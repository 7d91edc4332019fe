//go:build e2e

package cluster

import (
	"bytes"
	"errors"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"analyzerd/e2e/controlplane"
	"analyzerd/e2e/harness"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// TestWatch runs daemons under the chart's account, on a cluster that audits at Metadata level.
func TestWatch(t *testing.T) {
	s := newStage(t, []byte(controlplane.MetadataPolicy))
	s.StartControllers()
	s.Kubectl(t, nil, "apply", "-k", deployed(t, "manifests/daemonset"))
	kube := "--kube.config=" + s.Kubeconfig(s.AccountToken(t, "analyzerd", "analyzerd"))
	lateLogs := t.TempDir()
	s.daemon = s.run(kube, filepath.Dir(s.AuditLog), s.podLogs)
	oneOfSeveral := s.run(kube, "--partial-log", s.AuditLog)
	withoutAudit := s.run(kube, s.podLogs, lateLogs)
	central, forwarders := s.runCentral(t, kube)
	daemons := []*harness.Daemon{s.daemon, oneOfSeveral, withoutAudit, central}

	together(t, subtests{
		"without OLM, never granted": s.neverGranted,
		"without OLM, role edited":   func(t *testing.T) { s.handMadeRoleLost(t, "narrowed", verdict.Edited) },
		"without OLM, role deleted":  func(t *testing.T) { s.handMadeRoleLost(t, "dropped", verdict.Deleted) },
	})
	s.olm = s.InstallOLM(t)
	for _, daemon := range daemons {
		harness.Await(t, patience, "the watch of plans", func() error {
			if !slices.ContainsFunc(daemon.Report(t).Coverage.Clusters, func(c verdict.Cluster) bool { return c.SeesPlans }) {
				return errors.New("no cluster's plans are seen")
			}
			return nil
		})
	}

	lie := expected{kind: verdict.LyingPlan, cause: verdict.NeverCreated}
	unexplained := expected{kind: verdict.MissingObject, cause: verdict.Unknown}
	deleted := expected{verdict.MissingObject, verdict.Deleted, controlplane.AdminUser}
	together(t, s.healthyStories(), subtests{
		"binding made again through another API server": func(t *testing.T) { s.bindingMadeAgain(t, "elsewhere", s.Elsewhere) },

		"deleted binding":  func(t *testing.T) { s.bindingDeleted(t, "pruned") },
		"edited role":      s.ruleTakenFromRole,
		"owner finalizers": s.ownerFinalizers,
		"stale owner":      func(t *testing.T) { s.upgradeHangs(t, daemons...) },
		"lying plan": func(t *testing.T) {
			s.stepNeverMade(t)
			awaitSameFinding(t, "lying", unexplained, oneOfSeveral, withoutAudit)
			awaitSameFinding(t, "lying", lie, s.daemon, central)
		},
		"deleted service": func(t *testing.T) {
			operator, _ := s.working(t, "unserved")
			s.Admin.Do(t, http.MethodDelete, controlplane.Path(operator.Ref("Service")), nil)
			awaitSameFinding(t, operator.Namespace, deleted, s.daemon, central)
		},
		"denial in a pod log": func(t *testing.T) { s.deniedInPodLog(t, withoutAudit) },
	})
	t.Run("changes while the daemons are down", func(t *testing.T) { s.changesWhileDown(t, slices.Concat(daemons, forwarders)...) })
	t.Run("replay takes a snapshot", s.replaySnapshot)

	account := event.AccountUser("analyzerd", "analyzerd")
	t.Run("expired resource version", func(t *testing.T) { s.versionExpires(t, account) })
	t.Run("only reads, never denied", func(t *testing.T) { s.checkOnlyRead(t, account) })

	t.Run("API server restart", func(t *testing.T) {
		operator, _ := s.working(t, "steady")
		s.KillAPIServer()
		awaitLimit(t, s.daemon, "Requests to the API server fail", true)
		if _, err := s.daemon.Get("/-/ready"); err == nil {
			t.Error("ready without an API server")
		}
		time.Sleep(grace)
		s.StartAPIServer()
		awaitLimit(t, s.daemon, "Requests to the API server fail", false)
		s.daemon.AwaitOK(t, "/-/ready")
		s.bindingDeleted(t, "restarted")
		s.awaitVerdicts(t, operator, allConfirmed)
		// For its first moments an API server refuses everyone, even the question whether it is ready.
		s.checkOnlyRead(t, account, "/readyz")
	})

	t.Run("a late audit log corrects the cause", func(t *testing.T) {
		awaitLimit(t, withoutAudit, "There is no audit log", true)
		lying, unserved := awaitFinding(t, withoutAudit, "lying", nil, unexplained), awaitFinding(t, withoutAudit, "unserved", nil, unexplained)
		harness.Check(t, os.Link(s.AuditLog, filepath.Join(lateLogs, "audit.log")))
		awaitCorrection(t, withoutAudit, lying, lie)
		awaitCorrection(t, withoutAudit, unserved, deleted)
	})
	t.Run("no other finding", func(t *testing.T) {
		s.checkOpenedOnlyIn(t, "scraper", "narrowed", "dropped", "pruned", "edited", "finalizers", "stale", "lying", "unserved", "logged", "restarted")
	})
}

// runCentral sends the watch and the audit log through Kafka to an analyzer.
func (s *stage) runCentral(t *testing.T, kube ...string) (analyzer *harness.Daemon, forwarders []*harness.Daemon) {
	brokers := "--kafka.brokers=" + startKafka(t)
	for node, source := range map[string][]string{"watch": kube, "control": {s.AuditLog}} {
		forwarders = append(forwarders, s.start(append([]string{"forward", brokers, "--kafka.topic=analyzerd", clusterFlag, "--node=" + node, "--state-dir=" + t.TempDir()}, source...)...))
	}
	return s.run(brokers, "--kafka.topics=analyzerd"), forwarders
}

// versionExpires changes a CRD, as an upgrade of OLM does. The API server then ends the
// kind's watches in good order, and starts its history anew, so that they cannot resume.
func (s *stage) versionExpires(t *testing.T, account string) {
	lists := func() int {
		return len(slices.DeleteFunc(s.requestsOf(t, account), func(r audited) bool { return r.Verb != "list" || r.ObjectRef.Resource != "installplans" }))
	}
	before, logged := lists(), len(s.daemon.Output())
	s.Admin.Do(t, http.MethodPatch, controlplane.Path(event.RefTo(event.CRD, "", "installplans."+event.OLMGroup)), []byte("spec: {names: {shortNames: [ip]}}"))
	harness.Await(t, patience, "a new list", func() error {
		if lists() == before {
			return errors.New("none yet")
		}
		return nil
	})
	s.working(t, "relisted")
	if since := s.daemon.Output()[logged:]; strings.Contains(since, "what=installplans") {
		t.Errorf("it is routine, but was taken for a fault:\n%s", since)
	}
}

// deniedInPodLog prints the API server's own refusals into a pod's log.
func (s *stage) deniedInPodLog(t *testing.T, daemon *harness.Daemon) {
	operator, pod := s.install(t, "logged")
	listEndpoints := request{method: http.MethodGet, route: "/api/v1/namespaces/logged/endpoints"}
	finding := awaitFinding(t, daemon, operator.Namespace, pod.logging(t, s.podLogs, listEndpoints, "failed to list: %s"),
		expected{kind: verdict.MissingPermission, cause: verdict.NeverGranted})
	if finding.Subject != operator.User() {
		t.Errorf("subject %q", finding.Subject)
	}
}

func (s *stage) replaySnapshot(t *testing.T) {
	replay := s.AsAdmin(s.binary, "replay", "--kube", "--grace="+grace.String(), "--output=json", s.AuditLog)
	var stderr bytes.Buffer
	replay.Stderr = &stderr
	out, err := replay.Output()
	if replay.ProcessState.ExitCode() != 1 {
		t.Fatalf("want exit status 1: %v\n%s", err, &stderr)
	}
	open := map[string]verdict.Kind{}
	findings := decode[verdict.Report](t, out).Findings
	for _, finding := range findings {
		if finding.State == verdict.Open {
			open[finding.Namespace] += finding.Kind
		}
	}
	want := map[string]verdict.Kind{"lying": verdict.LyingPlan, "unserved": verdict.MissingObject, "stale": verdict.StaleOwner, "logged": verdict.MissingPermission}
	if !maps.Equal(open, want) {
		t.Errorf("open are %v, want %v: %s", open, want, asJSON(findings))
	}
}

func (s *stage) checkOnlyRead(t *testing.T, user string, excused ...string) {
	t.Helper()
	verbs := map[string]bool{}
	for _, request := range s.requestsOf(t, user) {
		verbs[request.Verb] = true
		reads := slices.Contains([]string{"get", "list", "watch"}, request.Verb)
		route, _, _ := strings.Cut(request.RequestURI, "?")
		denied := request.ResponseStatus.Code == http.StatusForbidden && !slices.Contains(excused, route)
		if denied || request.ObjectRef.Resource == "secrets" || !reads && request.ObjectRef.Resource != "selfsubjectaccessreviews" {
			t.Errorf("%+v", request)
		}
	}
	if !verbs["list"] || !verbs["watch"] {
		t.Errorf("the audit log has only these verbs of %s: %v", user, verbs)
	}
}

// TestRecommendedPolicy plays the same incidents to a daemon that has no watch.
func TestRecommendedPolicy(t *testing.T) {
	s := newStage(t, read(t, deployed(t, "audit-policy.yaml")))
	s.olm, s.dumps = s.InstallOLM(t), t.TempDir()
	s.StartControllers()
	s.daemon = s.run(s.AuditLog, s.dumps, s.podLogs)
	together(t, s.healthyStories(), subtests{
		"stale owner":      func(t *testing.T) { s.upgradeHangs(t, s.daemon) },
		"deleted binding":  func(t *testing.T) { s.bindingDeleted(t, "pruned") },
		"edited role":      s.ruleTakenFromRole,
		"never granted":    s.neverGranted,
		"owner finalizers": s.ownerFinalizers,
	})
	t.Run("lying plan, with a dump", s.stepNeverMade)
	s.checkOpenedOnlyIn(t, "stale", "pruned", "edited", "scraper", "finalizers", "lying")

	token := s.AccountToken(t, "olm", "default")
	harness.Await(t, patience, "the token request's record", func() error {
		if !bytes.Contains(read(t, s.AuditLog), []byte("/olm/serviceaccounts/default/token")) {
			return errors.New("not logged")
		}
		return nil
	})
	if log := string(read(t, s.AuditLog)); strings.Contains(log, controlplane.SecretData) || strings.Contains(log, token) {
		t.Error("the audit log holds a Secret's data or a token")
	}
}
