package parse

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"analyzerd/internal/event"
)

const (
	pastedRole = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: r\nrules:\n- verbs: [get]\n"
	klogStart  = "E0304 10:00:00.000000       1 reflector.go:147] Failed to watch *v1.Secret: failed to list *v1.Secret: "
)

func readPasted(t testing.TB, r io.Reader, from Origin) (events []event.Event, err error) {
	_, err = Read(t.Context(), r, from, Options{Pasted: true}, func(batch []event.Event) error {
		events = append(events, batch...)
		return nil
	})
	return events, err
}

// gist lists objects, denials and holes with their lines.
func gist(t testing.TB, input string, from Origin) (all []string) {
	t.Helper()
	events, err := readPasted(t, strings.NewReader(input), from)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range events {
		switch {
		case e.Sighting != nil:
			all = append(all, fmt.Sprintf("%d %s, %d rules", e.Place.Line, e.Sighting.Object.Ref, len(e.Sighting.Object.Rules)))
		case e.Logged != nil:
			all = append(all, fmt.Sprintf("%d %s %s %s", e.Place.Line, e.Logged.Cause, e.Logged.Verb, e.Logged.Resource))
		case e.Hole != nil:
			all = append(all, fmt.Sprintf("%d %s", e.Place.Line, e.Hole.Reason))
		}
	}
	return all
}

func TestPastedObjects(t *testing.T) {
	role := func(line int) string { return fmt.Sprint(line, " ClusterRole r, 1 rules") }
	fenced := "```yaml\n" + pastedRole + "```\n"
	indented := func(s string) string { return "    " + strings.ReplaceAll(strings.TrimSpace(s), "\n", "\n    ") + "\n" }
	const asJSON = `{"kind":"ClusterRole","metadata":{"name":"r"},"rules":[{"verbs":["get"]}]}`
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"a fence":          {fenced, []string{role(2)}},
		"in a list item":   {"1. Apply\n" + indented(fenced) + "2. Wait", []string{role(3)}},
		"a bug report":     {"It fails:\n```\n" + klogStart + refused + "\n```\nWith\n" + fenced + "Why?", []string{role(7), "3 rbac list secrets"}},
		"from a page":      {strings.ReplaceAll("$ oc get x\n"+pastedRole, " ", "\u00a0"), []string{role(2)}},
		"a page alone":     {strings.ReplaceAll(pastedRole, " ", "\u00a0"), []string{role(1)}},
		"colours":          {"\x1b[32mme@host\x1b[0m:~$ k get x\n" + pastedRole, []string{role(2)}},
		"CRLF":             {strings.ReplaceAll("\ufeffSee\n"+fenced, "\n", "\r\n"), []string{role(3)}},
		"JSON":             {"~~~json\n" + pretty(asJSON) + "\n~~~", []string{role(2)}},
		"a session":        {"$ kubectl get -o yaml\n" + pastedRole + "me@host:~$ k get -o json\n" + asJSON + "\n[me@host x]# ", []string{role(2), role(9)}},
		"root's session":   {"# oc get x\n" + pastedRole + "# oc -n a get y\n" + pastedRole, []string{role(2), role(9)}},
		"no first prompt":  {pastedRole + "PS C:\\> kubectl get x\n" + pastedRole, []string{role(1), role(8)}},
		"after a table":    {"NAME   AGE\nr      1d\n$ cat r.yaml\n" + pastedRole, []string{role(4)}},
		"a remark":         {"kubectl get x\n" + pastedRole + "\nAny idea?\n", []string{role(2)}},
		"an error":         {"$ oc get x\n" + pastedRole + "Error from server (Forbidden): " + refused, []string{role(2), "8 rbac list secrets"}},
		"a comment":        {"```\n" + strings.Replace(pastedRole, "rules", "# kubectl get it\nrules", 1), []string{role(2)}},
		"a stray line":     {strings.Replace(fenced, "rules", "\nsnipped here\nrules", 1) + fenced, []string{"2 invalid YAML", role(12)}},
		"a kind not used":  {"```\nkind: Pod\nmetadata: {}\nstatus:\n  message: '" + refused + "'\n```", []string{"5 rbac list secrets"}},
		"an example":       {strings.Replace(pastedRole, "rules", "description: |\n"+indented(fenced)+"rules", 1), []string{role(1)}},
		"printed by a log": {klogStart + "applying\n" + fenced, nil},
		"only printed":     {"applying:\n" + pastedRole, nil},
	} {
		if got := gist(t, c.text, origin); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
	if got := gist(t, fenced, Origin{Pod: event.Pod{Namespace: "a", Name: "b"}}); got != nil {
		t.Errorf("a pod printed %q", got)
	}
}

