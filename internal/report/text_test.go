package report

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

func TestTextOfOneFinding(t *testing.T) {
	const want = `OPEN  missing-object  meshs/mesh-operator
The plan told the truth: its ClusterRoleBinding was created, then deleted by gitops/pruner.

  11:00:44  created by OLM            master-0-audit.log.gz:1210
  11:00:59  deleted by gitops/pruner  master-0-audit.log.gz:1483
  11:00:59  denied: list nodes        master-0-audit.log.gz:1527
  13:01:00  still denied              master-0-audit.log.gz:9000
  snapshot  not in the dump           rbac.yaml

  Plan     meshs/install-6fgb5
  Object   ClusterRoleBinding mesh-operator.v1-abc
  Lacks    list, watch nodes
  Finding  0a1b2c, since 2026-03-04 11:00:59 UTC

Fix: Restore the binding below.

kind: ClusterRoleBinding
---
kind: ClusterRole

Checked 2 claims of 1 InstallPlan: 1 missing, 1 confirmed.
Read 9,000 audit events and 1 Kubernetes object from 2 sources, 2026-03-04 11:00:00 to 13:01:40 UTC.
`
	if diff := cmp.Diff(want, render(t, plainText, reportOf(pruned()))); diff != "" {
		t.Error(diff)
	}
}

func TestTextKeepsStatesApart(t *testing.T) {
	quiet, waiting, over := pruned(), pruned(), pruned()
	quiet.Silenced = &verdict.Silence{Reason: "ticket 7", Expires: at(86400)}
	waiting.State, over.State, over.ResolvedAt = verdict.Pending, verdict.Resolved, at(90)
	r := reportOf(quiet, pruned(), waiting, over)
	r.Claims[0].Suspect, r.Claims[0].Reason = true, "Run `kubectl get it`."
	r.Coverage.Limits = []string{"No pod log was read."}
	got := render(t, plainText, r)
	wantInOrder(t, got, "1 open finding, 1 pending, 1 silenced, 1 resolved; 1 claimed object may never have been created.",
		"OPEN", "SUSPECT", "kubectl get it", "PENDING", "SILENCED", "Silenced until 2026-03-05 11:00:00 UTC: ticket 7",
		"RESOLVED", "11:00:59 to 11:01:30 UTC", "Checked", "No pod log was read.")
	if n := strings.Count(got, "Fix:"); n != 2 {
		t.Errorf("%d fixes, want those of the open and the pending finding", n)
	}
}

