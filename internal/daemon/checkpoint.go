package daemon

import (
	"context"
	"time"

	"analyzerd/internal/feed"
	"analyzerd/internal/state"
)

const (
	// quietCheckpointInterval is how often a checkpoint is stored when no input came.
	quietCheckpointInterval = time.Minute
	// leastCheckpointPause, and checkpointFactor times the last one's cost, lie between checkpoints.
	leastCheckpointPause = 200 * time.Millisecond
	checkpointFactor     = 5
	commitTimeout        = 5 * time.Second
)

func (d *daemon) load() error {
	if d.store == nil {
		return nil
	}
	checkpoint, err := d.store.Load(d.analysis.restore)
	if err != nil {
		return err
	}
	d.analysis.positions = checkpoint.Positions
	d.journal.resume(checkpoint.Announced)
	if d.notifier != nil {
		d.notifier.Resume(checkpoint.Notices)
	}
	return nil
}

func (d *daemon) keepCheckpointing(ctx context.Context) {
	var storedRevision uint64
	var storedAt time.Time
	var failing bool
	for {
		began := time.Now()
		if !sleep(ctx, d.CheckpointInterval, d.checkpointWanted) {
			return
		}
		early := time.Since(began) < d.CheckpointInterval
		revision := d.analysis.currentRevision()
		if revision == storedRevision && !early && !failing && time.Since(storedAt) < quietCheckpointInterval {
			continue
		}
		storedRevision, storedAt = revision, time.Now()
		positions, err := d.checkpoint()
		took := time.Since(storedAt)
		if err != nil && !failing {
			d.Log.Error("analysis goes on, and the last good checkpoint stays", "err", err)
		} else if err == nil && failing {
			d.Log.Info("checkpoints are stored again")
		}
		if failing = err != nil; !failing {
			d.commit(ctx, positions)
		}
		sleep(ctx, max(min(leastCheckpointPause, d.CheckpointInterval), checkpointFactor*took), nil)
	}
}

// checkpoint returns the positions that it stored or, without a state folder, would have.
func (d *daemon) checkpoint() (map[string]feed.Positions, error) {
	d.storing.Lock()
	defer d.storing.Unlock()
	// What was logged comes first, so that it never runs ahead of the state.
	checkpoint := state.Checkpoint{Announced: d.journal.open()}
	if d.notifier != nil {
		checkpoint.Notices = d.notifier.Memory()
	}
	positions, clusters := d.analysis.snapshot(d.store != nil)
	if d.store == nil {
		return positions, nil
	}
	checkpoint.Positions = positions
	return positions, d.store.Save(checkpoint, clusters)
}

func (d *daemon) commit(ctx context.Context, positions map[string]feed.Positions) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	for _, source := range d.Sources {
		if committer, ok := source.(feed.Committer); ok {
			committer.Commit(ctx, positions[source.Health().Kind])
		}
	}
}

// finish stores the last checkpoint. If it cannot, the next run reads on from the one before.
func (d *daemon) finish(ctx context.Context) {
	positions, err := d.checkpoint()
	if err != nil {
		d.Log.Error("stopped without a last checkpoint", "err", err)
		return
	}
	d.commit(context.WithoutCancel(ctx), positions)
	d.Log.Info("stopped")
}
