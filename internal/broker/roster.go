package broker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"

	kafkago "github.com/segmentio/kafka-go"
)

// A key's hash leads to another partition once a topic has grown. So the analyzers say which clusters
// are in each partition, in the metadata of their group's offsets, and forwarders stay there.
const (
	// rosterV1 begins that metadata, which is a stored format.
	rosterV1 = "analyzerd1"
	// longestRoster is the brokers' default offset.metadata.max.bytes.
	longestRoster = 4096
)

// Roster names the clusters of one partition.
type Roster string

// RosterOf names the first 450 or so of the clusters.
func RosterOf(clusters []string) Roster {
	roster := rosterV1
	for _, cluster := range clusters {
		if next := tagOf(cluster); len(roster)+len(next) <= longestRoster {
			roster += next
		}
	}
	return Roster(roster)
}

// Has reports whether the roster names a cluster.
func (r Roster) Has(cluster string) bool {
	return strings.HasPrefix(string(r), rosterV1+" ") && strings.Contains(string(r), tagOf(cluster))
}

func tagOf(cluster string) string {
	sum := sha256.Sum256([]byte(cluster))
	return " " + base64.RawURLEncoding.EncodeToString(sum[:6])
}

// Rosters returns what a group has said of each of a topic's partitions.
func (c *Client) Rosters(ctx context.Context, group, topic string, partitions int) ([]Roster, error) {
	response, err := c.API.OffsetFetch(ctx, &kafkago.OffsetFetchRequest{GroupID: group, Topics: map[string][]int{topic: upTo(partitions)}})
	if err != nil {
		return nil, c.Explain(err)
	}
	rosters, err := make([]Roster, partitions), response.Error
	for _, p := range response.Topics[topic] {
		if err = cmp.Or(err, p.Error); p.Partition >= 0 && p.Partition < partitions {
			rosters[p.Partition] = Roster(p.Metadata)
		}
	}
	return rosters, err
}

// homeIn returns the first partition that has the cluster, or -1.
func homeIn(rosters []Roster, cluster string) int {
	return slices.IndexFunc(rosters, func(r Roster) bool { return r.Has(cluster) })
}

// HomeOf returns the partition to which Kafka's own clients send a key.
func HomeOf(key string, partitions int) int {
	return kafkago.Murmur2Balancer{Consistent: true}.Balance(kafkago.Message{Key: []byte(key)}, upTo(partitions)...)
}

func upTo(partitions int) []int {
	ids := make([]int, partitions)
	for i := range ids {
		ids[i] = i
	}
	return ids
}
