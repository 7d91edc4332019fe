//go:build e2e

package cluster

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/e2e/controlplane"
	"analyzerd/e2e/harness"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// install installs an operator that owns a kind, and returns it as a workload.
func (s *stage) install(t *testing.T, namespace string, skipped ...event.Kind) (controlplane.Operator, *workload) {
	t.Helper()
	operator := controlplane.Operator{
		Namespace: namespace,
		Owns:      event.KindInfo{Kind: "Widget", Group: namespace + ".example.com", Resource: "widgets", Namespaced: true},
	}
	s.olm.Install(t, operator, skipped...)
	return operator, s.workload(t, operator.Ref(event.ServiceAccount))
}

func (s *stage) awaitVerdicts(t *testing.T, operator controlplane.Operator, want func(event.Kind) verdict.Verdict) {
	t.Helper()
	harness.Await(t, patience, "the verdicts on "+operator.Namespace, func() error {
		claims := s.daemon.Report(t).Claims
		for _, kind := range operator.Steps() {
			i := slices.IndexFunc(claims, func(c verdict.Claim) bool {
				return c.Object == operator.Ref(kind) && c.Plan.Name == operator.Ref(event.InstallPlan).Name
			})
			if i < 0 {
				return fmt.Errorf("no claim of %s", operator.Ref(kind))
			}
			if wanted := want(kind); wanted != "" && claims[i].Verdict != wanted {
				return fmt.Errorf("want %s: %+v", wanted, claims[i])
			}
		}
		return nil
	})
}

func allConfirmed(event.Kind) verdict.Verdict { return verdict.Confirmed }

func (s *stage) stepNeverMade(t *testing.T) {
	operator, _ := s.install(t, "lying", event.ClusterRoleBinding)
	if s.dumps != "" {
		time.Sleep(2 * grace)
		if findings := findingsIn(s.daemon.Report(t), operator.Namespace); len(findings) > 0 {
			t.Fatalf("a finding without proof of absence: %s", asJSON(findings))
		}
		s.dump(t)
	}
	finding := awaitFinding(t, s.daemon, operator.Namespace, nil, expected{kind: verdict.LyingPlan, cause: verdict.NeverCreated})
	if want := []event.Ref{operator.Ref(event.ClusterRoleBinding)}; !slices.Equal(finding.Objects, want) {
		t.Errorf("objects %v, want %v", finding.Objects, want)
	}
}

func (s *stage) bindingDeleted(t *testing.T, namespace string) {
	operator, pod := s.working(t, namespace)
	had := pod.rights(t)

	binding := operator.Ref(event.ClusterRoleBinding)
	s.Admin.Do(t, http.MethodDelete, controlplane.Path(binding), nil)
	finding := awaitFinding(t, s.daemon, namespace, pod.retrying(listNodes), expected{verdict.MissingObject, verdict.Deleted, controlplane.AdminUser})
	if !slices.Equal(finding.Objects, []event.Ref{binding}) {
		t.Errorf("objects %v, want %v", finding.Objects, binding)
	}
	s.applyFix(t, finding, pod, listNodes, had)
}

func (s *stage) ruleTakenFromRole(t *testing.T) {
	operator, pod := s.install(t, "edited")
	listConfigMaps := request{method: http.MethodGet, route: "/api/v1/namespaces/edited/configmaps"}
	pod.awaitSuccess(t, listConfigMaps)
	s.awaitVerdicts(t, operator, allConfirmed)
	had := pod.rights(t)

	s.Admin.Do(t, http.MethodPatch, controlplane.Path(operator.Ref(event.Role)), []byte("rules: ["+controlplane.PodsRule+"]"))
	finding := awaitFinding(t, s.daemon, operator.Namespace, pod.retrying(listConfigMaps), expected{verdict.RBACRegression, verdict.Edited, controlplane.AdminUser})
	lost := []rbacv1.PolicyRule{decode[rbacv1.PolicyRule](t, []byte(controlplane.ConfigMapsRule))}
	if diff := cmp.Diff(atoms(lost), atoms(finding.LostRules)); diff != "" {
		t.Errorf("lost rules (-want +got):\n%s", diff)
	}
	s.applyFix(t, finding, pod, listConfigMaps, had)
}

