//go:build e2e

package cluster

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"analyzerd/e2e/controlplane"
	"analyzerd/e2e/harness"
	"analyzerd/internal/event"
	"analyzerd/internal/parse/object"
	"analyzerd/internal/rbac"
)

// TestEvaluatorAgreesWithAPIServer asks about random RBAC both as it was dumped, and
// as manifests would state it, with the aggregated roles empty.
func TestEvaluatorAgreesWithAPIServer(t *testing.T) {
	const questions = 10_000
	cluster := controlplane.Start(t, []byte("apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: None}]"))
	cluster.StartControllers()
	random := dice{rand.New(rand.NewPCG(1, 2))}
	random.populate(t, cluster.Admin)
	dumped := settledRBAC(t, cluster.Admin)
	sets := map[string]*rbac.Set{"dump": rbac.NewSet(dumped, rbac.Complete), "manifests": rbac.NewSet(unaggregated(dumped), rbac.Complete)}

	allowed, aggregated := 0, 0
	for range questions {
		request := random.request()
		status := review(t, cluster.Admin, request)
		want := rbac.Denied
		if status.Allowed {
			want = rbac.Allowed
			allowed++
		}
		if strings.Contains(status.Reason, `ClusterRole "aggregate-`) {
			aggregated++
		}
		for name, set := range sets {
			got, grant := set.Decide(request)
			// Of several bindings the server names any, but a ClusterRoleBinding if there is one.
			if got != want || status.Allowed && !strings.Contains(status.Reason, "by "+string(grant.Binding.Kind)) {
				t.Fatalf("%s %v, %s %q: from the %s %s by %v, but the server says %+v", request.User, request.Groups, request.Permission, request.Name, name, got, grant, status)
			}
		}
	}
	t.Logf("%d of %d allowed, %d by an aggregated role", allowed, questions, aggregated)
	if allowed < questions/5 || allowed > questions*4/5 || aggregated < questions/100 {
		t.Error("the questions are too one-sided")
	}
}

func asBody[T any](t *testing.T, value T) []byte {
	t.Helper()
	body, err := json.Marshal(value)
	harness.Check(t, err)
	return body
}

// review states the groups that authentication would add, since a SubjectAccessReview adds none.
func review(t *testing.T, admin *controlplane.Client, r rbac.Request) authorizationv1.SubjectAccessReviewStatus {
	t.Helper()
	implied := []string{"system:authenticated"}
	if account, ok := event.AccountOf(r.User); ok {
		implied = append(implied, "system:serviceaccounts", "system:serviceaccounts:"+account.Namespace)
	} else if r.User == "system:anonymous" {
		implied = []string{"system:unauthenticated"}
	}
	spec := authorizationv1.SubjectAccessReviewSpec{User: r.User, Groups: slices.Concat(r.Groups, implied)}
	if r.Path != "" {
		spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: r.Verb, Path: r.Path}
	} else {
		spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Verb: r.Verb, Group: r.Group, Resource: r.Resource, Subresource: r.Subresource, Namespace: r.Namespace, Name: r.Name,
		}
	}
	answer := admin.Do(t, http.MethodPost, "/apis/authorization.k8s.io/v1/subjectaccessreviews", asBody(t, authorizationv1.SubjectAccessReview{Spec: spec}))
	return decode[authorizationv1.SubjectAccessReview](t, answer).Status
}

// settledRBAC lists all RBAC once the aggregation controller has done its work, and the authorizer has seen it.
func settledRBAC(t *testing.T, admin *controlplane.Client) (all []*event.Object) {
	t.Helper()
	list := func() {
		all = nil
		for _, kind := range []event.Kind{event.ClusterRole, event.ClusterRoleBinding, event.Role, event.RoleBinding} {
			all = append(all, listAll(t, admin, kind)...)
		}
	}
	harness.Await(t, patience, "the controller to gather what the evaluator does", func() error {
		list()
		computed := rbac.NewSet(unaggregated(all), rbac.Complete)
		for _, o := range all {
			if rules, _ := computed.Rules(o.Ref); len(o.Aggregates) > 0 && !slices.Equal(atoms(rules), atoms(o.Rules)) {
				return fmt.Errorf("%s has %v, want %v", o.Ref, o.Rules, rules)
			}
		}
		return nil
	})
	awaitAuthorizer(t, admin, "settled")
	list()
	return all
}

// awaitAuthorizer waits until the authorizer has seen every write so far. The name must be new.
func awaitAuthorizer(t *testing.T, admin *controlplane.Client, name string) {
	t.Helper()
	// Each kind has its own cache, which takes changes in order.
	for _, marker := range []struct{ user, namespace string }{{"marker-" + name + "-wide", ""}, {"marker-" + name + "-narrow", "default"}} {
		request := rbac.Request{User: marker.user, Permission: event.Permission{Verb: "get", Resource: "markers", Namespace: marker.namespace}}
		meta := metav1.ObjectMeta{Name: marker.user, Namespace: marker.namespace}
		role := createRole(t, admin, rbacv1.ClusterRole{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{request.Rule()}})
		createBinding(t, admin, meta, role, rbac.SubjectOf(marker.user))
		harness.Await(t, patience, "the authorizer", func() error {
			if status := review(t, admin, request); !strings.Contains(status.Reason, marker.user) {
				return fmt.Errorf("%+v", status)
			}
			return nil
		})
	}
}

func unaggregated(objects []*event.Object) []*event.Object {
	objects = slices.Clone(objects)
	for i, o := range objects {
		if len(o.Aggregates) > 0 {
			objects[i] = &event.Object{Ref: o.Ref, Labels: o.Labels, Aggregates: o.Aggregates}
		}
	}
	return objects
}

func listAll(t *testing.T, admin *controlplane.Client, kind event.Kind) []*event.Object {
	t.Helper()
	objects, err := object.DecodeList(kind, admin.Do(t, http.MethodGet, controlplane.Path(event.Ref{Kind: kind}), nil))
	harness.Check(t, err)
	return objects
}

func roleAt(meta metav1.ObjectMeta) event.Ref {
	if meta.Namespace == "" {
		return event.RefTo(event.ClusterRole, "", meta.Name)
	}
	return event.RefTo(event.Role, meta.Namespace, meta.Name)
}

func bindingAt(meta metav1.ObjectMeta) event.Ref {
	if meta.Namespace == "" {
		return event.RefTo(event.ClusterRoleBinding, "", meta.Name)
	}
	return event.RefTo(event.RoleBinding, meta.Namespace, meta.Name)
}

// createRole makes a Role if there is a namespace.
func createRole(t *testing.T, admin *controlplane.Client, role rbacv1.ClusterRole) rbacv1.RoleRef {
	t.Helper()
	ref := roleAt(role.ObjectMeta)
	admin.Do(t, http.MethodPost, path.Dir(controlplane.Path(ref)), asBody(t, role))
	return rbacv1.RoleRef{Kind: string(ref.Kind), Name: ref.Name}
}

func createBinding(t *testing.T, admin *controlplane.Client, meta metav1.ObjectMeta, role rbacv1.RoleRef, subjects ...rbacv1.Subject) {
	t.Helper()
	admin.Do(t, http.MethodPost, path.Dir(controlplane.Path(bindingAt(meta))), asBody(t, rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjects}))
}
