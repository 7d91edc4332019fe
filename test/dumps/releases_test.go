package dumps_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"analyzerd/internal/cli"
	"analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/event"
	"analyzerd/internal/parse"
	"analyzerd/internal/verdict"
)

const (
	missing, failed = "open missing-object unknown", "open blocked-install failed"
	// noBindings is a dump that shows every ClusterRoleBinding absent.
	noBindings = `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBindingList
items:
- metadata: {name: other}
  roleRef: {kind: ClusterRole, name: view}
- metadata: {name: cluster-admin, labels: {kubernetes.io/bootstrapping: rbac-defaults}}
  roleRef: {kind: ClusterRole, name: cluster-admin}
%smetadata: {}`
	binding  = `{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"ClusterRoleBinding","metadata":{"name":"cart"},"roleRef":{"kind":"ClusterRole","name":"cart"},"subjects":[{"kind":"ServiceAccount","namespace":"shop","name":"cart"}]}`
	manifest = "---\n# Source: cart/templates/db.yaml\napiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: " + secret + "}\n" +
		"---\n# Source: cart/templates/rbac.yaml\n" + binding + "\n"
)

var emptyCluster = func() string {
	var bootstrap string
	for i := range 10 {
		bootstrap += fmt.Sprintf("- metadata: {name: 'system:%d', labels: {kubernetes.io/bootstrapping: rbac-defaults}}\n  roleRef: {kind: ClusterRole, name: a}\n", i)
	}
	return fmt.Sprintf(noBindings, bootstrap)
}()

func b64(data []byte) string { return base64.StdEncoding.EncodeToString(data) }

func zipped(text string) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text)) // A buffer takes everything.
	_ = w.Close()
	return out.Bytes()
}

func record(manifest string) string {
	return fmt.Sprintf(`{"namespace":"shop","manifest":%q,"config":{"db":{"password":%q}},"info":{"last_deployed":"2026-03-04T10:00:00Z","description":"no such host %s"}}`, manifest, secret, secret)
}

func stored(kind, owner string, revision int, status, rest string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata:\n  name: sh.helm.release.v1.cart.v%d\n  namespace: store\n  labels:\n    owner: %s\n    name: cart\n    version: '%[2]d'\n    status: %[4]s\n%s", kind, revision, owner, status, rest)
}

func helm(revision int, status, manifest string) string {
	return stored("Secret", "helm", revision, status, "type: helm.sh/release.v1\ndata:\n  release: "+b64([]byte(b64(zipped(record(manifest))))))
}

func helmRelease(spec, ready string) string {
	return "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: web, namespace: flux-system, generation: 2}\nspec: {" + spec +
		"}\nstatus: {history: [{name: cart, namespace: shop}], conditions: [{type: Ready, " + ready + "}]}"
}

func TestHelm(t *testing.T) {
	deployed, ready := helm(1, "deployed", manifest), "status: 'True'"
	const upgradeFailed = "status: 'False', reason: UpgradeFailed, message: it timed out, observedGeneration: "
	replayEach(t, []dump{
		{"a lost binding", []string{deployed, emptyCluster}, missing, "helm rollback --namespace=shop -- cart 1"},
		{"in a ConfigMap, and not zipped", []string{stored("ConfigMap", "helm", 1, "deployed", "data:\n  release: "+b64([]byte(record(manifest)))), emptyCluster}, missing, "kind: ClusterRoleBinding"},
		{"the next revision does without it", []string{helm(2, "deployed", ""), helm(1, "superseded", manifest), emptyCluster}, "", `"retired"`},
		{"an upgrade that does without it is under way", []string{deployed, helm(2, "pending-upgrade", ""), emptyCluster}, "", `"retired"`},
		{"it is being uninstalled", []string{helm(1, "uninstalling", manifest), emptyCluster}, "", `"retired"`},
		{"a failed install claims nothing", []string{helm(1, "failed", manifest), emptyCluster}, failed, "no such host [withheld]"},
		{"a failure that was superseded", []string{helm(1, "failed", ""), helm(2, "deployed", "")}, "", ""},
		{"a record that unpacks too far", []string{helm(1, "deployed", manifest+strings.Repeat(" ", 32<<20)), emptyCluster}, "", "unpacks to over 32 MiB"},
		{"a record that is cut short", []string{deployed[:len(deployed)-40], emptyCluster}, "", "cannot be decoded"},
		{"an unreadable record still supersedes", []string{helm(1, "superseded", manifest), stored("Secret", "helm", 2, "deployed", "data: {release: AAAA}"), emptyCluster}, "", "cannot be decoded"},
		{"a rendered manifest alone accuses nobody", []string{manifest, emptyCluster}, "", `"unverified"`},

		{"the fix goes to its HelmRelease", []string{deployed, helmRelease("", ready), emptyCluster}, missing, "flux reconcile helmrelease --namespace=flux-system --force -- web"},
		{"that is suspended", []string{deployed, helmRelease("suspend: true", ready), emptyCluster}, missing, "flux resume helmrelease"},
		{"that installs elsewhere", []string{deployed, helmRelease("kubeConfig: {}", ready), emptyCluster}, "", "other clusters"},
		{"one failure, told by both", []string{helm(1, "failed", manifest), helmRelease("", upgradeFailed+"2")}, failed, "HelmRelease flux-system/web has failed"},
		{"its owner repeats a value", []string{helm(1, "failed", manifest), helmRelease("", "status: 'False', reason: InstallFailed, message: no such host "+secret)}, failed, "[withheld]"},
		{"one of the owner's own", []string{helmRelease("values: {a: hunter2, b: "+secret+", c: 12345678}", "status: 'False', reason: InstallFailed, message: "+secret+" or 12345678")}, failed, "[withheld] or [withheld]"},
		{"a failure of an earlier spec", []string{helmRelease("", upgradeFailed+"1")}, "", ""},
	})
}

