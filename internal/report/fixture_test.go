package report

import (
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

var start = time.Date(2026, 3, 4, 11, 0, 0, 0, time.UTC)

func at(seconds float64) time.Time { return start.Add(time.Duration(seconds * float64(time.Second))) }

const auditLog = "logs/audit/master-0-audit.log.gz"

var (
	meshPlan    = verdict.Plan{Namespace: "meshs", Name: "install-6fgb5"}
	meshBinding = event.Ref{Kind: event.ClusterRoleBinding, Name: "mesh-operator.v1-abc"}
)

func pruned() verdict.Finding {
	const pruner, operator = "system:serviceaccount:gitops:pruner", "system:serviceaccount:meshs:mesh-operator"
	return verdict.Finding{
		ID: "0a1b2c", Kind: verdict.MissingObject, State: verdict.Open, Namespace: "meshs", Subject: operator, Plan: meshPlan,
		Summary:   "The plan told the truth: its ClusterRoleBinding was created, then deleted by gitops/pruner.",
		FirstSeen: at(59), LastSeen: at(7260), Objects: []event.Ref{meshBinding},
		Permissions: []event.Permission{{Verb: "list", Resource: "nodes"}, {Verb: "watch", Resource: "nodes"}},
		Cause:       verdict.Cause{Type: verdict.Deleted, Actor: pruner, Agent: "argocd", Time: at(59), Object: meshBinding},
		Chain: []verdict.Link{
			{Kind: "ServiceAccount", Name: "meshs/mesh-operator"}, {Kind: "ClusterRoleBinding", Name: meshBinding.Name, Broken: true},
			{Kind: "ClusterRole", Name: meshBinding.Name}, {Kind: "Rule", Name: "list nodes"},
		},
		Evidence: []verdict.Evidence{
			{Time: at(44), Summary: "created by OLM", Source: auditLog + ":1210", AuditID: "id-create", Lane: verdict.ObjectLane},
			{Time: at(59), Summary: "deleted by gitops/pruner", Source: auditLog + ":1483", AuditID: "id-delete", Lane: verdict.ActorLane, User: pruner},
			{Time: at(59.004), Summary: "denied: list nodes", Source: auditLog + ":1527", AuditID: "id-first", Lane: verdict.DeniedLane, User: operator},
			{Time: at(7260), Summary: "still denied", Source: auditLog + ":9000", AuditID: "id-last", Lane: verdict.DeniedLane, User: operator},
			{Summary: "not in the dump", Source: "logs/objects/rbac.yaml", Lane: verdict.ObjectLane},
		},
		Fix: verdict.Fix{Summary: "Restore the binding below.", Manifest: "kind: ClusterRoleBinding\n---\nkind: ClusterRole\n"},
	}
}

func reportOf(findings ...verdict.Finding) *verdict.Report {
	return &verdict.Report{
		Schema: verdict.Schema, Findings: append([]verdict.Finding{}, findings...),
		Claims: []verdict.Claim{
			{Plan: meshPlan, Object: meshBinding, Claimed: "Created", Verdict: verdict.Missing, Reason: "It was deleted."},
			{Plan: meshPlan, Object: event.Ref{Kind: "Service", Namespace: "meshs", Name: "healthy"}, Claimed: "Created", Verdict: verdict.Confirmed, Reason: "It was created."},
		},
		Coverage: verdict.Coverage{
			AuditEvents: 9000, Objects: 1, Limits: []string{},
			Sources: []verdict.Source{
				{Name: auditLog, Content: event.AuditLog, Records: 9000, First: at(0), Last: at(7300)},
				{Name: "logs/objects/rbac.yaml", Content: event.Dump, Records: 1},
			},
			Clusters: []verdict.Cluster{{Servers: []verdict.Server{{
				Node: "master-0", First: at(0), Last: at(7300), Holes: []verdict.Hole{{From: at(100), To: at(110), Reason: "no events"}},
			}}}},
		},
	}
}

// everywhere puts text into every free-text field of a report that uses them all.
func everywhere(text string) *verdict.Report {
	f := pruned()
	f.Silenced, f.LostRules = &verdict.Silence{}, []rbacv1.PolicyRule{{Verbs: []string{""}, Resources: []string{""}}}
	f.Evidence[0].Lane = verdict.WitnessLane
	lie := pruned()
	lie.Kind = verdict.LyingPlan
	r := reportOf(f, lie)
	r.Claims[0].Suspect, r.Coverage.Limits = true, []string{""}
	rewriter{text: func(string) string { return text }}.all(reflect.ValueOf(r))
	for i := range r.Findings {
		r.Findings[i].Fix.Manifest = text
	}
	r.Findings[1].ID = "second"
	r.Findings[0].Repair, r.Findings[1].Repair = verdict.Repair{}, verdict.Repair{}
	return r
}

// crowded has as many findings as asked, with 20 claims for each.
func crowded(findings int) *verdict.Report {
	r := reportOf()
	claim := r.Claims[1]
	r.Claims = nil
	for i := range findings {
		f := pruned()
		f.ID, f.Plan.Name = fmt.Sprint(i), fmt.Sprint("install-", i)
		r.Findings = append(r.Findings, f)
		for step := range 20 {
			claim.Plan, claim.Object.Name = f.Plan, fmt.Sprint("service-", step)
			r.Claims = append(r.Claims, claim)
		}
	}
	return r
}

func plainText(w io.Writer, r *verdict.Report) error { return Text(w, r, Style{}) }

var formats = map[string]func(io.Writer, *verdict.Report) error{"text": plainText, "json": JSON[verdict.Report], "html": HTML, "markdown": Markdown}

func render(t *testing.T, format func(io.Writer, *verdict.Report) error, r *verdict.Report) string {
	t.Helper()
	var out strings.Builder
	if err := format(&out, r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// wantInOrder fails unless each piece follows the one before.
func wantInOrder(t *testing.T, got string, pieces ...string) {
	t.Helper()
	rest := got
	for _, piece := range pieces {
		var found bool
		if _, rest, found = strings.Cut(rest, piece); !found {
			t.Fatalf("%q is lacking or out of order in:\n%s", piece, got)
		}
	}
}
