package podlog

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// headSize is how much of a line is searched for its level.
const headSize = 200

var (
	// fatalLine also knows the errors with which kubebuilder's main.go exits.
	fatalLine = pattern(`(?:^|\s)panic: |\b(?:FATAL?|FTL|PANIC)\b|(?i:\b(?:level|lvl|severity)"?[=:] ?"?(?:fatal|panic))` +
		`|problem running manager|unable to (?:start manager|create controller)`)
	// fatalHints holds a part of each of those but klog's, in lower case. The pattern is too slow for every line.
	fatalHints   = bytes.Fields([]byte("fata ftl panic running unable"))
	troubleWords = bytes.Fields([]byte("err warn fail fatal panic retry stop shut exit terminat wait"))
	// rejectedToken is client-go's and kubectl's wording of a 401.
	rejectedToken = pattern(`(?:(?i:failed to (?:list|watch)) \*\S+|resource lock \S+|lock optimistically): Unauthorized|logged in to the server \(|has asked for the client to provide credentials`)
)

func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

func headOf(line []byte) []byte { return line[:min(len(line), headSize)] }

func isFatal(line []byte) bool {
	head := headOf(line)
	return hasKlogLevel(head, "F") || holdsAny(head, fatalHints) && fatalLine().Match(head)
}

// isOrdinary reports whether a line tells of work: not of trouble, waiting or stopping, and no part of a stack trace.
func isOrdinary(line []byte) bool {
	head := headOf(line)
	return len(head) > 0 && head[0] > ' ' && !hasKlogLevel(head, "EWF") && !holdsAny(head, troubleWords)
}

func holdsAny(head []byte, words [][]byte) bool {
	lower := bytes.ToLower(head)
	return slices.ContainsFunc(words, func(word []byte) bool { return bytes.Contains(lower, word) })
}

var klogTime = pattern(`^\d{4} \d\d:`)

// hasKlogLevel looks for a header such as "E0304 10:" that begins a word.
func hasKlogLevel(head []byte, levels string) bool {
	for i := 0; i+8 < len(head); i++ {
		if head[i+8] == ':' && (i == 0 || head[i-1] <= ' ') && strings.IndexByte(levels, head[i]) >= 0 && klogTime().Match(head[i+1:i+9]) {
			return true
		}
	}
	return false
}

func tellsOfRejectedToken(line []byte) bool {
	hinted := bytes.Contains(line, []byte("Unauthorized")) || bytes.Contains(line, []byte("provide credentials"))
	return hinted && rejectedToken().Match(line)
}
