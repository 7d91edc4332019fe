package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/jscan"
)

const account = "system:serviceaccount:widgets:operator"

// line is an event in the API server's own form. Rest is what stands between the objectRef and the times.
func line(user, verb, uri, rest, annotations string) string {
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Request","auditID":"id","stage":"ResponseComplete","requestURI":%q,`+
		`"verb":%q,"user":{"username":%q},"sourceIPs":["::1","::2"],"userAgent":"olm/v1 (linux)",%s,`+
		`"requestReceivedTimestamp":"2026-03-04T10:15:30.123456Z","stageTimestamp":"2026-03-04T10:15:31.000001Z","annotations":{%s}}`, uri, verb, user, rest, annotations)
}

func status(code int, message string) string {
	return fmt.Sprintf(`"responseStatus":{"metadata":{},"message":%q,"code":%d}`, message, code)
}

func decided(decision, reason string) string {
	return fmt.Sprintf(`"authorization.k8s.io/decision":%q,"authorization.k8s.io/reason":%q`, decision, reason)
}

func general(text []byte) (Record, error) {
	var r Record
	var s jscan.Scanner
	s.Reset(text)
	for key := range s.Fields() {
		r.Take(key, &s)
	}
	return r, s.End()
}

func decode(t *testing.T, text string, subjects ...string) *event.Request {
	t.Helper()
	d := &Decoder{Subjects: subjects}
	at, request := d.Native([]byte(text))
	if at != 1772619331000001 {
		t.Fatalf("not native: %s", text)
	}
	return request
}

const (
	roles    = "/apis/rbac.authorization.k8s.io/v1/namespaces/widgets/roles"
	bindings = "/apis/rbac.authorization.k8s.io/v1/namespaces/widgets/rolebindings"
)

var ok = status(200, "")

func TestWhichEventsBecomeRequests(t *testing.T) {
	for text, want := range map[string]bool{
		line(account, "list", "/api/v1/pods", ok, ""):                                                            true,
		strings.Replace(line(account, "list", "/api/v1/pods", ok, ""), "ResponseComplete", "RequestReceived", 1): false,
		line("ann", "list", "/api/v1/pods", status(403, ""), ""):                                                 true,
		line("ann", "list", roles, ok, ""):                                                                       false,
		line("ann", "watch", roles+"/a", ok, ""):                                                                 false,
		line("ann", "get", roles+"/a", ok, ""):                                                                   true,
		line("ann", "delete", roles+"/a", status(404, ""), ""):                                                   true,
		line("ann", "delete", "/apis/example.test/v1/roles/a", ok, ""):                                           false,
		line("chosen-one", "list", "/api/v1/pods", ok, ""):                                                       true,
	} {
		if got := decode(t, text, "chosen-*"); (got != nil) != want {
			t.Errorf("%s gives %+v", text, got)
		}
	}
}

func TestRequest(t *testing.T) {
	text := line("ann", "update", "/x", `"objectRef":{"resource":"deployments","namespace":"widgets","name":"a","uid":"u","apiGroup":"apps",`+
		`"apiVersion":"v1","resourceVersion":"3","subresource":"scale"},`+ok, decided("allow", `RBAC: allowed by RoleBinding "b/widgets" of Role "r" to Group "g"`))
	text = strings.Replace(text, `,"sourceIPs"`, `,"impersonatedUser":{"username":"`+account+`"},"sourceIPs"`, 1)
	want := &event.Request{
		AuditID: event.AuditIDOf([]byte("id")), Received: 1772619330123456, User: account, Impersonator: "ann", Agent: "olm", Name: "a", Code: 200, Decision: event.Allow,
		Permission: event.Permission{Verb: "update", Group: "apps", Resource: "deployments", Subresource: "scale", Namespace: "widgets"},
		Grant:      &event.Grant{Binding: event.RefTo(event.RoleBinding, "widgets", "b"), Role: event.RefTo(event.Role, "widgets", "r"), Group: "g"},
	}
	if diff := cmp.Diff(want, decode(t, text)); diff != "" {
		t.Error(diff)
	}
}

func TestRequestsWithoutAnObjectRef(t *testing.T) {
	for uri, want := range map[string]string{
		"/metrics?token=hunter2":                              "get /metrics ",
		"/apis/apps/v1":                                       "get /apis/apps/v1 ",
		"/api/v1/namespaces/a":                                "get namespaces in a a",
		"/api/v1/namespaces/a/finalize":                       "get namespaces/finalize in a a",
		"/api/v1/watch/namespaces/a/pods":                     "get pods in a ",
		"/api/v1/nodes/n/proxy/a/b/c/d/e/f":                   "get nodes/proxy n",
		roles + "/system%3Aa":                                 "get roles.rbac.authorization.k8s.io in widgets system:a",
		"/apis/oauth.openshift.io/v1/oauthaccesstokens/token": "get oauthaccesstokens.oauth.openshift.io ",
	} {
		if got := decode(t, line(account, "get", uri, ok, "")); got.String()+" "+got.Name != want {
			t.Errorf("%s gives %s %s, want %s", uri, got.Permission, got.Name, want)
		}
	}
}

