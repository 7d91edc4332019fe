package follow

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"analyzerd/internal/event"
	"analyzerd/internal/feed"
	"analyzerd/internal/parse"
)

const (
	// gatherTime lets a busy writer's lines gather into one delivery.
	gatherTime = 10 * time.Millisecond
	// pollTime is how often changes are taken in during a backlog, and files that no event covers are looked at.
	pollTime = 250 * time.Millisecond
	// stallTime is a pause in which rotation may have taken files away unseen.
	stallTime = 2 * time.Second
)

// follower is one run of a Source. It is a single goroutine's.
type follower struct {
	*Source
	sink    feed.Sink
	status  status
	watcher watcher

	files  map[fileID]*file
	byPath map[string]*file
	logs   map[string]*log
	byHead map[string][]*log

	// written holds the files that an event named; polled, those to look at without one.
	written, polled map[*file]bool
	// holding holds the files of which the parser holds something back.
	holding map[*file]bool
	// queue holds the files with something to read, the one with the oldest record last.
	queue []*file

	listings     map[string]listing
	searched     time.Time
	searchTook   time.Duration
	searchWanted bool
	// stalled says that the folders were not watched for a while before the next search.
	stalled bool
	trouble trouble

	buffer, headBuffer []byte
	// events is for the next stretch; spareEvents may still be with the sink, which then answers on underWay.
	events, spareEvents []event.Event
	underWay            chan receipt
}

func newFollower(source *Source, from feed.Positions, sink feed.Sink) (*follower, error) {
	f := &follower{
		Source: source, sink: sink, status: source.current(), stalled: true,
		files: map[fileID]*file{}, logs: map[string]*log{}, byHead: map[string][]*log{},
		written: map[*file]bool{}, polled: map[*file]bool{}, holding: map[*file]bool{},
		headBuffer: make([]byte, parse.SniffSize),
	}
	for key, stored := range from {
		l := &log{key: key, orphaned: time.Now()}
		var err error
		if key == noticesKey {
			err = json.Unmarshal(stored, &f.trouble.told)
		} else if err = json.Unmarshal(stored, &l.Position); err == nil {
			f.remember(l)
		}
		if err != nil {
			return nil, fmt.Errorf("the stored position %q is corrupt: %w", key, err)
		}
	}
	return f, nil
}

func (f *follower) close() {
	_ = f.awaitDelivery() // The run has ended for another reason already.
	f.watcher.close()
	for _, file := range f.files {
		file.release()
		_ = file.handle.Close()
	}
}

func (f *follower) run(ctx context.Context) error {
	for ctx.Err() == nil {
		f.getBusy()
		if err := f.look(ctx); err != nil {
			return err
		}
		f.publish()
		for began := time.Now(); len(f.queue) > 0 && time.Since(began) < pollTime && ctx.Err() == nil; {
			if err := f.step(ctx); err != nil {
				return err
			}
		}
		if err := f.awaitDelivery(); err != nil {
			return err
		}
		f.publish()
		if len(f.queue) == 0 {
			f.wait(ctx)
		}
	}
	return nil
}

// look finds out what has changed, and queues it.
func (f *follower) look(ctx context.Context) error {
	f.takeEvents()
	searching := !time.Now().Before(f.nextSearch())
	if searching {
		f.search()
	}
	for _, set := range []map[*file]bool{f.written, f.polled} {
		for file := range set {
			if info, err := file.handle.Stat(); err == nil {
				f.examine(file, info)
			}
		}
	}
	clear(f.written)
	if err := f.releaseHeld(ctx); err != nil || !searching {
		return err
	}
	return f.tidy(ctx)
}

func (f *follower) nextSearch() time.Time {
	switch {
	case f.searchWanted || f.stalled:
		return f.searched.Add(4 * f.searchTook) // A storm of new files gets a fifth of the time.
	case f.watcher.unwatched != nil || f.trouble.pressing:
		return f.searched.Add(min(f.options.Rescan, max(2*pollTime, 50*f.searchTook)))
	}
	return f.searched.Add(max(f.options.Rescan, 4*f.searchTook))
}

func (f *follower) wait(ctx context.Context) {
	const keptBuffer = 1 << 20
	pause := time.Until(f.nextSearch())
	if len(f.polled)+len(f.holding) > 0 {
		pause = min(pause, pollTime)
	}
	timer := time.NewTimer(pause)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
		if cap(f.buffer) > keptBuffer {
			f.buffer, f.events, f.spareEvents = nil, nil, nil
		}
	case <-f.watcher.faults:
		f.searchWanted = true
	case e := <-f.watcher.events:
		f.note(e)
		time.Sleep(gatherTime)
	}
}

// takeEvents empties the watcher. It hands events over one by one, so the next gets a moment to come.
func (f *follower) takeEvents() {
	const most, moment = 4096, 100 * time.Microsecond
	timer := time.NewTimer(moment)
	defer timer.Stop()
	for began, taken := time.Now(), 0; taken < most && time.Since(began) < gatherTime; taken++ {
		select {
		case <-f.watcher.faults:
			f.searchWanted = true
		case e := <-f.watcher.events:
			if f.note(e) {
				timer.Reset(moment)
			}
		case <-timer.C:
			return
		}
	}
}

// note reports whether the event told anything new.
func (f *follower) note(e fsnotify.Event) bool {
	if e.Op != fsnotify.Write {
		f.searchWanted = true
		delete(f.listings, filepath.Dir(e.Name))
		if e.Has(fsnotify.Remove) || e.Has(fsnotify.Rename) {
			f.watcher.forget(e.Name)
		}
		return true
	}
	file := f.byPath[filepath.Clean(e.Name)]
	if file == nil || file.unrelated || f.written[file] {
		return false
	}
	f.written[file] = true
	return true
}

func (f *follower) enqueue(file *file) {
	if !file.queued {
		at, _ := slices.BinarySearchFunc(f.queue, file.next, newestFirst)
		f.queue, file.queued = slices.Insert(f.queue, at, file), true
	}
}

func newestFirst(queued *file, next event.Time) int { return cmp.Compare(next, queued.next) }

func (f *follower) dequeue(gone *file) {
	if gone.queued {
		f.queue, gone.queued = slices.DeleteFunc(f.queue, func(queued *file) bool { return queued == gone }), false
	}
}

// getBusy starts the clock before a look, so that one which hangs does not pass for quiet logs.
func (f *follower) getBusy() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.Source.status.busySince.IsZero() {
		f.Source.status.busySince = time.Now()
	}
}

// publish lets Health see the status.
func (f *follower) publish() {
	if len(f.queue) == 0 {
		f.noteMissing()
	}
	f.status.lag = 0
	for _, file := range f.queue {
		f.status.lag += file.unread()
	}
	if len(f.queue) == 0 {
		f.status.busySince, f.status.backlog = time.Time{}, f.trouble.unaccounted
	} else if f.status.busySince.IsZero() {
		f.status.busySince = time.Now()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.Source.status = f.status
}
