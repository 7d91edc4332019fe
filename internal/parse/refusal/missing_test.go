package refusal

import (
	"fmt"
	"testing"
)

func TestWhatIsNotFoundIsRead(t *testing.T) {
	const (
		denied = `pods is forbidden: User "system:serviceaccount:a:b" cannot list resource "pods" in API group "" in the namespace "a"`
		unborn = `pods "web-" is forbidden: error looking up service account a/web: `
	)
	for text, want := range map[string]string{
		denied: "[]",
		denied + `: RBAC: clusterrole.rbac.authorization.k8s.io "x" not found`:                                                       "[ClusterRole x]",
		denied + `: RBAC: [clusterrole.rbac.authorization.k8s.io \"x:y\" not found, role.rbac.authorization.k8s.io \"z\" not found]`: "[ClusterRole x:y Role a/z]",
		denied + `: RBAC: clusterrole.rbac.authorization.k8s.io "x`:                                                                  "[]",
		unborn + `serviceaccount "web" not found`:                                                                                    "[ServiceAccount a/web]",
		unborn + `context deadline exceeded`:                                                                                         "[]",
	} {
		if found := Find([]byte(text)); len(found) != 1 || fmt.Sprint(found[0].Missing) != want {
			t.Errorf("%s\n got %+v, want %s", text, found, want)
		}
	}
}
