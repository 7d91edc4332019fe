package daemon

import (
	"slices"
	"strings"
	"testing"

	"analyzerd/internal/verdict"
)

func TestAStoryKeepsItsID(t *testing.T) {
	var stories []story
	for _, step := range []struct{ what, findings, want string }{
		{"it begins", "m:x", "m"},
		{"others join", "a:x m:x z:x", "m"},
		{"the first resolves", "a:x z:x", "m"},
		{"its cause is corrected", "a:y z:y", "m"},
		{"it splits", "a:y z:w", "m z"},
		{"the first comes back for another cause", "a:y m:v z:w", "a m z"},
	} {
		var findings []verdict.Finding
		for finding := range strings.FieldsSeq(step.findings) {
			id, cause, _ := strings.Cut(finding, ":")
			findings = append(findings, verdict.Finding{ID: id, Story: cause, State: verdict.Open})
		}
		stories = storiesOf(findings, stories)
		var ids []string
		for _, s := range stories {
			ids = append(ids, s.id)
		}
		if !slices.Equal(ids, strings.Fields(step.want)) {
			t.Errorf("when %s, the ids are %v, want %s", step.what, ids, step.want)
		}
	}
}
