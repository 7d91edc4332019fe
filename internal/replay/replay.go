// Package replay reads collected material to its end and hands its events over in an
// order that depends only on the material: dumps first, then the logs, merged by time.
package replay

import (
	"context"
	"io"
	"slices"
	"time"

	"analyzerd/internal/event"
	"analyzerd/internal/parse"
	"analyzerd/internal/source/files"
)

// Producer emits the events of an input that is no file.
type Producer func(ctx context.Context, emit func([]event.Event)) error

// Input says what to read.
type Input struct {
	Paths []string
	Stdin io.Reader
	Parse parse.Options
	// MaxSpool and Meter are those of files.Options.
	MaxSpool int64
	Meter    *files.Meter
	// Snapshot, if set, is read along with the dumps, and Log is merged with the logs.
	Snapshot, Log Producer
	// LogsOnly passes dumps over.
	LogsOnly bool
}

// Read gives every event of the input to apply, which must keep neither the slice nor the
// events' Requests. Dumps come first, so that the correlator knows which objects matter.
//
// When ctx ends, Read returns at once, even if a pipe blocks; apply may then still be called.
func Read(ctx context.Context, in Input, apply func([]event.Event) error) (*Summary, error) {
	in.Parse.Reuse, in.Parse.Pasted = true, true
	r := &reader{Input: in, apply: apply, logs: map[*files.File]*log{}}
	set, err := interruptible(ctx, func() (*files.Set, error) {
		return files.Find(ctx, in.Paths, files.Options{
			Stdin: in.Stdin, MaxSpool: in.MaxSpool, Meter: in.Meter,
			Want: func(file *files.File, head []byte) bool { return r.want(ctx, file, head) },
		})
	})
	if err != nil {
		return nil, err
	}
	defer set.Close()
	return interruptible(ctx, func() (*Summary, error) { return &r.summary, r.read(ctx, set) })
}

// interruptible leaves work behind when ctx ends: nothing can wake a read of standard input.
func interruptible[T *files.Set | *Summary](ctx context.Context, work func() (T, error)) (T, error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, err
		}
		return result, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// reader is one run of Read.
type reader struct {
	Input
	apply   func([]event.Event) error
	logs    map[*files.File]*log
	summary Summary
}

// beforeLogs is earlier than any record.
const beforeLogs event.Time = 1

// log is a file and what its start showed.
type log struct {
	*files.File
	content event.Content
	// start is about the time of its first record, or 0 if its head does not tell.
	start event.Time
	// dated is a time with a year that a pod log states, and yearless says that its first lines state none.
	dated    event.Time
	yearless bool
}

func (r *reader) want(ctx context.Context, file *files.File, head []byte) bool {
	origin := originOf(file, savedAt(file))
	found := &log{File: file, content: parse.Sniff(head[:min(len(head), parse.SniffSize)], origin)}
	switch {
	case len(head) == 0:
		r.summary.passOver(file, "it is empty")
		return false
	case found.content != event.AuditLog && parse.HoldsPastedObjects(head, origin):
		// It may hold log lines too. Its objects come as early as they can, like a dump's.
		found.content, found.start = event.PodLog, beforeLogs
	case found.content == "":
		r.summary.passOver(file, unrelated)
		return false
	case found.content == event.Dump && r.LogsOnly:
		return false
	case found.content == event.AuditLog:
		found.start = startOf(ctx, head, origin)
	}
	if found.content == event.PodLog {
		found.dated, found.yearless = parse.FirstDate(head)
	}
	r.logs[file] = found
	return true
}

func (r *reader) read(ctx context.Context, set *files.Set) error {
	r.summary.found(set)
	byContent := map[event.Content][]*log{}
	for _, file := range set.Files {
		l := r.logs[file]
		byContent[l.content] = append(byContent[l.content], l)
	}
	r.logs = nil

	for _, dump := range byContent[event.Dump] {
		if err := r.parse(ctx, dump, time.Time{}, r.apply); err != nil {
			return err
		}
	}
	if r.Snapshot != nil {
		if err := r.produce(r.Snapshot)(ctx, r.apply); err != nil {
			return err
		}
	}
	if err := r.merge(ctx, byContent[event.AuditLog], byContent[event.PodLog]); err != nil {
		return err
	}
	return r.apply(r.summary.notices())
}

func (r *reader) merge(ctx context.Context, auditLogs, podLogs []*log) error {
	m := newMerge(ctx)
	defer m.close()
	if r.Log != nil {
		m.add(&stream{read: r.produce(r.Log), once: true}, auditLane)
	}
	add := func(l *log, reference time.Time, lane int) *stream {
		s := &stream{due: l.start, once: l.IsPipe(), read: func(ctx context.Context, emit emitter) error {
			return r.parse(ctx, l, reference, emit)
		}}
		m.add(s, lane)
		return s
	}
	var auditTime event.Time
	for _, l := range auditLogs {
		// An export may mix pod logs with the audit log.
		reference := calendar{audit: auditTime, saved: savedAt(l.File)}.reference(l)
		if s := add(l, reference, auditLane); s.due.Known() {
			auditTime = max(auditTime, s.due)
		}
	}
	years := calendarOf(ctx, auditTime, podLogs)
	for _, l := range podLogs {
		add(l, years.reference(l), podLane)
	}
	return m.run(r.apply)
}

// produce adapts a Producer, whose emit cannot fail.
func (r *reader) produce(producer Producer) readFunc {
	return func(ctx context.Context, emit emitter) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var refused error
		err := producer(ctx, func(events []event.Event) {
			if refused != nil {
				return
			}
			r.summary.Records += records(events)
			r.summary.audited = r.summary.audited || slices.ContainsFunc(events, func(e event.Event) bool { return e.Request != nil })
			if refused = emit(events); refused != nil {
				cancel()
			}
		})
		if refused != nil {
			return refused
		}
		return err
	}
}
