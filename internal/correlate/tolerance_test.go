package correlate_test

import (
	"testing"

	"analyzerd/internal/correlate"
	. "analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/event"
)

// Each case is named after its tolerance, and must not import it: a changed value is to fail here.

const unexplained = "open rbac-regression unknown"

// editAt plays a success at 15 s, an edit of the role, and denials from 45 s.
func editAt(s *Scene, seconds float64, node string) {
	s.Allowed(ListNodes, TheGrant, 15)
	s.Denied(ListNodes, 45, 80)
	s.Node = node
	s.Write(seconds, GitOps, "patch", RoleRef)
}

func sight(s *Scene, seconds float64, objects ...*event.Object) {
	for _, object := range objects {
		s.Add(seconds, event.Event{Sighting: &event.Sighting{Object: object}})
	}
}

func TestToleranceOfOrder(t *testing.T) {
	RunEdges(t, []Edge{
		{"InFlight", func(s *Scene, afterDenial float64) {
			s.Covers(0, 99)
			editAt(s, 45+afterDenial, "")
		}, 0.24, edited, 0.26, unexplained},

		{"Propagation", func(s *Scene, beforeSuccess float64) {
			s.Covers(0, 99)
			editAt(s, 15-beforeSuccess, "")
		}, 0.95, edited, 1.05, unexplained},

		{"CacheLag", func(s *Scene, usedAfterDeletion float64) {
			InstalledThen(99, func(s *Scene) { s.Write(20, GitOps, "delete", BindingRef) })(s)
			s.Allowed(ListNodes, TheGrant, 20+usedAfterDeletion)
		}, 4.9, pruned, 5.1, ""},

		{"Failover", func(s *Scene, beforeAggregation float64) {
			s.Covers(-99, 99)
			s.Allowed(ListNodes, TheGrant, 15)
			s.Write(20-beforeAggregation, "alice", "patch", event.Ref{Kind: event.ClusterRole, Name: "earlier"})
			s.Write(19, GitOps, "patch", event.Ref{Kind: event.ClusterRole, Name: "later"})
			s.Write(20, event.RoleAggregator, "patch", RoleRef)
			s.Denied(ListNodes, 45, 80)
		}, 29.9, "open rbac-regression edited", 30.1, edited},

		{"ClockSkew", func(s *Scene, otherClockAhead float64) {
			s.Covers(0, 99)
			editAt(s, 45.25+otherClockAhead, "other")
			s.Covers(0, 99)
		}, 4.9, edited, 5.1, unexplained},

		// The plan says that it started at 10 s, so a deletion in that second may be of an earlier install.
		{"Rounding", func(s *Scene, afterStart float64) {
			s.Covers(0, 99)
			s.Allowed(ListNodes, TheGrant, 3)
			s.Write(10+afterStart, GitOps, "delete", BindingRef)
			s.Install(BindingRef)
			sight(s, Dumped, ThePlan())
		}, 0.95, "", 1.05, pruned},
	})
}

// Denials come late, after the success that ended them and a newer one. An Edge would put them back in order.
func TestToleranceOfDisorder(t *testing.T) {
	for late, want := range map[float64]string{69: "resolved rbac-regression unknown", 71: ""} {
		s := &Scene{}
		s.Covers(0, 200)
		s.Allowed(ListNodes, TheGrant, 10, 20, 100, 100+late)
		s.Denied(ListNodes, 25, 60)
		Equal(t, Brief(findingsOf(CorrelatorOf(s.Events, correlate.Defaults()))), want)
	}
}

func TestToleranceOfLogs(t *testing.T) {
	RunEdges(t, []Edge{
		{"MaxSilence", func(s *Scene, pause float64) {
			s.Covers(0, 25)
			s.Covers(25+pause, 99)
			editAt(s, 20, "")
		}, 4.9, edited, 5.1, unexplained},

		{"LeasePause", func(s *Scene, otherServersPause float64) {
			s.Covers(0, 99)
			editAt(s, 20, "")
			s.Node = "other"
			s.Covers(0, 25)
			s.Covers(25+otherServersPause, 99)
		}, 14.9, edited, 15.1, unexplained},

		{"Serving", func(s *Scene, otherServerSilentFor float64) {
			s.Covers(0, 99)
			editAt(s, 20, "")
			s.Node = "other"
			s.Covers(-otherServerSilentFor, 15-otherServerSilentFor)
		}, 86_400, unexplained, 86_420, edited},

		{"AuthorizerLoad", func(s *Scene, listedAfterDenial float64) {
			s.Covers(0, 99)
			s.Denied(ListNodes, 20, 60)
			s.Write(20+listedAfterDenial, event.APIServerUser, "list", event.Ref{Kind: event.ClusterRole})
		}, 29.9, "pending missing-permission unknown", 30.1, lacking},

		// The last record moves the clock past the grace, unless it is a stray.
		{"BusyPause", func(s *Scene, pause float64) {
			InstalledThen(21, func(s *Scene) { s.Write(20, GitOps, "delete", BindingRef) })(s)
			s.Covers(21+pause, 21+pause)
		}, 119, pruned, 121, "pending missing-object deleted cd/sync"},

		{"SparsePause", func(s *Scene, pause float64) {
			for _, seconds := range []float64{20, 20 + pause} {
				s.Covers(seconds, seconds)
				s.Denied(ListNodes, seconds)
			}
		}, 1799, lacking, 1801, "pending missing-permission unknown"},

		// The last line shows an hour without denials, unless it is a stray.
		{"MaxPodLogPause", func(s *Scene, pause float64) {
			s.Logged(event.Logged{Denial: event.Denial{Cause: event.RBAC, User: Operator, Permission: ListNodes}}, 20, 60)
			s.Add(3600, event.Event{Tally: &event.Tally{Content: event.PodLog, Records: 1, First: At(60)}})
			s.Add(3600+pause, event.Event{Tally: &event.Tally{Content: event.PodLog, Records: 1, First: At(3600 + pause)}})
		}, 599, "resolved missing-permission unknown", 601, lacking},

		// A consumer that joins later has missed the full list, so the binding may exist.
		{"FullList", func(s *Scene, joined float64) {
			watch := event.Place{Source: "watch"}
			s.Add(joined, event.Event{Place: watch, Tally: &event.Tally{Content: event.Watch}})
			for _, object := range []*event.Object{ThePlan(), CSVObject()} {
				s.Watched(joined, object, false)
			}
			for _, seconds := range []float64{100, 150} {
				s.Add(seconds, event.Event{Place: watch, Listing: &event.Listing{Kind: event.ClusterRoleBinding, Since: At(0), Watched: true}})
			}
		}, 59, unknownLoss, 61, ""},

		// The operator may have been uninstalled between two dumps that are far apart.
		{"DumpSpread", func(s *Scene, apart float64) {
			sight(s, 100, ThePlan(), CSVObject())
			role := RoleObject(RoleRef, 1, ListNodes)
			role.Created = At(11)
			s.Dump(100+apart, role)
		}, 299, unknownLoss, 301, ""},
	})
}