func TestHeadlineNeverOverstatesAnAllClear(t *testing.T) {
	limited := reportOf()
	limited.Coverage.Limits = []string{"No RBAC writes."}
	for want, r := range map[string]*verdict.Report{
		"No findings.": reportOf(),
		"No findings in what this input can show.":       limited,
		"Nothing has been read, so there is no verdict.": {},
	} {
		if got, _, _ := strings.Cut(render(t, plainText, r), "\n"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestGeneratedNamesAreWholeOutsideTheEvidence(t *testing.T) {
	const name = "mesh.v1-7wanAOJXOzUw4Ttr7IjlQZxkaXXHU4OVRbAF81"
	f := pruned()
	f.Evidence[0].Summary, f.Objects[0].Name = name+" created", name
	wantInOrder(t, render(t, plainText, reportOf(f)), "mesh.v1-7wanAO… created", "ClusterRoleBinding "+name)
}

func TestDatesShowWhenDaysDiffer(t *testing.T) {
	f := pruned()
	f.Evidence[3].Time = at(86400)
	wantInOrder(t, render(t, plainText, reportOf(f)), "  2026-03-04 11:00:44  created", "  2026-03-05 11:00:00  still", "  snapshot             not in")
}

func TestSourcesStayUnambiguous(t *testing.T) {
	short := newShortNames([]verdict.Source{
		{Name: "a/master-0/audit.log"}, {Name: "a/master-1/audit.log"}, {Name: `C:\logs\plans.yaml`}, {Name: "audit/3"},
		{Name: "x.log"}, {Name: "old/x.log"}, {Name: "a_p_22222222-3333-4444-8555-666666666666/c/0.log"}, {Name: "b/c/0.log"}, {Name: "pods/p/manager/0.log", Content: event.PodLog},
	})
	for source, want := range map[string]string{
		"a/master-1/audit.log:7": "master-1/audit.log:7", `C:\logs\plans.yaml:2`: "plans.yaml:2", "audit/3@12": "audit/3@12", "audit/3": "audit/3",
		"a_p_22222222-3333-4444-8555-666666666666/c/0.log:1": "a_p_22222222…/c/0.log:1",
		"x.log:1": "x.log:1", "old/x.log:1": "old/x.log:1", "pods/p/manager/0.log:4": "manager/0.log:4", "not/listed.log:1": "not/listed.log:1",
	} {
		if got := short.of(source); got != want {
			t.Errorf("%s became %s, want %s", source, got, want)
		}
	}
}

func TestNarrowTerminalWrapsSentencesButNotCommands(t *testing.T) {
	const command = "`kubectl get installplans -A -o yaml`"
	r := reportOf(pruned())
	r.Coverage.Limits = []string{"No plan was read, so collect the output of " + command + " too."}
	got := render(t, func(w io.Writer, r *verdict.Report) error { return Text(w, r, Style{Width: 52}) }, r)
	wantInOrder(t, got, "master-0-audit.log.gz:1483", command)
	for line := range strings.SplitSeq(got, "\n") {
		if len(line) > 52 {
			t.Errorf("too wide: %q", line)
		}
	}
}

func TestColourAddsNothingButColour(t *testing.T) {
	r := reportOf(pruned())
	got := render(t, func(w io.Writer, r *verdict.Report) error { return Text(w, r, Style{Color: true}) }, r)
	stripped := regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(got, "")
	if want := render(t, plainText, r); stripped != want || got == want {
		t.Errorf("got:\n%q", got)
	}
}

func TestNoFormatPassesControlCharacters(t *testing.T) {
	r := everywhere("a\x1b[2J\rb\u202ec\u009bd\x00e\x7f\U000e0041")
	claims := func(w io.Writer, r *verdict.Report) error {
		p := NewPrinter(w, Style{Width: 40}, nil)
		p.Claims(r.Claims)
		return p.Flush()
	}
	outputs := map[string]string{"claims": render(t, claims, r)}
	for name, format := range formats {
		outputs[name] = render(t, format, r)
	}
	for name, got := range outputs {
		if i := strings.IndexFunc(got, func(c rune) bool { return c != '\n' && !unicode.IsGraphic(c) }); i >= 0 || !strings.Contains(got, `\u202e`) {
			t.Errorf("%s lets a control character through at %d, or drops it", name, i)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestAStepThatWasNotCarriedOutIsNoClaim(t *testing.T) {
	steps := []verdict.Claim{{Claimed: "Present", Verdict: verdict.Confirmed}, {Claimed: "Unknown", Verdict: verdict.Unverified}}
	if got := claimTotals(steps); got != "Checked 1 claim of 1 InstallPlan: 1 confirmed. OLM has not carried out 1 step." {
		t.Errorf("got %q", got)
	}
}

func TestWriteErrorsAreReturned(t *testing.T) {
	for name, format := range formats {
		if err := format(fullDisk{}, reportOf(pruned())); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestJSONReadsBackUnchanged(t *testing.T) {
	want, got := everywhere("<é\u202e\U000e0041\x7f>"), new(verdict.Report)
	if err := json.Unmarshal([]byte(render(t, JSON, want)), got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(verdict.Claim{}, "User")); diff != "" {
		t.Error(diff)
	}
}

func TestTextGivesManyPendingFindingsALineEach(t *testing.T) {
	r := &verdict.Report{}
	for range 20 {
		r.Findings = append(r.Findings, verdict.Finding{ID: "0a1b2c", State: verdict.Pending, Summary: "It cannot.", Fix: verdict.Fix{Manifest: "kind: Role"}})
	}
	var out strings.Builder
	if err := Text(&out, r, Style{}); err != nil {
		t.Fatal(err)
	}
	if text := out.String(); strings.Count(text, "0a1b2c  It cannot.") != mostValues || !strings.Contains(text, "8 more") || strings.Contains(text, "kind: Role") {
		t.Error(text)
	}
}
