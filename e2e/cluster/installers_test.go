//go:build e2e

package cluster

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"analyzerd/e2e/controlplane"
	"analyzerd/e2e/harness"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

const plantedValue = "planted-in-the-values"

const chartTemplates = `
apiVersion: v1
kind: ServiceAccount
metadata: {name: app}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: {{ .Values.password }} }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ .Values.grant }} }
rules: [{apiGroups: [""], resources: [{{ .Values.resource | default "nodes" }}], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ .Values.grant }} }
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Values.grant }} }
subjects: [{kind: ServiceAccount, name: app, namespace: {{ .Release.Namespace }} }]
`

func (s *stage) helm(t *testing.T, namespace string, args ...string) {
	t.Helper()
	cmd := s.AsAdmin("helm", append(args, "--namespace="+namespace)...)
	cmd.Env = append(cmd.Env, "HOME="+t.TempDir())
	harness.Output(t, cmd)
}

// release installs or upgrades the chart under its namespace's name, and returns its workload.
func (s *stage) release(t *testing.T, namespace, values string, flags ...string) *workload {
	t.Helper()
	chart := t.TempDir()
	harness.WriteFile(t, filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: app, version: 1.0.0}"))
	harness.WriteFile(t, filepath.Join(chart, "templates/all.yaml"), []byte(chartTemplates))
	s.helm(t, namespace, append([]string{"upgrade", "--install", "--create-namespace", namespace, chart, "--set=password=" + plantedValue + "," + values}, flags...)...)
	return s.workload(t, event.RefTo(event.ServiceAccount, namespace, "app"))
}

func TestInstallers(t *testing.T) {
	t.Parallel()
	s := newStage(t, []byte(controlplane.MetadataPolicy))
	s.StartControllers()
	const secrets = "--kube.release-secrets"
	s.daemon = s.run(s.kubeFlag(), secrets, filepath.Dir(s.AuditLog))
	central, _ := s.runCentral(t, s.kubeFlag(), secrets)
	together(t, subtests{
		"Helm, healthy": s.helmIsHealthy,
		"Helm, dropped rule": func(t *testing.T) {
			pod := s.release(t, "dropped", "grant=dropped")
			pod.awaitSuccess(t, listNodes)
			s.release(t, "dropped", "grant=dropped,resource=pods")
			finding := awaitFinding(t, s.daemon, "dropped", pod.retrying(listNodes), expected{verdict.RBACRegression, verdict.Upgrade, controlplane.AdminUser})
			awaitSameFinding(t, "dropped", expected{verdict.RBACRegression, verdict.Upgrade, controlplane.AdminUser}, s.daemon, central)
			s.follow(t, verdict.Fix{Command: finding.Fix.Command})
			s.awaitResolved(t, finding, pod.retrying(listNodes))
		},
		"Helm, shared binding": func(t *testing.T) {
			pod := s.release(t, "first", "grant=shared")
			pod.awaitSuccess(t, listNodes)
			s.release(t, "second", "grant=shared", "--take-ownership")
			finding := awaitFinding(t, s.daemon, "first", pod.retrying(listNodes), expected{verdict.RBACRegression, verdict.Overwritten, controlplane.AdminUser})
			if !strings.Contains(finding.Summary, "first/first and second/second") || !strings.Contains(finding.Fix.Summary, "its own name") {
				t.Errorf("%s %s", finding.Summary, finding.Fix.Summary)
			}
			s.release(t, "first", "grant=first")
			s.release(t, "second", "grant=second")
			s.awaitResolved(t, finding, pod.retrying(listNodes))
		},
		"Helm, deleted binding": func(t *testing.T) {
			s.release(t, "deleted", "grant=deleted")
			time.Sleep(2 * time.Second) // A release's times are whole seconds.
			s.Admin.Do(t, http.MethodDelete, controlplane.Path(event.RefTo(event.ClusterRoleBinding, "", "deleted")), nil)
			finding := awaitFinding(t, s.daemon, "deleted", nil, expected{verdict.MissingObject, verdict.Deleted, controlplane.AdminUser})
			s.follow(t, verdict.Fix{Command: finding.Fix.Command})
			s.awaitResolved(t, finding, nil)
		},
		"Flux": func(t *testing.T) { s.playRecorded(t, "flux-suspended", "kustomizations.yaml", "tally", "flux resume") },
		"Argo CD": func(t *testing.T) {
			s.playRecorded(t, "argocd-suspended", "applications.yaml", "turbine", "argocd app sync")
		},
	})
	s.checkOpenedOnlyIn(t, "dropped", "first", "deleted", "tally", "turbine")

	dump := t.TempDir()
	harness.Output(t, harness.Isolated(s.binary, "collect", s.kubeFlag(), secrets, dump))
	kept := map[string][]byte{"the dump": read(t, filepath.Join(dump, "cluster-objects.json"))}
	kept["its report"] = harness.Output(t, harness.Isolated(s.binary, "replay", "--output=json", "--fail-on=lying-plan", dump))
	if claims := decode[verdict.Report](t, kept["its report"]).Claims; !slices.ContainsFunc(claims, func(c verdict.Claim) bool { return c.Plan.Installer == event.Helm && c.Verdict == verdict.Confirmed }) {
		t.Errorf("a collected dump confirms none of Helm's claims: %+v", claims)
	}
	for i, run := range s.runs {
		kept[fmt.Sprint("log ", i)] = []byte(run.Output())
		if run.args[0] == "run" {
			kept[fmt.Sprint("state ", i)] = stateOf(t, run)
		}
	}
	for where, text := range kept {
		if bytes.Contains(text, []byte(plantedValue)) || bytes.Contains(text, []byte(base64.StdEncoding.EncodeToString([]byte(plantedValue)))) || bytes.Contains(text, []byte("H4sI")) {
			t.Errorf("%s holds a release's value or record", where)
		}
	}
}

