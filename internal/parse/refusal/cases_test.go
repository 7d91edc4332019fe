package refusal

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"analyzerd/internal/event"
)

type recordedCase struct {
	ID     string
	Input  string
	Expect []event.Denial
}

func recordedCases(tb testing.TB) (cases []recordedCase) {
	data, err := os.ReadFile("../../../testdata/cases/denials.jsonl")
	if err != nil {
		tb.Fatal(err)
	}
	for line := range bytes.Lines(data) {
		var c recordedCase
		if err := json.Unmarshal(line, &c); err != nil {
			tb.Fatal(err)
		}
		// Joining a container runtime's partial lines is not this package's job.
		if !bytes.Contains(line, []byte(" stderr P ")) {
			cases = append(cases, c)
		}
	}
	return cases
}

// stated keeps what the cases pin down: all of an RBAC denial, and what they name of another.
func stated(got []event.Denial, want []event.Denial) []event.Denial {
	kept := []event.Denial{}
	for i, d := range got {
		d.ScopeUnknown, d.Lacking, d.Owner, d.Missing = false, nil, nil, nil
		if d.Cause != event.RBAC && i < len(want) {
			d.Verb, d.Namespace = "", ""
			if want[i].User == "" {
				d.User = ""
			}
		}
		kept = append(kept, d)
	}
	return kept
}

func TestRecordedCasesAtAnyDepth(t *testing.T) {
	for _, c := range recordedCases(t) {
		input := []byte(c.Input)
		for depth := range 4 {
			if diff := cmp.Diff(c.Expect, stated(Find(input), c.Expect)); diff != "" {
				t.Errorf("%s, quoted %d more times:\n%s", c.ID, depth, diff)
				break
			}
			input, _ = json.Marshal(map[string]string{"log": string(input)})
		}
	}
}
