//go:build e2e

package cluster

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"analyzerd/e2e/controlplane"
	"analyzerd/e2e/harness"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// healthyStories are awkward, but nothing is wrong in them. checkOpenedOnlyIn judges them.
func (s *stage) healthyStories() subtests {
	return subtests{
		"uninstall and reinstall": s.uninstallAndReinstall,
		"two upgrades":            s.twoUpgrades,
		"unsubscribed":            s.unsubscribed,
		"namespace deleted":       s.namespaceDeleted,
		"binding made again":      func(t *testing.T) { s.bindingMadeAgain(t, "remade", s.Admin) },
	}
}

// working installs an operator, and waits until it uses its rights and the daemon knows its plan.
func (s *stage) working(t *testing.T, namespace string) (controlplane.Operator, *workload) {
	t.Helper()
	operator, pod := s.install(t, namespace)
	pod.awaitSuccess(t, listNodes)
	s.awaitVerdicts(t, operator, allConfirmed)
	return operator, pod
}

func (s *stage) awaitGone(t *testing.T, refs ...event.Ref) {
	t.Helper()
	harness.Await(t, patience, "the controllers to clean up", func() error {
		for _, ref := range refs {
			if _, err := s.Admin.Try(http.MethodGet, controlplane.Path(ref), nil); err == nil {
				return errors.New(ref.String() + " is still there")
			}
		}
		return nil
	})
}

// retiredBut expects every claim retired but those of the kinds that stay, and of the CRD, which always does.
func retiredBut(staying ...event.Kind) func(event.Kind) verdict.Verdict {
	return func(kind event.Kind) verdict.Verdict {
		if kind == event.CRD || slices.Contains(staying, kind) {
			return ""
		}
		return verdict.Retired
	}
}

func (s *stage) uninstall(t *testing.T, operator controlplane.Operator, pod *workload) {
	t.Helper()
	s.olm.Uninstall(t, operator)
	_ = pod.try(listNodes) // A pod outlives its rights by a moment.
	s.awaitGone(t, operator.Ref(event.InstallPlan), operator.Ref(event.ServiceAccount), operator.Ref(event.Role),
		operator.Ref(event.RoleBinding), operator.Ref("Service"), operator.Ref(event.Secret))
}

func (s *stage) uninstallAndReinstall(t *testing.T) {
	operator, pod := s.working(t, "healthy")
	s.uninstall(t, operator, pod)
	s.awaitVerdicts(t, operator, retiredBut())
	time.Sleep(2 * grace)

	operator.Reinstalls++
	s.olm.Install(t, operator)
	s.workload(t, operator.Ref(event.ServiceAccount)).awaitSuccess(t, listNodes)
	s.awaitVerdicts(t, operator, allConfirmed)
}

// unsubscribed stops upgrades. The plan goes with the Subscription, and its claims stand.
func (s *stage) unsubscribed(t *testing.T) {
	operator, _ := s.working(t, "unsubscribed")
	s.Admin.Do(t, http.MethodDelete, controlplane.Path(operator.Ref(event.Subscription)), nil)
	s.awaitGone(t, operator.Ref(event.InstallPlan))
	time.Sleep(grace)
	s.awaitVerdicts(t, operator, allConfirmed)
}

func (s *stage) twoUpgrades(t *testing.T) {
	old, pod := s.working(t, "upgraded")
	for range 2 {
		next := s.olm.Upgrade(t, old)
		s.awaitGone(t, old.Ref(event.RoleBinding))
		pod.awaitSuccess(t, listNodes)
		s.awaitVerdicts(t, old, retiredBut("Service", event.Secret, event.ServiceAccount))
		s.awaitVerdicts(t, next, allConfirmed)
		s.Admin.Do(t, http.MethodDelete, controlplane.Path(old.Ref(event.InstallPlan)), nil) // OLM prunes old plans.
		old = next
	}
}

// deleteNamespace lets OLM be slow, so that the CSV outlives the namespace's other objects by more than the grace.
func (s *stage) deleteNamespace(t *testing.T, operator controlplane.Operator, pod *workload) {
	t.Helper()
	namespace := event.RefTo(event.Namespace, "", operator.Namespace)
	s.Admin.Do(t, http.MethodDelete, controlplane.Path(namespace), nil)
	harness.Await(t, patience, "the CSV's deletion to begin", func() error {
		_ = pod.try(listPods(operator.Namespace))
		if csv := s.Admin.Do(t, http.MethodGet, controlplane.Path(operator.Ref(event.CSV)), nil); !strings.Contains(string(csv), "deletionTimestamp") {
			return errors.New("no deletionTimestamp")
		}
		return nil
	})
	pod.keepTrying(listPods(operator.Namespace), 2*grace)
	s.olm.CleanUp(t, operator)
	s.awaitGone(t, namespace)
}

