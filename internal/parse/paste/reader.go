// Package paste undoes what copying does to evidence: it takes objects out of Markdown and
// terminal sessions, and joins refusals that were wrapped. Every line keeps its number.
package paste

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// lookahead is how much of a text is looked at to tell whether it is an object.
const lookahead = 32 << 10

// Taker reads objects that follow a number of lines, and reports whether it had a use for them.
type Taker func(objects io.Reader, linesBefore int64) (used bool, err error)

// Reader yields a text with wrapped refusals joined, and blank lines for what was joined or taken.
type Reader struct {
	in   *bufio.Reader
	take Taker
	out  bytes.Buffer
	err  error

	paragraph paragraph
	lines     int64
	// midLine says that a line is longer than the buffer, and has not ended.
	midLine bool
	// opener is the last line, if objects may follow it.
	opener opener
}

// NewReader reads r. Without take, objects stay text; with it, Read calls it for each run of them.
func NewReader(r io.Reader, take Taker) *Reader {
	return &Reader{in: bufio.NewReaderSize(&stickyReader{r: r}, 2*lookahead), take: take, opener: opener{kind: startOfText}}
}

func (r *Reader) Read(p []byte) (int, error) {
	for r.out.Len() == 0 && r.err == nil {
		if r.take != nil && r.opensObjects() {
			r.err = r.takeObjects()
		} else {
			r.err = r.readText()
		}
		if r.err != nil {
			r.paragraph.flush(&r.out)
		}
	}
	if r.out.Len() == 0 {
		return 0, r.err
	}
	return r.out.Read(p)
}

func (r *Reader) readText() error {
	continued := r.midLine
	line, err := r.next()
	r.opener = opener{}
	if continued || r.midLine {
		r.paragraph.flush(&r.out)
		r.out.Write(line)
		return err
	}
	if r.take != nil {
		r.opener = openerOf(line)
	}
	r.paragraph.add(line, &r.out)
	return err
}

// next returns a line, or a part of a long one. It is valid until the next read.
func (r *Reader) next() ([]byte, error) {
	line, err := r.in.ReadSlice('\n')
	if r.midLine = errors.Is(err, bufio.ErrBufferFull); r.midLine {
		return line, nil
	}
	if err == nil {
		r.lines++
	}
	return line, err
}

// stickyReader repeats its error, which a Peek would otherwise swallow.
type stickyReader struct {
	r   io.Reader
	err error
}

func (s *stickyReader) Read(p []byte) (n int, _ error) {
	if s.err == nil {
		n, s.err = s.r.Read(p)
	}
	return n, s.err
}
