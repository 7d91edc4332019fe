package parse

import (
	"bytes"
	"slices"

	"analyzerd/internal/parse/envelope"
	"analyzerd/internal/parse/podlog"
	"analyzerd/internal/parse/refusal"
)

// maxWriters bounds the pods of one stream that have an unfinished message or refusal.
const maxWriters = 32

// waiting is a refusal that may go on in its pod's next line.
type waiting struct {
	writer envelope.Writer
	reader podlog.Reader
	start  mark
}

// text takes a line that is no audit event.
func (s *Stream) text(record *envelope.Record, at mark) {
	b, loose := &s.books, record.Kind == envelope.Loose && s.writer.MayAudit()
	if loose && b.InAudit && isDebris(record.Text) {
		b.broken(s.writer, s.place(at), "not a whole audit event")
		return
	}
	before := b.Clock.Last
	refused := s.findRefusals(record, at)
	// A piece of a broken audit event may hold the same words.
	if !refused && !b.InAudit && (!loose || !isDebris(record.Text)) && refusal.IsBare(record.Text) {
		s.bare.Add(BareRefusals{Lines: 1, First: s.place(at)})
		refused = true
	}
	madeSense := refused || record.Time != 0 || b.Clock.Last != before
	if !madeSense && b.InAudit {
		own, _ := podlog.TimeOf(record.Text, s.reference)
		madeSense = own != 0
	}
	switch {
	case loose && !madeSense && b.InAudit:
		b.broken(s.writer, s.place(at), "not an audit event")
	case loose && !madeSense && !b.IsLog && len(b.Servers) == 0 && isDebris(record.Text):
		b.Debris = b.Debris.plus(&hole{Place: s.place(at), Count: 1, Reason: "not a whole audit event"})
		b.Unsure++
	default:
		b.logLine(record.Writer, b.Clock.Last, madeSense)
	}
}

// isDebris reports whether a line that is not JSON is likely a part of some.
func isDebris(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) > 0 && (line[0] == '{' || line[0] == '"' || line[0] == '}' || bytes.HasSuffix(line, []byte("}}")))
}

// findRefusals reports whether the line holds a refusal or a part of one.
func (s *Stream) findRefusals(record *envelope.Record, at mark) bool {
	w := record.Writer
	i := slices.IndexFunc(s.waiting, func(other waiting) bool { return other.writer == *w })
	reader, before := s.books.Clock, len(s.books.out)
	if i >= 0 {
		reader = s.waiting[i].reader
	}
	s.books.out = reader.Read(s.books.out, podlog.Line{
		Text: record.Text, Time: record.Time, Reference: s.reference,
		Cluster: w.Cluster, Node: w.Node, Place: s.place(at), Pod: w.Pod,
	})
	s.books.Clock, s.books.Clock.Held = reader, nil
	found := false
	for _, e := range s.books.out[before:] {
		if e.Logged != nil {
			found, s.namesAccount = true, s.namesAccount || e.Logged.User != ""
		}
	}
	if i >= 0 {
		if !found {
			at = s.waiting[i].start
		}
		s.waiting = slices.Delete(s.waiting, i, i+1)
	}
	if reader.Holding() {
		s.waiting = append(s.waiting, waiting{writer: *w, reader: reader, start: at})
		s.release(len(s.waiting) - maxWriters)
	}
	return found || reader.Holding()
}

// release stops waiting for the n oldest refusals.
func (s *Stream) release(n int) {
	for ; n > 0; n-- {
		s.books.out = s.waiting[0].reader.Flush(s.books.out)
		s.waiting = slices.Delete(s.waiting, 0, 1)
	}
}

// pieces joins the partial lines of CRI and Docker, for each pod and output stream.
type pieces struct {
	open []unfinished
	// now is the line being read, and joined is where the message that it ends began.
	now, joined mark
	size        int
}

type unfinished struct {
	envelope.Piece
	start mark
}

// Join cuts a message at MaxRecord, and all unfinished ones together there too.
func (p *pieces) Join(piece envelope.Piece) ([]byte, bool) {
	i := slices.IndexFunc(p.open, func(other unfinished) bool {
		return other.Stderr == piece.Stderr && *other.Writer == *piece.Writer
	})
	text := piece.Text
	if i < 0 {
		if !piece.More {
			return text, true
		}
		piece.Text = nil
		i, p.open = len(p.open), append(p.open, unfinished{Piece: piece, start: p.now})
	}
	text = text[:min(len(text), MaxRecord-p.size)]
	p.open[i].Text = append(p.open[i].Text, text...)
	if p.size += len(text); piece.More {
		return nil, false
	}
	message := p.take(i)
	p.joined = message.start
	return message.Text, true
}

func (p *pieces) take(i int) unfinished {
	message := p.open[i]
	p.open, p.size = slices.Delete(p.open, i, i+1), p.size-len(message.Text)
	return message
}

// finishPieces takes the n oldest unfinished messages as they are.
func (s *Stream) finishPieces(n int) {
	for range n {
		message := s.pieces.take(0)
		s.apply(s.decoder.Printed(message.Piece), message.start)
	}
}
