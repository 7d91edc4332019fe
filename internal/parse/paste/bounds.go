package paste

import (
	"bytes"
	"regexp"
)

// opener is a line after which a person put objects. Elsewhere they are something that a program printed.
type opener struct {
	kind   openerKind
	indent int
}

type openerKind int

const (
	none openerKind = iota
	startOfText
	fence
	prompt
	// rootPrompt is "# kubectl get", which YAML takes for a comment.
	rootPrompt
)

var (
	// promptStart matches "$ ", "bash-5.1$ ", "[me@host dir]# ", "me@host dir % ", "PS C:\> ", and a command without its prompt.
	promptStart = regexp.MustCompile(`\A(?:\([^)]*\) )?(?:[\w.~/-]*[$%>❯]|(?:\[[^\]]*\] ?|[\w.-]+@\S+(?: \S+)? ?|PS [^>]*)[$%>#]|kubectl|oc)(?:\s|\z)`)
	rootGet     = regexp.MustCompile(`\A# (?:kubectl|oc) (?:.* )?get `)
	// objectLine matches how an outermost line of YAML or JSON starts.
	objectLine   = regexp.MustCompile(`\A(?:[\w./-]+:(?:\s|\z)|[-#.{}\[\]"])`)
	colour       = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	noBreakSpace = []byte("\u00a0")
	// noBreakLayout matches a no-break space where YAML needs a space: in an indent or after a key.
	noBreakLayout = regexp.MustCompile(`(?m)^[ -]*(?:\w+:)?\x{a0}`)
)

// longestPrompt is how much of a line's start is matched.
const longestPrompt = 200

// undecorated drops a terminal's colours, and takes a page's no-break spaces for spaces.
func undecorated(text []byte) []byte {
	if bytes.IndexByte(text, 0x1b) >= 0 {
		text = colour.ReplaceAll(text, nil)
	}
	if bytes.Contains(text, noBreakSpace) {
		text = bytes.ReplaceAll(text, noBreakSpace, []byte(" "))
	}
	return text
}

func splitIndent(line []byte) (indent int, content []byte) {
	line = undecorated(line)
	content = bytes.TrimLeft(line, " \t")
	return len(line) - len(content), bytes.TrimSpace(content[:min(len(content), longestPrompt)])
}

func openerOf(line []byte) opener {
	switch indent, content := splitIndent(line); {
	case bytes.HasPrefix(content, []byte("```")), bytes.HasPrefix(content, []byte("~~~")):
		return opener{fence, indent}
	case promptStart.Match(content):
		return opener{prompt, indent}
	case rootGet.Match(content):
		return opener{rootPrompt, indent}
	}
	return opener{}
}

// bounds finds the line that ends a run of objects.
type bounds struct {
	opener
	begun, afterBlank bool
}

// endAt is told each line in turn. A stray line within an object does not end it:
// a role would seem to have lost its rules, where it should count as unreadable.
func (b *bounds) endAt(line []byte) bool {
	indent, content := splitIndent(line)
	afterBlank := b.afterBlank
	if b.afterBlank = len(content) == 0; b.afterBlank {
		return false
	}
	if !b.begun {
		b.begun, b.indent = true, max(b.indent, indent)
	}
	// An object's own text, such as a description with an example, is indented further.
	if indent > b.indent {
		return false
	}
	switch openerOf(line).kind {
	case fence, prompt:
		return true
	case rootPrompt:
		return b.kind == rootPrompt
	}
	if b.kind == fence || objectLine.Match(content) {
		return false
	}
	return afterBlank || bytes.HasPrefix(content, []byte("Error from server"))
}
