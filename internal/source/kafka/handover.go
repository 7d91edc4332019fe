package kafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"analyzerd/internal/feed"
	"analyzerd/internal/record"
)

// rearrange makes the clusters match a new assignment: it drops those that went to other
// members, takes up the snapshots that are ahead of what is here, and settles where each
// partition resumes. The clusters in doubt are dropped whatever is held.
func (c *Consumer) rearrange(ctx context.Context, snapshots []*snapshot, doubted []string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.intake.ledger
	dropped := slices.Concat(doubted, c.departed())
	imported := c.newest(snapshots)
	before := l.positions()

	// A checkpoint may fall between these calls, and must not pair a state with other offsets.
	if moving := slices.AppendSeq(slices.Clone(dropped), maps.Keys(imported)); len(moving) > 0 {
		if err := c.deliver(ctx, feed.Delivery{Positions: feed.Positions{movingKey: encode(moving)}}); err != nil {
			return err
		}
	}
	for _, cluster := range dropped {
		c.clusters.Drop(cluster)
		l.forget(cluster)
		c.log.Info("cluster handed over", "cluster", cluster)
	}
	for cluster, s := range imported {
		if err := c.restore(s); err != nil {
			return fmt.Errorf("the snapshot of cluster %q in %s is left untouched: %w", cluster, c.options.StateTopic, err)
		}
		c.log.Info("cluster restored from its snapshot", "cluster", cluster)
	}
	for _, s := range snapshots {
		if s.Floor != nil {
			l.account(s.Floor.partition).raise(s.Floor)
			for _, g := range s.Floor.Gaps {
				c.intake.noteGap(s.Floor.partition, g)
			}
		}
	}
	clear(c.intake.told) // A restored cluster may not know of the gaps here.
	for p, a := range l {
		if c.intake.held != nil && !c.intake.held[p] && len(a.Clusters) == 0 {
			delete(l, p)
		}
	}

	positions := l.positions()
	positions[movingKey] = nil
	for key := range before {
		if _, kept := positions[key]; !kept {
			positions[key] = nil // This forgets the key.
		}
	}
	d := feed.Delivery{Positions: positions}
	if c.intake.held != nil {
		d.Events = c.intake.reviewAll()
	}
	return c.deliver(ctx, d)
}

// departed returns the clusters whose partitions are all with other members. A cluster
// of a topic that is no longer read has no other owner, and stays.
func (c *Consumer) departed() []string {
	return slices.DeleteFunc(c.intake.ledger.clusters(), func(cluster string) bool {
		gone := false
		for p := range c.intake.ledger.offsets(cluster) {
			if c.intake.held[p] {
				return true
			}
			gone = gone || p.ID < c.intake.sizes[p.Topic]
		}
		return !gone
	})
}

// newest picks, for each cluster, a snapshot that holds more than the state here and lacks none of it.
func (c *Consumer) newest(snapshots []*snapshot) map[string]*snapshot {
	chosen := map[string]*snapshot{}
	for _, s := range snapshots {
		if len(s.Shares) == 0 {
			continue
		}
		have := c.intake.ledger.offsets(s.Cluster)
		if rival := chosen[s.Cluster]; rival != nil {
			have = rival.offsets()
		}
		offered := s.offsets()
		ahead := !maps.Equal(have, offered)
		for p, next := range have {
			ahead = ahead && offered[p] >= next
		}
		if ahead {
			chosen[s.Cluster] = s
		}
	}
	return chosen
}

func (s *snapshot) offsets() map[partition]int64 {
	offsets := map[partition]int64{}
	for _, share := range s.Shares {
		offsets[share.partition] = share.Next
	}
	return offsets
}

func (c *Consumer) restore(s *snapshot) error {
	_, state, err := unpackSnapshot(s.packed)
	if err != nil {
		return err
	}
	if len(state) == 0 {
		c.clusters.Drop(s.Cluster)
	} else if err := c.clusters.Import(s.Cluster, state); err != nil {
		return err
	}
	for _, from := range s.Shares {
		a := c.intake.ledger.account(from.partition)
		a.rewind(from.Next)
		senders := map[string]*record.Sender{}
		for node, sender := range from.Senders {
			if sender != nil {
				senders[node] = sender
			}
		}
		a.Clusters[s.Cluster] = &share{Next: from.Next, Unkeyed: from.Unkeyed, Senders: senders}
	}
	return nil
}

// raise moves the account up to a floor whose clusters are all here, or to the earliest of them.
func (a *account) raise(f *floor) {
	offset := f.Offset
	for _, cluster := range f.Clusters {
		if a.Clusters[cluster] == nil {
			return
		}
	}
	for _, s := range a.Clusters {
		offset = min(offset, max(s.Next, a.Offset))
	}
	if a.Offset = max(a.Offset, offset); a.Offset == f.Offset {
		a.Reached = cmp.Or(a.Reached, f.Reached)
	}
}