// stateOf unpacks a daemon's checkpoint, which must hold a release.
func stateOf(t *testing.T, r run) (all []byte) {
	t.Helper()
	folder := strings.TrimPrefix(r.args[slices.IndexFunc(r.args, func(arg string) bool { return strings.HasPrefix(arg, "--state-dir=") })], "--state-dir=")
	stored := read(t, filepath.Join(folder, "checkpoint.zip"))
	archive, err := zip.NewReader(bytes.NewReader(stored), int64(len(stored)))
	harness.Check(t, err)
	for _, member := range archive.File {
		file, err := member.Open()
		harness.Check(t, err)
		text, err := io.ReadAll(file)
		harness.Check(t, err)
		all = append(all, text...)
	}
	if !bytes.Contains(all, []byte(`"installer":"helm"`)) {
		t.Error("the state holds no release")
	}
	return all
}

func (s *stage) helmIsHealthy(t *testing.T) {
	const name = "healthy"
	pod := s.release(t, name, "grant=healthy-1")
	pod.awaitSuccess(t, listNodes)
	s.release(t, name, "grant=healthy-2")
	pod.keepTrying(listNodes, grace+2*time.Second)
	s.helm(t, name, "rollback", name, "1")
	pod.keepTrying(listNodes, grace+2*time.Second)
	claims := slices.DeleteFunc(s.daemon.Report(t).Claims, func(c verdict.Claim) bool { return c.Plan.Name != name || c.Object.Kind != event.ClusterRoleBinding })
	if len(claims) != 2 || claims[0].Verdict != verdict.Confirmed || claims[0].Object.Name != "healthy-1" || claims[1].Verdict != verdict.Retired {
		t.Errorf("after the rollback: %+v", claims)
	}
	s.helm(t, name, "uninstall", name)
}

// playRecorded puts a recording's documents and RBAC in the cluster. Its binding was deleted while the installer was held back.
func (s *stage) playRecorded(t *testing.T, scene, documents, namespace, command string) {
	folder := filepath.Join(harness.Root(t), "../shared/recordings/installers", scene, "objects")
	unzipped, err := gzip.NewReader(bytes.NewReader(read(t, filepath.Join(folder, "rbac.yaml.gz"))))
	harness.Check(t, err)
	rbac, err := io.ReadAll(unzipped)
	harness.Check(t, err)
	type list struct{ Items []*unstructured.Unstructured }
	document := decode[list](t, read(t, filepath.Join(folder, documents))).Items[0]
	info, _ := event.Kind(document.GetKind()).Info()
	s.Admin.DefineKind(t, info, path.Base(document.GetAPIVersion()))
	for _, name := range []string{namespace, document.GetNamespace()} {
		s.Admin.Create(t, event.RefTo(event.Namespace, "", name), "", "")
	}
	text := func(o *unstructured.Unstructured) []byte {
		encoded, err := json.Marshal(o)
		harness.Check(t, err)
		return encoded
	}
	for _, o := range append(decode[list](t, rbac).Items, document) {
		if o.SetResourceVersion(""); strings.HasPrefix(o.GetName(), namespace) {
			s.Kubectl(t, text(o), "create", "-f", "-")
		}
	}
	route := path.Join("/apis", document.GetAPIVersion(), "namespaces", document.GetNamespace(), info.Resource, document.GetName(), "status")
	document.SetUID("")
	s.Admin.Do(t, http.MethodPatch, route, text(document))

	finding := awaitFinding(t, s.daemon, namespace, nil, expected{kind: verdict.MissingObject, cause: verdict.Unknown})
	if !strings.HasPrefix(finding.Fix.Command, command) {
		t.Errorf("the fix is %+v", finding.Fix)
	}
	time.Sleep(2 * time.Second) // An object's creation is dated in whole seconds, which could put it within the grace.
	s.Admin.Create(t, finding.Objects[0], "", controlplane.Binds(event.RefTo(event.ServiceAccount, namespace, namespace), event.RefTo(event.ClusterRole, "", finding.Objects[0].Name)))
	s.awaitResolved(t, finding, nil)
}
