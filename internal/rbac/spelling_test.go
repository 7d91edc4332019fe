package rbac

import (
	"strings"
	"testing"
)

func TestMisspells(t *testing.T) {
	for want, pairs := range map[bool][]string{
		true: {
			"pod pods", "Pods pods", "ingress ingresses", "networkpolicys networkpolicies", "pods/logs pods/log", "config-maps configmaps",
			"configmpas configmaps", "deploymnts deployments", "deploymants deployments", "secretss secrets",
		},
		false: {
			"pods pods", "pods nodes", "roles routes", "tcproutes tlsroutes", "mysqlbackups mssqlbackups", "endpoints endpointslices",
			"pods pods/log", "patch watch", "shard-1 shard-2", "worker1 worker12", "worker-a worker-e", "worker worker-a", "- pods", "pods -",
		},
	} {
		for _, pair := range pairs {
			if written, meant, _ := strings.Cut(pair, " "); misspells(written, meant) != want {
				t.Errorf("misspells(%q, %q): want %v", written, meant, want)
			}
		}
	}
}
