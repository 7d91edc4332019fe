// Package parse turns the bytes of files and Kafka messages into events.
//
// A Stream cuts its input into records, has package envelope unwrap them, and keeps
// the books: line numbers, tallies and holes. Read drives one on all cores.
package parse

import (
	"bytes"
	"sync"
	"time"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/envelope"
)

const (
	// MaxRecord is the size of the longest line or JSON value that is read.
	MaxRecord = envelope.MaxRecord
	// longLine is the length from which a line of JSON is read value by value, never whole.
	longLine = 1 << 20
)

// Decoders are large for their tables, and streams are many.
var decoders = sync.Pool{New: func() any { return new(envelope.Decoder) }}

func takeDecoder(options Options) *envelope.Decoder {
	decoder := decoders.Get().(*envelope.Decoder)
	decoder.Audit.Subjects = options.Subjects
	return decoder
}

// Stream parses one file or partition. It is for one goroutine at a time.
type Stream struct {
	origin  Origin
	options Options
	writer  *envelope.Writer
	books   books

	// offset counts the bytes fed, and lineStart is where the current line began.
	offset    int64
	lineStart mark
	// tail is the start of an unfinished line. The rest of an overlong line is dropped,
	// and the rest of a line that is framing goes to the frame as it comes.
	tail              []byte
	overlong, framing bool
	frame             frame
	pieces            pieces
	waiting           []waiting
	// mute counts the bytes that are yet to be read again after Resume.
	mute int64
	// plainBytes counts the bytes of the lines that held only audit events.
	plainBytes int64
	// bare and namesAccount are for Read's Result, and no part of the State.
	bare         BareRefusals
	namesAccount bool

	// These are set for the length of a call.
	decoder   *envelope.Decoder
	reference event.Time
	message   *event.Place
}

// NewStream starts at the beginning of an input.
func NewStream(origin Origin, options Options) *Stream {
	s := &Stream{origin: origin, options: options, writer: origin.writer()}
	s.books.source, s.books.base = origin.Source, s.writer
	return s
}

// Rename changes the source that later events cite.
func (s *Stream) Rename(source string) { s.books.source = source }

// Feed appends the events of the next bytes to out, and keeps no reference to them.
// An unfinished last line is held until a later call finishes it.
func (s *Stream) Feed(lines []byte, out []event.Event) []event.Event {
	s.begin(out)
	s.write(lines)
	return s.end()
}

// Flush appends all that is held back, at the end of the input.
func (s *Stream) Flush(out []event.Event) []event.Event {
	s.begin(out)
	s.finish()
	s.books.closeHoles()
	return s.end()
}

// Idle appends the refusals that wait to see whether the next line continues them.
// A follower calls it when the input has been quiet for a moment.
func (s *Stream) Idle(out []event.Event) []event.Event {
	s.begin(out)
	if s.mute == 0 {
		s.release(len(s.waiting))
	}
	return s.end()
}

// Message appends the events of one self-contained message, which may be gzip and hold
// several records. Only a broken record's Hole waits, in State, for a later message.
func (s *Stream) Message(value []byte, place event.Place, out []event.Event) []event.Event {
	s.begin(out)
	s.message, s.books.source = &place, place.Source
	var err error
	if bytes.HasPrefix(value, []byte("\x1f\x8b")) {
		value, err = envelope.Gunzip(bytes.NewReader(value))
	}
	if err != nil {
		s.write(value[:bytes.LastIndexByte(value, '\n')+1])
		s.finish()
		s.books.broken(s.writer, place, err.Error())
	} else {
		s.write(value)
		s.finish()
	}
	s.message, s.lineStart.lines = nil, 0
	return s.end()
}

func (s *Stream) begin(out []event.Event) {
	s.books.out, s.decoder = out, takeDecoder(s.options)
	if s.reference = event.At(s.origin.Modified); s.reference == 0 {
		s.reference = event.At(time.Now())
	}
}

func (s *Stream) end() (out []event.Event) {
	s.books.closeTallies()
	decoders.Put(s.decoder)
	out, s.books.out, s.decoder = s.books.out, nil, nil
	return out
}

// finish takes what is unfinished as it stands.
func (s *Stream) finish() {
	if s.mute > 0 {
		// What these bytes began was followed up before the restart.
		s.tail, s.overlong, s.framing, s.frame, s.pieces, s.waiting, s.mute = nil, false, false, frame{}, pieces{}, nil, 0
	}
	if s.offset > s.lineStart.offset {
		s.segment(nil, true)
	}
	s.abandonFrame()
	s.frame.inBatch, s.lineStart.inBatch = false, false
	s.finishPieces(len(s.pieces.open))
	s.release(len(s.waiting))
}

func (s *Stream) write(data []byte) {
	if s.mute > 0 {
		data = s.replay(data)
	}
	s.split(data)
}

