package object

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func FuzzQuotable(f *testing.F) {
	f.Add([]byte("failed:\n\x1b[31m`rm` Bearer abcdefgh12345 \xff"))
	f.Add([]byte(strings.Repeat("é ", mostScreened)))
	f.Fuzz(func(t *testing.T, raw []byte) {
		text := quotable(raw)
		if !utf8.ValidString(text) || len(text) > mostQuoted+len("…") || strings.Contains(text, "`") || strings.ContainsFunc(text, unicode.IsControl) {
			t.Errorf("%q is not one short line of text", text)
		}
	})
}
