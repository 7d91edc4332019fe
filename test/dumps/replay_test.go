// Package dumps_test replays objects as installers write them, from the text to the report.
package dumps_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"analyzerd/internal/cli"
	"analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/verdict"
)

type dump struct {
	name    string
	objects []string
	// want is the Brief of the findings, and says a part of the report.
	want, says string
}

func replayEach(t *testing.T, dumps []dump) {
	for _, d := range dumps {
		t.Run(d.name, func(t *testing.T) {
			var out, complaints bytes.Buffer
			cli.Run(t.Context(), []string{"replay", "--output=json", "-"}, strings.NewReader(strings.Join(d.objects, "\n---\n")+"\n"), &out, &complaints)
			var report verdict.Report
			if err := json.Unmarshal(out.Bytes(), &report); err != nil {
				t.Fatal(err, complaints.String())
			}
			if got := scenetest.Brief(report.Findings); got != d.want || !strings.Contains(out.String(), d.says) || strings.Contains(out.String(), secret) {
				t.Errorf("got %q, want %q with %q and no secret:\n%s", got, d.want, d.says, &out)
			}
		})
	}
}

// secret is planted where installers keep or echo such values.
const secret = "hunter2-hunter2"
