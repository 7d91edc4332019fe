package podlog

import (
	"bytes"
	"regexp"
	"sync"
)

// headSize is how much of a line is searched for its level.
const headSize = 200

var (
	// fatalLine also knows the errors with which kubebuilder's main.go exits.
	fatalLine = pattern(`(?:^|\s)F\d{4} \d\d:|(?:^|\s)panic: |\b(?:FATAL?|FTL|PANIC)\b|(?i:\b(?:level|lvl|severity)"?[=:] ?"?(?:fatal|panic))` +
		`|problem running manager|unable to (?:start manager|create controller)`)
	troubledLine = pattern(`(?:^|\s)[EWF]\d{4} \d\d:|(?i:err|warn|fail|fatal|panic|retry|stop|shut|exit|terminat|wait)|^\s`)
	// rejectedToken is client-go's and kubectl's wording of a 401.
	rejectedToken = pattern(`(?:(?i:failed to (?:list|watch)) \*\S+|resource lock \S+|lock optimistically): Unauthorized|logged in to the server \(|has asked for the client to provide credentials`)
)

func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

func headOf(line []byte) []byte { return line[:min(len(line), headSize)] }

func isFatal(line []byte) bool { return fatalLine().Match(headOf(line)) }

// isOrdinary reports whether a line tells of work: not of trouble, waiting or stopping, and no part of a stack trace.
func isOrdinary(line []byte) bool { return len(line) > 0 && !troubledLine().Match(headOf(line)) }

func tellsOfRejectedToken(line []byte) bool {
	hinted := bytes.Contains(line, []byte("Unauthorized")) || bytes.Contains(line, []byte("provide credentials"))
	return hinted && rejectedToken().Match(line)
}
