package parse

import (
	"bytes"
	"io"
	"regexp"
	"slices"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/envelope"
	"analyzerd/internal/parse/object"
	"analyzerd/internal/parse/podlog"
)

// SniffSize is how many of a file's first bytes Sniff wants.
const SniffSize = 32 << 10

// shape says which reader a file needs.
type shape int

const (
	unrelated shape = iota
	dump
	yamlEvents
	lines
)

var yamlStart = regexp.MustCompile(`\A\s*(?:#.*\n\s*|---\s+)*[A-Za-z]+:\s`)

func isYAMLEvent(head []byte) bool {
	return yamlStart.Match(head) && slices.ContainsFunc([]string{"\nprotoPayload:", "\ntextPayload:", "\njsonPayload:", "\nauditID:"},
		func(key string) bool { return bytes.Contains(head, []byte(key)) })
}

var tableStart = regexp.MustCompile(`\A(?:NAMESPACE +)?NAME {2,}[A-Z]`)

// isKubectlTable keeps `kubectl get` without -o, whose rows may hold a time, from passing for a log.
// A pasted terminal session may go on with a refusal.
func isKubectlTable(head []byte) bool {
	return tableStart.Match(head) && !bytes.Contains(head, []byte("forbidden"))
}

func shapeOf(head []byte, origin Origin) shape {
	switch {
	case isBinary(head):
		return unrelated
	case !origin.writer().MayAudit():
		return lines
	case isKubectlTable(head):
		return unrelated
	case isYAMLEvent(head):
		return yamlEvents
	case object.LooksLikeDump(head) && (!envelope.LooksLikeAudit(head) || !holdsAudit(head, origin)):
		return dump
	}
	return lines
}

// isBinary lets runs of zeros pass, which a crash or logrotate's copytruncate leaves in a log.
func isBinary(head []byte) bool {
	odd, runs := 0, 0
	for i, c := range head {
		switch {
		case c == 0 && (i == 0 || head[i-1] != 0):
			runs++
		case c != 0 && c < '\a' || c > '\r' && c < 0x1b:
			odd++
		}
	}
	return runs > 8 || odd+runs > 2+len(head)/64
}

// holdsAudit reports whether a file's first bytes hold an audit event, or the start of one.
func holdsAudit(head []byte, origin Origin) bool {
	s := NewStream(origin, Options{})
	s.Flush(s.Feed(head, nil))
	return s.books.content == event.AuditLog
}

func decodeHead(head []byte) []byte {
	if startsWithMark(head) {
		head, _ = io.ReadAll(decodeText(bytes.NewReader(head))) // Reading from memory does not fail.
	}
	return head
}

// Sniff guesses from a file's first bytes whether it is an event.Dump, an event.AuditLog
// or other text (event.PodLog). It returns "" for a binary file.
func Sniff(head []byte, origin Origin) event.Content {
	head = decodeHead(head[:min(len(head), SniffSize)])
	switch shape := shapeOf(head, origin); {
	case shape == unrelated:
		return ""
	case shape == dump:
		return event.Dump
	case shape == yamlEvents || holdsAudit(head, origin):
		return event.AuditLog
	}
	return event.PodLog
}

// FirstDate is podlog.FirstDate for a file's first bytes.
func FirstDate(head []byte) (at event.Time, yearless bool) {
	return podlog.FirstDate(decodeHead(head[:min(len(head), SniffSize)]))
}

// Streams reports whether a Stream can follow a file with these first bytes.
// A dump, YAML and UTF-16 are for Read alone.
func Streams(head []byte, origin Origin) bool {
	return (len(head) == 0 || head[0] < 0xFE) && shapeOf(decodeHead(head[:min(len(head), SniffSize)]), origin) == lines
}
