// Package docs_test holds the manual against the program.
package docs_test

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"analyzerd/e2e/harness"
	"analyzerd/internal/cli"
)

var (
	repository = os.DirFS("../..")
	block      = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```")
	call       = regexp.MustCompile("(?m)(?:^|[|`$] ?)(?:bin/)?analyzerd ([a-z]+[^|`#>\n]*)")
	flag       = regexp.MustCompile(`\s(--[a-z][a-z.-]*)`)
	// elsewhere matches the commands that need a cluster, a broker or a daemon, or that do not end.
	elsewhere = regexp.MustCompile(`--(kube|kafka|daemon|server)|analyzerd (collect|run|forward)|/var/log`)
	local     = regexp.MustCompile(`^(\$ )?(bin/analyzerd|analyzerd|tar) `)
)

func pages(t *testing.T) map[string]string {
	all := map[string]string{}
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/*/*.md"} {
		names, _ := fs.Glob(repository, pattern)
		for _, name := range names {
			text, err := fs.ReadFile(repository, name)
			harness.Check(t, err)
			all[name] = strings.ReplaceAll(string(text), "\\\n", "")
		}
	}
	return all
}

// shell runs commands in a folder like a clone in which a reader has collected a plain cluster's audit log.
func shell(t *testing.T) func(command string) string {
	dir, binary := t.TempDir(), harness.Build(t)
	testdata := filepath.Join(harness.Root(t), "testdata")
	harness.Check(t, os.Symlink(testdata, filepath.Join(dir, "testdata")))
	harness.Check(t, os.Symlink(filepath.Dir(binary), filepath.Join(dir, "bin")))
	harness.Check(t, os.CopyFS(filepath.Join(dir, "evidence", "cp-1"), os.DirFS(filepath.Join(testdata, "recordings", "pruned-binding", "audit"))))
	return func(command string) string {
		cmd := harness.Isolated("sh", "-c", `PATH="$PWD/bin:$PATH"; `+command)
		var complaints bytes.Buffer
		cmd.Dir, cmd.Stderr = dir, &complaints
		out, err := cmd.Output()
		if err != nil && cmd.ProcessState.ExitCode() != 1 {
			t.Errorf("%s: %v: %s", command, err, &complaints)
		}
		return string(out)
	}
}

func TestTheCommandsThatCanRunHereDo(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("the commands are a shell's")
	}
	run, ran := shell(t), 0
	for name, text := range pages(t) {
		for _, found := range block.FindAllStringSubmatch(text, -1) {
			switch kind, body := found[1], found[2]; {
			case kind == "console":
				command, want, _ := strings.Cut(strings.TrimPrefix(body, "$ "), "\n")
				if got := run(command); !strings.HasPrefix(got, want) {
					t.Errorf("%s: %s prints\n%s", name, command, got)
				}
			case kind == "text" && name == "README.md":
				got := run("analyzerd replay testdata/recordings/pruned-binding")
				for line := range strings.Lines(body) {
					if strings.TrimSpace(line) != "..." && !strings.Contains(got, line) {
						t.Errorf("the demo does not print %q", line)
					}
				}
			case kind == "yaml" && regexp.MustCompile(`^(state-dir|silences):`).MatchString(body):
				run("cat > config.yaml <<'END'\n" + body + "END\nanalyzerd replay --config config.yaml evidence")
			case kind == "sh":
				for line := range strings.Lines(body) {
					if local.MatchString(line) && !elsewhere.MatchString(line) {
						run(line)
						ran++
					}
				}
			}
		}
	}
	if verdict := run("bin/analyzerd replay evidence"); ran < 8 || !strings.Contains(verdict, "deleted by gitops/application-controller") {
		t.Errorf("%d commands ran, and the README's gives\n%s", ran, verdict)
	}
}

func help(t *testing.T, command string) string {
	var out bytes.Buffer
	if cli.Run(t.Context(), []string{command, "--help"}, nil, &out, &out) != 0 {
		t.Errorf("analyzerd %s: %s", command, &out)
	}
	return out.String()
}

func TestTheOtherCommandsHaveTheirFlags(t *testing.T) {
	for name, text := range pages(t) {
		code := strings.Join(regexp.MustCompile("(?s)```.*?```|`[^`]+`").FindAllString(text, -1), "\n")
		for _, found := range call.FindAllStringSubmatch(code, -1) {
			usage := help(t, strings.Fields(found[1])[0])
			for _, used := range flag.FindAllStringSubmatch(found[1], -1) {
				if !strings.Contains(usage, used[1]+" ") {
					t.Errorf("%s: analyzerd %s: there is no %s", name, found[1], used[1])
				}
			}
		}
	}
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	all, notInAnchors := pages(t), regexp.MustCompile(`[^\w -]`)
	for name, text := range all {
		for _, link := range regexp.MustCompile(`\]\(([^)#:]*)#?([^):]*)\)`).FindAllStringSubmatch(text, -1) {
			target := name
			if link[1] != "" {
				target = path.Join(path.Dir(name), link[1])
			}
			_, err := fs.Stat(repository, target)
			found := link[2] == ""
			for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(all[target], -1) {
				found = found || strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-") == link[2]
			}
			if err != nil || !found {
				t.Errorf("%s: %s leads nowhere", name, link[0])
			}
		}
	}
}