func TestFlux(t *testing.T) {
	kustomization := func(spec, attempted, ready string) string {
		return "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: cart, namespace: shop, generation: 1}\nspec: {" + spec + "}\nstatus: {observedGeneration: 1, " +
			"lastAppliedRevision: a, lastAttemptedRevision: " + attempted + ", inventory: {entries: [{id: _cart__a_b_rbac.authorization.k8s.io_ClusterRoleBinding}]}, conditions: [{type: Ready, " + ready + "}]}"
	}
	replayEach(t, []dump{
		{"a lost binding", []string{kustomization("", "a", "status: 'True'"), emptyCluster}, missing, `"cart:a_b"`},
		{"a new revision may be pruning it", []string{kustomization("", "b", "status: Unknown"), emptyCluster}, "", ""},
		{"another cluster", []string{kustomization("kubeConfig: {secretRef: {name: a}}", "a", "status: 'True'"), emptyCluster}, "", "other clusters"},
		{"a failed apply", []string{kustomization("", "b", "status: 'False', reason: ReconciliationFailed, message: dry-run failed")}, failed, "dry-run failed"},
		{"it waits for another", []string{kustomization("", "b", "status: 'False', reason: DependencyNotReady")}, "", ""},
		{"its source may be starting", []string{kustomization("", "b", "status: 'False', reason: ArtifactFailed")}, "pending blocked-install unresolved", ""},
		{"it failed, and was suspended", []string{kustomization("suspend: true", "b", "status: 'False', reason: BuildFailed")}, "", ""},
	})
}

func TestArgoCD(t *testing.T) {
	const here, entry = "server: 'https://kubernetes.default.svc'", "group: rbac.authorization.k8s.io, kind: ClusterRoleBinding, name: cart"
	application := func(destination, resource, revision, operation string) string {
		return "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: cart, namespace: argocd}\nspec: {destination: {" + destination + "}, source: {helm: {values: " + secret + "}}}\n" +
			"status: {history: [{revision: a, deployedAt: '2026-03-04T10:00:00Z'}], sync: {status: OutOfSync, revision: " + revision + "}, resources: [{" + entry + ", " + resource + "}], operationState: {" + operation + "}}"
	}
	const applied = "phase: Succeeded, syncResult: {resources: [{" + entry + ", namespace: shop, status: Synced}]}"
	replayEach(t, []dump{
		{"a lost binding", []string{application(here, "status: OutOfSync", "a", applied), emptyCluster}, missing, "argocd app sync -- argocd/cart"},
		{"Git wants it, and no sync has applied it", []string{application(here, "status: OutOfSync", "b", "phase: Succeeded"), emptyCluster}, "", ""},
		{"new values want it", []string{application(here, "status: OutOfSync", "a", "phase: Succeeded"), emptyCluster}, "", ""},
		{"a hook", []string{application(here, "hook: true", "a", applied), emptyCluster}, "", ""},
		{"another cluster", []string{application("name: edge", "status: Synced", "a", applied), emptyCluster}, "", "other clusters"},
		{"a failed sync", []string{application(here, "status: OutOfSync", "b", "phase: Failed, message: one or more objects failed to apply"), emptyCluster}, failed, "failed to apply"},
	})
}

