package object

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// jsonScalar finds each string or number, and the colon that makes it a key.
	jsonScalar = regexp.MustCompile(`("(?:[^"\\]|\\.)*"|\d[\d.]*)(\s*:)?`)
	secretKey  = regexp.MustCompile(`(?i)pass|secret|token|key|credential`)
)

// valuesOf lists what a release was given and, of its chart's defaults, those that are long or under a key that sounds secret.
// Short ones are no secrets, and would riddle a message.
func valuesOf(given, defaults json.RawMessage) (values []string) {
	const shortest, long = 6, 12
	for i, text := range []json.RawMessage{given, defaults} {
		var key []byte
		for _, found := range jsonScalar.FindAllSubmatch(text, -1) {
			var value scalar
			if len(found[2]) > 0 {
				key = found[1]
			} else if value.UnmarshalJSON(found[1]) == nil && len(value) >= shortest && (i == 0 || len(value) >= long || secretKey.Match(key)) {
				values = append(values, string(value))
			}
		}
	}
	return values
}

// withoutValues withholds values from a message, as they are, escaped or in base64.
func withoutValues(message string, values []string) string {
	message = message[:min(len(message), 2*mostScreened)]
	var found, pairs []string
	for _, value := range values {
		quoted := strconv.Quote(value)
		for _, form := range []string{value, quoted[1 : len(quoted)-1], base64.StdEncoding.EncodeToString([]byte(value))} {
			if strings.Contains(message, form) {
				found = append(found, form)
			}
		}
	}
	// One value may begin another.
	slices.SortFunc(found, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, form := range found {
		pairs = append(pairs, form, withheld)
	}
	return strings.NewReplacer(pairs...).Replace(message)
}