func TestToleranceOfWorkloads(t *testing.T) {
	const deletedByOLM = "open rbac-regression deleted olm/olm-operator-serviceaccount"
	uninstall := func(s *Scene, csvDeleted, lastDenial float64) {
		s.Covers(-200, 999)
		s.Allowed(ListNodes, TheGrant, 15)
		s.Write(csvDeleted, "admin", "delete", CSVRef)
		s.Write(20, OLM+"|olm", "delete", BindingRef)
		s.Denied(ListNodes, 25, lastDenial)
	}
	const probing = "pending missing-permission unknown"
	listPods := event.Permission{Verb: "list", Resource: "pods"}
	line := event.Logged{Denial: event.Denial{Cause: event.RBAC, User: Operator, Permission: ListNodes}}
	// starts plays two pods, each of which works, is refused, and works again.
	starts := func(s *Scene, refusedAfter, worksAfter float64) {
		s.Covers(0, 999)
		for _, start := range []float64{0, 300} {
			s.NewPod("v1")
			s.Allowed(listPods, TheGrant, start)
			s.Denied(ListNodes, start+refusedAfter)
			s.Allowed(listPods, TheGrant, start+refusedAfter+worksAfter)
		}
	}
	RunEdges(t, []Edge{
		{"Opening", func(s *Scene, refusedAfter float64) { starts(s, refusedAfter, 1) }, 29.5, probing, 30.5, lacking},

		{"Restart", func(s *Scene, worksAfter float64) { starts(s, 1, worksAfter) }, 9.5, probing, 10.5, lacking},

		{"Retry", func(s *Scene, pause float64) {
			for _, seconds := range []float64{0, pause} {
				s.Logged(line, seconds)
				s.WorksOn(seconds+2, line)
			}
		}, 74, lacking, 76, probing},

		{"Nightly", func(s *Scene, hours float64) {
			s.Covers(0, 30*3600)
			for _, seconds := range []float64{0, hours * 3600} {
				s.NewPod("v1")
				s.Denied(ListNodes, seconds)
			}
		}, 24.9, lacking, 25.1, ""},

		// Five seconds of that are the clocks' skew.
		{"TokenCache", func(s *Scene, acceptedAfterDeletion float64) {
			s.Covers(0, 200)
			s.NewPod("v1")
			s.Allowed(ListNodes, TheGrant, 5, 20+acceptedAfterDeletion)
			s.Write(20, "alice", "delete", AccountRef)
			s.Write(21, "bob", "create", AccountRef)
			s.Rejected(Every(10, 50, 190)...)
		}, 19.5, "open rejected-token account-recreated alice", 21.5, "open rejected-token unknown"},

		{"StartUp", func(s *Scene, namespacedBefore float64) {
			s.Covers(0, 99)
			s.Allowed(event.Permission{Verb: "list", Resource: "pods", Namespace: "shop"}, nil, 20-namespacedBefore)
			s.Denied(event.Permission{Verb: "list", Resource: "pods"}, 20, 60)
		}, 1.9, lacking, 2.1, "open rbac-regression scope-widened"},

		{"Cleanup", func(s *Scene, collectedAfter float64) { uninstall(s, 20-collectedAfter, 60) }, 119, "", 121, deletedByOLM},

		{"Lingering", func(s *Scene, deniedFor float64) { uninstall(s, 19, 20+deniedFor) }, 599, "", 601, unexplained},

		{"Rollout", func(s *Scene, afterUpgrade float64) {
			s.Covers(0, 1100)
			s.Install()
			s.Allowed(ListNodes, TheGrant, 20)
			s.Write(100, OLM+"|catalog", "create", NextCSVRef)
			s.Write(103, OLM+"|olm", "delete", CSVRef)
			s.Denied(event.Permission{Verb: "get", Resource: "pods"}, 100+afterUpgrade, 150+afterUpgrade)
		}, 899, "open rbac-regression upgrade", 901, "open missing-permission never-granted"},
	})
}
