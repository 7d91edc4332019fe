//go:build e2e

package cluster

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"analyzerd/e2e/controlplane"
	"analyzerd/e2e/harness"
	"analyzerd/internal/verdict"
)

func TestCollect(t *testing.T) {
	t.Parallel()
	s := newStage(t, []byte(controlplane.MetadataPolicy))
	dir := filepath.Join(t.TempDir(), "evidence")
	collect := func(user string) (printed, dump string) {
		t.Helper()
		out := harness.Output(t, harness.Isolated(s.binary, "collect", "--kube.config="+s.Kubeconfig(controlplane.Token(user)), dir))
		return string(out), string(read(t, filepath.Join(dir, "cluster-objects.json")))
	}
	replay := func(paths ...string) verdict.Report {
		t.Helper()
		return decode[verdict.Report](t, harness.Output(t, harness.Isolated(s.binary, append([]string{"replay", "--output=json"}, paths...)...)))
	}

	if printed, dump := collect(controlplane.AdminUser); strings.Contains(printed, "coreos") || !strings.Contains(dump, `"name":"cluster-admin"`) {
		t.Errorf("without OLM:\n%s", printed)
	}

	// The manual's command for kubectl needs no OLM either.
	s.Kubectl(t, nil, "get", "clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,namespaces", "-A", "-o", "yaml")

	collect(controlplane.SidecarUser)
	limits := replay(s.AuditLog, dir).Coverage.Limits
	if !slices.ContainsFunc(limits, func(limit string) bool { return strings.Contains(limit, "not allowed to list each ClusterRoleBinding") }) {
		t.Errorf("without rights: %q", limits)
	}

	s.InstallOLM(t).Install(t, controlplane.Operator{Namespace: "shop"})
	if printed, dump := collect(controlplane.AdminUser); !strings.Contains(printed, " 1  subscriptions.operators.coreos.com") || strings.Contains(dump, controlplane.SecretData) {
		t.Errorf("with OLM:\n%s", printed)
	}
	claims := replay(dir).Claims
	if !slices.ContainsFunc(claims, func(c verdict.Claim) bool { return c.Object.Kind.IsBinding() && c.Verdict == verdict.Confirmed }) {
		t.Errorf("claims: %+v", claims)
	}
}
