//go:build e2e

package cluster

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"analyzerd/e2e/controlplane"
	"analyzerd/e2e/harness"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

func TestTwoAPIServersPostToTheWebhook(t *testing.T) {
	t.Parallel()
	dir, address := t.TempDir(), harness.FreeAddress(t)
	file := func(name string, content []byte) string {
		return harness.WriteFile(t, filepath.Join(dir, name), content)
	}
	chain, key, err := cert.GenerateSelfSignedCertKey("localhost", []net.IP{net.IPv4(127, 0, 0, 1)}, nil)
	harness.Check(t, err)
	certFile, tokenFile := file("tls.crt", chain), file("token", []byte("sesame"))
	postsAs := func(name string) string {
		return "--audit-webhook-config-file=" + file(name, fmt.Appendf(nil, `
current-context: audit
contexts: [{name: audit, context: {cluster: analyzerd, user: api-server}}]
clusters: [{name: analyzerd, cluster: {server: "https://%s/%s", certificate-authority: %q}}]
users: [{name: api-server, user: {tokenFile: %q}}]`, address, name, certFile, tokenFile))
	}
	s := &stage{test: t, binary: harness.Build(t)}
	s.daemon = s.run("--webhook.listen-address="+address, "--webhook.tls.cert-file="+certFile, "--webhook.tls.key-file="+file("tls.key", key), "--webhook.token-file="+tokenFile)
	s.Cluster = controlplane.Start(t, []byte(controlplane.MetadataPolicy), postsAs("cp-1"), "--audit-webhook-batch-max-wait=1s")
	second := s.Sibling(postsAs("cp-2"))
	s.StartControllers()
	s.olm = s.InstallOLM(t)

	stranger, err := rest.HTTPClientFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAFile: certFile}})
	harness.Check(t, err)
	post, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "https://"+address+"/cp-1", strings.NewReader("{}"))
	harness.Check(t, err)
	answer, err := stranger.Do(post)
	harness.Check(t, err)
	if harness.Check(t, answer.Body.Close()); answer.StatusCode != http.StatusUnauthorized {
		t.Errorf("a post without credentials is answered %s", answer.Status)
	}

	operator, pod := s.install(t, "pruned")
	// A server without controllers is idle, and a deletion has an actor only where its log does not pause.
	idle := func() { second.Admin.Do(t, http.MethodGet, "/version", nil) }
	for range 15 {
		idle()
		time.Sleep(time.Second)
	}
	pod.awaitSuccess(t, listNodes)
	second.Admin.Do(t, http.MethodDelete, controlplane.Path(operator.Ref(event.ClusterRoleBinding)), nil)
	awaitFinding(t, s.daemon, "pruned", func() { idle(); _ = pod.try(listNodes) }, expected{verdict.RBACRegression, verdict.Deleted, controlplane.AdminUser})

	// From here on it has the plans too, and so could accuse one.
	s.daemon.Stop()
	s.runs[0].args = append(s.runs[0].args, s.kubeFlag())
	s.startAgain(s.daemon)
	honest := controlplane.Operator{Namespace: "honest"}
	s.olm.Subscribe(t, honest)
	s.olm.RunPlan(t, honest, func(kind event.Kind) bool {
		if kind == event.ClusterRoleBinding {
			s.daemon.Kill()
		}
		return true
	})
	time.Sleep(20 * time.Second)
	s.startAgain(s.daemon)
	s.awaitVerdicts(t, honest, func(kind event.Kind) verdict.Verdict {
		if kind.IsRBAC() {
			return verdict.Confirmed
		}
		return ""
	})
	harness.Await(t, patience, "the retries to be over", func() error {
		if idle(); s.daemon.Metric(t, `analyzerd_source_behind{source="webhook"}`) != 0 {
			return errors.New("it is behind")
		}
		return nil
	})
	s.checkOpenedOnlyIn(t, "pruned")
	servers := s.daemon.Report(t).Coverage.Clusters[0].Servers
	if len(servers) != 2 || !slices.ContainsFunc(servers[1].Holes, func(h verdict.Hole) bool { return strings.Contains(h.Reason, "was down") }) {
		t.Errorf("the servers are %+v", servers)
	}
}
