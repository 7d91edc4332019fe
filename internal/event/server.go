package event

import (
	"path"
	"strings"
)

// IsSideServer reports whether a Node names a server other than kube-apiserver that keeps an
// audit log, as "NODE/oauth-server" does. Those store no RBAC, so their logs witness nothing.
func IsSideServer(node string) bool {
	switch path.Base(strings.ReplaceAll(node, `\`, "/")) {
	case "openshift-apiserver", "oauth-apiserver", "oauth-server", "metrics-server":
		return true
	}
	return false
}

// IsLogStream reports whether a Node names a CloudWatch stream. EKS moves an API server's
// log to a new stream as it grows, so several of them in a row are one server.
func IsLogStream(node string) bool { return strings.Contains(node, "kube-apiserver-audit") }
