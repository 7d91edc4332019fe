// Package scenetest plays invented incidents to a correlator, for the tests of its layers.
package scenetest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	diff "github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/correlate"
	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
	"analyzerd/internal/verdict"
)

// The cast of the invented incidents.
var (
	Operator = event.AccountUser("shop", "cart")
	OLM      = event.AccountUser("olm", "olm-operator-serviceaccount")
	GitOps   = event.AccountUser("cd", "sync")

	AccountRef = event.Ref{Kind: event.ServiceAccount, Namespace: "shop", Name: "cart"}
	BindingRef = event.Ref{Kind: event.ClusterRoleBinding, Name: "cart-x"}
	RoleRef    = event.Ref{Kind: event.ClusterRole, Name: "cart-x"}
	CSVRef     = event.Ref{Kind: event.CSV, Namespace: "shop", Name: "cart.v1"}
	NextCSVRef = event.Ref{Kind: event.CSV, Namespace: "shop", Name: "cart.v2"}
	PlanRef    = event.Ref{Kind: event.InstallPlan, Namespace: "shop", Name: "install-a"}

	TheGrant  = &event.Grant{Binding: BindingRef, Role: RoleRef}
	ListNodes = event.Permission{Verb: "list", Resource: "nodes"}
)

// At is a number of seconds into a scene; Dumped is the time of a replayed dump.
func At(seconds float64) event.Time {
	if seconds == Dumped {
		return event.AfterLogs
	}
	return event.At(time.Date(2026, 3, 4, 10, 0, 0, 0, time.UTC)).Add(time.Duration(seconds * float64(time.Second)))
}

const Dumped = -1e9

// Scene collects the events of an invented incident.
type Scene struct {
	Events []event.Event
	Node   string
	// Client makes the operator's requests, and Source is the log of its pod.
	Client *event.Client
	Source string
}

func (s *Scene) Add(seconds float64, e event.Event) {
	e.Time, e.Node = At(seconds), s.Node
	if e.Place.Source == "" {
		e.Place = event.Place{Source: "log", Line: int64(len(s.Events) + 1)}
	}
	s.Events = append(s.Events, e)
}

// Covers says that the audit log has no pause between two times.
func (s *Scene) Covers(from, to float64) {
	s.Add(to, event.Event{Tally: &event.Tally{Content: event.AuditLog, Records: 1, First: At(from)}})
}

func (s *Scene) Request(seconds float64, r event.Request) *event.Request {
	r.AuditID, r.Received = event.AuditIDOf(fmt.Append(nil, "id-", len(s.Events))), At(seconds)
	if s.Client != nil && (r.User == Operator || r.User == "") {
		r.Agent, r.Client = "cart", s.Client
	}
	s.Add(seconds, event.Event{Request: &r})
	return &r
}

// Write takes a user as "name" or "name|agent".
func (s *Scene) Write(seconds float64, user, verb string, ref event.Ref) *event.Request {
	info, _ := ref.Kind.Info()
	r := event.Request{Permission: event.Permission{Verb: verb, Group: info.Group, Resource: info.Resource, Namespace: ref.Namespace}, Name: ref.Name, Code: 200, Decision: event.Allow}
	if r.User, r.Agent, _ = strings.Cut(user, "|"); verb == "create" {
		r.Code = 201
	}
	return s.Request(seconds, r)
}

func (s *Scene) Allowed(p event.Permission, grant *event.Grant, times ...float64) {
	for _, seconds := range times {
		s.Request(seconds, event.Request{User: Operator, Permission: p, Code: 200, Decision: event.Allow, Grant: grant})
	}
}

func (s *Scene) Denied(p event.Permission, times ...float64) {
	for _, seconds := range times {
		s.Request(seconds, event.Request{User: Operator, Permission: p, Code: 403, Decision: event.Forbid, Denial: &event.Denial{Cause: event.RBAC, User: Operator, Permission: p}})
	}
}

func (s *Scene) Logged(logged event.Logged, times ...float64) {
	for _, seconds := range times {
		s.Add(seconds, event.Event{Place: s.line(), Logged: &logged})
		s.Add(seconds, event.Event{Place: event.Place{Source: s.line().Source}, Tally: &event.Tally{Content: event.PodLog, Records: 1, First: At(seconds)}})
	}
}

func (s *Scene) line() event.Place {
	return event.Place{Source: cmp.Or(s.Source, "pod"), Line: int64(len(s.Events) + 1)}
}

// WorksOn is an ordinary line in the pod's log after a denial.
func (s *Scene) WorksOn(seconds float64, logged event.Logged) {
	s.Add(seconds, event.Event{Place: s.line(), Work: &event.Work{After: []event.Logged{logged}}})
	s.Add(seconds, event.Event{Place: event.Place{Source: s.line().Source}, Tally: &event.Tally{Content: event.PodLog, Records: 1, First: At(seconds)}})
}

