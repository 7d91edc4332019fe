package metric

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestLabelsAreBoundedAndStayDistinct(t *testing.T) {
	long, seen := strings.Repeat("é", MaxLabel), map[string]bool{}
	for _, text := range []string{long + "a", long + "b", "x" + long, "a\xff", "a\xfe", "a\n", "a\x1b[2J", "a"} {
		label := bound(text)
		if len(label) > MaxLabel || !utf8.ValidString(label) || strings.ContainsFunc(label, unicode.IsControl) || seen[label] {
			t.Errorf("%q became %q", text, label)
		}
		seen[label] = true
	}
	if !seen["a"] {
		t.Error("a plain label was changed")
	}
}

func TestALongSentenceEndsAfterAWord(t *testing.T) {
	if got := bound(Sentence(strings.Repeat("déjà ", MaxLabel))); !strings.HasSuffix(got, " déjà …") {
		t.Errorf("got %q", got)
	}
}
