package follow

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"analyzerd/internal/event"
	"analyzerd/internal/feed"
	"analyzerd/internal/parse"
)

// How long things stand still before they are taken to be over. Tests shorten these.
var (
	// settleTime is for a dump, before it is read.
	settleTime = time.Second
	// restTime is for a rotated log, and for a last line that is whole JSON but has no line break.
	restTime = 2 * time.Second
	// liveRestTime is for a log under its live name, and for half a line that nobody will finish.
	liveRestTime = time.Minute
	// lingerTime is for a file that left its folder, whose writer may not have reopened yet.
	lingerTime = 5 * time.Second
	// writerLingerTime is for such a file while its writer is known to hold it.
	writerLingerTime = 10 * time.Minute
	// orphanTime is how long a log's next carrier is waited for before a loss is told.
	orphanTime = time.Second
	// memoryTime is how long a log that no file carries is remembered, should it come back.
	memoryTime = 10 * time.Minute
)

// tidy follows a search: it ends the logs that are over, and tells what was lost.
func (f *follower) tidy(ctx context.Context) error {
	if f.stalled {
		for _, l := range f.logs {
			listed := slices.ContainsFunc(l.carriers, func(carrier *file) bool { return carrier.listed })
			l.overtaken = !listed && (l.overtaken || !l.Rested && l.Offset > 0 && l.Content == event.AuditLog)
		}
		f.stalled = false
	}
	f.status.followedFiles = 0
	for _, file := range f.files {
		if file.log != nil {
			f.status.followedFiles++
			file.log.overtaken = file.log.overtaken && !file.listed
		}
		if err := f.tidyFile(ctx, file); err != nil {
			return err
		}
	}
	if err := f.tidyOrphans(ctx); err != nil {
		return err
	}
	return f.tellNotices(ctx)
}

func (f *follower) tidyFile(ctx context.Context, file *file) error {
	if file.queued && !file.failing {
		return nil
	}
	l := file.log
	leads := l != nil && !file.whole && file.packed == nil && l.Inode == file.id.inode
	if file.listed || !file.quietFor(lingerTime) || beingWritten(file.handle) && !file.quietFor(writerLingerTime) {
		if leads && !l.Rested && !file.failing && f.isOver(file) {
			return f.rest(ctx, file, false)
		}
		return nil
	}
	if leads && !l.Ended && !file.failing {
		if err := f.rest(ctx, file, true); err != nil || file.queued {
			return err
		}
	}
	if file.log != nil {
		f.detach(file)
	}
	file.release()
	_ = file.handle.Close() // It was only read.
	delete(f.files, file.id)
	delete(f.polled, file)
	return nil
}

// isOver reports whether what the parser holds back of a log may be given up.
func (f *follower) isOver(file *file) bool {
	if !file.quietFor(restTime) {
		return false
	}
	l := file.log
	rotated := !file.listed || file.path != l.Path || liveName(file.path) != file.path
	unfinished := file.size - l.Offset + l.Parser.Held
	switch {
	case unfinished == 0:
		return rotated || file.quietFor(liveRestTime)
	case file.quietFor(liveRestTime) && (rotated || notBeingWritten(file.handle)):
		return true
	case unfinished > parse.MaxRecord || file.judged.Equal(file.changed):
		return false
	}
	file.judged = file.changed
	last, err := file.appendAt(nil, file.size-unfinished, int(unfinished))
	return err == nil && json.Valid(last) && !beingWritten(file.handle)
}

// releaseHeld has the parser give up, once their files are quiet, the refusals that a next line might have continued.
func (f *follower) releaseHeld(ctx context.Context) error {
	for file := range f.holding {
		if file.queued || !file.quietFor(settleTime/2) {
			continue
		}
		delete(f.holding, file)
		if file.log == nil || file.whole || file.packed != nil {
			continue
		}
		if s, err := f.read(file, 0); err == nil && s.data != nil {
			position, events := f.parse(ctx, file, s, (*parse.Stream).Idle)
			if len(events) == 0 || ctx.Err() != nil {
				continue
			}
			if err := f.take(ctx, file, position, events); err != nil {
				return err
			}
		}
	}
	return nil
}

