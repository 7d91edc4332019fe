package paste

import (
	"bytes"
	"slices"
	"strings"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/refusal"
)

// unwrap joins lines in whichever way shows the most of a refusal, and only
// where that shows something which the lines alone do not.
func unwrap(text []byte) []byte {
	var lines [][]byte
	for line := range bytes.Lines(text) {
		// Some terminals pad the lines that are copied, and some trim them.
		lines = append(lines, bytes.TrimRight(line, " \t\r\n"))
	}
	if !mayHoldRefusal(lines) {
		return text
	}
	best, most := text, 0
	for _, layout := range layouts {
		if joined, gained := rejoin(lines, layout(lines)); gained > most {
			best, most = joined, gained
		}
	}
	return best
}

// mayHoldRefusal keeps stack traces and the like from the cost of trying each layout.
func mayHoldRefusal(lines [][]byte) bool {
	return refusal.Hinted(bytes.Join(lines, nil)) || refusal.Hinted(bytes.Join(lines, []byte(" ")))
}

// rejoin puts each message that gains by it on its first line, and leaves its other lines blank.
func rejoin(lines [][]byte, seams []seam) (text []byte, gained int) {
	for from, to := 0, 0; from < len(lines); from = to {
		message := slices.Clone(lines[from])
		for to = from + 1; to < len(lines) && seams[to-1] != apart; to++ {
			if seams[to-1] == spaced {
				message = append(message, ' ')
			}
			message = append(message, lines[to]...)
		}
		if more := gain(message, lines[from:to]); more > 0 {
			gained += more
			text = append(append(text, message...), bytes.Repeat([]byte("\n"), to-from)...)
		} else {
			text = append(append(text, bytes.Join(lines[from:to], []byte("\n"))...), '\n')
		}
	}
	return text, gained
}

// gain weighs what a message shows and its parts do not.
func gain(message []byte, parts [][]byte) (gained int) {
	if len(parts) == 1 {
		return 0
	}
	var known []event.Denial
	rules := len(refusal.Lacking(message))
	for _, part := range parts {
		known = append(known, refusal.Find(part)...)
		rules -= len(refusal.Lacking(part))
	}
	for _, denial := range refusal.Find(message) {
		rules += len(denial.Lacking)
		if !slices.ContainsFunc(known, func(part event.Denial) bool { return tells(part, denial) }) {
			gained += weight(denial)
		}
	}
	for _, denial := range known {
		rules -= len(denial.Lacking)
	}
	return gained + max(0, rules)
}

// tells reports whether a line's own denial says all that a joined one does.
func tells(part, joined event.Denial) bool {
	switch {
	case part.Cause != joined.Cause || part.User != joined.User || weight(part) < weight(joined):
		return false
	case joined.User == "":
		// These forms take words from around them, and so would from a line that has nothing to do with them.
		return true
	}
	return part.Permission == joined.Permission
}

// weight grows steeply with what a denial states, so that a whole one outweighs any pieces.
func weight(d event.Denial) int {
	weight := 1
	for _, stated := range []bool{d.Cause != event.Admission, isName(d.User), d.Verb != "", isName(d.Name), !d.ScopeUnknown} {
		if stated {
			weight *= 4
		}
	}
	return weight
}

// isName is false for a name that a wrong join put a space in.
func isName(text string) bool { return text != "" && !strings.Contains(text, " ") }