func (s *stage) namespaceDeleted(t *testing.T) {
	operator, pod := s.working(t, "dissolved")
	s.deleteNamespace(t, operator, pod)
	s.awaitVerdicts(t, operator, retiredBut())
}

// bindingMadeAgain does as `kubectl replace --force` does. The second half is maker's.
func (s *stage) bindingMadeAgain(t *testing.T, namespace string, maker *controlplane.Client) {
	operator, pod := s.working(t, namespace)
	s.remakeBinding(t, operator, pod, maker)
	pod.awaitSuccess(t, listNodes)
	s.awaitVerdicts(t, operator, allConfirmed)
}

func (s *stage) remakeBinding(t *testing.T, operator controlplane.Operator, pod *workload, maker *controlplane.Client) {
	t.Helper()
	binding := operator.Ref(event.ClusterRoleBinding)
	metadata, rest := operator.Manifest(binding.Kind)
	began := time.Now()
	s.Admin.Do(t, http.MethodDelete, controlplane.Path(binding), nil)
	_ = pod.try(listNodes)
	maker.Create(t, binding, metadata, rest)
	// The API dates a creation only to the second.
	if gap := time.Since(began); gap > grace-time.Second {
		t.Logf("the machine stalled for %s, so a finding in %s would be right", gap, operator.Namespace)
		s.stalled.Store(operator.Namespace, true)
	}
}

// changesWhileDown kills daemons in the middle of an install. Before they are back, it
// finishes that, and upgrades, uninstalls, reinstalls and mends other operators.
func (s *stage) changesWhileDown(t *testing.T, daemons ...*harness.Daemon) {
	upgraded, upgradedPod := s.working(t, "down-upgraded")
	removed, removedPod := s.working(t, "down-removed")
	again, againPod := s.working(t, "down-reinstalled")
	remade, remadePod := s.working(t, "down-remade")
	dissolved, dissolvedPod := s.working(t, "down-dissolved")

	installed := controlplane.Operator{Namespace: "down-installed"}
	s.olm.Subscribe(t, installed)
	s.olm.RunPlan(t, installed, func(kind event.Kind) bool {
		if kind == event.RoleBinding {
			time.Sleep(2 * checkpointInterval)
			for _, daemon := range daemons {
				daemon.Kill()
			}
		}
		return true
	})
	next := s.olm.Upgrade(t, upgraded)
	s.uninstall(t, removed, removedPod)
	s.uninstall(t, again, againPod)
	s.remakeBinding(t, remade, remadePod, s.Admin)
	s.deleteNamespace(t, dissolved, dissolvedPod)
	again.Reinstalls++
	s.olm.Install(t, again)

	for _, daemon := range daemons {
		s.startAgain(daemon)
	}
	upgradedPod.awaitSuccess(t, listNodes)
	for _, operator := range []controlplane.Operator{installed, next, again, remade} {
		s.awaitVerdicts(t, operator, allConfirmed)
	}
	s.awaitVerdicts(t, upgraded, retiredBut("Service", event.Secret, event.ServiceAccount))
	s.awaitVerdicts(t, removed, retiredBut())
	s.awaitVerdicts(t, dissolved, retiredBut())
}

// checkOpenedOnlyIn reads the log of every daemon that has run: a report does not show a finding that was withdrawn.
func (s *stage) checkOpenedOnlyIn(t *testing.T, incidents ...string) {
	t.Helper()
	time.Sleep(2 * grace)
	opened := map[string]bool{}
	for _, run := range s.runs {
		for line := range strings.Lines(run.Output()) {
			if !strings.Contains(line, `msg="finding opened"`) && !strings.Contains(line, `msg="finding latent"`) {
				continue
			}
			_, namespace, _ := strings.Cut(line, " namespace=")
			namespace, _, _ = strings.Cut(namespace, " ")
			opened[namespace] = true
			if _, stalled := s.stalled.Load(namespace); !stalled && !slices.Contains(incidents, namespace) {
				t.Errorf("a false accusation by analyzerd %s:\n%s", strings.Join(run.args, " "), line)
			}
		}
	}
	for _, namespace := range incidents {
		if !opened[namespace] {
			t.Errorf("no log tells of the finding in %s", namespace)
		}
	}
}
