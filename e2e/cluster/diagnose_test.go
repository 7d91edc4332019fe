//go:build e2e

package cluster

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"analyzerd/e2e/harness"
	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
)

// diagnosis is what an admin is told about a near miss.
type diagnosis struct {
	cause  string
	object event.Ref
	// deletes come before the manifest, which is for `kubectl apply -f`.
	deletes  []event.Ref
	manifest []byte
}

// diagnose names the mistake behind an account's refusal, which the audit log holds by now.
// It is all that TestNearMisses knows of where a correction comes from.
func (s *stage) diagnose(t *testing.T, account event.Ref, refused rbac.Request) diagnosis {
	t.Helper()
	var objects []*event.Object
	for _, kind := range []event.Kind{event.ClusterRole, event.ClusterRoleBinding, event.Role, event.RoleBinding, event.ServiceAccount} {
		objects = append(objects, listAll(t, s.Admin, kind)...)
	}
	known := rbac.Known{InUse: func(user string) bool { return len(s.requestsOf(t, user)) > 0 }}
	miss, ok := rbac.NewSet(objects, rbac.Complete).NearMiss(event.AccountUser(account.Namespace, account.Name), []rbac.Request{refused}, known)
	if !ok {
		t.Fatal("no near miss")
	}
	t.Log(miss.Sentence)
	found := diagnosis{cause: string(miss.Sort), object: miss.Object, deletes: miss.Delete}
	for _, o := range miss.Apply {
		found.manifest = append(append(found.manifest, documentOf(t, o)...), "\n---\n"...)
	}
	return found
}

func documentOf(t *testing.T, o event.Object) []byte {
	t.Helper()
	kind := metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: string(o.Kind)}
	meta := metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name, Labels: o.Labels}
	var document []byte
	var err error
	if o.Kind.IsRole() {
		document, err = yaml.Marshal(rbacv1.Role{TypeMeta: kind, ObjectMeta: meta, Rules: o.Rules})
	} else {
		role := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: string(o.RoleRef.Kind), Name: o.RoleRef.Name}
		document, err = yaml.Marshal(rbacv1.RoleBinding{TypeMeta: kind, ObjectMeta: meta, RoleRef: role, Subjects: o.Subjects})
	}
	harness.Check(t, err)
	return document
}