// NewPod makes the operator's next requests come from another pod.
func (s *Scene) NewPod(version string) {
	name := fmt.Sprint("cart-", len(s.Events))
	s.Client = &event.Client{Address: name, Version: version, Pod: name}
}

// Rejected plays 401s to the operator's pod.
func (s *Scene) Rejected(times ...float64) {
	for _, seconds := range times {
		s.Request(seconds, event.Request{Permission: ListNodes, Code: 401}).Client = &event.Client{Address: s.Client.Address, Version: s.Client.Version}
	}
}

// Dump shows the objects, and lists the cluster's RBAC.
func (s *Scene) Dump(seconds float64, objects ...*event.Object) {
	for _, object := range objects {
		s.Add(seconds, event.Event{Sighting: &event.Sighting{Object: object}})
	}
	for _, kind := range []event.Kind{event.ClusterRole, event.ClusterRoleBinding, event.Role, event.RoleBinding} {
		s.Add(seconds, event.Event{Listing: &event.Listing{Kind: kind, Since: At(seconds)}})
	}
}

func (s *Scene) Watched(seconds float64, object *event.Object, gone bool) {
	s.Add(seconds, event.Event{Sighting: &event.Sighting{Object: object, Gone: gone, Watched: true}})
}

// InSync says that a watch that began at 0 is in sync at the given times.
func (s *Scene) InSync(times ...float64) {
	place := event.Place{Source: "watch"}
	s.Add(0, event.Event{Place: place, Tally: &event.Tally{Content: event.Watch}})
	for _, seconds := range times {
		for _, kind := range []event.Kind{event.ClusterRole, event.ClusterRoleBinding, event.RoleBinding, event.CSV} {
			s.Add(seconds, event.Event{Place: place, Listing: &event.Listing{Kind: kind, Since: At(0), Watched: true}})
		}
	}
}

func PlanObject(refs ...event.Ref) *event.Object {
	plan := &event.Plan{Phase: "Complete", Started: At(10), Installed: At(12)}
	for _, ref := range refs {
		plan.Steps = append(plan.Steps, event.Step{CSV: CSVRef.Name, Kind: ref.Kind, Name: ref.Name, Status: "Created"})
	}
	return &event.Object{Ref: PlanRef, Created: At(5), Plan: plan}
}

func ThePlan() *event.Object { return PlanObject(CSVRef, AccountRef, RoleRef, BindingRef) }

func CSVObject() *event.Object {
	asks := []event.Ask{{Account: AccountRef.Name, Cluster: true, Rules: []rbacv1.PolicyRule{ListNodes.Rule()}}}
	return &event.Object{Ref: CSVRef, Created: At(10), Operator: &event.Operator{Phase: "Succeeded", Asks: asks}}
}

func RoleObject(ref event.Ref, version uint64, permissions ...event.Permission) *event.Object {
	role := &event.Object{Ref: ref, Version: version, Created: At(1)}
	for _, p := range permissions {
		role.Rules = append(role.Rules, p.Rule())
	}
	return role
}

func BindingObject() *event.Object {
	return &event.Object{Ref: BindingRef, Version: 1, Created: At(1), RoleRef: RoleRef, Subjects: []rbacv1.Subject{rbac.SubjectOf(Operator)}}
}

// Install plays OLM's pass at Metadata level, leaving out the creates of some objects.
func (s *Scene) Install(without ...event.Ref) {
	s.Write(1, "admin", "create", event.Ref{Kind: event.ClusterRoleBinding, Name: "other"})
	s.Write(2, OLM+"|olm", "create", event.Ref{Kind: event.ClusterRole, Name: "other"})
	for i, ref := range []event.Ref{CSVRef, AccountRef, RoleRef, BindingRef} {
		if !slices.Contains(without, ref) {
			s.Write(10.5+float64(i)/2, OLM+"|catalog", "create", ref)
		}
	}
	s.Write(13, OLM+"|catalog", "update", PlanRef).Subresource = "status"
}

func CorrelatorOf(events []event.Event, options correlate.Options) *correlate.Correlator {
	c := correlate.New("", options)
	for i := range events {
		c.Apply(&events[i])
	}
	return c
}

