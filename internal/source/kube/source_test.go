package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"analyzerd/internal/event"
	"analyzerd/internal/feed"
)

var (
	binding  = event.RefTo(event.ClusterRoleBinding, "", "reader")
	role     = event.RefTo(event.Role, "shop", "reader")
	plan     = event.RefTo(event.InstallPlan, "shop", "install-1")
	operator = event.RefTo(event.CSV, "shop", "shop.v1")
	service  = event.RefTo("Service", "shop", "metrics")
)

// claiming is the status of a plan in which operator's steps are all Created.
func claiming(refs ...event.Ref) string {
	var steps []string
	for _, ref := range refs {
		steps = append(steps, fmt.Sprintf(`{"resolving":%q,"status":"Created","resource":{"kind":%q,"name":%q}}`, operator.Name, ref.Kind, ref.Name))
	}
	return `"status":{"phase":"Complete","plan":[` + strings.Join(steps, ",") + `]}`
}

func TestWatchShowsEditsAndDeletions(t *testing.T) {
	cluster := newFakeAPI(t)
	cluster.put(role, `"rules":[{"verbs":["get","list"]}]`)
	source, seen := cluster.watched()
	seen.awaitState(t, role, "present")
	seen.awaitState(t, binding, "absent")
	seen.await(t, "readiness", func() bool { return source.Health() == feed.Health{Kind: "kube", Ready: true} })

	cluster.put(role, `"rules":[{"verbs":["get"]}]`)
	seen.await(t, "the edit", func() bool { return len(seen.seen[role].Sighting.Object.Rules[0].Verbs) == 1 })
	cluster.remove(role)
	seen.await(t, "the deletion, counted", func() bool {
		last := seen.seen[role]
		return last.Sighting.Gone && last.Sighting.Watched && last.Place.Source == "watch:roles" && seen.records == 3 && len(seen.notices) == 0
	})
}

func TestAWatchThatEndsInGoodOrderResumesWithoutAList(t *testing.T) {
	cluster := newFakeAPI(t)
	_, seen := cluster.watched()
	seen.awaitListing(t, event.Role)
	cluster.with(func() { cluster.epoch++ })
	cluster.put(role)
	seen.awaitState(t, role, "present")
	if lists := cluster.asked("/roles?limit"); lists != 1 {
		t.Errorf("listed %d times", lists)
	}
}

func TestAnExpiredVersionIsListedAnewAndIsNoFault(t *testing.T) {
	cluster := newFakeAPI(t)
	cluster.put(binding)
	source, seen := cluster.watched()
	seen.awaitListing(t, binding.Kind)
	cluster.with(func() {
		cluster.record("DELETED", binding, nil)
		cluster.compacted, cluster.warming = len(cluster.changes), len(essential)
		cluster.epoch++
	})
	seen.awaitState(t, binding, "absent")
	if health := source.Health(); health.Errors != 0 {
		t.Errorf("health %+v", health)
	}
}

func TestABrokenWatchProvesNothing(t *testing.T) {
	for name, flag := range map[string]func(*fakeAPI) *bool{
		"server down":         func(f *fakeAPI) *bool { return &f.down },
		"server without etcd": func(f *fakeAPI) *bool { return &f.unready },
	} {
		t.Run(name, func(t *testing.T) {
			cluster := newFakeAPI(t)
			cluster.put(binding)
			source, seen := cluster.watched()
			seen.awaitListing(t, binding.Kind)

			cluster.with(func() { *flag(cluster) = true })
			seen.awaitNotice(t, "kube", "proves nothing")
			broke, probes := event.At(time.Now()), cluster.asked("/readyz")
			seen.await(t, "more probes", func() bool { return cluster.asked("/readyz") > probes+3 })
			seen.await(t, "no Listing since the break", func() bool { return seen.listings[binding.Kind].Time <= broke })
			if health := source.Health(); health.Ready || health.Problem == "" || health.Errors == 0 || health.LagTime == 0 {
				t.Errorf("health %+v", health)
			}

			cluster.remove(binding)
			cluster.with(func() { *flag(cluster) = false })
			seen.awaitState(t, binding, "absent")
			seen.await(t, "recovery", func() bool { return source.Health().Ready && len(seen.notices) == 0 })
		})
	}
}

func TestNothingIsProvenAbsentWhileAnUninstallWouldGoUnseen(t *testing.T) {
	cluster := newFakeAPI(t)
	cluster.put(plan, claiming(binding, service))
	cluster.with(func() { cluster.unlistable = event.CSV })
	_, seen := cluster.watched()
	seen.awaitState(t, plan, "present")
	probes := cluster.asked("/readyz")
	seen.await(t, "more probes", func() bool { return cluster.asked("/readyz") > probes+10 })
	seen.await(t, "no proof of absence", func() bool { return seen.state(binding) == "unknown" && seen.state(service) == "unknown" })

	cluster.with(func() { cluster.unlistable = "" })
	seen.awaitState(t, binding, "absent")
	seen.awaitState(t, service, "absent")
}

