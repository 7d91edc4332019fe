package kube

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"analyzerd/internal/event"
)

func (f *fakeAPI) snapshot() *view {
	f.t.Helper()
	seen := newView()
	if err := Snapshot(f.t.Context(), f.config, Options{}, seen.take); err != nil {
		f.t.Fatal(err)
	}
	return seen
}

func TestSnapshotReadsEveryPageAndNoCopy(t *testing.T) {
	cluster := newFakeAPI(t)
	const roles = 2*pageSize + 1
	for i := range roles {
		cluster.put(event.RefTo(event.Role, "shop", fmt.Sprint("role-", i)))
	}
	cluster.put(operator, `"status":{"reason":"Copied"}`)
	seen := cluster.snapshot()
	if len(seen.seen) != roles || seen.records != roles || cluster.asked("/roles?") != 3 || cluster.asked("labelSelector=%21olm.copiedFrom") != 1 {
		t.Errorf("%d objects and %d records from %q", len(seen.seen), seen.records, cluster.requests)
	}
	for _, e := range seen.seen {
		if e.Time != event.AfterLogs || e.Sighting.Watched {
			t.Fatalf("sighting at %d: %+v", e.Time, e.Sighting)
		}
	}
	for _, kind := range listed {
		if listing := seen.listings[kind].Listing; listing == nil || *listing != (event.Listing{Kind: kind, Since: event.AfterLogs}) {
			t.Errorf("listing of %s: %+v", kind, listing)
		}
	}
}

func TestSnapshotChecksOtherClaimedKindsWhereItMay(t *testing.T) {
	cluster := newFakeAPI(t)
	cluster.denies = func(p event.Permission) bool { return p.Resource == "configmaps" && p.Namespace != "shop" }
	settings, elsewhere := event.RefTo("ConfigMap", "shop", "settings"), event.RefTo("ConfigMap", "bank", "settings")
	want := map[event.Ref]string{
		service:  "present",
		settings: "absent",
		event.RefTo(event.CRD, "", "carts.example.com"):        "absent",
		event.RefTo(event.Secret, "shop", "seed"):              "unknown",
		event.RefTo("ServiceMonitor", "shop", "metrics"):       "unknown",
		event.RefTo("Service", "shop", "generated-"):           "unknown",
		event.RefTo("Service", "shop", "../secrets/seed"):      "unknown",
		event.RefTo("NetworkPolicy", "shop", "behind-a-proxy"): "unknown",
	}
	var refs []event.Ref
	for ref := range want {
		refs = append(refs, ref)
	}
	cluster.put(service)
	cluster.put(plan, claiming(refs...))
	cluster.put(event.RefTo(event.InstallPlan, "bank", "install-2"), claiming(elsewhere))
	want[elsewhere] = "unknown"

	seen := cluster.snapshot()
	for ref, state := range want {
		if got := seen.state(ref); got != state {
			t.Errorf("%s is %s, want %s", ref, got, state)
		}
	}
	reasons := map[string]string{"ConfigMap": "may not get", "Secret": "never asks", "ServiceMonitor": "does not serve", "NetworkPolicy": "failed"}
	for kind, reason := range reasons {
		if !strings.Contains(seen.notices["kube/"+kind], reason) || len(seen.notices) != len(reasons) {
			t.Errorf("no %q for %s in %q", reason, kind, seen.notices)
		}
	}
}

func TestSnapshotFailsWhenItCanReadNothing(t *testing.T) {
	cluster := newFakeAPI(t)
	cluster.denies = func(p event.Permission) bool { return p.Resource != "namespaces" }
	if err := Snapshot(t.Context(), cluster.config, Options{}, newView().take); !errors.Is(err, errNothingReadable) {
		t.Errorf("denied all but namespaces: %v", err)
	}
	cluster.with(func() { cluster.down = true })
	if err := Snapshot(t.Context(), cluster.config, Options{}, newView().take); err == nil || !strings.Contains(err.Error(), "Subscription") {
		t.Errorf("server down: %v", err)
	}
}
