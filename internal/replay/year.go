package replay

import (
	"context"
	"slices"
	"time"

	"analyzerd/internal/event"
	"analyzerd/internal/parse"
)

// calendar gives a year to the lines that state none, such as klog's. Taken from each file's
// own modification time, it would put years of silence between two logs of the same minute.
type calendar struct {
	// audit is the latest start of an audit log, and stated the latest date that a pod log states.
	audit, stated event.Time
	// saved is when the last pod log was modified.
	saved time.Time
}

func calendarOf(ctx context.Context, audit event.Time, podLogs []*log) calendar {
	c := calendar{audit: audit}
	for _, l := range podLogs {
		c.stated = max(c.stated, l.dated)
		if saved := savedAt(l.File); saved.After(c.saved) {
			c.saved = saved
		}
	}
	needed := !audit.Known() && slices.ContainsFunc(podLogs, func(l *log) bool { return l.yearless })
	// A log may run for years, so its start does not show that the files were saved long after it.
	if needed && c.stated.Known() && !c.savedSoonAfter(c.stated) {
		for _, l := range podLogs {
			l.dated = max(l.dated, lastDate(ctx, l))
			c.stated = max(c.stated, l.dated)
		}
	}
	return c
}

// reference returns the moment before which a log's lines are taken to lie.
func (c calendar) reference(l *log) time.Time {
	known := c.stated
	if l.dated.Known() {
		known = l.dated
	}
	switch {
	case c.audit.Known():
		return nearest(c.audit)
	case !known.Known() || c.savedSoonAfter(known):
		return c.saved
	}
	return nearest(known)
}

// savedSoonAfter reports whether the files' time would give a line written at t its true year, with a month to spare.
func (c calendar) savedSoonAfter(t event.Time) bool {
	const zones = 24 * time.Hour
	return c.saved.After(t.UTC().Add(-zones)) && c.saved.Before(t.UTC().AddDate(0, 11, 0))
}

// nearest is the reference that gives each line the year nearest to t.
func nearest(t event.Time) time.Time { return t.UTC().AddDate(0, 6, 0) }

// lastDate reads a log that states dates to its end. It returns 0 for any other, and for a pipe.
func lastDate(ctx context.Context, l *log) (last event.Time) {
	if !l.dated.Known() || l.IsPipe() {
		return 0
	}
	// Whatever is wrong with the file shows again when it is read.
	content, err := l.Open()
	if err != nil {
		return 0
	}
	defer content.Close()
	_, _ = parse.Read(ctx, content, originOf(l.File, nearest(l.dated)), parse.Options{}, func(events []event.Event) error {
		for i := range events {
			// A line that is alone in its time may be a stray.
			if e := &events[i]; e.Tally != nil && e.Tally.Records > 1 && e.Time.Known() {
				last = max(last, e.Time)
			}
		}
		return nil
	})
	return last
}
