package paste

import (
	"bytes"
	"cmp"
	"io"

	"analyzerd/internal/parse/object"
	"analyzerd/internal/parse/podlog"
)

// maxUnused bounds the objects that are given back as text. A Pod's status may quote a refusal.
const maxUnused = 1 << 20

// HoldsObjects reports whether the start of a file has objects among other text. A file
// that starts as a log has none, whatever its program printed, and neither has a plain
// dump, unless it was copied from a page.
func HoldsObjects(head []byte) bool {
	whole := len(head) < lookahead
	copied := bytes.Contains(head, noBreakSpace) && noBreakLayout.Match(head)
	head = undecorated(head)
	first, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	if podlog.StartsWithTime(first) {
		return false
	}
	found, dumpSize := false, len(head)
	if !whole {
		// The head's last line may be cut, and so seem to be no part of a dump.
		dumpSize = bytes.LastIndexByte(head, '\n')
	}
	_, _ = io.Copy(io.Discard, NewReader(bytes.NewReader(head), func(objects io.Reader, _ int64) (bool, error) {
		size, err := io.Copy(io.Discard, objects)
		found = found || copied || size < int64(dumpSize)
		return true, err
	})) // Reading from memory does not fail.
	return found
}

// opensObjects reports whether objects come next.
func (r *Reader) opensObjects() bool {
	if r.opener.kind == none {
		return false
	}
	ahead, _ := r.in.Peek(lookahead) // An error comes again when its place is reached.
	end, size := bounds{opener: r.opener}, 0
	for line := range bytes.Lines(ahead) {
		// A prompt is no comment of the objects below it.
		if end.endAt(line) || size == 0 && openerOf(line).kind == rootPrompt {
			break
		}
		size += len(line)
	}
	return object.LooksLikeDump(undecorated(ahead[:size]))
}

func (r *Reader) takeObjects() error {
	r.paragraph.flush(&r.out)
	run, before := &objectRun{from: r, end: bounds{opener: r.opener}}, r.lines
	r.opener = opener{}
	used, err := r.take(run, before)
	// Broken JSON is not read to its end.
	_, restErr := io.Copy(io.Discard, run)
	if used || len(run.text) > maxUnused {
		run.text = bytes.Repeat([]byte("\n"), int(r.lines-before))
	}
	r.out.Write(run.text)
	return cmp.Or(err, restErr)
}

// objectRun reads up to the line that ends a run of objects.
type objectRun struct {
	from *Reader
	end  bounds
	// text is what was read, up to just past maxUnused.
	text, unread []byte
	err          error
}

func (o *objectRun) Read(p []byte) (int, error) {
	for len(o.unread) == 0 {
		if o.err != nil {
			return 0, o.err
		}
		if !o.from.midLine && o.end.endAt(o.peekLine()) {
			o.err = io.EOF
			continue
		}
		if o.unread, o.err = o.from.next(); len(o.text) <= maxUnused {
			o.text = append(o.text, o.unread...)
		}
		o.unread = undecorated(o.unread)
	}
	n := copy(p, o.unread)
	o.unread = o.unread[n:]
	return n, nil
}

func (o *objectRun) peekLine() []byte {
	ahead, _ := o.from.in.Peek(lookahead)
	line, _, _ := bytes.Cut(ahead, []byte("\n"))
	return line
}
