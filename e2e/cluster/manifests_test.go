//go:build e2e

package cluster

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"analyzerd/e2e/controlplane"
	"analyzerd/e2e/harness"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	generate := exec.Command("go", "run", "./deploy/generate", "-check")
	generate.Dir = harness.Root(t)
	harness.Output(t, generate)
}

func TestChartRefusesBadValues(t *testing.T) {
	const central = "mode=central,kafka.brokers={kafka:9092},"
	for values, cause := range map[string]string{
		"mode=deamonset":                           "mode",
		"singleApiServer=true":                     "singleApiServer",
		"controlPlane.auditLogDir=logs":            "auditLogDir",
		"mode=central,cluster=a":                   "needs kafka.brokers",
		central + "cluster=a,kafka.brokers={host}": "brokers",
		central + "analyzer.replicas=1":            "needs cluster",
		central + "cluster=a,analyzer.replicas=2":  "needs kafka.stateTopic",
		"mode=webhook":                             "needs webhook.secret",
		"kafka.sasl.mechanism=plain":               "needs kafka.sasl.username",
	} {
		out, err := harness.Isolated("helm", "template", deployed(t, "chart"), "--set", values).CombinedOutput()
		if err == nil || !strings.Contains(string(out), cause) {
			t.Errorf("%s: want a refusal that names %q, got %v: %.300s", values, cause, err, out)
		}
	}
}

// TestManifests applies each mode, lets the real controllers make its pods under
// PodSecurity admission, and runs each pod's container as a process.
func TestManifests(t *testing.T) {
	s := newStage(t, []byte(controlplane.MetadataPolicy))
	s.olm = s.InstallOLM(t)
	s.StartControllers()
	s.defineForeignKinds(t)
	s.Admin.Do(t, http.MethodPost, "/api/v1/nodes", []byte(`metadata: {name: worker, labels: {kubernetes.io/os: linux}}`))
	s.Admin.Do(t, http.MethodPost, "/api/v1/nodes", []byte(`metadata: {name: control, labels:
  {kubernetes.io/os: linux, node-role.kubernetes.io/control-plane: "", node-role.kubernetes.io/master: ""}}`))
	nodes := &kubelet{stage: s, broker: startKafka(t)}

	// Each pod, as its component, command and the flags that set the modes apart.
	daemonset := []string{"control-plane run --kube --partial-log", "worker run"}
	central := []string{"analyzer run", "control-plane forward", "watch forward --kube", "worker forward"}
	for _, c := range []struct {
		name, values, level string
		pods                []string
	}{
		{name: "daemonset", level: "privileged", pods: daemonset},
		{name: "daemonset-openshift", level: "privileged", pods: daemonset},
		{name: "central", level: "privileged", pods: central},
		{name: "central-openshift", level: "privileged", pods: central},
		{"single", "singleAPIServer=true,config.grace=1m", "privileged", []string{"control-plane run --kube", "worker run"}},
		{"managed", "controlPlane.managed=true,nodes.enabled=false", "restricted", []string{"watch run --kube"}},
		{"hub", "mode=central,nodes.enabled=false,kube.enabled=false,kafka.brokers={kafka:9092},kafka.extraTopics={audit}", "restricted", []string{"analyzer run"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			namespace := "analyzerd"
			if c.values == "" {
				s.Kubectl(t, nil, "apply", "-k", deployed(t, "manifests/"+c.name))
				defer s.Kubectl(t, nil, "-n", namespace, "delete", "daemonsets,deployments,statefulsets,replicasets,pods", "--all", "--force")
			} else {
				namespace = c.name
				s.createNamespace(t, namespace, c.level)
				harness.Output(t, s.AsAdmin("helm", "install", c.name, deployed(t, "chart"), "--namespace", namespace, "--set", c.values))
			}
			labels := decode[corev1.Namespace](t, s.Admin.Do(t, http.MethodGet, "/api/v1/namespaces/"+namespace, nil)).Labels
			if labels[enforceLabel] != c.level {
				t.Errorf("the namespace's labels are %v", labels)
			}
			for _, pod := range s.awaitPods(t, namespace, c.pods) {
				t.Run(pod.Labels[componentLabel], func(t *testing.T) { nodes.runUntilReady(t, pod) })
			}
		})
	}
	t.Run("webhook", func(t *testing.T) {
		s.createNamespace(t, "webhook", "restricted")
		harness.Output(t, s.AsAdmin("helm", "install", "webhook", deployed(t, "chart"), "--namespace=webhook", "--set=mode=webhook,webhook.secret=audit"))
		pod := s.awaitPods(t, "webhook", []string{"analyzer run --kube"})[0]
		if args := ours(pod).Args; !slices.Contains(args, "--webhook.token-file=/etc/analyzerd-webhook/token") || !hasToken(pod, ours(pod)) {
			t.Errorf("the pod lacks its credentials: %v", args)
		}
	})
	t.Run("monitoring", func(t *testing.T) {
		s.Kubectl(t, nil, "apply", "-k", deployed(t, "manifests/monitoring-openshift"))
		s.Kubectl(t, nil, "apply", "-k", deployed(t, "manifests/monitoring"))
		s.Kubectl(t, nil, "auth", "can-i", "watch", "pods", "-n", "analyzerd", "--as", event.AccountUser("monitoring", "prometheus-k8s"))
	})
	t.Run("sidecar on OpenShift", s.sidecarOnOpenShift)
	t.Run("kube-apiserver sidecar", nodes.apiServerSidecar)
	t.Run("operator sidecar", nodes.operatorSidecar)
	s.checkOnlyRead(t, event.AccountUser("analyzerd", "analyzerd"))
	s.checkOnlyRead(t, controlplane.SidecarUser)
}

