package object

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"analyzerd/internal/event"
)

func TestItemsWithoutAKindAreToldByTheirFields(t *testing.T) {
	typeLines := regexp.MustCompile(`(?m)^  kind: .*\n`)
	for _, name := range []string{"healthy/objects/csvs.yaml", "healthy/objects/installplans.yaml", "stale-owner/objects/rbac.yaml"} {
		text := recorded(t, name)
		// Nothing marks a ServiceAccount, so each is counted as unreadable.
		whole := read(t, text).Objects
		want := slices.DeleteFunc(slices.Clone(whole), func(o *event.Object) bool { return o.Kind == event.ServiceAccount })
		got := read(t, typeLines.ReplaceAllString(text, ""))
		if diff := cmp.Diff(want, got.Objects); diff != "" || len(got.Holes) != min(len(whole)-len(want), maxHoles+1) {
			t.Errorf("%s: holes %q\n%.2000s", name, got.Holes, diff)
		}
	}
}

func TestObjectsThatLeaveSomethingOut(t *testing.T) {
	const binding = "kind: RoleBinding\nmetadata:\n  name: b\nroleRef: {kind: Role, name: r}\n"
	for name, c := range map[string]struct {
		text             string
		objects, notices []string
	}{
		"one item":                  {text: `{"metadata":{"name":"r","uid":"1"},"rules":[]}`, objects: []string{"ClusterRole r"}},
		"neither kind nor scope":    {text: `{"metadata":{"name":"r"},"rules":[]}`},
		"no kind, in another group": {text: `[{"apiVersion":"example.com/v1","metadata":{"name":"r","uid":"1"},"rules":[]}]`},
		"manifests":                 {binding + "---\nkind: Deployment\nmetadata:\n  name: d\n", []string{"RoleBinding b"}, []string{"unplaced"}},
		"a list of manifests": {
			listOfYAML(binding, strings.Replace(account, "name: a", "name: default", 1)),
			[]string{"RoleBinding b", "ServiceAccount ns/default"}, []string{"unplaced"},
		},
	} {
		got := read(t, c.text)
		var objects []string
		for _, object := range got.Objects {
			objects = append(objects, object.String())
		}
		if !slices.Equal(objects, c.objects) || !slices.Equal(got.Notices, c.notices) || got.Holes != nil || got.Listings != nil {
			t.Errorf("%s: %q, %+v", name, objects, got)
		}
	}
}

func FuzzKindByFields(f *testing.F) {
	f.Add(`{"metadata":{"name":"r","namespace":"n"},"roleRef":{},"spec":{"install":1},"status":{"plan":[]}}`)
	f.Fuzz(func(t *testing.T, json string) {
		if kind := kindByFields([]byte(json)); kind != "" && !kind.HasBody() {
			t.Fatal(kind)
		}
	})
}
