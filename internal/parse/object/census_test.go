package object

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"analyzerd/internal/event"
)

func TestWhatAListCovers(t *testing.T) {
	text := asJSON(t, recorded(t, "finalizers/objects/rbac.yaml"))
	objects := read(t, text).Objects
	var dump struct{ Items []json.RawMessage }
	if err := json.Unmarshal([]byte(text), &dump); err != nil {
		t.Fatal(err)
	}
	type filter func(*event.Object) bool
	of := func(namespace string, kinds ...event.Kind) filter {
		return func(o *event.Object) bool {
			return slices.Contains(kinds, o.Kind) && (namespace == "" || o.Namespace == "" || o.Namespace == namespace)
		}
	}
	for name, c := range map[string]struct {
		keep filter
		// list holds the list's other members; kubectl's if empty.
		list string
		want string
	}{
		"everything":                {keep: func(*event.Object) bool { return true }, want: "ClusterRole, ClusterRoleBinding, Role, RoleBinding, ServiceAccount"},
		"one cluster kind":          {keep: of("", event.ClusterRoleBinding), want: "ClusterRoleBinding"},
		"roles everywhere":          {keep: of("", event.Role), want: "Role"},
		"roles of one namespace":    {keep: of("caches", event.Role, event.RoleBinding)},
		"with its accounts":         {keep: of("caches", event.Role, event.ServiceAccount), want: "Role caches, ServiceAccount caches"},
		"with cluster roles":        {keep: of("caches", event.ClusterRole, event.Role), want: "ClusterRole, Role caches"},
		"must-gather":               {keep: of("caches", event.Role), list: `"kind":"RoleList"`, want: "Role caches"},
		"a page":                    {keep: of("", event.Role), list: `"kind":"RoleList","metadata":{"continue":"abc"}`},
		"a typed list by selector":  {keep: func(o *event.Object) bool { return o.Kind == event.ClusterRole && o.Labels["olm.owner"] != "" }, list: `"kind":"ClusterRoleList"`},
		"by the operator's label":   {keep: func(o *event.Object) bool { return o.Labels["olm.owner"] != "" }},
		"by the bootstrap label":    {keep: func(o *event.Object) bool { return o.Labels[bootstrapLabel] != "" }},
		"every default account":     {keep: func(o *event.Object) bool { return o.Name == "default" }},
		"accounts without defaults": {keep: func(o *event.Object) bool { return o.Kind == event.ServiceAccount && o.Name != "default" }},
		"by name": {keep: func(o *event.Object) bool {
			return o.Name == "cluster-admin" || o.Name == "system:discovery" || strings.HasPrefix(o.Name, "memcached")
		}},
	} {
		var items []string
		for i, object := range objects {
			if c.keep(object) {
				items = append(items, string(dump.Items[i]))
			}
		}
		if c.list == "" {
			c.list = `"kind":"List"`
		}
		got := read(t, `{"items":[`+strings.Join(items, ",")+`],`+c.list+`}`)
		if len(got.Objects) == 0 || strings.Join(got.Listings, ", ") != c.want {
			t.Errorf("%s: %d objects cover %q, want %q", name, len(got.Objects), got.Listings, c.want)
		}
		if got := read(t, strings.Join(items, "\n")); got.Listings != nil {
			t.Errorf("%s: single objects cover %q", name, got.Listings)
		}
	}
}

func TestCSVsCoverTheirNamespaces(t *testing.T) {
	text := recorded(t, "finalizers/objects/csvs.yaml")
	if got := read(t, text).Listings; !slices.Equal(got, []string{"ClusterServiceVersion caches"}) {
		t.Errorf("got %q", got)
	}
	if got := read(t, text+"---\nkind: [").Listings; got != nil {
		t.Errorf("a broken dump covers %q", got)
	}
}
