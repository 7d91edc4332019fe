package follow

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"time"

	"analyzerd/internal/event"
	"analyzerd/internal/parse"
	"analyzerd/internal/source/files"
)

const (
	firstStride = 8 << 10
	maxStride   = 2 << 20
	// tailedSize is the most that waits in a file which is read with tail; a backlog is read in blocks.
	tailedSize = 256 << 10
	// parallelSize is the least that is worth parsing on all cores.
	parallelSize = 1 << 20
	// maxLead is how far one log may be read ahead of another that waits.
	maxLead = 15 * time.Second
)

// errOtherLog says that a file does not hold the log that it was taken for: it was
// truncated, or merely starts alike.
var errOtherLog = errors.New("the file holds another log")

// stretch is the next bytes of a log.
type stretch struct {
	// data starts with bytes that were taken before; fresh is where the others start.
	data  []byte
	fresh int
	// last says that the file holds no more whole lines; rest, what follows them.
	last bool
	rest []byte
}

// step reads one stretch of the file with the oldest record. Nothing is held between steps:
// a stretch that runs too far ahead of the other files is dropped, and read again shorter or later.
func (f *follower) step(ctx context.Context) error {
	file := f.queue[len(f.queue)-1]
	f.queue, file.queued = f.queue[:len(f.queue)-1], false
	if file.whole {
		return f.readWhole(ctx, file)
	}
	s, err := f.read(file, file.stride)
	switch {
	case errors.Is(err, errOtherLog):
		f.disown(file)
		f.recognize(file)
		return nil
	case err != nil && file.packed == nil:
		f.failed(file, err)
		return nil
	}
	file.failing = file.failing && err != nil
	if size := len(s.data) - s.fresh; size == 0 && !s.last {
		file.stride = min(maxStride, 2*file.stride)
		f.enqueue(file)
		return nil
	} else if size > 0 {
		position, events := f.parse(ctx, file, s, nil)
		if ctx.Err() != nil || f.postpone(file, s, events) {
			return ctx.Err()
		}
		if err := f.takeAhead(ctx, file, position, events); err != nil {
			return err
		}
		if !s.last {
			file.stride = min(maxStride, max(file.stride, size+size/2))
			f.enqueue(file)
			return nil
		}
	}
	if file.stride = tailedSize; file.packed != nil {
		return f.endPacked(ctx, file, err)
	}
	if file.log.Parser.Held > 0 {
		f.holding[file] = true
	}
	return nil
}

// postpone queues the file again if the events run too far ahead of another file's.
func (f *follower) postpone(file *file, s stretch, events []event.Event) bool {
	horizon := event.Time(math.MaxInt64)
	if len(f.queue) > 0 {
		horizon = f.queue[len(f.queue)-1].next.Add(maxLead)
	}
	first, last := timesOf(events)
	lines := s.data[s.fresh:]
	firstEnd := bytes.IndexByte(lines, '\n') + 1
	switch {
	case first > horizon:
		file.next, file.stride = first, min(file.stride, firstStride)
		if file.log.Offset == 0 {
			file.release() // Many compressed files may wait their turn.
		}
	case last > horizon && firstEnd > 0 && firstEnd < len(lines):
		share := float64(horizon-first) / float64(last-first)
		file.stride = max(firstEnd, int(float64(len(lines))*share*0.75))
	default:
		return false
	}
	f.enqueue(file)
	return true
}

// timesOf leaves out a stray record dated far ahead, which would hold its file back.
func timesOf(events []event.Event) (first, last event.Time) {
	const farAhead = 24 * time.Hour
	limit := event.At(time.Now().Add(farAhead))
	for i := range events {
		if e := &events[i]; e.Tally != nil && e.Time.Known() && e.Time < limit {
			if last = max(last, e.Time); e.Tally.First.Known() && (first == 0 || e.Tally.First < first) {
				first = e.Tally.First
			}
		}
	}
	return first, last
}

// read returns about n bytes of whole lines, once it is sure that they are the log's.
// A compressed file's fault comes with what precedes it.
func (f *follower) read(file *file, n int) (stretch, error) {
	l := file.log
	from := max(file.start, l.Offset-max(tailSize, l.Parser.Held))
	s := stretch{fresh: int(l.Offset - from), last: true}
	if s.fresh < 0 {
		return stretch{}, errOtherLog
	}
	var err error
	waiting := file.size - l.Offset
	if file.packed == nil && waiting > 0 && waiting <= min(tailedSize, int64(n)) {
		if s.data, err = file.appendAt(f.buffer[:0], from, s.fresh); err == nil && len(s.data) == s.fresh {
			s.data, err = file.appendLines(s.data, l.Offset, int(waiting))
		}
	} else {
		if file.packed == nil {
			n = int(max(0, min(int64(n), waiting)))
		}
		s.data, err = file.appendAt(f.buffer[:0], from, s.fresh+n)
		s.last = len(s.data) < s.fresh+n || file.packed == nil && int64(n) >= waiting
	}
	f.buffer = s.data
	switch {
	case err != nil && (file.packed == nil || len(s.data) < s.fresh):
		return stretch{last: true}, err
	case !f.startsRight(file):
		return stretch{}, errOtherLog
	case len(s.data) < s.fresh && l.Unique && l.Inode != file.id.inode:
		return stretch{last: true}, nil // A copy that ends before what has been read.
	case len(s.data) < s.fresh, s.fresh > 0 && tailHash(s.data[:s.fresh]) != l.Tail:
		return stretch{}, errOtherLog
	}
	// A line longer than any stride goes to the parser in pieces.
	if end := s.fresh + bytes.LastIndexByte(s.data[s.fresh:], '\n') + 1; end > s.fresh || s.last || n < maxStride {
		s.data, s.rest = s.data[:end], s.data[end:]
	}
	return s, err
}

