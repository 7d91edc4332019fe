package paste

import (
	"bytes"

	"analyzerd/internal/parse/podlog"
)

const (
	// No terminal or page is wider than maxWidth bytes.
	maxWidth = 500
	// maxLines bounds a paragraph in a log whose lines have no times.
	maxLines = 256
)

// paragraph holds lines that may be one message: none but the first has a time, and none is blank or too wide.
type paragraph struct {
	text  []byte
	lines int
}

// add takes a line with its ending, and writes to out the lines that it cannot continue.
func (p *paragraph) add(line []byte, out *bytes.Buffer) {
	if len(line) > maxWidth || len(bytes.TrimSpace(line)) == 0 {
		p.flush(out)
		out.Write(line)
		return
	}
	if p.lines == maxLines || p.lines > 0 && podlog.StartsWithTime(line) {
		p.flush(out)
	}
	p.text = append(p.text, line...)
	p.lines++
}

func (p *paragraph) flush(out *bytes.Buffer) {
	if p.lines > 1 {
		out.Write(unwrap(p.text))
	} else {
		out.Write(p.text)
	}
	p.text, p.lines = p.text[:0], 0
}
