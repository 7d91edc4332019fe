package evidence

import (
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// Stands reports whether nothing shows that this version's object, or its namespace, is gone or going.
func (v *View) Stands(version facts.Version) bool {
	object := version.Object
	if object == nil || object.Deleting > 0 {
		return false
	}
	// A dump may be older than the log, so for one the deletions count from the object's creation.
	since := version.Time
	if version.FromDump() && object.Created.Known() {
		since = object.Created.Add(tolerance.Rounding + tolerance.ClockSkew)
	}
	life := v.Life(object.Ref)
	if life.Last(since, event.AfterLogs, facts.Deleted) != nil || life.Last(version.Time, event.AfterLogs, facts.Gone) != nil {
		return false
	}
	if listing := v.Listing(object.Kind, object.Namespace); listing != nil && listing.Since > version.Time && listing.Lacks(life) {
		return false
	}
	namespace := event.Ref{Kind: event.Namespace, Name: object.Namespace}
	return v.Removal(namespace, max(object.Created, 1), version.Time) == nil
}

// Rewritten reports whether the log shows a write to an object's status, after a time, whose outcome is not known.
func (v *View) Rewritten(version facts.Version, after event.Time) bool {
	write := v.Life(version.Object.Ref).Last(0, event.AfterLogs, facts.StatusWritten)
	if write == nil || write.AuditID == version.AuditID || version.Watched {
		return false
	}
	return write.Time > version.Time || version.FromDump() && after.Known() && write.Time > after.Add(tolerance.Rounding+tolerance.ClockSkew)
}

// WatchedUntil is the last time at which a watch was known to show an object as it is, or 0.
func (v *View) WatchedUntil(ref event.Ref) event.Time {
	if listing := v.Listing(ref.Kind, ref.Namespace); listing != nil && listing.Watched {
		return listing.Time
	}
	return 0
}
