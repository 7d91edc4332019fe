package parse

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/paste"
)

// HoldsPastedObjects reports whether Options.Pasted makes Read look for objects among a file's text.
func HoldsPastedObjects(head []byte, origin Origin) bool {
	head = decodeHead(head[:min(len(head), SniffSize)])
	// What a pod printed is never the cluster's state.
	return origin.Pod == event.Pod{} && !isBinary(head) && paste.HoldsObjects(head)
}

// readPasted reads the objects of a text as dumps, and the rest as a log. It reads
// nothing ahead, as the objects must be emitted from this goroutine.
func (s *Stream) readPasted(ctx context.Context, r io.Reader, emit func([]event.Event) error) (Result, error) {
	var objects Result
	emit = untilFailure(emit)
	text := paste.NewReader(r, func(dump io.Reader, linesBefore int64) (used bool, err error) {
		result, err := readDump(ctx, dump, s.origin, func(events []event.Event) error {
			for i := range events {
				if used = used || events[i].Sighting != nil; events[i].Place.Line > 0 {
					events[i].Place.Line += linesBefore
				}
			}
			return emit(events)
		})
		objects.Content = cmp.Or(objects.Content, result.Content)
		return used, err
	})
	var err error
	for chunk := new(bytes.Buffer); err == nil; chunk.Reset() {
		_, err = io.CopyN(chunk, text, fullChunk)
		events := s.Feed(chunk.Bytes(), nil)
		if err != nil {
			events = s.Flush(events)
		}
		err = cmp.Or(emit(events), ctx.Err(), err)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return Result{Content: cmp.Or(s.books.content, objects.Content), Bare: s.bareRefusals()}, err
}

// untilFailure passes on no empty batch, and none after emit has failed.
func untilFailure(emit func([]event.Event) error) func([]event.Event) error {
	var failed error
	return func(events []event.Event) error {
		if failed == nil && len(events) > 0 {
			failed = emit(events)
		}
		return failed
	}
}
