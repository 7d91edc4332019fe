package audit

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/refusal"
)

// bothWays decodes a line on the fast path and on the general one, which must agree.
func bothWays(t *testing.T, text string) *event.Request {
	t.Helper()
	record, err := general([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	request := decode(t, text)
	if diff := cmp.Diff(request, new(Decoder).Request(&record)); diff != "" {
		t.Error(diff)
	}
	return request
}

func TestGrantNamesOnlyAGroup(t *testing.T) {
	for subject, want := range map[string]string{`Group "a \"b\""`: `a "b"`, `User "g"`: "", `ServiceAccount "a/b"`: "", `Group "cut`: ""} {
		if got := grantOf(`RBAC: allowed by ClusterRoleBinding "b" of ClusterRole "r" to ` + subject); got.Group != want {
			t.Errorf("%s gives %q", subject, got.Group)
		}
	}
}

func TestWriteTimeAndOwners(t *testing.T) {
	const role = `{"kind":"Role","metadata":{"name":"a","ownerReferences":[{"apiVersion":"apps/v1","kind":"Deployment","name":"d"},` +
		`{"apiVersion":"example.test/v1","kind":"Role","name":"r"},{"apiVersion":"v1","kind":"Namespace","name":"n"},{"kind":"ClusterServiceVersion","name":"c"}],` +
		`"managedFields":[{"time":"2026-03-04T10:15:30Z","fieldsV1":{"time":"2027-01-01T00:00:00Z"}},{"time":"2026-03-04T10:00:00Z"}]%s}}`
	want := &event.Object{
		Ref: event.RefTo(event.Role, "widgets", "a"), OwnerCSVs: []string{"c"}, Written: 1772619330000000,
		Owners: []event.Ref{
			{Kind: event.Deployment, Namespace: "widgets", Name: "d"},
			{Group: "example.test", Kind: event.Role, Namespace: "widgets", Name: "r"},
			{Kind: event.Namespace, Name: "n"},
		},
	}
	got := bothWays(t, line("ann", "get", roles+"/a", ok+`,"responseObject":`+fmt.Sprintf(role, `,"namespace":"widgets"`), ""))
	if diff := cmp.Diff(want, got.Object); diff != "" {
		t.Error("answer to a get:", diff)
	}
	want.Written = 0
	got = bothWays(t, line("ann", "update", roles+"/a", ok+`,"requestObject":`+fmt.Sprintf(role, ""), ""))
	if diff := cmp.Diff(want, got.Object); diff != "" {
		t.Error("body of a request:", diff)
	}
}

func TestAnswersThatAreNoRole(t *testing.T) {
	for _, kind := range []string{"Table", "PartialObjectMetadata", "Status"} {
		if got := bothWays(t, line("ann", "get", roles+"/a", ok+`,"responseObject":{"kind":"`+kind+`","metadata":{"name":"a"}}`, "")); got.Object != nil {
			t.Errorf("a %s gives %+v", kind, got.Object)
		}
	}
}

func TestStartOfAnAPIServer(t *testing.T) {
	const all = "/apis/rbac.authorization.k8s.io/v1/roles"
	for text, want := range map[string]bool{
		line(event.APIServerUser, "list", all, ok, ""):              true,
		line(event.APIServerUser, "list", all, status(500, ""), ""): false,
		line(event.APIServerUser, "list", roles, ok, ""):            false,
		line(event.APIServerUser, "list", "/api/v1/pods", ok, ""):   false,
		line("ann", "list", all, ok, ""):                            false,
	} {
		if got := bothWays(t, text); (got != nil) != want {
			t.Errorf("%s gives %+v", text, got)
		}
	}
}

func TestRefusedImpersonation(t *testing.T) {
	const authentication = "authentication.k8s.io"
	for _, want := range []event.Denial{
		{Name: "ann@example.test", Permission: event.Permission{Resource: "users"}},
		{Name: "system:masters", Permission: event.Permission{Resource: "groups"}},
		{Name: "Domain Admins", Permission: event.Permission{Resource: "groups"}},
		{Name: "builder", Permission: event.Permission{Resource: "serviceaccounts", Namespace: "other"}},
		{Name: "1234", Permission: event.Permission{Group: authentication, Resource: "uids"}},
		{Name: "JTI=1", Permission: event.Permission{Group: authentication, Resource: "userextras", Subresource: "authentication.kubernetes.io/credential-id"}},
	} {
		want.Cause, want.User, want.Verb = event.RBAC, account, "impersonate"
		scope := "at the cluster scope"
		if want.Namespace != "" {
			scope = fmt.Sprintf("in the namespace %q", want.Namespace)
		}
		message := fmt.Sprintf("%s %q is forbidden: User %q cannot impersonate resource %q in API group %q %s",
			event.Permission{Group: want.Group, Resource: want.Resource}.Target(), want.Name, account, want.Rule().Resources[0], want.Group, scope)
		for _, annotations := range []string{"", decided("forbid", ""), decided("allow", "")} {
			if diff := cmp.Diff(&want, bothWays(t, line(account, "list", roles, status(403, message), annotations)).Denial); diff != "" {
				t.Error(annotations, diff)
			}
		}
		if diff := cmp.Diff([]event.Denial{want}, refusal.Find(fmt.Appendf(nil, "err=%q", "failed to list *v1.Role: "+message))); diff != "" {
			t.Error("in a pod log:", diff)
		}
	}
}
