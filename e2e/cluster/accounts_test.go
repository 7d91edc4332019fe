//go:build e2e

package cluster

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"analyzerd/e2e/controlplane"
	"analyzerd/e2e/harness"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

func TestAccountsAndBlockedInstalls(t *testing.T) {
	t.Parallel()
	s := newStage(t, []byte(controlplane.MetadataPolicy))
	s.StartControllers()
	s.olm = s.InstallOLM(t)
	s.daemon = s.run(s.kubeFlag(), filepath.Dir(s.AuditLog))
	together(t, subtests{
		"account made again":    func(t *testing.T) { s.tokenDies(t, "remade", verdict.AccountRecreated) },
		"account deleted":       func(t *testing.T) { s.tokenDies(t, "deleted", verdict.AccountDeleted) },
		"pods without account":  s.podsLackTheirAccount,
		"without OperatorGroup": s.installLacksItsGroup,
	})
}

func (s *stage) tokenDies(t *testing.T, namespace string, cause verdict.CauseType) {
	account := event.RefTo(event.ServiceAccount, namespace, "app")
	s.Admin.Create(t, event.RefTo(event.Namespace, "", namespace), "", "")
	s.Admin.Create(t, account, "", "")
	// All clients here share one address, so the user agent alone tells them apart.
	start := func() *workload { return &workload{account, s.Account(t, namespace, account.Name, namespace)} }
	pod, discovery := start(), request{method: http.MethodGet, route: "/apis/apps/v1"}
	pod.awaitSuccess(t, discovery)

	s.Admin.Do(t, http.MethodDelete, controlplane.Path(account), nil)
	if cause == verdict.AccountRecreated {
		s.Admin.Create(t, account, "", "")
	}
	finding := awaitFinding(t, s.daemon, namespace, pod.retrying(discovery), expected{verdict.RejectedToken, cause, controlplane.AdminUser})
	if finding.Fix.Manifest != "" {
		s.Kubectl(t, []byte(finding.Fix.Manifest), "apply", "-f", "-")
	}
	s.awaitResolved(t, finding, start().retrying(discovery))
}

func (s *stage) podsLackTheirAccount(t *testing.T) {
	const namespace = "accountless"
	s.Admin.Create(t, event.RefTo(event.Namespace, "", namespace), "", "")
	s.Kubectl(t, []byte(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: accountless}, spec: {selector: {matchLabels: {app: web}},
template: {metadata: {labels: {app: web}}, spec: {serviceAccountName: web, containers: [{name: web, image: web}]}}}}`), "apply", "-f", "-")
	finding := awaitFinding(t, s.daemon, namespace, nil, expected{kind: verdict.MissingObject, cause: verdict.Unknown})

	dump := t.TempDir()
	harness.Output(t, harness.Isolated(s.binary, "collect", s.kubeFlag(), dump))
	replayed := decode[verdict.Report](t, harness.Output(t, harness.Isolated(s.binary, "replay", "--output=json", "--fail-on=lying-plan", dump)))
	if found := findingsIn(replayed, namespace); len(found) != 1 || found[0].Kind != verdict.MissingObject {
		t.Errorf("a collected dump alone gives %s", asJSON(found))
	}
	s.follow(t, finding.Fix)
	s.awaitResolved(t, finding, nil)
}

func (s *stage) installLacksItsGroup(t *testing.T) {
	const namespace = "groupless"
	s.Admin.Create(t, event.RefTo(event.Namespace, "", namespace), "", "")
	s.Admin.Create(t, event.RefTo(event.Subscription, namespace, "cart"), "", "spec: {name: cart}")
	finding := awaitFinding(t, s.daemon, namespace, nil, expected{kind: verdict.BlockedInstall, cause: verdict.UnmetRequirement})
	if !strings.Contains(finding.Fix.Summary, "exactly one OperatorGroup") {
		t.Errorf("the advice is %q", finding.Fix.Summary)
	}
	s.Admin.Create(t, event.RefTo(event.OperatorGroup, namespace, "only"), "", "")
	s.awaitResolved(t, finding, nil)
}

func (s *stage) awaitResolved(t *testing.T, finding verdict.Finding, meanwhile func()) {
	t.Helper()
	harness.Await(t, patience, "the end of the finding in "+finding.Namespace, func() error {
		if meanwhile != nil {
			meanwhile()
		}
		if now := findingsIn(s.daemon.Report(t), finding.Namespace); len(now) != 1 || now[0].ID != finding.ID || now[0].State != verdict.Resolved {
			return fmt.Errorf("want %s resolved, have %s", finding.ID, asJSON(now))
		}
		return nil
	})
}
