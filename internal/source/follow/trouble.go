package follow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"analyzerd/internal/event"
	"analyzerd/internal/parse"
)

// noticesKey holds, among the positions, the notices that stand, so that a later run withdraws them.
const noticesKey = "notices"

// overtakenNoticeTime is how long the report mentions a loss to rotation.
const overtakenNoticeTime = 24 * time.Hour

type notices struct {
	Unopened  string     `json:"unopened,omitempty"`
	Overtaken overtaking `json:"overtaken,omitzero"`
}

type overtaking struct {
	Path string    `json:"path"`
	At   time.Time `json:"at"`
}

// trouble is what keeps the follower from seeing everything.
type trouble struct {
	failures map[string]error
	// absent holds the roots that have named nothing since the start; nil before the first search.
	absent []string
	// vacant holds the roots that name nothing now.
	vacant []string
	// auditLog is the path of one that has been followed.
	auditLog  string
	overtaken overtaking
	told      notices
	// unaccounted says that an audit log's next carrier is being waited for.
	unaccounted bool
	// pressing says that something is expected which the kernel will not announce.
	pressing bool
}

func (f *follower) fault(message, path string, err error) {
	f.status.errors++
	log := f.options.Log
	if path != "" {
		log = log.With("path", path)
	}
	if err != nil {
		log = log.With("err", err)
	}
	log.Warn(message)
}

// failed has the next search try the file again, unless it is the content that is broken.
func (f *follower) failed(file *file, err error) {
	if !file.failing {
		f.fault("cannot read a file", file.path, err)
	}
	file.failing = file.packed == nil
	f.noteBlinding(file)
}

func (f *follower) noteBlinding(file *file) {
	if file.blinds() {
		f.status.blind, f.status.unopened = true, file.path+" cannot be read"
	}
}

// blinds reports whether the file cannot be read, and may hold audit events.
func (f *file) blinds() bool {
	return f.failing && (f.log != nil && f.log.Content == event.AuditLog || f.log == nil && !isPods(f.path))
}

// isPods reports whether kubelet's naming shows a path to be a pod's log, or a folder of one pod's.
func isPods(path string) bool {
	return slices.ContainsFunc([]string{"", "/0.log", "/container/0.log"}, func(below string) bool {
		return parse.OriginOf(path+below).Pod != event.Pod{}
	})
}

// hides reports whether the log first seen at path may lie in something that cannot be opened.
func (t *trouble) hides(path string) bool {
	for failed := range t.failures {
		if liveName(failed) == liveName(path) || strings.HasPrefix(path, failed+string(filepath.Separator)) {
			return true
		}
	}
	return false
}

// assess sets readiness from a search.
func (f *follower) assess(w *walk) {
	t := &f.trouble
	for path, err := range w.failures {
		if t.failures[path] == nil {
			f.fault("cannot open a path", path, err)
		}
	}
	if f.searched.IsZero() {
		t.absent, t.overtaken = w.missing, t.told.Overtaken
		for _, path := range t.absent {
			f.options.Log.Warn("waiting for a path that does not exist", "path", path)
		}
	}
	t.absent = slices.DeleteFunc(t.absent, func(path string) bool { return !slices.Contains(w.missing, path) })
	t.failures = w.failures

	t.vacant = w.missing
	f.status.blind, f.status.unopened = false, ""
	if len(w.failures) > 0 {
		f.status.unopened = w.failures[slices.Min(slices.Collect(maps.Keys(w.failures)))].Error()
	}
	for path, err := range w.failures {
		f.status.blind = f.status.blind || !errors.Is(err, fs.ErrNotExist) && !isPods(path)
	}
	for _, file := range f.files {
		f.noteBlinding(file)
	}

	blocking := w.rootFailure
	for _, r := range f.roots {
		if err := w.failures[r.argument]; err != nil {
			blocking = err
		}
	}
	if blocking == nil && len(f.files) == 0 && len(w.failures) > 0 {
		blocking = w.failures[slices.Min(slices.Collect(maps.Keys(w.failures)))]
	}
	f.status.ready, f.status.problem, f.status.unopenedFiles = blocking == nil, "", len(w.failures)+len(t.absent)
	if t.pressing = blocking != nil; t.pressing {
		f.status.problem = blocking.Error()
	}
}

// noteMissing looks for a path that was given and names nothing, or for the loss of the last audit log.
func (f *follower) noteMissing() {
	t, listed := &f.trouble, false
	for _, file := range f.files {
		if file.log != nil && file.log.Content == event.AuditLog {
			t.auditLog, listed = liveName(file.path), listed || file.listed
		}
	}
	var missing string
	junk := slices.IndexFunc(f.roots, func(r root) bool {
		file := f.byPath[r.argument]
		return file != nil && file.size > 0 && file.log == nil && !file.whole && !isPods(file.path)
	})
	switch inItsPlace := f.byPath[t.auditLog]; {
	case len(t.vacant) > 0:
		missing = t.vacant[0] + " does not exist"
	case junk >= 0:
		missing = f.roots[junk].argument + " holds neither a log nor a dump"
	case listed || t.auditLog == "":
	case inItsPlace == nil:
		missing = t.auditLog + " does not exist"
	case inItsPlace.size > 0:
		missing = t.auditLog + " no longer holds audit events"
	}
	if f.status.missing == "" {
		f.status.missingSince = time.Now()
	}
	f.status.missing = missing
}

// tellNotices keeps the report's limits up to date.
func (f *follower) tellNotices(ctx context.Context) error {
	t := &f.trouble
	var now notices
	if paths := append(slices.Collect(maps.Keys(t.failures)), t.absent...); len(paths) > 0 {
		first, cause := slices.Min(paths), "it does not exist"
		if err := t.failures[first]; err != nil {
			cause = err.Error()
		}
		now.Unopened = fmt.Sprintf("%d of the followed paths cannot be opened, so their records are not seen. One is %s (%s).", len(paths), first, cause)
		if f.status.blind {
			now.Unopened += " An audit log may be among them, so no finding opens on an absence until they can be read or --exclude names them."
		}
	}
	if time.Since(t.overtaken.At) < overtakenNoticeTime {
		now.Overtaken = t.overtaken
	}
	var events []event.Event
	tell := func(key, text string) {
		events = append(events, event.Event{Notice: &event.Notice{Key: key, Text: text}})
	}
	if now.Unopened != t.told.Unopened {
		tell("files-unopened", now.Unopened)
	}
	switch lost := now.Overtaken; {
	case lost.At.Equal(t.told.Overtaken.At):
	case lost.Path == "":
		tell("files-overtaken", "")
	default:
		tell("files-overtaken", fmt.Sprintf("Rotation took %s away before it was read to its end (noticed at %s), so records may be lost. Keep more rotated files.",
			lost.Path, lost.At.Format(time.RFC3339)))
	}
	if len(events) == 0 {
		return nil
	}
	t.told = now
	return f.send(ctx, deliveryOf(noticesKey, now, events))
}
