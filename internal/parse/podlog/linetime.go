package podlog

import (
	"bytes"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/jscan"
	"analyzerd/internal/parse/refusal"
)

// prefixWords is how many words may precede a logger's own line: those of stern, journald and the like.
const prefixWords = 6

// TimeOf returns the time that a line states for itself, or 0. It is guessed if the line has
// no zone, which is then taken as UTC, or no year, which is then the latest before reference.
func TimeOf(text []byte, reference event.Time) (at event.Time, guessed bool) {
	text = skipDecoration(text)
	if at, guessed = dated(text); at != 0 {
		return at, guessed
	}
	if at = epoch(text); at != 0 {
		return at, false
	}
	fallback := syslog(text, reference)
	// A date further on is the line's own only after a tag: otherwise the message may just mention it.
	tagged := false
	for word := 0; len(text) > 0; word++ {
		if word < prefixWords {
			if at = klog(text, reference); at != 0 {
				return at, true
			}
			if tagged {
				if at, guessed = dated(text); at != 0 {
					return at, guessed
				}
			}
			if text[0] == '{' && (word == 0 || tagged) {
				if at, guessed = jsonTime(text); at != 0 {
					return at, guessed
				}
			}
		}
		if at, guessed = keyed(text, word == 0); at != 0 {
			return at, guessed
		}
		end := wordEnd(text)
		// stern's prefix is a pod, whose name has a dash, and a container.
		tagged = isTag(text[:end]) || word == 1 && tagged
		text = skipDecoration(text[end:])
	}
	return fallback, fallback != 0
}

// isTag reports whether a word is a level, a bracketed prefix or a pod's name.
func isTag(word []byte) bool {
	return bytes.ContainsAny(word, "]-") || len(word) > 2 && 'A' <= word[1] && word[1] <= 'Z'
}

func skipDecoration(text []byte) []byte {
	for len(text) > 0 {
		switch text[0] {
		case ' ', '\t', '[':
			text = text[1:]
		case 0x1b:
			text = refusal.SkipColour(text[1:])
		default:
			return text
		}
	}
	return text
}

// wordEnd finds the first space outside quotes.
func wordEnd(text []byte) int {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c > '"' && c != '\\':
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ' ' || c == '\t'):
			return i
		}
	}
	return len(text)
}

func isTimeKey(key []byte) bool {
	switch string(key) {
	case "ts", "time", "timestamp", "@timestamp", "t", "T", "@t", "asctime", "Timestamp":
		return true
	}
	return false
}

// keyed reads logfmt's `ts=VALUE` or, at the start of a line of indented JSON, `"ts": VALUE`.
func keyed(text []byte, first bool) (at event.Time, guessed bool) {
	separator := []byte("=")
	switch {
	case first && text[0] == '"':
		text, separator = text[1:], []byte(`": `)
	case text[0] != 't':
		return 0, false
	}
	const longestKey = len(`@timestamp": `)
	end := bytes.Index(text[:min(len(text), longestKey)], separator)
	if end < 0 || !isTimeKey(text[:end]) {
		return 0, false
	}
	return valueTime(text[end+len(separator):])
}

func valueTime(value []byte) (at event.Time, guessed bool) {
	value = bytes.TrimPrefix(value, []byte(`"`))
	if at, guessed = dated(value); at != 0 {
		return at, guessed
	}
	return epoch(value), false
}

func jsonTime(text []byte) (at event.Time, guessed bool) {
	var scanner jscan.Scanner
	scanner.Reset(text)
	for key := range scanner.Fields() {
		if isTimeKey(key) {
			if at, guessed = valueTime(scanner.Raw()); at != 0 {
				break
			}
		}
	}
	return at, guessed
}
