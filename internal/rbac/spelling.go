package rbac

import (
	"slices"
	"strings"
	"unicode"
)

func wordsOf(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func firstWord(name string) string { return append(wordsOf(name), "")[0] }

// misspells reports whether written is meant but for case, punctuation, or a typo in one word.
// It is stricter than an edit distance, by which tcproutes is near tlsroutes and shard-1 near shard-2.
func misspells(written, meant string) bool {
	a, b := wordsOf(written), wordsOf(meant)
	switch {
	case written == meant || len(a) == 0:
		return false
	case strings.Join(a, "") == strings.Join(b, ""):
		return true
	case len(a) != len(b):
		return false
	}
	i := 0
	for a[i] == b[i] {
		i++
	}
	return slices.Equal(a[i+1:], b[i+1:]) && (isPlural(a[i], b[i]) || isPlural(b[i], a[i]) || isTypo(a[i], b[i]))
}

func isPlural(plural, word string) bool {
	stem := strings.TrimSuffix(strings.TrimSuffix(word, "s"), "y")
	return len(word) > 2 && (plural == word+"s" || plural == word+"es" || plural == stem+"ies")
}

// isTypo allows for one letter dropped, added or swapped with the next, or one vowel for another, after the first letter.
func isTypo(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	if len(a) < 5 || a[0] != b[0] {
		return false
	}
	for b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	switch {
	case a == "" || unicode.IsDigit(rune(a[0])):
		return false
	case len(a) != len(b):
		return a[1:] == b && !makesAnotherWord(a)
	case a[1:] == b[1:]:
		return strings.ContainsAny(a[:1], "aeiou") && strings.ContainsAny(b[:1], "aeiou")
	}
	return a[0] == b[1] && a[1] == b[0] && a[2:] == b[2:]
}

// makesAnotherWord reports whether a word's ending tells routers from routes, or nodes/status from nodes/stats.
func makesAnotherWord(ending string) bool { return ending == "rs" || ending == "us" }

// extends reports whether one name is the other with words before or after it, such as a release's name.
func extends(a, b string) bool { return mentions(a, b) || mentions(b, a) }

func mentions(name, part string) bool {
	spaced := func(text string) string { return " " + strings.Join(wordsOf(text), " ") + " " }
	return strings.Contains(spaced(name), spaced(part))
}
