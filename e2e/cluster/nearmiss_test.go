//go:build e2e

package cluster

import (
	"cmp"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"analyzerd/e2e/controlplane"
	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
	"analyzerd/internal/verdict"
)

// TestNearMisses makes all mistakes in one cluster, with accounts of one name, so that each has others to be confused with.
func TestNearMisses(t *testing.T) {
	t.Parallel()
	s := newStage(t, []byte(controlplane.MetadataPolicy))
	s.StartControllers()
	all := mistakes()
	for _, m := range all {
		m.install(t, s.Admin)
	}
	settledRBAC(t, s.Admin)
	s.daemon = s.run(s.kubeFlag(), filepath.Dir(s.AuditLog))

	var findings sync.Map
	diagnoses := subtests{}
	for _, m := range all {
		diagnoses["diagnose "+m.namespace] = func(t *testing.T) {
			pod := s.workload(t, m.account(cmp.Or(m.runsAs, appName)))
			found := awaitFinding(t, s.daemon, m.namespace, pod.retrying(httpRequest(m.refused)), expected{kind: verdict.MissingPermission, cause: verdict.CauseType(m.sort)})
			if found.Cause.Object != m.atFault() {
				t.Fatalf("the mistake is put in %s, not in %s", found.Cause.Object, m.atFault())
			}
			findings.Store(m.namespace, found.Fix)
		}
	}
	together(t, diagnoses)
	for _, m := range all {
		if fix, ok := findings.Load(m.namespace); ok {
			t.Run("correct "+m.namespace, func(t *testing.T) { s.correct(t, m, fix.(verdict.Fix)) })
		}
	}
}

// correct follows a printed fix. The request must then succeed, with nothing gained but what was meant.
func (s *stage) correct(t *testing.T, m mistake, fix verdict.Fix) {
	app, neighbour := s.workload(t, m.account(appName)), s.workload(t, m.account("default"))
	before, neighbourBefore := app.reach(t), neighbour.reach(t)
	s.follow(t, fix)
	awaitAuthorizer(t, s.Admin, m.namespace)

	// A pod that ran as default now runs as the account that was named.
	if err := app.try(httpRequest(m.refused)); err != nil {
		t.Errorf("after the correction: %v", err)
	}
	after := app.reach(t)
	for namespace, had := range before {
		var want []string
		if m.gainsIn == "" || m.gainsIn == namespace {
			want = beyond(atoms(m.gains), had)
		}
		if diff := gocmp.Diff(want, beyond(after[namespace], had)); diff != "" {
			t.Errorf("gained in %s (-want +got):\n%s", namespace, diff)
		}
		if lost := beyond(beyond(had, after[namespace]), atoms(m.void)); lost != nil {
			t.Errorf("lost in %s: %v", namespace, lost)
		}
	}
	if diff := gocmp.Diff(neighbourBefore, neighbour.reach(t)); diff != "" {
		t.Errorf("the rights of default changed:\n%s", diff)
	}
	if t.Failed() {
		t.Logf("the fix was %+v", fix)
	}
}

// reach holds what the API server says that an account may do at home, in otherNamespace and in a third.
func (w *workload) reach(t *testing.T) map[string][]string {
	t.Helper()
	own := w.rights(t)
	abroad := (&workload{event.Ref{Namespace: otherNamespace}, w.client}).rights(t)
	return map[string][]string{w.account.Namespace: atoms(own.Home), otherNamespace: atoms(abroad.Home), "default": atoms(own.Elsewhere)}
}

func beyond(all, known []string) (rest []string) {
	for _, atom := range all {
		if !slices.Contains(known, atom) {
			rest = append(rest, atom)
		}
	}
	return rest
}

// httpRequest makes a get or a list, or creates a ConfigMap.
func httpRequest(r rbac.Request) request {
	root, scope := "/api/v1", ""
	if r.Group != "" {
		root = path.Join("/apis", r.Group, "v1")
	}
	if r.Namespace != "" {
		scope = "namespaces/" + r.Namespace
	}
	made := request{method: http.MethodGet, route: path.Join(root, scope, r.Resource, r.Name)}
	if r.Verb == "create" {
		made.method, made.body = http.MethodPost, []byte("metadata: {name: lock}")
	}
	return made
}
