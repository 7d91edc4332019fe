package object

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"analyzerd/internal/parse/jscan"
)

const (
	// mostQuoted bounds a message that is kept, and mostScreened the part of it that is searched for credentials.
	mostQuoted   = 700
	mostScreened = 4 * mostQuoted
	withheld     = "[withheld]"
)

// screen replaces what a pattern finds, except for its first group.
type screen struct {
	pattern *regexp.Regexp
	// only limits it to the messages, and the finds, for which it holds. It may be nil.
	only func(message, found string) bool
}

// An installer passes on what the API server or a webhook told it, and those may echo the object that they refused.
var screens = sync.OnceValue(func() []screen {
	aboutSecret := func(message, _ string) bool { return strings.Contains(strings.ToLower(message), "secret") }
	return []screen{
		// A body has no end that can be found in a message, so all that follows goes.
		{pattern: regexp.MustCompile(`()(?:\{\\*"|\bmap\[\w|\b[a-z]\w*\.[A-Z]\w*\{|-----BEGIN |\b(?:stringData|data)\\*"? ?: ?[{\[]).*`)},
		{pattern: regexp.MustCompile(`(error found in #\d+ byte of ).*`)},
		{pattern: regexp.MustCompile(`(?i)((?:invalid|unsupported|duplicate) value: )"(?:[^"\\]|\\.)*"?`), only: aboutSecret},
		{pattern: regexp.MustCompile(`()(?:\beyJ[\w-]{8,}[\w.-]*|\bsha256~[\w-]+)`)},
		{pattern: regexp.MustCompile(`(\b(?:[Bb]earer|Basic) )[\w.~+/=-]{8,}`)},
		{pattern: regexp.MustCompile(`(://)[^/@ ]+@`)},
		{pattern: regexp.MustCompile(`(?i)((?:password|passwd|token|secret|api_?key|signature|credential)=|(?:password|passwd|token|api_?key)\\*"?: ?)(?:"[^"]*"?|[^ ,&]+)`)},
		// The hashes in OLM's names are shorter, and image digests have no capitals.
		{pattern: regexp.MustCompile(`()(?:[A-Za-z0-9+]{48,}=*|[A-Za-z0-9+/]{14,}==?(?:\B|$))`), only: func(_, found string) bool { return strings.ContainsFunc(found, unicode.IsUpper) }},
	}
})

// message reads an installer's words, of any length, as text that is safe to keep and to show.
func (d *decoder) message() string { return quotable(d.scan.Text()) }

// quotes remembers screened messages: an installer repeats itself with every write of a status.
var quotes = sync.Pool{New: func() any { return new(jscan.Memo[string]) }}

func quotable(raw []byte) string {
	if len(raw) == 0 {
		return ""
	}
	memo := quotes.Get().(*jscan.Memo[string])
	defer quotes.Put(memo)
	slot, known := memo.Find(raw)
	if !known {
		slot.Value = screened(raw)
		slot.Keep(raw)
	}
	return slot.Value
}

func screened(raw []byte) string {
	cut := len(raw) > mostScreened
	text := jscan.Valid(raw[:min(len(raw), mostScreened)])
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) }), " ")
	// Reports take what is in backquotes for a command of their own.
	text = strings.ReplaceAll(text, "`", "'")
	for _, s := range screens() {
		message := text
		text = s.pattern.ReplaceAllStringFunc(message, func(found string) string {
			if s.only != nil && !s.only(message, found) {
				return found
			}
			return s.pattern.ReplaceAllString(found, "${1}"+withheld)
		})
	}
	if cut || len(text) > mostQuoted {
		text = strings.ToValidUTF8(text[:min(len(text), mostQuoted)], "") + "…"
	}
	return text
}
