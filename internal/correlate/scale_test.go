package correlate_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"analyzerd/internal/correlate"
	. "analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// tenant is an account with a binding in a namespace of its own.
type tenant int

func (n tenant) grant() *event.Grant {
	return &event.Grant{Binding: event.Ref{Kind: event.RoleBinding, Namespace: fmt.Sprint("tenant-", n), Name: "app"}, Role: RoleRef}
}

func (n tenant) asks(s *Scene, resource string, allowed bool, times ...float64) {
	namespace := n.grant().Binding.Namespace
	for _, at := range times {
		r := event.Request{User: event.AccountUser(namespace, "app"), Permission: event.Permission{Verb: "list", Resource: resource, Namespace: namespace}}
		if r.Code, r.Decision, r.Grant = 200, event.Allow, n.grant(); !allowed {
			r.Code, r.Decision, r.Grant, r.Denial = 403, event.Forbid, nil, &event.Denial{Cause: event.RBAC, User: r.User, Permission: r.Permission}
		}
		s.Request(at, r)
	}
}

func TestAUseThatLayIdleAmongManyStillNamesTheCause(t *testing.T) {
	s := &Scene{}
	s.Covers(0, 999)
	tenant(0).asks(s, "pods", true, 1)
	for n := range tenant(20_000) {
		(n + 1).asks(s, "pods", true, 2+float64(n)/100)
	}
	s.Write(500, GitOps, "delete", tenant(0).grant().Binding)
	c := CorrelatorOf(s.Events, correlate.Defaults())
	feed(c, func(s *Scene) { tenant(0).asks(s, "pods", false, 510, 560) })
	report := c.Judge(correlate.Conditions{})
	Equal(t, Brief(report.Findings), "open rbac-regression deleted cd/sync")
	Equal(t, report.Coverage.Evictions, 0)
}

func TestWhatWasRemovedLeavesTheStateWhenItExpires(t *testing.T) {
	s := &Scene{}
	s.Covers(0, 99_999)
	for n := range tenant(300) {
		s.Write(1, GitOps, "create", n.grant().Binding)
		n.asks(s, "pods", true, 2)
		s.Write(3, GitOps, "delete", event.Ref{Kind: event.Namespace, Name: n.grant().Binding.Namespace})
	}
	tenant(300).asks(s, "pods", true, 2)
	c := CorrelatorOf(s.Events, correlate.Defaults())
	holds := func(n tenant) int {
		return len(regexp.MustCompile(fmt.Sprintf(`tenant-%d:app|"ref":\{[^}]*"tenant-%[1]d"`, n)).FindAll(encoded(t, c), -1))
	}
	Equal(t, holds(7), 3)
	c.Expire(time.Hour)
	Equal(t, holds(7), 0)
	Equal(t, holds(300), 1)
}

func TestOneActorsDeletionsAreOneStory(t *testing.T) {
	s := &Scene{}
	s.Covers(0, 999)
	for n, actor := range []string{GitOps, GitOps, GitOps, "ada"} {
		tenant(n).asks(s, "pods", true, 5)
		s.Write(20, actor, "delete", tenant(n).grant().Binding)
		tenant(n).asks(s, "pods", false, 25, 60)
	}
	tenant(2).asks(s, "jobs", true, 5)
	tenant(2).asks(s, "jobs", false, 25, 60)
	stories := verdict.Stories(verdict.Where(s.Judge(t).Findings, (*verdict.Finding).Alerting))
	if len(stories) != 2 {
		t.Fatalf("%d stories", len(stories))
	}
	large := stories[0]
	if len(large) == 1 {
		large = stories[1]
	}
	Equal(t, large.Summary(), "3 RoleBindings were deleted, which hit 3 accounts. The log traces it to cd/sync.")
	Equal(t, large[0].Namespace, "tenant-2")
}

func TestAForgottenUninstallIsNoLoss(t *testing.T) {
	s := &Scene{}
	s.Covers(0, 99_999)
	s.Install()
	s.Allowed(ListNodes, TheGrant, 15)
	s.Write(19, "admin", "delete", CSVRef)
	s.Write(20, OLM, "delete", BindingRef)
	s.Denied(ListNodes, 21, 23)
	for i := range 2 * smallOptions().Capacity {
		s.Write(9000+float64(i), "ci", "create", event.Ref{Kind: event.ServiceAccount, Namespace: "ci", Name: fmt.Sprint("job-", i)})
	}
	report := CorrelatorOf(s.Events, smallOptions()).Judge(correlate.Conditions{})
	if len(report.Findings) > 0 || report.Coverage.Evictions == 0 {
		t.Errorf("after %d evictions: %s", report.Coverage.Evictions, Brief(report.Findings))
	}
}
