package envelope

import (
	"path"
	"regexp"
	"strings"

	"analyzerd/internal/event"
)

// Writer is who wrote a record, as far as that is known.
type Writer struct {
	Cluster, Node string
	Pod           event.Pod
	// Hosted says that the pod is a server of a hosted control plane, which Cluster then names.
	Hosted bool
}

// MayAudit reports whether the writer's word counts as its cluster's API server's. Any pod can
// print anything and take any name, but not in the control plane's namespaces.
func (w *Writer) MayAudit() bool {
	switch w.Pod.Namespace {
	case "":
		return w.Pod.Name == "" || strings.HasPrefix(w.Pod.Name, "kube-apiserver")
	case "kube-system", "openshift-kube-apiserver":
		return strings.Contains(w.Pod.Name, "apiserver")
	}
	return w.Hosted || sideServerOf(w.Pod) != ""
}

// In returns the writer of a container's log.
func (w Writer) In(pod event.Pod, container string) Writer {
	w.Pod = pod
	if side := sideServerOf(pod); side != "" {
		w.Node = ServerOn(pod.Name, side)
	}
	server, isServer := hostedServerOf(pod.Name, container)
	switch {
	case !isServer:
	case w.MayAudit():
		w.Node = server
	case pod.Namespace != "":
		w.Cluster, w.Node, w.Hosted = hostedCluster(pod.Namespace, w.Cluster), server, true
	}
	return w
}

// sideServerOf names the server, other than kube-apiserver, that an OpenShift pod runs.
func sideServerOf(pod event.Pod) string {
	var name, server string
	switch pod.Namespace {
	case "openshift-apiserver":
		name, server = "apiserver", "openshift-apiserver"
	case "openshift-oauth-apiserver":
		name, server = "apiserver", "oauth-apiserver"
	case "openshift-authentication":
		name, server = "oauth-openshift", "oauth-server"
	case "openshift-monitoring":
		name, server = "metrics-server", "metrics-server"
	}
	if !strings.Contains(pod.Name, name) {
		return ""
	}
	return server
}

// ServerOn names an API server by its node and by its log's folder or log_source. OpenShift
// runs several on one node, and one's events must not fill a hole in another's log.
func ServerOn(node, log string) string {
	switch {
	case log == "openshiftAPI":
		log = "openshift-apiserver"
	case strings.Contains("/"+log+"/", "/audit_logs/monitoring/"):
		// Before metrics-server, prometheus-adapter served the same API.
		log = "metrics-server"
	}
	if !event.IsSideServer(log) || event.IsSideServer(node) {
		return node
	}
	return node + "/" + path.Base(log)
}

const (
	namespacePattern = `(?P<namespace>[a-z0-9][-a-z0-9]{0,62})`
	podPattern       = `(?P<pod>[a-z0-9][-a-z0-9.]{0,252})`
)

// podPaths match /var/log/pods, /var/log/containers and a must-gather.
var podPaths = []*regexp.Regexp{
	regexp.MustCompile(`(?:^|/)` + namespacePattern + `_` + podPattern + `_[-0-9a-f]{32,36}/(?P<container>[^/]+)/[^/]+$`),
	regexp.MustCompile(`(?:^|/)` + podPattern + `_` + namespacePattern + `_(?P<container>[^/_]+)-[0-9a-f]{64}\.log[^/]*$`),
	regexp.MustCompile(`(?:^|/)namespaces/` + namespacePattern + `/pods/` + podPattern + `/(?P<container>[^/]+)/[^/]+/logs/`),
}

// PodOfPath returns the pod and container whose log is kept at a path, if the path says so.
func PodOfPath(name string) (pod event.Pod, container string) {
	for _, pattern := range podPaths {
		if match := pattern.FindStringSubmatch(name); match != nil {
			part := func(name string) string { return match[pattern.SubexpIndex(name)] }
			return event.Pod{Namespace: part("namespace"), Name: part("pod")}, part("container")
		}
	}
	return event.Pod{}, ""
}
