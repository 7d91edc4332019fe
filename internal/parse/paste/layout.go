package paste

import (
	"bytes"
	"unicode/utf8"
)

// seam says what was between a line and the next before they were wrapped.
type seam int

const (
	apart seam = iota
	touching
	spaced
)

// layouts are the ways of wrapping. Each returns the seam after every line but the last.
var layouts = []func(lines [][]byte) []seam{atColumn, atSpaces}

// atColumn is a terminal's way: a full line goes on in the next, even within a word.
func atColumn(lines [][]byte) []seam {
	seams := make([]seam, len(lines)-1)
	width := terminalWidth(lines[:len(seams)])
	for i := range seams {
		switch utf8.RuneCount(lines[i]) {
		case width:
			seams[i] = touching
		case width - 1:
			seams[i] = spaced // Copying drops a space at the end of a line.
		}
	}
	return seams
}

// terminalWidth is the length that explains the most lines, since a prompt or a remark may be longer.
func terminalWidth(lines [][]byte) (width int) {
	var count [maxWidth + 1]int
	for _, line := range lines {
		count[utf8.RuneCount(line)]++
	}
	most := 0
	for length := 1; length < len(count); length++ {
		if full := count[length] + count[length-1]; count[length] > 0 && full >= most {
			width, most = length, full
		}
	}
	return width
}

// atSpaces is the way of pages and mail: a line goes on if the next word would not have fitted.
func atSpaces(lines [][]byte) []seam {
	seams := make([]seam, len(lines)-1)
	width := 0
	for i := range seams {
		line, next := lines[i], lines[i+1]
		word, _, _ := bytes.Cut(bytes.TrimSpace(next), []byte(" "))
		width = max(width, len(line), len(next))
		switch {
		// A quarter is allowed for letters of unequal width.
		case len(line)+1+len(word) < width*3/4:
			width = 0
		case bytes.HasSuffix(line, []byte("-")) && !bytes.HasSuffix(line, []byte(" -")):
			seams[i] = touching
		default:
			seams[i] = spaced
		}
	}
	return seams
}