// Judge judges the scene, and checks that the order and repetition of logs do not matter.
func (s *Scene) Judge(t *testing.T) verdict.Report {
	t.Helper()
	report := CorrelatorOf(s.Events, correlate.Defaults()).Judge(correlate.Conditions{})
	// One client's requests keep their order, and so do the lines of a log that tells of work.
	works := slices.ContainsFunc(s.Events, func(e event.Event) bool { return e.Work != nil })
	isLog := func(e event.Event) bool {
		return e.Request != nil && e.Request.Client == nil || e.Logged != nil && !works
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5 {
		logs := slices.DeleteFunc(slices.Concat(s.Events, s.Events), func(e event.Event) bool { return !isLog(e) })
		delay := map[event.Place]time.Duration{}
		for _, e := range logs {
			delay[e.Place] = time.Duration(random.Int64N(int64(time.Minute)))
		}
		slices.SortFunc(logs, func(a, b event.Event) int { return int(a.Time.Add(delay[a.Place]) - b.Time.Add(delay[b.Place])) })
		again := CorrelatorOf(append(slices.DeleteFunc(slices.Clone(s.Events), isLog), logs...), correlate.Defaults()).Judge(correlate.Conditions{})
		if changes := diff.Diff(report.Findings, again.Findings); changes != "" {
			t.Fatalf("disorder changed the findings:\n%s", changes)
		}
	}
	return report
}

// Brief reads like "open missing-object deleted cd/sync".
func Brief(findings []verdict.Finding) string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(f.State, " ", f.Kind, " ", f.Cause.Type, " ", event.ShortUser(f.Cause.Actor))))
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}

// Scenario is a scene and the Brief of its findings. As an alias it needs no field names in tables.
type Scenario = struct {
	Name string
	Play func(*Scene)
	Want string
	// Also checks more of the report, if the findings were as wanted.
	Also func(*testing.T, verdict.Report)
}

func RunScenarios(t *testing.T, scenarios []Scenario) {
	for _, c := range scenarios {
		t.Run(c.Name, func(t *testing.T) {
			s := &Scene{}
			c.Play(s)
			report := s.Judge(t)
			if got := Brief(report.Findings); got != c.Want {
				for _, f := range report.Findings {
					t.Log(f.Summary)
				}
				t.Fatalf("got %q, want %q", got, c.Want)
			}
			for _, f := range report.Findings {
				if mentioned, given := strings.Contains(f.Fix.Summary, " below"), f.Fix.Manifest+f.Fix.Command != ""; mentioned != given {
					t.Errorf("the advice does not fit what comes with it: %+v", f.Fix)
				}
			}
			if c.Also != nil {
				c.Also(t, report)
			}
		})
	}
}

func BindingIs(want verdict.Verdict) func(*testing.T, verdict.Report) {
	return func(t *testing.T, report verdict.Report) {
		claim := report.Claims[slices.IndexFunc(report.Claims, func(c verdict.Claim) bool { return c.Object == BindingRef })]
		if claim.Verdict != want {
			t.Errorf("the binding is %s (%s), want %s", claim.Verdict, claim.Reason, want)
		}
	}
}

func Equal[T interface {
	~string | ~int | ~int64 | ~[]event.Permission | ~[]event.Ref | ~[]rbacv1.PolicyRule | ~[]verdict.ScopedRules | ~[]verdict.Finding
}](t *testing.T, got, want T) {
	t.Helper()
	if changes := diff.Diff(want, got); changes != "" {
		t.Errorf("(-want +got):\n%s", changes)
	}
}

// Advises checks a part of the first finding's advice, and the kinds in its manifest.
func Advises(says, kinds string) func(*testing.T, verdict.Report) {
	return func(t *testing.T, report verdict.Report) {
		fix := report.Findings[0].Fix
		var got []string
		for line := range strings.Lines(fix.Manifest) {
			if kind, ok := strings.CutPrefix(line, "kind: "); ok {
				got = append(got, strings.TrimSpace(kind))
			}
		}
		if Equal(t, strings.Join(got, " "), kinds); !strings.Contains(fix.Summary, says) {
			t.Errorf("the advice lacks %q: %s", says, fix.Summary)
		}
	}
}

func LogUntil(seconds float64, play func(*Scene)) func(*Scene) {
	return func(s *Scene) {
		s.Covers(0, seconds)
		play(s)
	}
}

func Every(step, from, to float64) []float64 {
	var times []float64
	for ; from <= to; from += step {
		times = append(times, from)
	}
	return times
}

// LostBy plays a request that is allowed, then something at 20 s, then lasting denials.
func LostBy(change func(*Scene)) func(*Scene) {
	return LogUntil(999, func(s *Scene) {
		s.Allowed(ListNodes, TheGrant, 5, 15)
		change(s)
		s.Denied(ListNodes, 25, 60)
	})
}

// InstalledThen plays an honest install, known from a dump of the plan alone, and what follows.
func InstalledThen(until float64, more func(*Scene)) func(*Scene) {
	return func(s *Scene) {
		s.Covers(0, until)
		s.Install()
		s.Add(Dumped, event.Event{Sighting: &event.Sighting{Object: ThePlan()}})
		more(s)
	}
}
