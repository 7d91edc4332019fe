package object

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/jscan"
)

var (
	ten       = event.At(time.Date(2025, 3, 17, 10, 0, 0, 0, time.UTC))
	readNodes = []rbacv1.PolicyRule{{Verbs: []string{"get"}, APIGroups: []string{""}, Resources: []string{"nodes"}}}
)

const readNodesJSON = `[{"verbs":["get"],"apiGroups":[""],"resources":["nodes"]}]`

var bodies = map[string]struct {
	json string
	want event.Object
}{
	"a Secret keeps only its identity": {
		`{"kind":"Secret","metadata":{"name":"s","namespace":"n","uid":"u","resourceVersion":"7","labels":{"a":"b"},"annotations":{"c":"d"},
		"creationTimestamp":"2025-03-17T11:00:00+01:00","deletionTimestamp":"2025-03-17T10:00:00Z",
		"ownerReferences":[{"kind":"Deployment","name":"d"},{"name":"op.v1","kind":"ClusterServiceVersion"}]},"data":{"token":"c2VjcmV0"},"rules":[{}]}`,
		event.Object{Ref: event.Ref{Kind: event.Secret, Namespace: "n", Name: "s"}, UID: "u", Version: 7, Created: ten, Deleting: ten, OwnerCSVs: []string{"op.v1"}},
	},
	"a cluster role drops its namespace": {
		`{"metadata":{"name":"r","namespace":"n","resourceVersion":"x","creationTimestamp":null,"labels":{"a":"b"}},"rules":` + readNodesJSON + `,
		"aggregationRule":{"clusterRoleSelectors":[{"matchLabels":{"c":"d"},"matchExpressions":[{"key":"e","operator":"In","values":["f"]}]}]}}`,
		event.Object{Ref: event.Ref{Kind: event.ClusterRole, Name: "r"}, Labels: map[string]string{"a": "b"}, Rules: readNodes, Aggregates: []metav1.LabelSelector{{
			MatchLabels: map[string]string{"c": "d"}, MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "e", Operator: "In", Values: []string{"f"}}},
		}}},
	},
	"a binding's Role is in its namespace": {
		`{"roleRef":{"kind":"Role","name":"r"},"subjects":[{"kind":"ServiceAccount","name":"a","namespace":"m"}],"metadata":{"name":"b","namespace":"n"}}`,
		event.Object{
			Ref: event.Ref{Kind: event.RoleBinding, Namespace: "n", Name: "b"}, RoleRef: event.Ref{Kind: event.Role, Namespace: "n", Name: "r"},
			Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "m", Name: "a"}},
		},
	},
	"a plan": {
		`{"metadata":{"name":"p","namespace":"n"},"status":{"phase":"Complete","startTime":"2025-03-17T10:00:00Z",
		"conditions":[{"type":"Installed","status":"False","lastTransitionTime":"2025-03-18T10:00:00Z"},{"type":"Installed","status":"True","lastTransitionTime":"2025-03-17T10:00:00Z"}],
		"bundleLookups":[{"identifier":"op.v2","replaces":"op.v1"},{"identifier":"other.v1","replaces":""}],
		"plan":[{"resolving":"op.v2","resource":{"kind":"BundleSecret","name":"pull","manifest":"{\"data\":\"secret\"}"},"status":"Created"},null]}}`,
		event.Object{Ref: event.Ref{Kind: event.InstallPlan, Namespace: "n", Name: "p"}, Plan: &event.Plan{
			Phase: "Complete", Started: ten, Installed: ten, Halt: &event.Condition{Type: "Installed", Since: ten.Add(24 * time.Hour)}, Replaces: map[string]string{"op.v2": "op.v1"},
			Steps: []event.Step{{CSV: "op.v2", Kind: event.Secret, Name: "pull", Status: "Created"}},
		}},
	},
	"a CSV": {
		`{"metadata":{"name":"op.v2","namespace":"n"},"spec":{"replaces":"op.v1",
		"customresourcedefinitions":{"owned":[{"name":"mice.example.com","kind":"Mouse","version":"v1"},{"name":"mice.example.com","kind":"Mouse","version":"v2"}]},
		"install":{"spec":{"permissions":[{"serviceAccountName":"a"}],"clusterPermissions":[{"serviceAccountName":"b","rules":` + readNodesJSON + `}]}}},
		"status":{"phase":"Pending","lastUpdateTime":"2025-03-17T10:00:00Z","requirementStatus":[
		{"kind":"CustomResourceDefinition","name":"mice.example.com","status":"Present"},
		{"kind":"ServiceAccount","name":"a","status":"NotPresent"},
		{"kind":"ServiceAccount","name":"b","status":"PresentNotSatisfied","dependents":[{"message":"cluster rule:{}","status":"NotSatisfied"},{"message":"namespaced rule:{}","status":"Satisfied"}]},
		{"kind":"ServiceAccount","name":"c","status":"PresentNotSatisfied","message":"Service account is owned by another ClusterServiceVersion"},
		{"kind":"ServiceAccount","name":"d","status":"PresentNotSatisfied","dependents":[{"status":"NotSatisfied","message":"namespaced rule:{}"}]}]}}`,
		event.Object{Ref: event.Ref{Kind: event.CSV, Namespace: "n", Name: "op.v2"}, Operator: &event.Operator{
			Replaces: "op.v1", Phase: "Pending", Updated: ten, Why: &event.Condition{},
			Asks:  []event.Ask{{Account: "b", Cluster: true, Rules: readNodes}, {Account: "a"}},
			Owned: []event.OwnerType{{Group: "example.com", Kind: "Mouse", Resource: "mice"}},
			Unmet: []event.Unmet{
				{Kind: event.ServiceAccount, Name: "a", Status: "NotPresent", Absent: true},
				{Kind: event.ServiceAccount, Name: "b", Status: "PresentNotSatisfied", ClusterRules: true},
				{Kind: event.ServiceAccount, Name: "c", Status: "PresentNotSatisfied", Message: "Service account is owned by another ClusterServiceVersion", OtherOwner: true},
				{Kind: event.ServiceAccount, Name: "d", Status: "PresentNotSatisfied", NamespacedRules: true},
			},
		}},
	},
	"a copy by its reason": {
		`{"metadata":{"name":"op.v2","namespace":"n"},"spec":{"replaces":"op.v1"},"status":{"phase":"Succeeded","reason":"Copied"}}`,
		event.Object{Ref: event.Ref{Kind: event.CSV, Namespace: "n", Name: "op.v2"}, Operator: &event.Operator{Copied: true}},
	},
	"a copy that has no status yet": {
		`{"spec":{"replaces":"op.v1"},"metadata":{"name":"op.v2","namespace":"n","labels":{"olm.copiedFrom":"m"}}}`,
		event.Object{Ref: event.Ref{Kind: event.CSV, Namespace: "n", Name: "op.v2"}, Operator: &event.Operator{Copied: true}},
	},
	"an account's bare metadata": {
		`{"kind":"PartialObjectMetadata","metadata":{"name":"a","namespace":"n"}}`,
		event.Object{Ref: event.Ref{Kind: event.ServiceAccount, Namespace: "n", Name: "a"}},
	},
}

