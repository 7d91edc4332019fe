package kafka

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"analyzerd/internal/event"
	"analyzerd/internal/feed"
	"analyzerd/internal/record"
)

// ledger says what the clusters' states hold of each partition. It is this source's positions.
type ledger map[partition]*account

// account lists every cluster that had events in a partition before Offset.
type account struct {
	// Offset is where reading resumes, or fromStart.
	Offset   int64             `json:"offset"`
	Clusters map[string]*share `json:"clusters,omitempty"`
	// Gaps are kept because a server may first be heard of after a restart.
	Gaps []gap `json:"gaps,omitempty"`
	// Reached is the time of an event before Offset, or 0. A gap found after a restart begins there.
	Reached event.Time `json:"reached,omitempty"`
}

// share is one cluster's part in one partition.
type share struct {
	// Next, if past the account's Offset, is where this cluster resumes: its state came
	// from a later snapshot than another's.
	Next int64 `json:"next,omitempty"`
	// Unkeyed says that the cluster has messages that it is not the key of, so any partition may hold more.
	Unkeyed bool `json:"unkeyed,omitempty"`
	// Senders are the cluster's forwarders by node. In positions each has a key of its own.
	Senders map[string]*record.Sender `json:"-"`
}

func (l ledger) account(p partition) *account {
	if l[p] == nil {
		l[p] = &account{Offset: fromStart, Clusters: map[string]*share{}}
	}
	return l[p]
}

func (a *account) share(cluster string) *share {
	if a.Clusters[cluster] == nil {
		a.Clusters[cluster] = &share{Senders: map[string]*record.Sender{}}
	}
	return a.Clusters[cluster]
}

// rewind makes reading resume at an earlier offset, while each cluster still resumes at its own.
func (a *account) rewind(offset int64) {
	for _, s := range a.Clusters {
		s.Next = max(s.Next, a.Offset)
	}
	if offset < a.Offset {
		a.Offset, a.Reached = offset, 0
	}
}

// cuts returns the offsets ahead at which a cluster resumes.
func (a *account) cuts() []int64 {
	var cuts []int64
	for _, s := range a.Clusters {
		if s.Next > max(0, a.Offset) {
			cuts = append(cuts, s.Next)
		}
	}
	return cuts
}

// offsets returns where a cluster resumes in each partition that had events of it.
func (l ledger) offsets(cluster string) map[partition]int64 {
	offsets := map[partition]int64{}
	for p, a := range l {
		if s := a.Clusters[cluster]; s != nil {
			offsets[p] = max(s.Next, a.Offset)
		}
	}
	return offsets
}

// latestSender finds a node in the partition where it was last heard: one that cannot ask the group may move when the topic grows.
func (l ledger) latestSender(cluster, node string) (home partition, latest *record.Sender) {
	for p, a := range l {
		if s := a.Clusters[cluster]; s != nil && s.Senders[node] != nil && (latest == nil || s.Senders[node].Heard > latest.Heard) {
			home, latest = p, s.Senders[node]
		}
	}
	return home, latest
}

func (l ledger) has(cluster string) bool {
	for _, a := range l {
		if a.Clusters[cluster] != nil {
			return true
		}
	}
	return false
}

func (l ledger) clusters() []string {
	names := map[string]bool{}
	for _, a := range l {
		for name := range a.Clusters {
			names[name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// forget removes a cluster, so that its partitions are read again for it.
func (l ledger) forget(cluster string) {
	for p, a := range l {
		if a.Clusters[cluster] != nil {
			delete(a.Clusters, cluster)
			a.rewind(fromStart)
			if len(a.Clusters) == 0 {
				delete(l, p)
			}
		}
	}
}

// The keys of the positions are "topic/partition", "topic/partition/cluster/node" and this one,
// which lists the clusters whose state was being replaced and may not match their offsets.
const movingKey = "moving"

func senderKey(p partition, cluster, node string) string {
	return p.String() + "/" + url.PathEscape(cluster) + "/" + url.PathEscape(node)
}

// encode is for this package's own types, which always have a JSON form.
func encode[T any](value T) json.RawMessage {
	encoded, _ := json.Marshal(value)
	return encoded
}

func (l ledger) positions() feed.Positions {
	positions := feed.Positions{}
	for p, a := range l {
		positions[p.String()] = encode(a)
		for cluster, s := range a.Clusters {
			for node, sender := range s.Senders {
				positions[senderKey(p, cluster, node)] = encode(sender)
			}
		}
	}
	return positions
}

func decodeLedger(positions feed.Positions) (_ ledger, moving []string, err error) {
	l := ledger{}
	for _, key := range slices.Sorted(maps.Keys(positions)) { // An account sorts before its senders.
		if key == movingKey {
			err = json.Unmarshal(positions[key], &moving)
		} else {
			err = l.decode(strings.Split(key, "/"), positions[key])
		}
		if err != nil {
			return nil, nil, fmt.Errorf("the stored Kafka position %q: %w", key, err)
		}
	}
	return l, moving, nil
}

func (l ledger) decode(key []string, value json.RawMessage) error {
	if len(key) != 2 && len(key) != 4 {
		return strconv.ErrSyntax
	}
	id, err := strconv.Atoi(key[1])
	if err != nil {
		return err
	}
	a := l.account(partition{key[0], id})
	if len(key) == 2 {
		var stored struct {
			Offset   int64            `json:"offset"`
			Clusters map[string]share `json:"clusters"`
			Gaps     []gap            `json:"gaps"`
			Reached  event.Time       `json:"reached"`
		}
		err := json.Unmarshal(value, &stored)
		a.Offset, a.Gaps, a.Reached = stored.Offset, stored.Gaps, stored.Reached
		for name, s := range stored.Clusters {
			a.share(name).Next, a.share(name).Unkeyed = s.Next, s.Unkeyed
		}
		return err
	}
	cluster, err := url.PathUnescape(key[2])
	if err != nil {
		return err
	}
	node, err := url.PathUnescape(key[3])
	if err != nil {
		return err
	}
	if !utf8.ValidString(cluster) || !utf8.ValidString(node) {
		return errors.New("a name is not UTF-8") // Names come from JSON, and must go back into it unchanged.
	}
	sender := &record.Sender{}
	a.share(cluster).Senders[node] = sender
	return json.Unmarshal(value, sender)
}
