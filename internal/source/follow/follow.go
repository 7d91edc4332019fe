// Package follow is the source that follows files through writes, rotations and restarts.
//
// A file is what lies on disk: an inode. A log is what was written, known by its first
// line and its last bytes read, and carried by any number of files: the original, a copy
// that logrotate made, a compressed one. Positions belong to logs, so no rotation makes
// a record count twice.
//
// Each delivery with records holds one stretch of one log, in order, and that log's
// Position under a key that outlasts renames, restarts and lost state.
package follow

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"analyzerd/internal/feed"
	"analyzerd/internal/metric"
	"analyzerd/internal/parse"
)

// DefaultRescan is the default of Options.Rescan.
const DefaultRescan = 10 * time.Second

// Options says what to follow.
type Options struct {
	// Paths are files, folders and globs. They need not exist yet.
	Paths []string
	// Exclude holds globs of files and folders to leave alone.
	Exclude []string
	// StateDir is left alone too, should it lie among the logs.
	StateDir string
	Parse    parse.Options
	// Rescan is how often to look for changes that the kernel did not announce.
	Rescan time.Duration
	Log    *slog.Logger
}

// Source is a feed.Source, and a prometheus.Collector of what only files have.
type Source struct {
	options Options
	roots   []root

	mu     sync.Mutex
	status status
}

// status is the follower's state as other goroutines may see it.
type status struct {
	ready   bool
	problem string
	lag     int64
	// backlog is set from the discovery of unread files until they have been read.
	backlog bool
	// blind is feed.Health's Blind.
	blind bool
	// unopened names a path that cannot be read, and missing says which is not there, since missingSince.
	unopened, missing string
	// junked is feed.Health's Junked.
	junked       time.Time
	missingSince time.Time
	// busySince is when the follower last had nothing to do; zero while that is so.
	busySince                    time.Time
	errors, overtaken            int64
	followedFiles, unopenedFiles int
}

// Beyond these, what waits is a backlog rather than records in flight.
const (
	backlogBytes = 16 << 20
	backlogTime  = time.Second
)

// rotationTime is how long a log's name may be vacant.
const rotationTime = 2 * time.Second

// New checks the options. Nothing is opened before Run.
func New(options Options) (*Source, error) {
	if runtime.GOOS != "linux" {
		return nil, fmt.Errorf("following files works on Linux only, not on %s; `analyzerd replay` reads them here", runtime.GOOS)
	}
	if options.Rescan <= 0 {
		options.Rescan = DefaultRescan
	}
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	s := &Source{options: options, status: status{problem: "looking for files"}}
	for _, path := range options.Paths {
		root, err := newRoot(path)
		if err != nil {
			return nil, err
		}
		s.roots = append(s.roots, root)
	}
	return s, checkGlobs(options.Exclude)
}

// Run implements feed.Source.
func (s *Source) Run(ctx context.Context, from feed.Positions, sink feed.Sink) error {
	f, err := newFollower(s, from, sink)
	if err != nil {
		return err
	}
	defer f.close()
	if err := f.run(ctx); ctx.Err() == nil && !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// Health implements feed.Source.
func (s *Source) Health() feed.Health {
	now := s.current()
	health := feed.Health{Kind: "file", Ready: now.ready, Problem: now.problem, Blind: now.blind, Junked: now.junked, Lag: now.lag, Errors: now.errors}
	if !now.busySince.IsZero() {
		health.LagTime = time.Since(now.busySince)
	}
	if health.Trouble = now.unopened; now.missing != "" && time.Since(now.missingSince) > rotationTime {
		health.Trouble = now.missing
	}
	health.Behind = now.blind || now.backlog || now.lag > backlogBytes || health.LagTime > backlogTime
	return health
}

func (s *Source) current() status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status
}

var (
	followedFiles  = metric.Gauge("analyzerd_files_followed", "Logs and dumps that are being followed.")
	unopenedFiles  = metric.Gauge("analyzerd_files_unopened", "Files and folders that should be followed and cannot be opened.")
	overtakenFiles = metric.Counter("analyzerd_files_overtaken_total", "Logs that rotation took away before they were known to be read to their end.")
)

// Describe implements prometheus.Collector.
func (s *Source) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(s, out) }

// Collect implements prometheus.Collector.
func (s *Source) Collect(out chan<- prometheus.Metric) {
	now := s.current()
	out <- followedFiles.Of(float64(now.followedFiles))
	out <- unopenedFiles.Of(float64(now.unopenedFiles))
	out <- overtakenFiles.Of(float64(now.overtaken))
}