func (s *Stream) split(data []byte) {
	for line := range bytes.Lines(data) {
		s.segment(line, line[len(line)-1] == '\n')
	}
}

// segment takes a line, or a part of one.
func (s *Stream) segment(data []byte, ends bool) {
	switch {
	case s.framing:
		s.writeFrame(data, s.offset)
	case s.overlong:
	case ends && len(s.tail) == 0:
		s.line(data, true)
	default:
		s.tail = appendDoubling(s.tail, data)
		if ends || len(s.tail) > MaxRecord || s.isLongJSON(s.tail) {
			s.line(s.tail, ends)
			s.tail = nil
		}
	}
	if s.offset += int64(len(data)); ends {
		s.nextLine()
	}
}

func (s *Stream) nextLine() {
	if s.framing {
		s.endFrameLine()
	}
	s.overlong, s.framing = false, false
	s.lineStart = mark{offset: s.offset, lines: s.lineStart.lines + 1, inBatch: s.frame.inBatch}
	if len(s.pieces.open) > 0 && s.offset-s.pieces.open[0].start.offset > 2*MaxRecord {
		s.finishPieces(1)
	}
	if len(s.waiting) > 0 && s.offset-s.waiting[0].start.offset > longLine {
		s.release(1)
	}
}

// line takes a whole line, or as much of a long one as it takes to tell what to do with it.
func (s *Stream) line(line []byte, whole bool) {
	// A line that stands alone is never a part of an unfinished record. That lets Read
	// parse such lines in any order.
	if whole && (s.frame.open() || s.frame.inBatch || len(s.pieces.open) > 0) {
		if records := standAlone(s.decoder, line, s.writer); records != nil {
			s.abandonFrame()
			s.apply(records, s.lineStart)
			return
		}
	}
	if s.frame.open() && !s.frame.continuedBy(line) {
		s.abandonFrame()
	}
	switch {
	case s.frame.open() || s.frame.inBatch && s.frame.resumedBy(line) || opensValue(line) && s.writer.MayAudit() || s.isLongJSON(line):
		s.framing = true
		s.startFrameLine(line)
	case len(line) > MaxRecord:
		s.overlong = true
		s.tooLong(line, s.lineStart)
	default:
		s.pieces.now, s.pieces.joined = s.lineStart, s.lineStart
		records := s.decoder.Line(line, s.writer, &s.pieces)
		if onlyAudit(records) {
			s.plainBytes += int64(len(line))
		}
		s.apply(records, s.pieces.joined)
		if len(s.pieces.open) > maxWriters {
			s.finishPieces(len(s.pieces.open) - maxWriters)
		}
	}
}

// standAlone returns the records of a line that is not indented and holds only audit events.
func standAlone(decoder *envelope.Decoder, line []byte, writer *envelope.Writer) []envelope.Record {
	if line[0] <= ' ' || len(line) > longLine {
		return nil
	}
	if records := decoder.Line(line, writer, nil); onlyAudit(records) {
		return records
	}
	return nil
}

func onlyAudit(records []envelope.Record) bool {
	for i := range records {
		if records[i].Kind != envelope.Audit {
			return false
		}
	}
	return len(records) > 0
}

func (s *Stream) apply(records []envelope.Record, at mark) {
	for i := range records {
		switch record := &records[i]; record.Kind {
		case envelope.Audit:
			s.books.audit(record.Writer, record.Time, record.Request, s.place(at))
		case envelope.Broken:
			s.books.broken(record.Writer, s.place(at), record.Reason)
		default:
			s.text(record, at)
		}
	}
}

func (s *Stream) tooLong(start []byte, at mark) {
	if s.writer.MayAudit() && (s.books.InAudit || envelope.LooksLikeAudit(start)) {
		s.books.broken(s.writer, s.place(at), envelope.ErrTooLong.Error())
		return
	}
	s.books.out = append(s.books.out, event.Event{Cluster: s.writer.Cluster, Node: s.writer.Node, Place: s.place(at),
		Hole: &event.Hole{Content: event.PodLog, Unreadable: 1, Reason: envelope.ErrTooLong.Error()}})
}

func (s *Stream) place(at mark) event.Place {
	if s.message != nil {
		return *s.message
	}
	return event.Place{Source: s.books.source, Line: at.lines + 1}
}

// appendDoubling is append with less garbage on the way to a record's limit.
func appendDoubling(buffer, data []byte) []byte {
	if need := len(buffer) + len(data); need > cap(buffer) && len(buffer) > 0 {
		size := 2 * need
		if size > MaxRecord/2 {
			size = max(need, MaxRecord+longLine)
		}
		buffer = append(make([]byte, 0, size), buffer...)
	}
	return append(buffer, data...)
}