const (
	enforceLabel   = "pod-security.kubernetes.io/enforce"
	componentLabel = "app.kubernetes.io/component"
)

func (s *stage) createNamespace(t *testing.T, name, level string) {
	t.Helper()
	s.Admin.Create(t, event.RefTo(event.Namespace, "", name), fmt.Sprintf("labels: {%s: %s}", enforceLabel, level), "")
}

// defineForeignKinds serves Prometheus Operator's kinds with their own schemas, and OpenShift's without.
func (s *stage) defineForeignKinds(t *testing.T) {
	download := exec.Command("go", "mod", "download", "-json", "github.com/prometheus-operator/prometheus-operator@v0.85.0")
	download.Dir = t.TempDir() // Outside the module, so that go.sum stays as it is.
	module := decode[struct{ Dir string }](t, harness.Output(t, download))
	for _, resource := range []string{"podmonitors", "prometheusrules"} {
		s.Kubectl(t, nil, "create", "-f", filepath.Join(module.Dir, "example/prometheus-operator-crd/monitoring.coreos.com_"+resource+".yaml"))
		harness.Await(t, patience, resource, func() error {
			_, err := s.Admin.Try(http.MethodGet, "/apis/monitoring.coreos.com/v1/"+resource, nil)
			return err
		})
	}
	s.Admin.DefineKind(t, event.KindInfo{Kind: "SecurityContextConstraints", Group: "security.openshift.io", Resource: "securitycontextconstraints"}, "v1")
}

func (s *stage) awaitPods(t *testing.T, namespace string, want []string) (pods []corev1.Pod) {
	t.Helper()
	harness.Await(t, patience, "the pods in "+namespace, func() error {
		pods = decode[corev1.PodList](t, s.Admin.Do(t, http.MethodGet, "/api/v1/namespaces/"+namespace+"/pods", nil)).Items
		var got []string
		for _, pod := range pods {
			telling := slices.DeleteFunc(slices.Clone(ours(pod).Args), func(arg string) bool {
				return !slices.Contains([]string{"run", "forward", "--kube", "--partial-log"}, arg)
			})
			got = append(got, strings.TrimSpace(pod.Labels[componentLabel]+" "+strings.Join(telling, " ")))
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("want %q, have %q", want, got)
		}
		return nil
	})
	return pods
}

// checkHarmless checks what keeps a sidecar from harming its host.
func (k *kubelet) checkHarmless(t *testing.T, pod corev1.Pod, host string) {
	t.Helper()
	sidecar := ours(pod)
	if pod.Spec.Containers[0].Name != host || len(pod.Spec.InitContainers) > 0 ||
		sidecar.ReadinessProbe != nil || sidecar.LivenessProbe != nil || sidecar.StartupProbe != nil {
		t.Errorf("the sidecar comes first or has a probe: %+v", pod.Spec)
	}
	container := k.prepare(t, pod)
	harness.WriteFile(t, filepath.Join(container.root, "var/lib/analyzerd"), []byte("a file where the state folder belongs"))
	broken := harness.Start(t, container.cmd)
	harness.Await(t, patience, "the sidecar to wait out its error", func() error {
		if !strings.Contains(broken.Output(), "trying again") {
			return fmt.Errorf("output: %s", broken.Output())
		}
		return nil
	})
	if running, status := broken.Running(), broken.Stop(); !running || status != 0 {
		t.Errorf("after an error: running %t, exit status %d on SIGTERM", running, status)
	}
}