func TestOLMv1(t *testing.T) {
	packed := zipped(record(manifest))
	index := stored("Secret", "operator-controller", 1, "deployed", "type: operatorframework.io/index.v1\ndata:\n  extraChunks: "+b64([]byte(`["rest"]`))+"\n  chunk: "+b64(packed[:50]))
	chunk := "apiVersion: v1\nkind: Secret\nmetadata:\n  name: rest\n  namespace: store\n  labels:\n    owner: operator-controller\ntype: operatorframework.io/chunk.v1\ndata:\n  chunk: " + b64(packed[50:])
	revision := func(number int, state, succeeded, object string) string {
		return fmt.Sprintf("apiVersion: olm.operatorframework.io/v1\nkind: ClusterObjectSet\nmetadata: {name: cart-%d, labels: {olm.operatorframework.io/owner-name: cart}}\n"+
			"spec: {revision: %[1]d, lifecycleState: %s, phases: [{objects: [%s]}]}\nstatus: {conditions: [{type: Succeeded, status: '%s'}]}", number, state, object, succeeded)
	}
	const inline, referred = "{object: " + binding + "}", "{ref: {namespace: store, name: data, key: a}}"
	piece := "apiVersion: v1\nkind: Secret\nmetadata: {name: data, namespace: store}\ntype: olm.operatorframework.io/object-data\ndata:\n  a: " + b64(zipped(binding))
	const leaving = "apiVersion: olm.operatorframework.io/v1\nkind: ClusterExtension\nmetadata: {name: cart, deletionTimestamp: '2026-03-04T11:00:00Z'}"
	replayEach(t, []dump{
		{"a record in chunks", []string{index, chunk, emptyCluster}, missing, `"olm-v1"`},
		{"in the other order", []string{chunk, index, emptyCluster}, missing, ""},
		{"a chunk is lacking", []string{index, emptyCluster}, "", "not in this input"},
		{"the extension is being deleted", []string{index, chunk, leaving, emptyCluster}, "", `"retired"`},
		{"a revision", []string{revision(1, "Active", "True", inline), emptyCluster}, missing, "operator-controller runs"},
		{"it is rolling out", []string{revision(1, "Active", "False", inline), emptyCluster}, "", ""},
		{"it is archived", []string{revision(1, "Archived", "True", inline), revision(2, "Active", "True", ""), emptyCluster}, "", `"retired"`},
		{"its objects lie in a Secret", []string{revision(1, "Active", "True", referred), piece, emptyCluster}, missing, ""},
		{"that is lacking", []string{revision(1, "Active", "True", referred), emptyCluster}, "", "lacking or unreadable"},
	})
}

const installers = "../../testdata/installers/"

func TestTheRecordingOfOLMv1(t *testing.T) {
	const refused = "open missing-permission escalation; open missing-permission never-granted"
	for input, want := range map[string]string{
		"olm-v1":            "open blocked-install unresolved; open missing-object deleted oncall; " + refused,
		"olm-v1/objects":    failed + "; open blocked-install unresolved; " + missing,
		"collected-v1.json": failed + "; open blocked-install unresolved; " + missing,
	} {
		var out, complaints bytes.Buffer
		cli.Run(t.Context(), []string{"replay", "--output=json", installers + input, installers + "olm-v1/objects/rbac.yaml.gz"}, nil, &out, &complaints)
		var report verdict.Report
		if err := json.Unmarshal(out.Bytes(), &report); err != nil {
			t.Fatal(err, complaints.String())
		}
		if got := scenetest.Brief(report.Findings); got != want {
			t.Errorf("%s: got %q, want %q", input, got, want)
		}
	}
}

// Events are all that a report, the state and Kafka are made of.
func TestNoEventHoldsAReleasesValues(t *testing.T) {
	recorded, err := os.ReadFile(installers + "olm-v1/objects/release-secrets.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var all []byte
	text := strings.Join([]string{string(recorded), helm(1, "failed", manifest), manifest}, "\n---\n")
	if _, err := parse.Read(t.Context(), strings.NewReader(text), parse.Origin{}, parse.Options{}, func(events []event.Event) error {
		encoded, err := json.Marshal(events)
		all = append(all, encoded...)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	if !bytes.Contains(all, []byte(`"kind":"Secret","namespace":"shop","name":"db"`)) || bytes.Contains(all, []byte(secret)) || bytes.Contains(all, []byte(b64([]byte(secret)))) {
		t.Errorf("%s", all)
	}
}
