// Package controlplane runs a real etcd, kube-apiserver and kube-controller-manager on
// loopback, and plays OLM's part in it. There is no kubelet, so no pod ever starts.
package controlplane

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"analyzerd/e2e/harness"
)

// Patience is how long anything may take on a busy machine.
const Patience = 4 * time.Minute

// MetadataPolicy is the audit policy that most clusters have, except that it leaves out Cluster.Elsewhere.
const MetadataPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
rules: [{level: None, users: [` + elsewhereUser + `]}, {level: Metadata}]
`

// AdminUser is the user name of Cluster.Admin.
const AdminUser = "admin"

// Cluster is a running control plane.
type Cluster struct {
	Admin *Client
	// Elsewhere is an admin whose requests MetadataPolicy does not log, as if another API server took them.
	Elsewhere *Client
	// AuditLog is alone in its folder.
	AuditLog string

	t         harness.T
	dir       string
	address   string
	arguments []string
	apiServer *harness.Process
}

// Start starts etcd and an API server that audits by the given policy.
func Start(t harness.T, policy []byte, flags ...string) *Cluster {
	t.Helper()
	c := &Cluster{t: t, dir: t.TempDir(), address: harness.FreeAddress(t)}
	c.AuditLog = harness.WriteFile(t, c.path("audit/audit.log"), nil)

	etcd, peer := "http://"+harness.FreeAddress(t), "http://"+harness.FreeAddress(t)
	harness.Start(t, harness.Isolated("etcd", "--data-dir="+c.path("etcd"), "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer))

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	harness.Check(t, err)
	keyFile := harness.WriteFile(t, c.path("sa.key"), pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	_, port, _ := net.SplitHostPort(c.address)
	c.arguments = []string{
		"--etcd-servers=" + etcd, "--bind-address=127.0.0.1", "--secure-port=" + port, "--cert-dir=" + c.dir,
		// A loopback address may not be advertised. Nothing connects to this one.
		"--advertise-address=192.0.2.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16",
		"--authorization-mode=RBAC", "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		"--token-auth-file=" + harness.WriteFile(t, c.path("tokens.csv"), c.tokens()),
		"--service-account-issuer=https://kubernetes.default.svc", "--service-account-key-file=" + keyFile, "--service-account-signing-key-file=" + keyFile,
		"--audit-policy-file=" + harness.WriteFile(t, c.path("policy.yaml"), policy), "--audit-log-path=" + c.AuditLog,
	}
	c.arguments = append(c.arguments, flags...)
	c.StartAPIServer()
	c.Elsewhere, err = c.connect(Token(elsewhereUser), "kubectl")
	harness.Check(t, err)
	return c
}

// Sibling starts another API server of the cluster, with a log of its own. Later flags win.
func (c *Cluster) Sibling(flags ...string) *Cluster {
	c.t.Helper()
	other := &Cluster{t: c.t, dir: c.dir, address: harness.FreeAddress(c.t), AuditLog: filepath.Join(c.t.TempDir(), "audit.log")}
	_, port, _ := net.SplitHostPort(other.address)
	other.arguments = slices.Concat(c.arguments, []string{"--secure-port=" + port, "--audit-log-path=" + other.AuditLog}, flags)
	other.StartAPIServer()
	return other
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

const (
	controllerManagerUser = "system:kube-controller-manager"
	elsewhereUser         = "elsewhere"
)

// SidecarUser is a user without rights, whose token Token knows.
const SidecarUser = "analyzerd"

var tokenSuffix = rand.Text()

// Token returns the token of AdminUser or SidecarUser.
func Token(user string) string { return user + tokenSuffix }

func (c *Cluster) tokens() (file []byte) {
	for user, group := range map[string]string{AdminUser: "system:masters", elsewhereUser: "system:masters", controllerManagerUser: "none", SidecarUser: "none"} {
		file = fmt.Appendf(file, "%s,%s,%[2]s,%s\n", Token(user), user, group)
	}
	return file
}

// StartAPIServer starts the API server, and waits until it is ready.
func (c *Cluster) StartAPIServer() {
	c.t.Helper()
	c.apiServer = harness.Start(c.t, harness.Isolated("kube-apiserver", c.arguments...))
	harness.Await(c.t, Patience, "kube-apiserver", func() (err error) {
		if !c.apiServer.Running() {
			c.t.Fatalf("kube-apiserver has exited")
		}
		if c.Admin, err = c.connect(Token(AdminUser), "kubectl"); err == nil {
			_, err = c.Admin.Try(http.MethodGet, "/readyz", nil)
		}
		return err
	})
}

// KillAPIServer ends the API server as a crash would.
func (c *Cluster) KillAPIServer() { c.apiServer.Kill() }

// StartControllers starts kube-controller-manager. Its lease keeps the audit log from falling silent.
func (c *Cluster) StartControllers() {
	c.t.Helper()
	harness.Start(c.t, harness.Isolated("kube-controller-manager", "--kubeconfig="+c.Kubeconfig(Token(controllerManagerUser)),
		// It exits when it cannot renew its lease in time, as on a busy machine or while the API server restarts.
		"--leader-elect-lease-duration=20m", "--leader-elect-renew-deadline=10m",
		"--secure-port=0", "--use-service-account-credentials", "--service-account-private-key-file="+c.path("sa.key"),
		"--controllers=garbagecollector,namespace,serviceaccount,serviceaccount-token,clusterrole-aggregation,daemonset,deployment,replicaset,statefulset",
		"--flex-volume-plugin-dir="+c.path("plugins")))
	harness.Await(c.t, Patience, "the controllers' lease", func() error {
		_, err := c.Admin.Try(http.MethodGet, "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager", nil)
		return err
	})
}

// Kubeconfig writes a kubeconfig for a token, and returns its path.
func (c *Cluster) Kubeconfig(token string) string {
	c.t.Helper()
	return harness.WriteFile(c.t, c.path("kubeconfig-"+rand.Text()), fmt.Appendf(nil, `
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
`, c.address, c.path("apiserver.crt"), token))
}

// Kubectl runs kubectl as the admin.
func (c *Cluster) Kubectl(t harness.T, stdin []byte, args ...string) []byte {
	t.Helper()
	cmd := c.AsAdmin("kubectl", append([]string{"--cache-dir=" + c.path("cache")}, args...)...)
	cmd.Stdin = bytes.NewReader(stdin)
	return harness.Output(t, cmd)
}

// AsAdmin returns a command whose KUBECONFIG is the admin's.
func (c *Cluster) AsAdmin(program string, args ...string) *exec.Cmd {
	cmd := harness.Isolated(program, args...)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+c.Kubeconfig(Token(AdminUser)))
	return cmd
}
