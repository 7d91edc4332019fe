package rule_test

import (
	"bytes"
	"strings"
	"testing"

	"analyzerd/internal/correlate"
	. "analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

var watchNodes = event.Permission{Verb: "watch", Resource: "nodes"}

func TestLatentLosses(t *testing.T) {
	const latent = "latent rbac-regression deleted alice"
	role, other := RoleObject(RoleRef, 1, ListNodes, watchNodes), BindingObject()
	other.Name = "other"
	deployment := event.Ref{Kind: event.Deployment, Namespace: "shop", Name: "cart"}
	// after plays a pod that makes requests at 5 s, and what happens from 20 s on.
	after := func(until float64, uses event.Permission, change func(*Scene), dumped ...*event.Object) func(*Scene) {
		return LogUntil(until, func(s *Scene) {
			s.NewPod("v1")
			s.Allowed(uses, TheGrant, 5)
			if change(s); dumped != nil {
				s.Dump(Dumped, dumped...)
			}
		})
	}
	deleted := func(more func(*Scene)) func(*Scene) {
		return func(s *Scene) {
			s.Write(20, "alice", "delete", BindingRef)
			if more != nil {
				more(s)
			}
		}
	}
	patched := func(s *Scene) { s.Write(20, "alice", "patch", RoleRef) }
	rollout := deleted(func(s *Scene) { s.Write(21, "alice", "patch", deployment) })
	RunScenarios(t, []Scenario{
		{"under an open watch", after(51, watchNodes, deleted(nil), role), latent, func(t *testing.T, r verdict.Report) {
			if f := r.Findings[0]; !strings.Contains(f.Summary, "living on 1 open watch,") || len(f.Repair.Restore) != 1 {
				t.Errorf("%s %+v", f.Summary, f.Fix)
			}
		}},
		{"within the grace", after(49, watchNodes, deleted(nil), role), "", nil},
		{"a watch within its longest life", after(3600, watchNodes, deleted(nil), role), latent, nil},
		{"a watch that must have ended without a word", after(3610, watchNodes, deleted(nil), role), "", nil},
		{"no RBAC to evaluate", after(99, watchNodes, deleted(nil)), "", limited("only once a request is refused")},
		{"another binding gives it", after(99, watchNodes, deleted(nil), role, other), "", nil},
		{"a rule is taken out", after(99, watchNodes, patched, RoleObject(RoleRef, 2, ListNodes), BindingObject()), "latent rbac-regression edited alice", nil},
		{"an unused rule is taken out", after(99, watchNodes, patched, RoleObject(RoleRef, 2, watchNodes), BindingObject()), "", nil},
		{"the dump may be from before the rule was given", LogUntil(99, func(s *Scene) {
			s.Write(10, "bob", "patch", RoleRef)
			s.Allowed(watchNodes, TheGrant, 12)
			s.Write(40, "alice", "patch", RoleRef)
			s.Dump(Dumped, RoleObject(RoleRef, 1, ListNodes), BindingObject())
		}), "", nil},
		{"the dump may be from before the install", after(99, watchNodes, func(*Scene) {}, role), "", nil},
		{"a job that ran once", after(99, ListNodes, deleted(nil), role), "", nil},
		{"a Deployment's pod that asked once", after(99, ListNodes, deleted(func(s *Scene) { s.Write(1, "admin", "create", deployment) }), role), latent, nil},
		{"a hook's pod beside that Deployment", LogUntil(99, func(s *Scene) {
			s.Write(1, "admin", "create", deployment)
			s.Client = &event.Client{Address: "a", Pod: "cart-migrate-x7k2p"}
			s.Allowed(ListNodes, TheGrant, 5)
			s.Write(20, "alice", "delete", BindingRef)
			s.Dump(Dumped, role)
		}), "", nil},
		{"a job that ran twice", LogUntil(999, func(s *Scene) {
			for _, seconds := range []float64{5, 100} {
				s.NewPod("v1")
				s.Allowed(ListNodes, TheGrant, seconds)
			}
			s.Write(120, "alice", "delete", BindingRef)
			s.Dump(Dumped, role)
		}), latent, nil},
		{"its workload is deleted too", after(999, watchNodes, deleted(func(s *Scene) { s.Write(21, "alice", "delete", deployment) }), role), "", nil},
		{"its account is deleted too", after(99, watchNodes, deleted(func(s *Scene) { s.Write(21, "alice", "delete", AccountRef) }), role), "", nil},
		{"a rollout that is under way", after(600, watchNodes, rollout, role), "", nil},
		{"a rollout that replaced no pod", after(630, watchNodes, rollout, role), latent, nil},
		{"it is put back just after the first denial", after(99, watchNodes, deleted(func(s *Scene) {
			s.Denied(watchNodes, 60)
			s.Write(61, "bob", "create", BindingRef)
			s.Allowed(watchNodes, TheGrant, 62)
		})), "resolved rbac-regression deleted alice", nil},
		{"a new pod does without it", after(99, watchNodes, deleted(func(s *Scene) {
			s.NewPod("v2")
			s.Allowed(event.Permission{Verb: "get", Resource: "pods"}, nil, 40)
		}), role), "", nil},
	})
}

// The account has had another finding, so this one's id is not simply the account's.
func TestALatentFindingKeepsItsID(t *testing.T) {
	role := RoleObject(RoleRef, 1, ListNodes, watchNodes)
	getPods := event.Permission{Verb: "get", Resource: "pods"}
	for want, then := range map[verdict.State]func(*Scene){
		verdict.Open: func(s *Scene) {
			s.NewPod("v1")
			s.Denied(ListNodes, 299)
		},
		verdict.Resolved: func(s *Scene) { s.Watched(290, BindingObject(), false) },
	} {
		s := &Scene{}
		s.Covers(0, 250)
		s.Watched(0, role, false)
		s.Watched(0, BindingObject(), false)
		s.NewPod("v1")
		s.Denied(getPods, 5, 50)
		s.Allowed(getPods, nil, 60)
		s.Allowed(ListNodes, TheGrant, 100)
		s.Allowed(watchNodes, TheGrant, 100)
		s.Write(200, "alice", "delete", BindingRef)
		s.Watched(200, BindingObject(), true)
		s.InSync(250)
		live := CorrelatorOf(s.Events, correlate.Defaults())
		latent := live.Judge(correlate.Conditions{}).Findings[1]
		Equal(t, Brief([]verdict.Finding{latent}), "latent rbac-regression deleted alice")

		var saved bytes.Buffer
		if err := live.Snapshot().Encode(&saved); err != nil {
			t.Fatal(err)
		}
		live, err := correlate.Restore("", correlate.Defaults(), &saved)
		if err != nil {
			t.Fatal(err)
		}
		seen := len(s.Events)
		then(s)
		s.Covers(250, 300)
		s.InSync(300)
		for i := seen; i < len(s.Events); i++ {
			live.Apply(&s.Events[i])
		}
		findings := live.Judge(correlate.Conditions{}).Findings
		if len(findings) != 2 || findings[1].ID != latent.ID || findings[1].State != want {
			t.Fatalf("want %s %s, have %+v", latent.ID, want, findings)
		}
		if want == verdict.Open {
			Equal(t, s.Judge(t).Findings[1].ID, latent.ID)
		}
	}
}
