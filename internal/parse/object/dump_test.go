package object

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"analyzerd/internal/event"
)

// outcome is what a dump gave, with its listings as "Kind namespace".
type outcome struct {
	Objects                  []*event.Object
	Listings, Holes, Notices []string
	lines                    []int64
}

func readAll(tb testing.TB, r io.Reader) (out outcome, err error) {
	tb.Helper()
	var tallied int64
	err = ReadDump(r, event.Event{Cluster: "c", Time: ten, Place: event.Place{Source: "dump"}}, func(e event.Event) error {
		switch {
		case e.Cluster != "c" || e.Time != ten || e.Place.Source != "dump" || tallied > 0:
			tb.Fatalf("stray event %+v", e)
		case e.Sighting != nil && len(out.Listings) == 0:
			out.Objects, out.lines = append(out.Objects, e.Sighting.Object), append(out.lines, e.Place.Line)
		case e.Hole != nil:
			out.Holes = append(out.Holes, fmt.Sprintf("%d: %s", e.Place.Line, e.Hole.Reason))
		case e.Listing != nil && e.Listing.Since == ten && len(out.Holes) == 0:
			out.Listings = append(out.Listings, strings.TrimSpace(string(e.Listing.Kind)+" "+e.Listing.Namespace))
		case e.Notice != nil:
			out.Notices = append(out.Notices, e.Notice.Key)
		case e.Tally != nil:
			tallied = e.Tally.Records
		default:
			tb.Fatalf("event out of turn: %+v", e)
		}
		return nil
	})
	if tallied != int64(len(out.Objects)) {
		tb.Fatalf("tallied %d of %d objects", tallied, len(out.Objects))
	}
	return out, err
}

func read(tb testing.TB, text string) outcome {
	tb.Helper()
	out, err := readAll(tb, strings.NewReader(text))
	if err != nil {
		tb.Fatal(err)
	}
	return out
}