func TestDecode(t *testing.T) {
	for name, c := range bodies {
		body := []byte(c.json)
		got, err := Decode(c.want.Kind, body)
		clear(body)
		if diff := cmp.Diff(&c.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	const named = `{"metadata":{"name":"r"},`
	for body, want := range map[string]error{
		`{"kind":"Status","metadata":{},"details":{"name":"r"}}`:             ErrOtherKind,
		named + `"kind":"PartialObjectMetadata"}`:                            ErrOtherKind,
		`{"metadata":{"generateName":"r-"}}`:                                 errNoName,
		`[{"op":"add"}]`:                                                     errMalformed,
		named + `"rules":"redacted"}`:                                        errMalformed,
		named + `"rules":[{"verbs":["get"`:                                   jscan.ErrCut,
		named + `"rules":[{"verbs":["` + strings.Repeat("v", 2000) + `"]}]}`: errLongText,
		named + `"rules":[` + strings.Repeat("{},", maxEntries) + `{}]}`:     errTooManyParts,
		strings.Repeat(" ", MaxBytes+1):                                      errTooLarge,
	} {
		if got, err := Decode(event.ClusterRole, []byte(body)); got != nil || !errors.Is(err, want) {
			t.Errorf("%.80s: got %v, want %v", body, err, want)
		}
	}
}

func TestDecodeList(t *testing.T) {
	got, err := DecodeList(event.ClusterRole, []byte(`{"kind":"ClusterRoleList","items":[{"metadata":{"name":"a"}},{"metadata":{"name":"b"}}]}`))
	if err != nil || len(got) != 2 || got[1].Ref != (event.Ref{Kind: event.ClusterRole, Name: "b"}) {
		t.Errorf("got %v, %v", got, err)
	}
	for body, want := range map[string]error{
		`{"kind":"ClusterRoleList","items":null}`:  nil,
		`{"kind":"Status","status":"Success"}`:     ErrOtherKind,
		`{"kind":"RoleList","items":[]}`:           ErrOtherKind,
		`{}`:                                       ErrOtherKind,
		`{"items":[{"metadata":{"name":"a"}},{}]}`: errNoName,
	} {
		if got, err := DecodeList(event.ClusterRole, []byte(body)); got != nil || !errors.Is(err, want) {
			t.Errorf("%s: got %v, %v, want %v", body, got, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, c := range bodies {
		f.Add(string(c.want.Kind), []byte(c.json))
	}
	f.Fuzz(func(t *testing.T, kind string, body []byte) {
		got, err := Decode(event.Kind(kind), body)
		if err != nil {
			return
		}
		if !json.Valid(body) || got.Name == "" {
			t.Fatalf("accepted %q as %+v", body, got)
		}
		if !got.Kind.HasBody() && (got.Labels != nil || got.Rules != nil || got.Subjects != nil) {
			t.Fatalf("kept more than metadata: %+v", got)
		}
		listed, err := DecodeList(got.Kind, bytes.Join([][]byte{[]byte(`{"items":[`), body, []byte(`]}`)}, nil))
		if diff := cmp.Diff([]*event.Object{got}, listed); diff != "" && !errors.Is(err, jscan.ErrDepth) {
			t.Fatalf("in a list: %v\n%s", err, diff)
		}
	})
}