func (k *kubelet) apiServerSidecar(t *testing.T) {
	k.Kubectl(t, nil, "apply", "-k", deployed(t, "manifests/sidecar"))
	patched := k.Kubectl(t, read(t, "testdata/kube-apiserver.yaml"), "patch", "--local", "-f", "-", "-o", "json",
		"--type=json", "--patch-file", deployed(t, "manifests/sidecar/patches/kube-apiserver+json.yaml"))
	pod := decode[corev1.Pod](t, patched)
	for _, volume := range pod.Spec.Volumes {
		if volume.HostPath == nil {
			t.Errorf("a static pod cannot have the volume %s", volume.Name)
		}
	}
	k.Kubectl(t, patched, "create", "-f", "-")
	k.runUntilReady(t, pod)
	k.checkHarmless(t, pod, "kube-apiserver")
}

func (k *kubelet) operatorSidecar(t *testing.T) {
	k.createNamespace(t, "shop", "privileged")
	patched := k.Kubectl(t, read(t, "testdata/operator.yaml"), "patch", "--local", "-f", "-", "-o", "json",
		"--patch-file", deployed(t, "manifests/sidecar/patches/operator.yaml"))
	k.Kubectl(t, patched, "create", "-f", "-")
	pod := k.awaitPods(t, "shop", []string{"run"})[0]
	if hasToken(pod, ours(pod)) || !hasToken(pod, pod.Spec.Containers[0]) {
		t.Errorf("the operator, and only it, must have the token: %+v", pod.Spec.Containers)
	}
	k.runUntilReady(t, pod, func(sidecar *harness.Daemon, root string) {
		// The mount hides the pod's name from the path, and the lines must count all the same.
		refusal, _ := k.workload(t, event.RefTo(event.ServiceAccount, "shop", "default")).client.Try(http.MethodGet, listNodes.route, nil)
		var log []byte
		for _, ago := range []time.Duration{time.Minute, 0} {
			log = fmt.Appendln(log, time.Now().Add(-ago).UTC().Format(time.RFC3339Nano), "stderr F", decode[struct{ Message string }](t, refusal).Message)
		}
		harness.WriteFile(t, filepath.Join(root, "var/log/operator/manager/0.log"), log)
		awaitFinding(t, sidecar, "shop", nil, expected{kind: verdict.MissingPermission, cause: verdict.Unknown})
	})
	k.checkHarmless(t, pod, "manager")
}

// sidecarOnOpenShift holds the patched pod against the SCC's fields, since no admission plugin here does.
func (s *stage) sidecarOnOpenShift(t *testing.T) {
	s.Kubectl(t, nil, "apply", "-k", deployed(t, "manifests/sidecar-openshift"))
	constraints := decode[struct {
		Volumes                []string
		ReadOnlyRootFilesystem bool
	}](t, s.Admin.Do(t, http.MethodGet, "/apis/security.openshift.io/v1/securitycontextconstraints/analyzerd-sidecar", nil))
	patched := s.Kubectl(t, read(t, "testdata/operator.yaml"), "patch", "--local", "-f", "-", "-o", "json",
		"--patch-file", deployed(t, "manifests/sidecar-openshift/patches/operator.yaml"))
	type template struct {
		Spec struct {
			Containers []corev1.Container
			Volumes    []map[string]json.RawMessage
		}
	}
	pod := decode[struct{ Spec struct{ Template template } }](t, patched).Spec.Template.Spec
	for _, volume := range pod.Volumes {
		for source := range volume {
			if source != "name" && !slices.Contains(constraints.Volumes, source) {
				t.Errorf("the SCC allows no %s volume", source)
			}
		}
	}
	if seLinux := pod.Containers[1].SecurityContext.SELinuxOptions; seLinux == nil || seLinux.Type != "spc_t" || constraints.ReadOnlyRootFilesystem {
		t.Errorf("the sidecar cannot read the log (%v), or the operator could no longer write its own files", seLinux)
	}
}

func TestKubeadmTakesTheDocumentedConfiguration(t *testing.T) {
	_, snippet, _ := strings.Cut(string(read(t, "../../docs/collecting.md")), "```yaml\n")
	snippet, _, _ = strings.Cut(snippet, "```")
	// With a version given, kubeadm does not ask the internet for one.
	config := harness.WriteFile(t, filepath.Join(t.TempDir(), "kubeadm.yaml"), []byte(snippet+`kubernetesVersion: v1.34.0
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 192.0.2.1}
nodeRegistration: {name: control, criSocket: "unix:///none"}
`))
	harness.Output(t, exec.Command("kubeadm", "config", "validate", "--config", config))
}
