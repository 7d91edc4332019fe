package parse

import (
	"bytes"
	"context"
	"errors"
	"io"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/envelope"
	"analyzerd/internal/parse/object"
	"analyzerd/internal/parse/paste"
)

// Result says what Read found.
type Result struct {
	// Content is empty if the input is unrelated. Audit events outweigh log lines.
	Content event.Content
	// Bytes counts the bytes of a log that were parsed, and State is the state after them.
	Bytes int64
	State State
	// Bare is set for a log in which no refusal names an account.
	Bare BareRefusals
}

// Read parses a whole, decompressed file. It calls emit in order, from the calling
// goroutine; emit must not keep the slice. What precedes a read error is emitted.
func Read(ctx context.Context, r io.Reader, origin Origin, options Options, emit func([]event.Event) error) (Result, error) {
	head, r := peek(r)
	if startsWithMark(head) {
		head, r = peek(decodeText(r))
	}
	s := NewStream(origin, options)
	if options.Pasted && HoldsPastedObjects(head, origin) {
		return s.readPasted(ctx, r, emit)
	}
	switch shapeOf(head, origin) {
	case unrelated:
		return Result{}, headError(head, r)
	case dump:
		return readDump(ctx, r, origin, emit)
	case yamlEvents:
		return s.readYAML(ctx, r, emit)
	}
	if options.Pasted && origin.Pod == (event.Pod{}) && !envelope.LooksLikeAudit(head) {
		r = paste.NewReader(r, nil)
	}
	return s.read(ctx, chunker{r: r}, emit)
}

// CatchUp is Feed for a backlog, on all cores. It may leave an unfinished last line alone:
// the caller goes on with Feed, Result.Bytes further on. While emit runs, State and Fed
// tell where the Stream stands after those events.
func (s *Stream) CatchUp(ctx context.Context, r io.Reader, emit func([]event.Event) error) (Result, error) {
	return s.read(ctx, chunker{r: r, backlog: true, midLine: s.offset > s.lineStart.offset}, emit)
}

// Fed counts the bytes that the Stream has taken since it was made.
func (s *Stream) Fed() int64 { return s.offset }

func (s *Stream) read(ctx context.Context, from chunker, emit func([]event.Event) error) (Result, error) {
	start := s.offset
	err := (&pipeline{stream: s, chunker: from}).run(ctx, emit)
	return Result{Content: s.books.content, Bytes: s.offset - start, State: s.State(), Bare: s.bareRefusals()}, err
}

// startsWithMark keeps plain UTF-8 from being copied through a decoder that would not change it.
func startsWithMark(head []byte) bool { return len(head) > 0 && head[0] >= 0xEF }

func decodeText(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// peek returns the first bytes of r, and a reader of all of it that lets go of them once past.
func peek(r io.Reader) ([]byte, io.Reader) {
	head, err := io.ReadAll(io.LimitReader(r, SniffSize))
	if err != nil {
		r = iotest.ErrReader(err)
	}
	return head, io.MultiReader(bytes.NewReader(head), r)
}

// headError returns the error that cut the head short, if one did.
func headError(head []byte, r io.Reader) error {
	_, err := io.CopyN(io.Discard, r, min(int64(len(head))+1, SniffSize))
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func readDump(ctx context.Context, r io.Reader, origin Origin, emit func([]event.Event) error) (Result, error) {
	const batchSize = 64
	var result Result
	var batch []event.Event
	flush := func() error {
		events := batch
		if batch = batch[:0]; len(events) == 0 || ctx.Err() != nil {
			return ctx.Err()
		}
		return emit(events)
	}
	from := event.Event{Cluster: origin.Cluster, Time: origin.AsOf, Place: event.Place{Source: origin.Source}}
	err := object.ReadDump(r, from, func(e event.Event) error {
		result.Content = event.Dump
		if batch = append(batch, e); len(batch) < batchSize {
			return nil
		}
		return flush()
	})
	if failed := flush(); err == nil {
		err = failed
	}
	return result, err
}