func recorded(tb testing.TB, name string) string {
	data, err := os.ReadFile(filepath.Join("../../../testdata/recordings", name))
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

func asJSON(tb testing.TB, text string) string {
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

func TestEverySpellingOfADumpReadsAlike(t *testing.T) {
	for _, name := range []string{"healthy/objects/csvs.yaml", "pruned-binding/objects/csvs.yaml", "healthy-old-olm/objects/installplans.yaml", "stale-owner/objects/rbac.yaml"} {
		text := recorded(t, name)
		want := read(t, text)
		if items := strings.Count(text, "\n- "); len(want.Objects) != items || want.Holes != nil {
			t.Fatalf("%s: %d of %d items, holes %v", name, len(want.Objects), items, want.Holes)
		}
		var indented bytes.Buffer
		_ = json.Indent(&indented, []byte(asJSON(t, text)), "", "    ")
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		head, rest, _ := strings.Cut(text, "items:")
		items, tail, _ := strings.Cut(rest, "\nkind: List")
		for spelling, variant := range map[string]string{
			"JSON":           asJSON(t, text),
			"indented JSON":  "\ufeff" + indented.String(),
			"CRLF":           strings.ReplaceAll(text, "\n", "\r\n"),
			"UTF-16":         wide,
			"blank lines":    "# saved\n---\n" + strings.ReplaceAll(text, "\n", "\n\n") + "...\n",
			"indented paste": "    " + strings.ReplaceAll(text, "\n", "\n    "),
			"indented items": head + "items:" + strings.ReplaceAll(items, "\n", "\n  ") + "\nkind: List" + tail,
		} {
			if diff := cmp.Diff(want, read(t, variant), cmp.Comparer(func(_, _ []int64) bool { return true }), cmp.AllowUnexported(outcome{})); diff != "" {
				t.Errorf("%s as %s:\n%.2000s", name, spelling, diff)
			}
		}
	}
}

const account = "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: a\n  namespace: ns\n"

func listOfYAML(items ...string) string {
	text := "apiVersion: v1\nitems:\n"
	for _, item := range items {
		text += "- " + strings.ReplaceAll(strings.TrimSpace(item), "\n", "\n  ") + "\n"
	}
	return text + "kind: List\nmetadata:\n  resourceVersion: \"\"\n"
}

func TestShapesOfDumps(t *testing.T) {
	one := asJSON(t, account)
	const kindless = `{"metadata":{"name":"a","namespace":"n"}}`
	laughs := "kind: Role\nrules:\n- &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		laughs += fmt.Sprintf("- &a%d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 8))
	}
	for name, c := range map[string]struct {
		text  string
		lines []int64
		holes []string
	}{
		"documents":          {text: account + "---\n---\nkind: Pod\n---\n" + account, lines: []int64{1, 10}},
		"list":               {text: listOfYAML(account, account), lines: []int64{3, 8}},
		"after a warning":    {text: "Warning: old: use v2\n" + account, lines: []int64{2}},
		"empty list":         {text: "apiVersion: v1\nitems: []\nkind: List\n"},
		"YAML array":         {text: "- kind: ServiceAccount\n  metadata: {name: 1e5, namespace: n}\n", lines: []int64{1}},
		"JSON array":         {text: "[\n" + one + ",\n\n" + one + "]", lines: []int64{2, 4}},
		"JSON lines":         {text: one + "\n" + one + "\n", lines: []int64{1, 2}},
		"typed JSON list":    {text: `{"items":[` + kindless + `],"kind":"RoleList"}`, lines: []int64{1}},
		"typed YAML list":    {text: "items:\n- metadata:\n    name: a\n    namespace: n\nkind: RoleList\n", lines: []int64{2}},
		"another group":      {text: strings.Replace(account, "v1", "iam.example.com/v1", 1)},
		"alias":              {text: "kind: Role\nmetadata:\n  name: &x a\n  namespace: *x\n", lines: []int64{1}},
		"no kind":            {text: `{"items":[` + kindless + `],"kind":"List"}`, holes: []string{"1: an item has no kind"}},
		"no namespace":       {text: "kind: Role\nmetadata:\n  name: a\n", lines: []int64{1}},
		"broken item":        {text: listOfYAML(account, "kind: [", account), lines: []int64{3, 9}, holes: []string{"8: invalid YAML"}},
		"broken JSON":        {text: "[" + one + ",\n}", lines: []int64{1}, holes: []string{"1: invalid JSON"}},
		"cut JSON":           {text: `{"items":[` + one + "," + one[:20], lines: []int64{1}, holes: []string{"1: the dump is cut short"}},
		"cut YAML":           {text: strings.Split(listOfYAML(account, account), "kind: List")[0], lines: []int64{3}, holes: []string{"8: the dump is cut short"}},
		"cut plan":           {text: "items:\n- kind: InstallPlan\n  metadata: {name: p, namespace: n}\n", lines: []int64{2}, holes: []string{"2: the dump is cut short"}},
		"aliases":            {text: laughs, holes: []string{"1: " + errAliases.Error()}},
		"nesting":            {text: "rules: " + strings.Repeat("[", 99) + strings.Repeat("]", 99), holes: []string{"1: " + errTooDeep.Error()}},
		"merge key":          {text: "rules:\n- &r {verbs: [get]}\n- <<: *r\n", holes: []string{"1: " + errMergeKey.Error()}},
		"huge YAML item":     {text: listOfYAML("data: "+strings.Repeat("x", MaxBytes), account), lines: []int64{4}, holes: []string{"3: " + errTooLarge.Error()}},
		"huge JSON item":     {text: `["` + strings.Repeat("x", MaxBytes+1<<20) + `"]`, holes: []string{"1: " + errTooLarge.Error()}},
		"huge YAML evidence": {text: "rules: [" + strings.Repeat("x,", maxYAMLEvidence) + "]", holes: []string{"1: " + errTooMuchYAML.Error()}},
	} {
		if got := read(t, c.text); !slices.Equal(got.lines, c.lines) || !slices.Equal(got.Holes, c.holes) {
			t.Errorf("%s: objects on lines %v, holes %q", name, got.lines, got.Holes)
		}
	}
}

func TestACutDumpSaysNothingFalse(t *testing.T) {
	text := recorded(t, "pruned-binding/objects/rbac.yaml")
	const binding = "\n- apiVersion: rbac.authorization.k8s.io/v1\n  kind: RoleBinding"
	_, text, _ = strings.Cut(text, binding)
	text = "apiVersion: v1\nitems:" + binding + text
	for _, text := range []string{text, asJSON(t, text)} {
		whole := read(t, text)
		if len(whole.Listings) == 0 {
			t.Fatal("the whole dump covers nothing")
		}
		for end := len(text) - len("\nmetadata:\n  resourceVersion: \"\"\n"); end > 0; end -= 211 {
			got := read(t, text[:end])
			if got.Listings != nil || len(got.Objects) > 0 && !cmp.Equal(got.Objects, whole.Objects[:len(got.Objects)]) {
				t.Fatalf("cut after %q: listings %v, or an object that differs", text[max(0, end-80):end], got.Listings)
			}
		}
	}
}

