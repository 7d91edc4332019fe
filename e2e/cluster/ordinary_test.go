//go:build e2e

package cluster

import (
	"path/filepath"
	"regexp"
	"testing"

	"analyzerd/e2e/controlplane"
	"analyzerd/e2e/harness"
)

// The series sees_plans is among these, since an alert rests on it.
var olmWords = regexp.MustCompile(`(?i).{0,80}(\bOLM\b|InstallPlan|\bCSVs?\b|ClusterServiceVersion|OperatorGroup|Subscription|coreos|sees_plans).{0,80}`)

func TestAClusterWithoutOLMHearsNothingOfIt(t *testing.T) {
	t.Parallel()
	s := newStage(t, []byte(controlplane.MetadataPolicy))
	s.StartControllers()
	kube, dump := s.kubeFlag(), t.TempDir()
	s.daemon = s.run(kube, filepath.Dir(s.AuditLog), s.podLogs)
	s.daemon.AwaitOK(t, "/-/ready")
	s.neverGranted(t)

	said := map[string][]byte{"the daemon's log": []byte(s.daemon.Output())}
	for _, route := range []string{"/", "/api/v1/report", "/metrics"} {
		var err error
		said[route], err = s.daemon.Get(route)
		harness.Check(t, err)
	}
	said["collect"] = harness.Output(t, harness.Isolated(s.binary, "collect", kube, dump))
	for _, objects := range []string{kube, dump} {
		said["replay "+objects] = harness.Output(t, harness.Isolated(s.binary, "replay", "--fail-on=lying-plan", objects, s.AuditLog))
	}
	for where, text := range said {
		if words := olmWords.Find(text); words != nil {
			t.Errorf("%s: %s", where, words)
		}
	}
}
