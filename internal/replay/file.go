package replay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"analyzerd/internal/event"
	"analyzerd/internal/parse"
	"analyzerd/internal/source/files"
)

// originOf puts a file's klog lines in the last year before reference.
func originOf(file *files.File, reference time.Time) parse.Origin {
	origin := parse.OriginOf(file.Name)
	origin.AsOf, origin.Modified = event.AfterLogs, reference
	return origin
}

func savedAt(file *files.File) time.Time {
	if file.IsPipe() {
		return time.Now()
	}
	return file.ModTime
}

// startOf returns the time at which the log that begins with head is due, or 0.
func startOf(ctx context.Context, head []byte, origin parse.Origin) event.Time {
	var times []event.Time
	head = head[:bytes.LastIndexByte(head, '\n')+1]
	// Whatever is wrong with the head shows again when the file is read.
	_, _ = parse.Read(ctx, bytes.NewReader(head), origin, parse.Options{}, func(events []event.Event) error {
		for i := range events {
			if tally := events[i].Tally; tally != nil && tally.First.Known() {
				times = append(times, tally.First)
			}
		}
		return nil
	})
	if len(times) == 0 {
		return 0
	}
	return slices.Min(times)
}

// parse reads one file. A fault in the file ends it with a Hole; the error is ctx's or emit's,
// or says that a file which the user named cannot be opened. Only a whole reading is counted.
func (r *reader) parse(ctx context.Context, l *log, reference time.Time, emit emitter) error {
	origin := originOf(l.File, reference)
	var result parse.Result
	var refused error
	var count int64
	var unreadable brokenRecords
	last := event.Event{Cluster: origin.Cluster, Node: origin.Node}
	content, fault := l.Open()
	if _, unopened := errors.AsType[files.Problem](fault); unopened && l.Named {
		return fault
	}
	if fault == nil {
		defer content.Close()
		result, fault = parse.Read(ctx, content, origin, r.Parse, func(events []event.Event) error {
			for i := range events {
				switch e := &events[i]; {
				case e.Tally != nil:
					count += e.Tally.Records
					last = event.Event{Cluster: e.Cluster, Node: e.Node, Time: e.Time}
				case e.Hole != nil:
					unreadable.add(e)
				}
			}
			refused = emit(events)
			return refused
		})
	}
	if err := cmp.Or(refused, ctx.Err()); err != nil {
		return err
	}
	if fault != nil && result.Content != "" {
		hole := &event.Hole{Content: result.Content, Reason: "the file cannot be read to its end"}
		if last.Time.Known() {
			hole.First = last.Time
		}
		if err := emit([]event.Event{{Cluster: last.Cluster, Node: last.Node, Place: event.Place{Source: l.Name}, Hole: hole}}); err != nil {
			return err
		}
	}

	r.summary.Records += count
	r.summary.bare.Add(result.Bare)
	r.summary.audited = r.summary.audited || result.Content == event.AuditLog && count > 0
	switch {
	case fault != nil:
		r.summary.damage(l.Name, fault, count > 0)
	case count == 0 && unreadable.count > 0:
		r.summary.unusable(l.File, "none of it can be read; "+unreadable.String())
	case result.Content == "":
		r.summary.Skipped++
		r.summary.passOver(l.File, unrelated)
	case count == 0:
		r.summary.Skipped++
		r.summary.passOver(l.File, "it holds no RBAC, and no other object that states its namespace")
	}
	return nil
}

func records(events []event.Event) (count int64) {
	for i := range events {
		if tally := events[i].Tally; tally != nil {
			count += tally.Records
		}
	}
	return count
}
