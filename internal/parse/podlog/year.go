package podlog

import (
	"bytes"
	"time"

	"analyzerd/internal/event"
)

const (
	// halfYear after a moment is the reference that gives a line the year nearest to that moment.
	halfYear = 182 * 24 * time.Hour
	month    = 30 * 24 * time.Hour
)

// StartsWithTime reports whether a line states a time for itself, and so begins a message.
func StartsWithTime(text []byte) bool {
	// Any reference will do that is soon after a leap day.
	at, _ := TimeOf(text, onDay(2024, 12, 31, 0))
	return at != 0
}

// FirstDate returns the first time in a log's start that states its year, or 0,
// and whether a line before that one has a time without a year.
func FirstDate(head []byte) (at event.Time, yearless bool) {
	for line := range bytes.Lines(head) {
		if at, _ = TimeOf(line, 0); at.Known() {
			return at, yearless
		}
		yearless = yearless || StartsWithTime(line)
	}
	return 0, yearless
}

// ownTime is TimeOf, with what the stream's earlier lines say of the year.
func (r *Reader) ownTime(l *Line) (at event.Time, guessed bool) {
	if r.Zoned.Known() {
		// The stream's own times say more of the year than when a file was last copied.
		return TimeOf(l.Text, r.Zoned.Add(halfYear))
	}
	at, guessed = TimeOf(l.Text, l.Reference)
	// A log that was copied in a later year can run past the reference's day. It has not gone back a year.
	// The month keeps a log that really is over a year long from ending in the future.
	if at.Known() && r.Last.Sub(at) > 2*halfYear-month {
		return TimeOf(l.Text, min(r.Last, l.Reference).Add(month))
	}
	return at, guessed
}