func TestAPasteThatBreaksOffShowsNoObject(t *testing.T) {
	broken := errors.New("broken")
	events, err := readPasted(t, io.MultiReader(strings.NewReader("```\n"+pastedRole), iotest.ErrReader(broken)), origin)
	if o := sum(events); !errors.Is(err, broken) || o.Sightings != 0 || len(o.Holes) != 1 {
		t.Errorf("%v, %+v", err, o)
	}
}

func atColumn(line string, width int) (lines []string) {
	for part := range slices.Chunk([]byte(line), width) {
		lines = append(lines, string(part))
	}
	return lines
}

func atSpaces(line string, width int) []string {
	words := strings.Fields(line)
	lines := []string{words[0]}
	for _, word := range words[1:] {
		if last := &lines[len(lines)-1]; len(*last)+1+len(word) <= width {
			*last += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

func TestWrappedRefusalsReadAsWholeOnes(t *testing.T) {
	wrappers := map[string]func(string, int) []string{
		"terminal": atColumn,
		"page":     atSpaces,
		"padded": func(line string, width int) []string {
			return strings.Split(strings.Join(atColumn(line, width), "  \n"), "\n")
		},
		"trimmed": func(line string, width int) []string {
			lines := atColumn(line, width)
			for i := range lines {
				lines[i] = strings.TrimRight(lines[i], " ") + "\r"
			}
			return lines
		},
	}
	for _, message := range []string{
		klogStart + refused,
		`{"level":"error","ts":"2026-03-04T10:00:00Z","msg":"sync failed","error":` + quote(refused) + `}`,
		`2026-03-04T10:00:00Z ERROR sync: secrets "a" is forbidden: cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on: , <nil>`,
		"Error from server (Forbidden): " + refused,
	} {
		want := read(t, message, origin).Logged[0]
		for name, wrap := range wrappers {
			for width := 60; width < 220; width++ {
				lines := wrap(message, width)
				events, _ := readPasted(t, strings.NewReader("$ kubectl logs x\n"+text(lines...)+"\n"+text(lines...)), origin)
				got := sum(events).Logged
				if len(got) != 2 {
					t.Fatalf("%s at %d: %d denials in\n%s", name, width, len(got), text(lines...))
				}
				for i, e := range got {
					first := int64(2 + i*(len(lines)+1))
					if diff := cmp.Diff(want.Logged, e.Logged); diff != "" || e.Time != want.Time || e.Place.Line < first || e.Place.Line >= first+int64(len(lines)) {
						t.Fatalf("%s at %d: %v at %v in\n%s%s", name, width, e.Place, e.Time.UTC(), text(lines...), diff)
					}
				}
			}
		}
	}
}

func TestLinesThatWereNotWrappedStayApart(t *testing.T) {
	input := text(refused, refused, "failed to list pods: timeout", "Failed to watch *v1.Secret: unknown (get secrets)",
		"and then the controller gave up on that attempt too", `pods "a" is forbidden: exceeded quota: q`)
	want := []string{"1 rbac list secrets", "2 rbac list secrets", "4 rbac watch secrets", "6 quota  pods"}
	if got := gist(t, input, origin); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