func TestKindsArePickedUpOnceServedAndAllowed(t *testing.T) {
	cluster := newFakeAPI(t)
	cluster.noInstaller = true
	cluster.denies = func(p event.Permission) bool { return p.Resource == "roles" && p.Verb == "watch" }
	source, seen := cluster.watched()
	seen.awaitNotice(t, "kube/Role", "may not watch roles.rbac.authorization.k8s.io")
	seen.awaitListing(t, binding.Kind)
	seen.awaitState(t, role, "unknown")
	seen.await(t, "readiness", func() bool { return source.Health().Ready })
	seen.await(t, "no notice about OLM", func() bool { return len(seen.notices) == 1 })

	cluster.put(plan)
	cluster.with(func() { cluster.noInstaller, cluster.denies = false, func(event.Permission) bool { return false } })
	seen.awaitState(t, plan, "present")
	seen.awaitState(t, role, "absent")
	seen.await(t, "no notice", func() bool { return len(seen.notices) == 0 })
}

func TestAnUndecodableObjectStopsTheProofOfAbsence(t *testing.T) {
	cluster := newFakeAPI(t)
	cluster.put(role, `"rules":7`)
	_, seen := cluster.watched()
	seen.awaitNotice(t, "kube/Role", "could not be decoded")
	seen.awaitListing(t, binding.Kind)
	seen.awaitListing(t, binding.Kind)
	seen.await(t, "a hole and no verdict", func() bool { return seen.holes == 1 && seen.state(role) == "unknown" })
}

func TestClaimedObjectsAreCheckedWhileTheirPlanOrCSVLasts(t *testing.T) {
	cluster := newFakeAPI(t)
	cluster.put(service)
	cluster.put(operator)
	cluster.put(plan, claiming(service, event.RefTo(event.Secret, "shop", "seed")))
	_, seen := cluster.watched()
	seen.awaitState(t, service, "present")
	seen.awaitState(t, operator, "present")
	seen.awaitNotice(t, "kube/Secret", "never asks")

	cluster.remove(plan)
	seen.awaitState(t, plan, "absent")
	cluster.remove(service)
	seen.awaitState(t, service, "absent")
	cluster.put(service)
	seen.awaitState(t, service, "present")

	cluster.remove(operator)
	seen.await(t, "the claims dropped", func() bool { return len(seen.notices) == 0 })
}

func TestAClaimedObjectIsSeenToFollowItsPlan(t *testing.T) {
	cluster := newFakeAPI(t)
	cluster.put(service)
	cluster.put(plan, claiming(service))
	_, seen := cluster.watched()
	seen.awaitState(t, service, "present")
	cluster.with(func() {
		cluster.record("DELETED", plan, nil)
		cluster.record("DELETED", service, nil)
	})
	seen.awaitState(t, service, "absent")
}

func TestOnlyTheProbeReachesAServerThatIsNotReady(t *testing.T) {
	cluster := newFakeAPI(t)
	cluster.unready = true
	_, seen := cluster.watched()
	seen.await(t, "several probes", func() bool { return cluster.asked("/readyz") > 3 })
	if others := cluster.asked("/api"); others > 0 {
		t.Errorf("%d other requests", others)
	}
}

func TestASecondRunSaysEverythingAnew(t *testing.T) {
	cluster := newFakeAPI(t)
	cluster.denies = func(p event.Permission) bool { return p.Resource == "installplans" }
	cluster.put(role)
	source := cluster.newSource()
	for range 2 {
		ctx, cancel := context.WithCancel(t.Context())
		seen, done := newView(), make(chan error)
		go func() { done <- source.Run(ctx, nil, seen) }()
		seen.awaitListing(t, role.Kind)
		seen.awaitState(t, role, "present")
		seen.awaitNotice(t, "kube/InstallPlan", "may not list")
		cancel()
		if err := <-done; err != nil {
			t.Fatal(err)
		}
	}
}

type failingSink struct{ err error }

func (f failingSink) Deliver(context.Context, feed.Delivery) error { return f.err }

func TestTheSinksErrorEndsTheRun(t *testing.T) {
	sink := failingSink{errors.New("full")}
	if err := newFakeAPI(t).newSource().Run(t.Context(), nil, sink); !errors.Is(err, sink.err) {
		t.Errorf("got %v", err)
	}
}
