package report

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"analyzerd/internal/verdict"
)

func redacted(t *testing.T, r *verdict.Report) *verdict.Report {
	t.Helper()
	out, err := Redact(r)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func TestRedactSentences(t *testing.T) {
	for _, c := range []struct{ actor, text, want string }{
		{"alice", "deleted by alice, not by malice; ask alice's team", "deleted by user-1, not by malice; ask user-1's team"},
		{"alice", "/home/alice/a.log:3 and /Users/bob/b and C:\\Users\\Jo Doe\\c", "/home/user-1/a.log:3 and /Users/user-2/b and C:\\Users\\user-3\\c"},
		{"alice", "mail alice@example.test or bob+x@example.test.", "mail user-2 or user-3."},
		{"Zoë O'Neil", "name: 'Zoë O''Neil' by Zoë O'Neil", "name: 'user-1' by user-1"},
		{"https://issuer.test#a.b", "by https://issuer.test#a.b.", "by user-1."},
		{"arn:aws:iam::1:user/bob", `User "carol" and arn:aws:iam::1:user/bob`, `User "user-2" and user-1`},
		{"admin", "edited by admin: ask the cluster admin for ClusterRole admin or cluster-admin", "edited by user-1: ask the cluster admin for ClusterRole admin or cluster-admin"},
		{"admin", "roleRef:\n  kind: ClusterRole\n  name: admin\nsubjects:\n- kind: User\n  name: admin", "roleRef:\n  kind: ClusterRole\n  name: admin\nsubjects:\n- kind: User\n  name: user-1"},
		{"system:node:a", "system:node:a at 10.0.1.7:6443, ip-10-0-1-7.internal, [fd00::1]:443, 10.0.1.8.", "system:node:a at ip-2:6443, ip-2.internal, [ip-1]:443, ip-3."},
		{"", `/Users/Jo van Doe/a /home/CORP/jo/a /home/corp.test/jo/a /home/CORP\jo/a C:\Users\O'Neil.CORP\a.log in /home/Jo Doe`,
			`/Users/user-1/a /home/user-2/a /home/user-3/a /home/user-4/a C:\Users\user-5\a.log in /home/user-6`},
		{"", "node-10-0-1-7 master10.0.1.7.log ec2-10-0-1-7.test 10_0_1_8", "node-ip-1 masterip-1.log ecip-1.test ip-2"},
		{"", "audit-2026-12-10-11-12-13.log 4.16.0-1 1-2-3", "audit-2026-12-10-11-12-13.log 4.16.0-1 1-2-3"},
		{"CN=Jo Doe,O=Corp", "RoleBinding jo-doe-edit in Jo_Doe/jodoe.log", "RoleBinding user-1-edit in user-1/user-1.log"},
		{"José.García@corp.test", "jose-garcia-edit", "user-1-edit"},
		{"", "ip-010-000-001-007 rack-2019-10-0-1-7 k8s-v10-0-1-7 node-2001-db8--7 a-2001-beef-1", "ip-1 rack-ip-1 k8s-ip-1 node-ip-2 a-2001-beef-1"},
		{"operator", "mesh-operator was deleted by operator", "mesh-operator was deleted by user-1"},
		{"audit@corp.test", "master-0-audit.log", "master-0-audit.log"},
		{"oidc:alice@example.test", "with labels owner=alice", "with labels owner=user-1"},
		{"", "11:00:44 v1.2.3.4 999.1.1.1 audit/3@12 a::b:x system:serviceaccount:a:b", "11:00:44 v1.2.3.4 999.1.1.1 audit/3@12 a::b:x system:serviceaccount:a:b"},
	} {
		f := pruned()
		f.Cause.Actor, f.Summary = c.actor, c.text
		got := redacted(t, reportOf(f)).Findings[0]
		if got.Summary != c.want {
			t.Errorf("got  %q\nwant %q", got.Summary, c.want)
		}
		if isPerson(c.actor) && got.Cause.Actor != "user-1" {
			t.Errorf("actor %q became %q", c.actor, got.Cause.Actor)
		}
	}
}

func TestRedactFindsAPersonWhomOnlyAClaimNames(t *testing.T) {
	r := &verdict.Report{Claims: []verdict.Claim{{Verdict: verdict.Retired, Reason: "Namespace shop deleted by alice", User: "alice"}}}
	if got := redacted(t, r).Claims[0].Reason; got != "Namespace shop deleted by user-1" {
		t.Errorf("got %q", got)
	}
}

func TestRedactReachesEveryFieldOfEveryFormat(t *testing.T) {
	r := everywhere("alice")
	for name, format := range formats {
		if got := render(t, format, redacted(t, r)); strings.Contains(got, "alice") || !strings.Contains(got, "user-1") || strings.Contains(got, "user-2") {
			t.Errorf("%s:\n%s", name, got)
		}
	}
	if diff := cmp.Diff(everywhere("alice"), r); diff != "" {
		t.Errorf("the original changed: %s", diff)
	}
}

func TestRedactLeavesAReportWithoutPeople(t *testing.T) {
	if diff := cmp.Diff(reportOf(pruned()), redacted(t, reportOf(pruned()))); diff != "" {
		t.Error(diff)
	}
}

func TestRedactReadsAManifestAsData(t *testing.T) {
	f := pruned()
	f.Fix.Manifest = `kind: RoleBinding
metadata:
  labels:
    olm.owner: zelda-operator
    made-by: link
  name: "1e5"
subjects:
- kind: User
  name: CN=Zelda
    Hyrule,O=Corp
- kind: User
  name: "\x7aelda"
- kind: User
  name: admin
roleRef:
  name: admin
`
	const want = `kind: RoleBinding
metadata:
  labels:
    olm.owner: user-2-operator
  name: "1e5"
subjects:
- kind: User
  name: user-1
- kind: User
  name: user-2
- kind: User
  name: user-3
roleRef:
  name: admin
`
	if diff := cmp.Diff(want, redacted(t, reportOf(f)).Findings[0].Fix.Manifest); diff != "" {
		t.Error(diff)
	}
}