func TestErrorsOfTheReaderAndTheSink(t *testing.T) {
	broken := errors.New("broken")
	text := recorded(t, "healthy/objects/rbac.yaml")
	for _, text := range []string{text, asJSON(t, text), listOfYAML(strings.Replace(account, "name: a", "name: default", 1))} {
		got, err := readAll(t, io.MultiReader(strings.NewReader(text), iotest.ErrReader(broken)))
		if !errors.Is(err, broken) || got.Listings != nil || len(got.Objects) == 0 {
			t.Errorf("a failing reader: %v, %d objects, listings %v", err, len(got.Objects), got.Listings)
		}
		calls := 0
		err = ReadDump(strings.NewReader(text), event.Event{}, func(event.Event) error { calls++; return broken })
		if !errors.Is(err, broken) || calls != 1 {
			t.Errorf("a failing sink: %v after %d calls", err, calls)
		}
	}
}

func TestLooksLikeDump(t *testing.T) {
	for text, want := range map[string]bool{
		account: true, "# mine\n---\n" + account: true, "[\n" + asJSON(t, account): true, listOfYAML(account): true,
		"Warning: v1 Endpoints is deprecated\n" + listOfYAML(account):          true,
		"$ kubectl get sa -o json\n" + asJSON(t, account):                      false,
		`{"kind":"Event","apiVersion":"audit.k8s.io/v1"}`:                      false,
		`{"level":"info","kind":"Widget"}`:                                     false,
		`{"kind":"Widget","level":"error","msg":"failed"}`:                     false,
		`{"kind":"Status","apiVersion":"v1","metadata":{},"status":"Failure"}`: false,
		"kind: Status\nmessage: pods is forbidden\nmetadata: {}\n":             false,
	} {
		if LooksLikeDump([]byte(text)) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func FuzzReadDump(f *testing.F) {
	for _, text := range []string{account, listOfYAML(account, account), recorded(f, "lying-plan/objects/installplans.yaml")[:3000]} {
		f.Add(text)
	}
	f.Add(asJSON(f, listOfYAML(account)))
	for _, c := range bodies {
		text, _ := yaml.JSONToYAML([]byte(c.json))
		f.Add(listOfYAML("kind: " + string(c.want.Kind) + "\n" + string(text)))
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := read(t, text)
		for i, object := range got.Objects {
			if _, followed := object.Kind.Info(); !followed || object.Name == "" || got.lines[i] < 1 {
				t.Fatalf("line %d: %+v", got.lines[i], object)
			}
		}
	})
}

func BenchmarkReadDump(b *testing.B) {
	text := recorded(b, "healthy/objects/csvs.yaml")
	for name, text := range map[string]string{"yaml": text, "json": asJSON(b, text)} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				read(b, text)
			}
		})
	}
}

func TestYAMLKeepsWriteTimesAndStepGroups(t *testing.T) {
	const dump = `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  managedFields:
  - fieldsV1:
      f:rules: {}
    time: "2026-03-04T10:15:30Z"
  name: a
---
apiVersion: operators.coreos.com/v1alpha1
kind: InstallPlan
metadata: {name: p, namespace: n}
status:
  plan:
  - resource:
      group: example.test
      kind: Role
      name: r
  - resource: {group: operators.coreos.com, kind: BundleSecret, name: s}
`
	var got []*event.Object
	err := ReadDump(strings.NewReader(dump), event.Event{}, func(e event.Event) error {
		if e.Sighting != nil {
			got = append(got, e.Sighting.Object)
		}
		return nil
	})
	want := []*event.Object{
		{Ref: event.RefTo(event.ClusterRole, "", "a"), Written: 1772619330000000},
		{Ref: event.RefTo(event.InstallPlan, "n", "p"), Plan: &event.Plan{Steps: []event.Step{{Group: "example.test", Kind: event.Role, Name: "r"}, {Kind: event.Secret, Name: "s"}}}},
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}