// rest takes a log's last line, whole or not, and all that the parser holds back.
func (f *follower) rest(ctx context.Context, file *file, ended bool, after ...event.Event) error {
	l := file.log
	s, err := f.read(file, maxStride)
	switch {
	case err != nil && file.packed == nil, len(s.data) > s.fresh:
		f.enqueue(file) // It changed after all; the next step sees how.
		return nil
	case s.data == nil:
		// It ends before what has been read, so the parser's held bytes are not in it.
		position := l.Position
		position.Rested, position.Ended = true, ended
		return f.take(ctx, file, position, after)
	case file.packed == nil:
		if s.data, err = file.appendAt(s.data, l.Offset, int(file.size-l.Offset)); err != nil {
			f.failed(file, err)
			return nil
		}
	default:
		s.data = append(s.data, s.rest...)
	}
	position, events := f.parse(ctx, file, s, (*parse.Stream).Flush)
	position.MidLine = len(s.data) > 0 && s.data[len(s.data)-1] != '\n'
	if position.Rested, position.Ended = true, ended; ctx.Err() != nil {
		return ctx.Err()
	}
	return f.take(ctx, file, position, append(events, after...))
}

// tidyOrphans deals with the logs that no file carries.
func (f *follower) tidyOrphans(ctx context.Context) error {
	f.trouble.unaccounted = false
	if !f.status.ready {
		return nil // Their folder may be back soon.
	}
	forgotten := feed.Positions{}
	for _, l := range f.logs {
		switch alone := time.Since(l.orphaned); {
		case len(l.carriers) > 0:
		case l.Head == "", l.accounted && (alone > memoryTime && !f.trouble.hides(l.Path) || len(f.logs) > 2*MaxFiles):
			f.forget(l)
			forgotten[l.key] = nil
		case l.accounted:
		case alone < orphanTime:
			f.trouble.pressing = true
			f.trouble.unaccounted = f.trouble.unaccounted || l.Content == event.AuditLog && !l.Rested
		default:
			if err := f.account(ctx, l); err != nil {
				return err
			}
		}
	}
	if len(forgotten) == 0 {
		return nil
	}
	return f.send(ctx, feed.Delivery{Positions: forgotten})
}

// account tells of a log that went away before its end was seen.
func (f *follower) account(ctx context.Context, l *log) error {
	l.accounted = true
	lost := l.overtaken || !l.Rested && l.Size > l.Offset
	if !lost && (l.Rested || l.Offset == 0 || l.Content != event.AuditLog) {
		return nil
	}
	reason := "the file was truncated, and no copy was found"
	if lost {
		reason = "rotation took the file away before it was read"
		f.status.overtaken++
		f.trouble.overtaken = overtaking{Path: l.Path, At: time.Now().UTC().Truncate(time.Second)}
		f.fault("rotation overtook the reader, so records may be lost", l.Path, nil)
	}
	l.Rested, l.overtaken = true, false
	return f.send(ctx, deliveryOf(l.key, l.Position, []event.Event{f.holeAfter(l, reason)}))
}

// holeAfter covers the moments after a log's last record. A longer gap is a hole by itself.
func (f *follower) holeAfter(l *log, reason string) event.Event {
	origin := parse.OriginOf(l.Path)
	hole := event.Event{
		Cluster: origin.Cluster, Node: origin.Node, Place: event.Place{Source: l.Path},
		Hole: &event.Hole{Content: l.Content, First: l.Time, Reason: reason},
	}
	if l.Time.Known() {
		hole.Time = l.Time.Add(event.MaxSilence)
	}
	return hole
}
