package kube

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"analyzerd/internal/event"
	"analyzerd/internal/parse"
)

// collect returns the hauls, and what a replay of the dump shows.
func (f *fakeAPI) collect() ([]Haul, *view) {
	f.t.Helper()
	var dump bytes.Buffer
	hauls, err := Collect(f.t.Context(), f.config, Options{}, &dump)
	if err != nil {
		f.t.Fatal(err)
	}
	seen := newView()
	if _, err := parse.Read(f.t.Context(), &dump, parse.Origin{AsOf: event.AfterLogs}, parse.Options{}, func(events []event.Event) error {
		seen.take(events)
		return nil
	}); err != nil || seen.holes > 0 {
		f.t.Fatalf("%d holes, %v", seen.holes, err)
	}
	return hauls, seen
}

func TestACollectedDumpShowsWhatASnapshotDoes(t *testing.T) {
	cluster := newFakeAPI(t)
	for i := range pageSize + 1 {
		cluster.put(event.RefTo(event.Role, "shop", fmt.Sprint("role-", i)), `"rules":[{"verbs":["get"],"resources":["pods"]}]`)
	}
	cluster.put(operator, `"status":{"phase":"Succeeded"}`)
	hauls, got := cluster.collect()
	want := cluster.snapshot()
	if len(got.seen) != pageSize+2 || len(hauls) != len(listed)+len(event.WorkloadKinds) || hauls[2].Resource != "operatorgroups.operators.coreos.com" {
		t.Errorf("%d objects, hauls %v", len(got.seen), hauls)
	}
	for ref, e := range want.seen {
		if diff := cmp.Diff(e.Sighting, got.seen[ref].Sighting); diff != "" {
			t.Fatal(diff)
		}
	}
	for kind, e := range want.listings {
		if diff := cmp.Diff(e.Listing, got.listings[kind].Listing); diff != "" {
			t.Error(diff)
		}
	}
}

func TestCollectSkipsWhatIsNotInstalledAndStatesWhatIsRefused(t *testing.T) {
	cluster := newFakeAPI(t)
	cluster.noInstaller = true
	cluster.denies = func(p event.Permission) bool { return p.Resource == "roles" }
	cluster.put(event.RefTo(event.ServiceAccount, "shop", "till"))
	hauls, seen := cluster.collect()
	const rbac = "." + event.RBACGroup
	want := []Haul{
		{Resource: "serviceaccounts", Objects: 1}, {Resource: "roles" + rbac, Refused: true}, {Resource: "rolebindings" + rbac},
		{Resource: "clusterroles" + rbac}, {Resource: "clusterrolebindings" + rbac}, {Resource: "namespaces"},
		{Resource: "deployments.apps"}, {Resource: "statefulsets.apps"}, {Resource: "daemonsets.apps"}, {Resource: "cronjobs.batch"},
	}
	if diff := cmp.Diff(want, hauls); diff != "" {
		t.Error(diff)
	}
	whole := append([]event.Kind{event.ClusterRole, event.ClusterRoleBinding, event.Namespace, event.RoleBinding, event.ServiceAccount}, event.WorkloadKinds...)
	slices.Sort(whole)
	if got := slices.Sorted(maps.Keys(seen.listings)); !slices.Equal(got, whole) {
		t.Errorf("listings of %v", got)
	}
	if len(seen.notices) != 1 || !strings.Contains(seen.notices["collect/Role"], "not allowed to list each Role,") {
		t.Errorf("notices: %v", seen.notices)
	}
}

func TestCollectFailsWithAList(t *testing.T) {
	cluster := newFakeAPI(t)
	cluster.unlistable = event.RoleBinding
	if _, err := Collect(t.Context(), cluster.config, Options{}, io.Discard); err == nil || !strings.HasPrefix(err.Error(), "list each RoleBinding") {
		t.Errorf("got %v", err)
	}
}