func TestGrants(t *testing.T) {
	for reason, want := range map[string]string{
		`RBAC: allowed by ClusterRoleBinding "b" of ClusterRole "r" to User "u"`: "ClusterRoleBinding b, ClusterRole r",
		`RBAC: allowed by RoleBinding "b:\"c/n" of ClusterRole "r" to User "u"`:  `RoleBinding n/b:"c, ClusterRole r`,
		`RBAC: allowed by RoleBinding "b" of Role "r" to User "u"`:               "",
		`RBAC: clusterrole.rbac.authorization.k8s.io "r" not found`:              "",
	} {
		got := ""
		if grant := grantOf(reason); grant != nil {
			got = grant.Binding.String() + ", " + grant.Role.String()
		}
		if got != want {
			t.Errorf("%s gives %q", reason, got)
		}
	}
}

func TestDenials(t *testing.T) {
	const (
		lacks   = `pods is forbidden: User "` + account + `" cannot create resource "pods" in API group "" in the namespace "widgets"`
		blocked = `pods "a" is forbidden: cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on: , <nil>`
		owner   = `{"apiVersion":"example.test/v1","kind":"Widget","blockOwnerDeletion":true}`
	)
	owned := func(owners string) string {
		return `,"requestObject":{"metadata":{"ownerReferences":[` + owners + `]}}`
	}
	allow := decided("allow", "")
	for name, test := range map[string]struct{ user, verb, rest, annotations, want string }{
		"forbidden":                      {account, "create", status(403, ""), decided("forbid", ""), "rbac"},
		"a node":                         {"system:node:a", "get", status(403, ""), decided("forbid", "no relationship found between node 'a' and this object"), "node"},
		"an old read":                    {account, "list", status(403, ""), "", "rbac"},
		"an old write":                   {account, "create", status(403, ""), "", "admission unexplained"},
		"an old write with a message":    {account, "create", status(403, lacks), "", "rbac"},
		"allowed and unexplained":        {account, "create", status(403, "") + owned(owner), allow, "admission unexplained example.test/Widget"},
		"the owner's finalizers":         {account, "create", status(403, blocked) + owned(`{"kind":"Pod"},`+owner), allow, "owner-finalizers example.test/Widget"},
		"two kinds of owner":             {account, "create", status(403, blocked) + owned(owner+`,{"kind":"Pod","blockOwnerDeletion":true}`), allow, "owner-finalizers"},
		"quota":                          {account, "create", status(403, `pods "a" is forbidden: exceeded quota: q, requested: pods=1, used: pods=1, limited: pods=1`), allow, "quota"},
		"unknown words":                  {account, "create", status(403, "no"), allow, "admission"},
		"a webhook that lacks a right":   {account, "create", status(403, `admission webhook "w" denied the request: `+lacks), allow, "admission"},
		"a server that lacks a right":    {account, "create", status(403, lacks), allow, "admission"},
		"a webhook with its own code":    {account, "create", status(400, `admission webhook "w" denied the request: no`), allow, "admission"},
		"a failure that quotes a denial": {account, "create", status(500, lacks), allow, ""},
	} {
		got := ""
		if denial := decode(t, line(test.user, test.verb, "/api/v1/namespaces/widgets/pods", test.rest, test.annotations)).Denial; denial != nil {
			got = string(denial.Cause)
			if denial.Unexplained {
				got += " unexplained"
			}
			if denial.Owner != nil {
				got += " " + denial.Owner.Group + "/" + denial.Owner.Kind
			}
			if denial.User != test.user || denial.String() != test.verb+" pods in widgets" {
				t.Errorf("%s: got %+v", name, denial)
			}
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestARefusedImpersonationIsNotADenialOfTheRequest(t *testing.T) {
	message := `users "bob" is forbidden: User "` + account + `" cannot impersonate resource "users" in API group "" at the cluster scope`
	if got := decode(t, line(account, "list", "/api/v1/pods", status(403, message), "")).Denial; got.String() != "impersonate users" {
		t.Errorf("got %+v", got)
	}
}

func TestBodies(t *testing.T) {
	const binding = `{"kind":"RoleBinding","apiVersion":"rbac.authorization.k8s.io/v1","metadata":{"name":"a-x","uid":"u","resourceVersion":"7"%s},"roleRef":{"kind":"Role","name":"r"}}`
	sent, stored := fmt.Sprintf(binding, ""), fmt.Sprintf(binding, `,"namespace":"widgets"`)
	want := event.Object{Ref: event.RefTo(event.RoleBinding, "widgets", "a-x"), RoleRef: event.RefTo(event.Role, "widgets", "r")}

	got := decode(t, line("ann", "create", bindings, ok+`,"requestObject":`+sent, ""))
	if diff := cmp.Diff(&want, got.Object); diff != "" {
		t.Error(diff)
	}
	want.UID, want.Version = "u", 7
	got = decode(t, line("ann", "create", bindings, ok+`,"responseObject":`+stored, ""))
	if diff := cmp.Diff(&want, got.Object); diff != "" || got.Name != "a-x" {
		t.Error(got.Name, diff)
	}
	for name, text := range map[string]string{
		"a patch":   line("ann", "patch", bindings+"/a-x", ok+`,"requestObject":`+sent, ""),
		"a failure": line("ann", "create", bindings, status(409, "")+`,"requestObject":`+sent, ""),
		"a dry run": line("ann", "create", bindings+"?dryRun=All", ok+`,"responseObject":`+stored, ""),
		"a status":  line("ann", "delete", bindings+"/a-x", ok+`,"responseObject":{"kind":"Status","metadata":{}}`, ""),
		"a secret":  line("ann", "create", "/api/v1/namespaces/a/secrets", ok+`,"responseObject":{"kind":"Secret","metadata":{"name":"s"},"data":{"a":"b"}}`, ""),
	} {
		if got := decode(t, text); got.Object != nil {
			t.Errorf("%s gives %+v", name, got.Object)
		}
	}

	restored := `{"kind":"InstallPlan","apiVersion":"operators.coreos.com/v1alpha1","metadata":{"name":"p"},"status":{"phase":"Complete"}}`
	got = decode(t, line("ann", "create", "/apis/operators.coreos.com/v1alpha1/namespaces/a/installplans", ok+`,"requestObject":`+restored, ""))
	if got.Object.Plan.Phase != "" {
		t.Errorf("a create stores no status, and gives %+v", got.Object.Plan)
	}

	list := `{"kind":"RoleBindingList","apiVersion":"rbac.authorization.k8s.io/v1","items":[` + stored + `]}`
	got = decode(t, line("ann", "deletecollection", bindings+"?labelSelector=a%3Db&fieldSelector=c", ok+`,"responseObject":`+list, ""))
	if diff := cmp.Diff(&event.Collection{LabelSelector: "a=b", FieldSelector: "c", Listed: true, Deleted: []*event.Object{&want}}, got.Collection); diff != "" {
		t.Error(diff)
	}
	if got := decode(t, line("ann", "deletecollection", bindings+"?labelSelector="+strings.Repeat("a", 2000), ok, "")); got != nil {
		t.Errorf("a selector that cannot be kept gives %+v", got.Collection)
	}
}

func TestDryRuns(t *testing.T) {
	for text, want := range map[string]bool{
		line("ann", "patch", roles+"/a?x=1&dryRun=All", ok, ""):                         true,
		line("ann", "patch", roles+"/dryRun=All?fieldManager=dryRun=All", ok, ""):       false,
		line("ann", "delete", roles+"/a", ok+`,"requestObject":{"dryRun":["All"]}`, ""): true,
		line("ann", "delete", roles+"/a", ok+`,"requestObject":{"dryRun":[]}`, ""):      false,
	} {
		if got := decode(t, text); got.DryRun != want {
			t.Errorf("%s gives %v", text, got.DryRun)
		}
	}
}

func TestStringsAreCapped(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	text := line(account+long, long, "/"+long, status(403, long), decided("forbid", `RBAC: allowed by ClusterRoleBinding "`+long+`" of ClusterRole "r"`))
	if stored, _ := json.Marshal(decode(t, strings.Replace(text, `"id"`, `"`+long+`"`, 1))); len(stored) > 8*jscan.MaxString {
		t.Errorf("the request takes %d bytes", len(stored))
	}
}

// FuzzNative holds the shortcut against the general reader, with and without what it remembers.
func FuzzNative(f *testing.F) {
	seed := line(account, "create", roles+"?a=1&b", `"objectRef":{"resource":"roles","namespace":"n","apiGroup":"rbac.authorization.k8s.io","apiVersion":"v1"},`+
		`"responseStatus":{"metadata":{},"code":201},"requestObject":{"a":[1]},"responseObject":{"kind":"Role","metadata":{"name":"a"}}`,
		decided("allow", `RBAC: allowed by RoleBinding "b/n" of Role "r" to User "u"`))
	f.Add([]byte(seed))
	f.Add([]byte(line("a\"b", "get", "/", status(403, `forbidden: User "a" cannot get path "/"`), "")))
	d, fresh := new(Decoder), new(Decoder)
	f.Fuzz(func(t *testing.T, text []byte) {
		d.Native([]byte(seed))
		for range 2 {
			at, got := d.Native(text)
			if at == 0 {
				return
			}
			want, err := general(text)
			if err != nil || !json.Valid(text) {
				t.Fatalf("invalid JSON passes: %q", text)
			}
			if at != want.Time() || !reflect.DeepEqual(got, fresh.Request(&want)) {
				t.Fatalf("%q gives %+v, want %+v", text, got, want)
			}
		}
	})
}

func FuzzLegacy(f *testing.F) {
	f.Add([]byte(`"id" stage="ResponseComplete" method="deletecollection" user="a" as="<self>" uri="` + roles + `?labelSelector=a" response="403"`))
	d := new(Decoder)
	f.Fuzz(func(t *testing.T, fields []byte) {
		if r, whole := Legacy(fields); whole {
			if d.Request(&r); r.Code != 0 && !bytes.Contains(fields, []byte("response=")) {
				t.Fatalf("%q gives the code %d", fields, r.Code)
			}
		}
	})
}
