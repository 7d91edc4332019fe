package object

import (
	"bufio"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"analyzerd/internal/event"
)

func collect(kind event.Kind, objects ...string) (string, error) {
	var text strings.Builder
	out := bufio.NewWriter(&text)
	info, _ := kind.Info()
	list := NewListWriter(out, strings.TrimPrefix(info.Group+"/v1", "/"), kind)
	for _, object := range objects {
		if err := list.Add(json.RawMessage(object)); err != nil {
			return "", err
		}
	}
	list.End()
	err := out.Flush()
	return text.String(), err
}

func TestCollectingKeepsAllEvidence(t *testing.T) {
	for _, name := range []string{"healthy/objects/csvs.yaml", "healthy-old-olm/objects/installplans.yaml", "stale-owner/objects/rbac.yaml"} {
		var list struct{ Items []json.RawMessage }
		if err := json.Unmarshal([]byte(asJSON(t, recorded(t, name))), &list); err != nil {
			t.Fatal(err)
		}
		for _, item := range list.Items {
			want := read(t, string(item)).Objects
			text, err := collect(want[0].Kind, string(item))
			if diff := cmp.Diff(want, read(t, text).Objects); diff != "" || err != nil {
				t.Fatal(name, diff, err)
			}
		}
	}
}

func TestCollectingLeavesOutWhatMayBeSecret(t *testing.T) {
	got, err := collect(event.InstallPlan, `{
		"metadata": {"name": "p", "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}},
		"data": {"password": "hunter2"},
		"spec": {"channel": "stable", "config": {"env": [{"value": "hunter2"}]}, "install": {"spec": {"deployments": ["hunter2"]}}},
		"status": {"conditions": [{"message": "why"}], "bundleLookups": "hunter2", "plan": [{"resource": {"kind": "Secret", "manifest": "hunter2"}}]}}`)
	const want = `{"apiVersion":"operators.coreos.com/v1","kind":"InstallPlanList","items":[
{"apiVersion":"operators.coreos.com/v1","kind":"InstallPlan","metadata":{"annotations":{},"name":"p"},"spec":{"channel":"stable","install":{"spec":{}}},` +
		`"status":{"bundleLookups":null,"conditions":[{"message":"why"}],"plan":[{"resource":{"kind":"Secret"}}]}}
],"analyzerdCollected":{"items":1}}
`
	if got != want || err != nil {
		t.Errorf("%s%v", got, err)
	}
}

func TestACollectedListProvesAbsenceOnlyWhileWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/collected.json")
	if err != nil {
		t.Fatal(err)
	}
	text := string(stored)
	lines := strings.SplitAfter(text, "\n")
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"whole":    {text, []string{"ServiceAccount", "RoleBinding"}},
		"filtered": {strings.Join(slices.Delete(lines, 1, 2), ""), []string{"RoleBinding"}},
		"cut":      {text[:len(text)-5], nil},
	} {
		if got := read(t, c.text).Listings; !slices.Equal(got, c.want) {
			t.Errorf("%s: listings %q", name, got)
		}
	}
}

func FuzzListWriter(f *testing.F) {
	f.Add(`{"metadata":{"name":"a","namespace":"n","managedFields":[null,{"time":1}]},"rules":[{"verbs":["get"]}],"data":{"a":"b"}}`)
	f.Fuzz(func(t *testing.T, object string) {
		text, err := collect(event.Role, object)
		if err != nil {
			return
		}
		var list struct{ Items []map[string]json.RawMessage }
		if err := json.Unmarshal([]byte(text), &list); err != nil && !strings.Contains(err.Error(), "depth") {
			t.Fatalf("%v: %s", err, text)
		}
		if strings.Count(text, "\n") != 3 || len(list.Items) == 1 && list.Items[0]["data"] != nil {
			t.Fatal(text)
		}
		read(t, text)
	})
}
