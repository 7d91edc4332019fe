package kafka

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"analyzerd/internal/event"
	"analyzerd/internal/record"
)

// snapshot is the JSON line that starts a blob of the state topic. There are two kinds.
//
// A cluster's holds its own offsets, and its exported state follows the line. So any whole
// one, even a stale owner's, is a correct place to resume.
//
// A partition's is a floor: it lists all clusters that had events before an offset. It spares
// a new owner from reading the partition from its start in search of others.
type snapshot struct {
	Cluster string          `json:"cluster,omitempty"`
	Shares  []snapshotShare `json:"shares,omitempty"`
	Floor   *floor          `json:"floor,omitempty"`

	packed []byte
}

type snapshotShare struct {
	partition
	Next    int64                     `json:"next"`
	Unkeyed bool                      `json:"unkeyed,omitempty"`
	Senders map[string]*record.Sender `json:"senders,omitempty"`
}

type floor struct {
	partition
	Offset   int64      `json:"offset"`
	Clusters []string   `json:"clusters"`
	Gaps     []gap      `json:"gaps,omitempty"`
	Reached  event.Time `json:"reached,omitempty"`
}

// The names of the blobs are "group/topic/partition/floor" and "group/topic/partition/cluster=name".
func (c *Consumer) blobPrefix(p partition) string {
	return url.PathEscape(c.options.Group) + "/" + p.String() + "/"
}

// unpackSnapshot returns a blob's first line and the state after it.
func unpackSnapshot(packed []byte) (*snapshot, []byte, error) {
	blob, err := zstd.DecodeTo(nil, packed)
	if err != nil {
		return nil, nil, err
	}
	line, state, _ := bytes.Cut(blob, []byte("\n"))
	s := &snapshot{packed: packed}
	if err := json.Unmarshal(line, s); err != nil {
		return nil, nil, err
	}
	// Such a name would make positions that no later start could read.
	if slices.ContainsFunc(s.Shares, func(share snapshotShare) bool { return strings.Contains(share.Topic, "/") }) ||
		s.Floor != nil && strings.Contains(s.Floor.Topic, "/") {
		return nil, nil, errors.New("it names an impossible topic")
	}
	return s, state, nil
}

// loadSnapshots returns the last whole snapshots that were stored for the partitions.
func (c *Consumer) loadSnapshots(ctx context.Context, partitions []partition) ([]*snapshot, error) {
	prefixes := map[partition][]string{}
	for _, p := range partitions {
		place := c.states.placeOf(p)
		prefixes[place] = append(prefixes[place], c.blobPrefix(p))
	}
	var snapshots []*snapshot
	for place, prefixes := range prefixes {
		blobs, err := c.states.read(ctx, place, func(name string) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		})
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(blobs)) {
			s, _, err := unpackSnapshot(blobs[name])
			if err != nil {
				c.status.count("a snapshot is broken, so its partition is read again", fmt.Errorf("%s in %s: %w", name, place, err))
				continue
			}
			snapshots = append(snapshots, s)
		}
	}
	return snapshots, nil
}

// saveSnapshots stores the clusters of each partition that has moved, and then its floor.
func (c *Consumer) saveSnapshots(ctx context.Context, partitions []partition) error {
	floors := map[partition]*floor{}
	c.mu.Lock()
	for _, p := range partitions {
		if a := c.intake.ledger.account(p); a.Offset > 0 && a.Offset != c.snapshotAt[p] {
			floors[p] = &floor{p, a.Offset, slices.Sorted(maps.Keys(a.Clusters)), slices.Clone(a.Gaps), a.Reached}
		}
	}
	c.mu.Unlock()

	saved := map[string]bool{}
	for _, p := range partitions {
		f := floors[p]
		if f == nil {
			continue
		}
		for _, cluster := range f.Clusters {
			if !saved[cluster] {
				if err := c.saveCluster(ctx, cluster); err != nil {
					return err
				}
				saved[cluster] = true
			}
		}
		if err := c.saveBlob(ctx, p, "floor", &snapshot{Floor: f}, nil); err != nil {
			return err
		}
		c.snapshotAt[p] = f.Offset
		c.commits.offer(p, f.Offset)
	}
	c.status.snapshotTime.Store(time.Now().Unix())
	return nil
}

// saveCluster stores a cluster with the first of its partitions that is held.
func (c *Consumer) saveCluster(ctx context.Context, cluster string) error {
	s := &snapshot{Cluster: cluster}
	c.mu.Lock()
	state, err := c.clusters.Export(cluster)
	offsets := c.intake.ledger.offsets(cluster)
	for _, p := range slices.SortedFunc(maps.Keys(offsets), comparePartitions) {
		share := c.intake.ledger[p].Clusters[cluster]
		senders := map[string]*record.Sender{}
		for node, sender := range share.Senders {
			senders[node] = sender.Clone()
		}
		s.Shares = append(s.Shares, snapshotShare{p, offsets[p], share.Unkeyed, senders})
	}
	home := s.Shares[slices.IndexFunc(s.Shares, func(s snapshotShare) bool { return c.intake.held[s.partition] })].partition
	c.mu.Unlock()
	if err != nil {
		return fmt.Errorf("exporting cluster %q: %w", cluster, err)
	}
	return c.saveBlob(ctx, home, "cluster="+url.PathEscape(cluster), s, state)
}

func (c *Consumer) saveBlob(ctx context.Context, p partition, name string, s *snapshot, state []byte) error {
	size, err := c.states.write(ctx, c.states.placeOf(p), c.blobPrefix(p)+name, slices.Concat(encode(s), []byte("\n"), state))
	c.status.snapshotBytes.Add(int64(size))
	return err
}

func comparePartitions(a, b partition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.ID, b.ID))
}
