package parse

import (
	"fmt"
	"strings"
	"testing"

	"analyzerd/internal/event"
)

func shipped(namespace, pod, container, message string) string {
	return fmt.Sprintf(`{"hostname":"n","kubernetes":{"namespace_name":%q,"pod_name":%q,"container_name":%q},"message":%s}`, namespace, pod, container, quote(message))
}

func TestWhoseAuditLog(t *testing.T) {
	const uid, server = "_0a0a0a0a-0000-4000-8000-000000000001/", "kube-apiserver-5c7d9-abcde"
	bare := auditLine(1)
	cri := "2026-03-04T10:00:01Z stdout F "
	with := func(fields string) string { return "{" + fields + "," + bare[1:] }
	for _, c := range []struct {
		path, line, cluster, node string
		side                      bool
	}{
		{"audit_logs/kube-apiserver/m-audit.log", bare, "", "m", false},
		{"monitoring/m-audit.log", bare, "", "m", false},
		{"audit_logs/openshift-apiserver/m-audit.log", bare, "", "m/openshift-apiserver", true},
		{"audit_logs/oauth-apiserver/m-audit.log", bare, "", "m/oauth-apiserver", true},
		{"audit_logs/oauth-server/m-audit.log", bare, "", "m/oauth-server", true},
		{"audit_logs/monitoring/metrics-server/p-audit.log", bare, "", "p/metrics-server", true},
		{"audit_logs/monitoring/p-audit.log", bare, "", "p/metrics-server", true},
		{"log/oauth-server/audit.log", "m " + bare, "", "m/oauth-server", true},
		{"a/b", with(`"hostname":"m","log_source":"kubeAPI"`), "", "m", false},
		{"a/b", with(`"hostname":"m","log_source":"openshiftAPI"`), "", "m/openshift-apiserver", true},
		{"a/b", with(`"log_source":"openshiftAPI"`), "", "a/openshift-apiserver", true},
		{"a/b", with(`"hostname":"m","openshift_audit_level":"Metadata"`), "", "m/openshift-apiserver", true},
		{"a/b", with(`"hostname":"m","log":{"file":{"path":"/var/log/oauth-server/audit.log"}}`), "", "m/oauth-server", true},
		{"pods/openshift-oauth-apiserver_apiserver-1" + uid + "c/0.log", cri + bare, "", "apiserver-1/oauth-apiserver", true},
		{"a/b", shipped("openshift-apiserver", "apiserver-1", "c", bare), "", "apiserver-1/openshift-apiserver", true},

		{"pods/guest_" + server + uid + "audit-logs/0.log", cri + bare, "hosted:guest", server, false},
		{"containers/" + server + "_guest_audit-logs-" + strings.Repeat("a", 64) + ".log", cri + bare, "hosted:guest", server, false},
		{"namespaces/guest/pods/" + server + "/audit-logs/audit-logs/logs/current.log", bare, "hosted:guest", server, false},
		{"a/b", shipped("guest", server, "audit-logs", bare), "hosted:guest", server, false},
		{"a/b", `{"openshift":{"cluster_id":"hub"},` + shipped("guest", server, "audit-logs", bare)[1:], "hosted:guest@hub", server, false},
		{"a/b", shipped("guest", "oauth-openshift-1", "audit-logs", bare), "hosted:guest", "oauth-openshift-1/oauth-server", true},
		{"a/b", "[pod/" + server + "/audit-logs] " + bare, "", server, false},
		// What the pod prints cannot move it into another cluster.
		{"pods/guest_" + server + uid + "audit-logs/0.log", cri + with(`"hostname":"m","openshift":{"cluster_id":"hub"}`), "hosted:guest", server, false},
		{"a/b", shipped("guest", server, "audit-logs", shipped("kube-system", server, "c", bare)), "hosted:guest", server, false},
	} {
		got := read(t, text(c.line), OriginOf(c.path)).Requests
		if len(got) != 1 || got[0].Cluster != c.cluster || got[0].Node != c.node || event.IsSideServer(got[0].Node) != c.side {
			t.Errorf("%s with %.70s gives %+v, want %q and %q", c.path, c.line, got, c.cluster, c.node)
		}
	}
	for _, line := range []string{shipped("shop", "web-1", "audit-logs", bare), shipped("shop", server, "web", bare)} {
		if got := read(t, text(line), origin); got.Audit != 0 {
			t.Errorf("believed %.120s", line)
		}
	}
}
