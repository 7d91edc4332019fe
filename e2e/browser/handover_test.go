//go:build e2e

package browser

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"analyzerd/e2e/harness"
	"analyzerd/internal/verdict"
)

var checkCommand = regexp.MustCompile("(?s)```sh\n(gzip.*?)\n```")

// run gives a command to a shell in the folder of the recordings, and returns what it prints.
func run(t *testing.T, command string) string {
	shell := exec.Command("bash", "-o", "pipefail", "-c", command)
	shell.Dir = recording(t, "")
	return string(harness.Output(t, shell))
}

func TestBugReportsCommandsPrintTheEvidence(t *testing.T) {
	binary := build(t)
	for _, name := range recordings(t) {
		var printed string
		markdown := string(replay(t, binary, recording(t, name), "markdown"))
		for _, command := range checkCommand.FindAllStringSubmatch(markdown, -1) {
			printed += run(t, command[1])
		}
		if strings.Contains(markdown, "- Finding: ") && printed == "" {
			t.Errorf("%s: no command prints anything", name)
		}
		for _, cited := range regexp.MustCompile("audit ID `(.*?)`").FindAllStringSubmatch(markdown, -1) {
			if !strings.Contains(printed, `"auditID":"`+cited[1]+`"`) {
				t.Errorf("%s: no command prints the event %s", name, cited[1])
			}
		}
	}
}

func TestBugReportsCommandsShowTheLie(t *testing.T) {
	binary := build(t)
	lie := replayed(t, binary, "lying-plan").Findings[0]
	markdown := replay(t, binary, recording(t, "lying-plan"), "markdown")
	commands := checkCommand.FindAllStringSubmatch(string(markdown), -1)
	if len(commands) != 2 {
		t.Fatalf("want a grep and a jq command in:\n%s", markdown)
	}
	cited, listed := run(t, commands[0][1]), run(t, commands[1][1])
	for _, e := range lie.Evidence {
		if e.AuditID != "" && (!strings.Contains(cited, e.AuditID) || !strings.Contains(listed, e.AuditID)) {
			t.Errorf("audit event %s is not shown by both commands:\n%s", e.AuditID, listed)
		}
	}

	object := lie.Objects[0]
	info, _ := object.Kind.Info()
	created := func(name string) string { return "\tcreate\t" + info.Resource + "\t" + name + "\t201" }
	if strings.Contains(listed, created(object.Name)) {
		t.Errorf("the object was created:\n%s", listed)
	}
	// Asked about an object that was created, the same command must say so.
	const honest = "olm-operator-serviceaccount"
	control := strings.Replace(commands[1][1], `"`+info.Resource+`","`+object.Name+`"`, `"clusterrolebindings","`+honest+`"`, 1)
	if out := run(t, control); !strings.Contains(out, "\tcreate\tclusterrolebindings\t"+honest+"\t201") {
		t.Errorf("the command overlooks a create:\n%s", out)
	}
}

func TestTheFailOnRecipe(t *testing.T) {
	binary := build(t)
	for _, c := range []struct {
		recording, namespace string
		status               int
	}{{"upgrade-drops-rule", "edge", 1}, {"upgrade-drops-rule", "olm", 0}, {"finalizers", "caches", 1}, {"healthy", "widgets", 0}, {"pruned-binding", "meshs", 0}} {
		cmd := harness.Isolated(binary, "replay", "--namespace", c.namespace, "--grace", "10s", "--fail-on", "rbac-regression,missing-permission", recording(t, c.recording))
		if out := reportOf(t, cmd); cmd.ProcessState.ExitCode() != c.status {
			t.Errorf("%+v: %v\n%s", c, cmd.ProcessState, out)
		}
	}
}

func TestADaemonExplainsAsItsFilesDo(t *testing.T) {
	binary, logs := build(t), hostileInput(t)
	daemon := harness.StartDaemon(t, binary, "run", "--silent-after=0", "--state-dir", t.TempDir(), logs)
	daemon.AwaitOK(t, "/-/ready")
	for _, target := range []string{"crb/shop", "sa/shop/operator"} {
		want := string(harness.Output(t, harness.Isolated(binary, "explain", target, logs)))
		if !strings.Contains(want, "History of") || !strings.Contains(want, "deleted by "+hostileUser) {
			t.Fatalf("%s:\n%s", target, want)
		}
		harness.Await(t, time.Minute, "the same explanation", func() error {
			if got, err := harness.Isolated(binary, "explain", "--daemon", daemon.Address, target).CombinedOutput(); string(got) != want {
				return errors.Join(err, errors.New(cmp.Diff(want, string(got))))
			}
			return nil
		})
	}
}

// Every deed in these logs is a person's, so people stand in claims' reasons too, where there may be no finding.
func TestRedactionLeavesNobodyInAnyFormat(t *testing.T) {
	binary := build(t)
	people := strings.NewReplacer(
		`"username":"admin"`, `"username":"zelda-admin"`,
		`"username":"system:serviceaccount:olm:olm-operator-serviceaccount"`, `"username":"oidc:Zelda Installer"`,
		`"username":"system:serviceaccount:gitops:application-controller"`, `"username":"zelda@example.test"`,
	)
	for _, name := range []string{"healthy", "pruned-binding", "role-edited", "scope-widened"} {
		dir := filepath.Join(t.TempDir(), "home", "zelda", "logs")
		harness.WriteFile(t, filepath.Join(dir, "ip-10-9-8-7-audit.log"), []byte(people.Replace(run(t, "gzip -dcf "+name+"/audit/*"))))
		harness.Check(t, os.CopyFS(dir, os.DirFS(filepath.Join(recording(t, name), "objects"))))
		var r verdict.Report
		harness.Check(t, json.Unmarshal(replay(t, binary, dir, "json"), &r))
		if !slices.ContainsFunc(r.Claims, func(c verdict.Claim) bool { return strings.Contains(c.Reason, "Zelda") }) {
			t.Fatalf("%s: no claim names a person", name)
		}
		for _, format := range []string{"text", "json", "html", "markdown"} {
			out := reportOf(t, harness.Isolated(binary, "replay", "--redact", "--output", format, dir))
			if left := regexp.MustCompile(`(?i).{0,60}(zelda|10.9.8.7).{0,20}`).Find(out); left != nil {
				t.Errorf("%s as %s: %s", name, format, bytes.TrimSpace(left))
			}
		}
	}
}
