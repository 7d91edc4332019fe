package refusal

import (
	"bytes"
	"regexp"
	"sync"
)

// bareHints holds a part of each bare form, and is far cheaper to look for.
var bareHints = [][]byte{[]byte("orbidden"), []byte("nauthorized"), []byte("provide credentials")}

// A field's "Forbidden: may not be set" is a failed validation, and so the word must end its phrase.
var bareForm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\((?:Forbidden|Unauthorized)\)|\b(?:403\W{1,4}Forbidden|401\W{1,4}Unauthorized)\b` +
		`|[:=] ?["']?(?:[Ff]orbidden|Unauthorized)(?:["',.;)]|\s*\z)|asked for the client to provide credentials`)
})

// IsBare reports whether a message tells of a 401 or 403 in words that say neither who was refused nor what.
func IsBare(text []byte) bool {
	for _, hint := range bareHints {
		if bytes.Contains(text, hint) {
			// A web page that was saved in place of a log tells of its reader's refusal.
			return !bytes.HasPrefix(bytes.TrimSpace(text), []byte("<")) && bareForm().MatchString(flatten(text))
		}
	}
	return false
}