// startsRight is asked after a read, so that a truncation during it cannot go unseen.
func (f *follower) startsRight(file *file) bool {
	if file.packed != nil {
		return true
	}
	head, err := file.appendAt(f.headBuffer[:0], file.start, headSize)
	return err == nil && hash(firstLine(head)) == file.log.Head
}

func tailHash(data []byte) string { return hash(data[max(0, len(data)-tailSize):]) }

func (f *follower) originOf(file *file) parse.Origin {
	origin := parse.OriginOf(file.log.Path)
	origin.Source = file.path
	origin.Modified, origin.AsOf = file.modified, event.At(file.modified)
	return origin
}

// parse returns the stretch's events and the position after them. It changes no log.
// then, if set, makes the parser give up what it holds back.
func (f *follower) parse(ctx context.Context, file *file, s stretch, then func(*parse.Stream, []event.Event) []event.Event) (Position, []event.Event) {
	p := file.log.Position
	stream := parse.NewStream(f.originOf(file), f.options.Parse)
	stream.Resume(p.Parser)
	input := s.data[s.fresh-int(p.Parser.Held):]
	if p.MidLine && len(input) > 0 {
		input, p.MidLine = bytes.TrimPrefix(bytes.TrimPrefix(input, []byte("\r")), []byte("\n")), false
	}
	clear(f.events)
	events := f.events[:0]
	if len(input) >= parallelSize {
		// Memory cannot fail to be read, and the caller looks at ctx.
		result, _ := stream.CatchUp(ctx, bytes.NewReader(input), func(batch []event.Event) error {
			events = append(events, batch...)
			return nil
		})
		input = input[result.Bytes:]
	}
	if ctx.Err() == nil {
		events = stream.Feed(input, events)
	}
	if then != nil {
		events = then(stream, events)
	}
	f.events = events

	p.Offset += int64(len(s.data) - s.fresh)
	unsettled := p.Parser.Unsettled()
	if p.Tail, p.Parser = tailHash(s.data), stream.State(); p.Parser.Unsettled() > unsettled && !f.status.backlog {
		f.status.junked = time.Now()
	}
	p.Inode, p.Size, p.Rested, p.Ended = file.id.inode, file.size, false, false
	if _, last := timesOf(events); last != 0 {
		p.Time = last
	}
	if slices.ContainsFunc(events, func(e event.Event) bool { return e.Tally != nil && e.Tally.Content == event.AuditLog }) {
		p.Content = event.AuditLog
	}
	return p, events
}

func (f *follower) take(ctx context.Context, file *file, position Position, events []event.Event) error {
	if err := f.takeAhead(ctx, file, position, events); err != nil {
		return err
	}
	return f.awaitDelivery()
}

// takeAhead moves on before the sink has answered. If that refuses, the run ends.
func (f *follower) takeAhead(ctx context.Context, file *file, position Position, events []event.Event) error {
	file.log.Position, file.next = position, position.Time
	f.events, f.spareEvents = f.spareEvents, f.events
	return f.sendAhead(ctx, deliveryOf(file.log.key, position, events))
}

// endPacked ends a compressed file, unless it was cut short because it is still being written.
func (f *follower) endPacked(ctx context.Context, file *file, fault error) error {
	defer file.release()
	if fault != nil && !file.settled() {
		f.polled[file] = true
		return nil
	}
	if file.log.hasPlainCarrier() {
		return nil
	}
	var hole []event.Event
	if fault != nil {
		f.fault("cannot read a compressed file to its end", file.path, files.Explain(fault))
		hole = append(hole, f.holeAfter(file.log, "a compressed file is damaged"))
	}
	return f.rest(ctx, file, true, hole...)
}

// readWhole delivers a dump in one piece, and only if it did not change meanwhile.
func (f *follower) readWhole(ctx context.Context, file *file) error {
	var events []event.Event
	content, err := files.Decompress(io.NewSectionReader(file.handle, 0, file.size))
	if err == nil {
		defer content.Close()
		_, err = parse.Read(ctx, content, f.originOf(file), f.options.Parse, func(batch []event.Event) error {
			events = append(events, batch...)
			return nil
		})
	}
	info, statErr := file.handle.Stat()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case statErr == nil && (info.Size() != file.size || !info.ModTime().Equal(file.modified)):
		f.examine(file, info)
		return nil
	case err != nil:
		f.fault("cannot read a file", file.path, files.Explain(err))
		events = []event.Event{f.holeAfter(file.log, "the file cannot be read")}
		events[0].Hole.Unreadable = 1
	}
	position := file.log.Position
	position.Rested, position.Ended = true, true
	return f.take(ctx, file, position, events)
}
