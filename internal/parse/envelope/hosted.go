package envelope

import "strings"

// hostedPrefix starts the name of a cluster whose control plane runs as pods of another.
const hostedPrefix = "hosted:"

// hostedServers are the Deployments of a HyperShift control plane that print their audit log.
var hostedServers = [...]struct{ prefix, side string }{
	{"kube-apiserver-", ""},
	{"openshift-apiserver-", "openshift-apiserver"},
	{"openshift-oauth-apiserver-", "oauth-apiserver"},
	{"oauth-openshift-", "oauth-server"},
}

// hostedServerOf names the server whose audit log a container prints, if it is named like one.
func hostedServerOf(pod, container string) (node string, ok bool) {
	if container != "audit-logs" {
		return "", false
	}
	for _, server := range hostedServers {
		if strings.HasPrefix(pod, server.prefix) {
			return ServerOn(pod, server.side), true
		}
	}
	return "", false
}

// hostedCluster names a cluster after its control plane's namespace. A pod can take any
// name but no other namespace, so an impostor speaks only for a cluster of its own.
func hostedCluster(namespace, management string) string {
	if management == "" {
		return hostedPrefix + namespace
	}
	return hostedPrefix + namespace + "@" + management
}

// IsHosted reports whether a cluster is known only from pods that are named like its API servers.
func IsHosted(cluster string) bool { return strings.HasPrefix(cluster, hostedPrefix) }
