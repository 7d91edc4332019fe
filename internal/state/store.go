// Package state keeps one atomic checkpoint in a folder that one process owns.
package state

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"analyzerd/internal/feed"
	"analyzerd/internal/notify"
)

const (
	checkpointName = "checkpoint.zip"
	draftName      = "checkpoint.tmp"
	lockName       = "lock"
)

// Checkpoint is what is stored beside the clusters' states.
type Checkpoint struct {
	// Positions is keyed by the kind of source.
	Positions map[string]feed.Positions `json:"positions"`
	// Announced holds the findings that were logged as open, and not yet as resolved.
	Announced []Announced `json:"announced,omitempty"`
	// Notices holds what the notification webhook has been told, and what waits for it.
	Notices notify.Memory `json:"notices,omitzero"`
}

// Announced names a finding.
type Announced struct {
	Cluster string `json:"cluster,omitempty"`
	ID      string `json:"id"`
}

// Encoder writes one cluster's state.
type Encoder interface {
	Encode(w io.Writer) error
}

// Store is a locked state folder. It is a prometheus.Collector of its own health.
// Load and Save must not be called concurrently.
type Store struct {
	dir, command string
	lock         *flock.Flock

	mu     sync.Mutex
	health health
}

// Open creates and locks dir for a command, "run" or "forward". One command's
// positions would make the other skip records, so each refuses the other's state.
func Open(dir, command string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot use the state folder: %w", err)
	}
	lock := flock.New(filepath.Join(dir, lockName))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("cannot lock the state folder %s: %w", dir, err)
	case !locked:
		return nil, fmt.Errorf("the state folder %s is locked by another process; stop that one, or give each its own --state-dir", dir)
	}
	return &Store{dir: dir, command: command, lock: lock, health: health{saved: time.Now()}}, nil
}

// Close gives the folder up.
func (s *Store) Close() error { return s.lock.Unlock() }

// Load reads the checkpoint, which is empty in a new folder, and hands each cluster's
// state to restore. A command that stores no clusters passes nil. It changes no file.
func (s *Store) Load(restore func(cluster string, state io.Reader) error) (Checkpoint, error) {
	path := filepath.Join(s.dir, checkpointName)
	checkpoint, err := readArchive(path, s.command, restore)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Checkpoint{}, fmt.Errorf("cannot load %s: %w. It was left untouched; to start afresh, move it away", path, err)
	}
	if checkpoint.Positions == nil {
		checkpoint.Positions = map[string]feed.Positions{}
	}
	return checkpoint, nil
}

// Save replaces the checkpoint, or fails and leaves the last one in place.
func (s *Store) Save(checkpoint Checkpoint, clusters map[string]Encoder) error {
	started := time.Now()
	size, err := s.replace(checkpoint, clusters)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.health.failing = err != nil; err != nil {
		s.health.failures++
		return fmt.Errorf("cannot store a checkpoint: %w", err)
	}
	s.health.saved, s.health.took, s.health.size = started, time.Since(started), size
	return nil
}

func (s *Store) replace(checkpoint Checkpoint, clusters map[string]Encoder) (int64, error) {
	path := filepath.Join(s.dir, draftName)
	draft, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return 0, err
	}
	// After a failure this gives a full disk its space back.
	defer os.Remove(path)
	defer draft.Close()
	if err := writeArchive(draft, s.command, checkpoint, clusters); err != nil {
		return 0, err
	}
	size, err := draft.Seek(0, io.SeekCurrent)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return 0, err
	}
	if err := os.Rename(path, filepath.Join(s.dir, checkpointName)); err != nil {
		return 0, err
	}
	return size, syncFolder(s.dir)
}

// syncFolder makes a rename outlast a power cut. Windows has no such call.
func syncFolder(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