// handMadeRoleLost needs no OLM, so no CSV tells what the role held. It is deleted, or else edited.
func (s *stage) handMadeRoleLost(t *testing.T, namespace string, cause verdict.CauseType) {
	account, role := event.RefTo(event.ServiceAccount, namespace, "reader"), event.RefTo(event.ClusterRole, "", namespace)
	s.Admin.Create(t, event.RefTo(event.Namespace, "", namespace), "", "")
	s.Admin.Create(t, account, "", "")
	s.Admin.Create(t, role, "", "rules: ["+controlplane.NodesRule+", "+controlplane.PodsRule+
		`, {apiGroups: [apps], resources: [deployments/scale], resourceNames: [web], verbs: [patch]}, {nonResourceURLs: [/metrics], verbs: [get]}]`)
	s.Admin.Create(t, event.RefTo(event.ClusterRoleBinding, "", namespace), "", controlplane.Binds(account, role))
	pod := s.workload(t, account)
	pod.awaitSuccess(t, listNodes)
	// Nobody is named for a change just after a pause in the log, and a cluster that is starting on a busy machine has pauses.
	pod.keepTrying(listNodes, 2*event.MaxSilence)
	had := pod.rights(t)

	if cause == verdict.Deleted {
		s.Admin.Do(t, http.MethodDelete, controlplane.Path(role), nil)
	} else {
		s.Admin.Do(t, http.MethodPatch, controlplane.Path(role), []byte("rules: ["+controlplane.PodsRule+"]"))
	}
	finding := awaitFinding(t, s.daemon, namespace, pod.retrying(listNodes), expected{verdict.RBACRegression, cause, controlplane.AdminUser})
	s.applyFix(t, finding, pod, listNodes, had)
}

// upgradeHangs must give the same finding, under the same id, in each daemon.
func (s *stage) upgradeHangs(t *testing.T, daemons ...*harness.Daemon) {
	operator := controlplane.Operator{Namespace: "stale", ShipsAccount: true}
	s.olm.Install(t, operator)
	s.olm.Upgrade(t, operator)
	awaitSameFinding(t, operator.Namespace, expected{kind: verdict.StaleOwner, cause: verdict.DuplicateStep}, daemons...)
}

func awaitSameFinding(t *testing.T, namespace string, want expected, daemons ...*harness.Daemon) {
	t.Helper()
	first := awaitFinding(t, daemons[0], namespace, nil, want)
	for _, daemon := range daemons[1:] {
		if other := awaitFinding(t, daemon, namespace, nil, want); other.ID != first.ID {
			t.Errorf("two alerts for one incident: %s", asJSON([]verdict.Finding{first, other}))
		}
	}
}

// neverGranted needs no OLM.
func (s *stage) neverGranted(t *testing.T) {
	account := event.RefTo(event.ServiceAccount, "scraper", "scraper")
	s.Admin.Create(t, event.RefTo(event.Namespace, "", account.Namespace), "", "")
	s.Admin.Create(t, account, "", "")
	pod := s.workload(t, account)
	// Without a dump, only a logged read of its own shows that an earlier success would have been seen.
	pod.awaitSuccess(t, request{method: http.MethodGet, route: "/apis/apps/v1"})
	listServices := request{method: http.MethodGet, route: "/api/v1/namespaces/scraper/services"}

	finding := awaitFinding(t, s.daemon, account.Namespace, pod.retrying(listServices), expected{kind: verdict.MissingPermission, cause: verdict.NeverGranted})
	informer := pod.rights(t).and(event.Permission{Verb: "list", Resource: "services"}).and(event.Permission{Verb: "watch", Resource: "services"})
	s.applyFix(t, finding, pod, listServices, informer)
}

func (s *stage) ownerFinalizers(t *testing.T) {
	operator, pod := s.install(t, "finalizers")
	version := operator.Owns.Group + "/v1"
	widget := s.Admin.Do(t, http.MethodPost, "/apis/"+version+"/namespaces/finalizers/widgets",
		fmt.Appendf(nil, "{apiVersion: %s, kind: Widget, metadata: {name: sample}}", version))
	var owner struct{ Metadata struct{ UID string } }
	harness.Check(t, json.Unmarshal(widget, &owner))
	createOwned := request{http.MethodPost, "/api/v1/namespaces/finalizers/configmaps", fmt.Appendf(nil,
		"metadata: {name: sample, ownerReferences: [{apiVersion: %s, kind: Widget, name: sample, uid: %s, blockOwnerDeletion: true}]}", version, owner.Metadata.UID)}
	// The refusal does not name the owner's kind, but the line that controller-runtime logs for it does.
	// For up to 30 seconds it is another refusal, and no finding: the API server has not yet noticed the kind.
	reconcile := pod.logging(t, s.podLogs, createOwned, "ERROR\tReconciler error\t"+
		`{"controller": "widget", "controllerGroup": "`+operator.Owns.Group+`", "controllerKind": "Widget", "namespace": "finalizers", "name": "sample", "error": %q}`)
	finding := awaitFinding(t, s.daemon, operator.Namespace, reconcile, expected{kind: verdict.MissingPermission, cause: verdict.OwnerFinalizers})
	lacking := event.Permission{Verb: "update", Group: operator.Owns.Group, Resource: "widgets", Subresource: "finalizers"}
	s.applyFix(t, finding, pod, createOwned, pod.rights(t).and(lacking))
}
