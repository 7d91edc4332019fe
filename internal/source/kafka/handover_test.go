package kafka

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"analyzerd/internal/broker"
)

const stateTopicName = "state"

func statefulOptions() Options {
	options := testOptions()
	options.StateTopic = stateTopicName
	return options
}

// fleet writes numbered records for eight clusters, and knows how many.
type fleet struct {
	*fake
	partitions int
	counts     map[string]int64
}

func newFleet(t *testing.T, partitions int) *fleet {
	return &fleet{newFake(t, int32(partitions)), partitions, map[string]int64{}}
}

// play sends each cluster's last record again, and a new one.
func (f *fleet) play(t *testing.T) {
	for i := range 8 {
		cluster := fmt.Sprint("cluster/", i)
		f.counts[cluster]++
		last := f.counts[cluster]
		f.write(t, partition{topic, broker.HomeOf(cluster, f.partitions)}, cluster, forwarded(cluster, max(1, last-1)), forwarded(cluster, last))
	}
}

// expire deletes all messages, which leaves the snapshots as the only memory.
func (f *fleet) expire(t *testing.T) {
	for id := range int32(f.partitions) {
		check(t, f.DeleteRecords(topic, id, f.PartitionInfo(topic, id).HighWatermark))
	}
}

func awaitSharing(t *testing.T, members ...*member) {
	t.Helper()
	for _, m := range members {
		eventually(t, "a share", func() bool { return len(m.checkpoint().counts) > 0 })
	}
}

func TestStateFollowsItsPartition(t *testing.T) {
	f := newFleet(t, 4)
	large := newMemory()
	for len(large.padding) < 40<<10 {
		large.padding += rand.Text()
	}
	f.play(t)
	first := f.join(t, statefulOptions(), large)
	awaitCounts(t, f.counts, first)
	f.expire(t)

	second := f.join(t, statefulOptions(), newMemory())
	awaitSharing(t, first, second)
	f.play(t)
	awaitCounts(t, f.counts, first, second)
	if first.says("Other members") || second.says("Other members") {
		t.Error("a whole cluster was called partial")
	}
	for key := range first.checkpoint().positions {
		if second.checkpoint().positions[key] != nil {
			t.Errorf("both keep position %s", key)
		}
	}

	f.expire(t)
	first.stop()
	f.play(t)
	awaitCounts(t, f.counts, second)
	if second.says("expired") || len(second.holes()) > 0 {
		t.Errorf("something was missed: %s", encode(second.holes()))
	}
	if policy := f.TopicInfo(stateTopicName).Configs["cleanup.policy"]; policy == nil || *policy != "compact" {
		t.Error("the state topic is not compacted")
	}
}

func TestWithoutAStateTopicTheNewOwnerReadsAgain(t *testing.T) {
	f := newFleet(t, 2)
	f.play(t)
	first := f.join(t, testOptions(), newMemory())
	awaitCounts(t, f.counts, first)
	second := f.join(t, testOptions(), newMemory())
	awaitSharing(t, first, second)
	awaitCounts(t, f.counts, first, second)
	second.stop()
	f.play(t)
	awaitCounts(t, f.counts, first)
}

// stateMessages returns the keys and values in the state topic's first partition.
func (f *fake) stateMessages(t *testing.T) (messages []stateMessage) {
	client := newClient(f.connection, time.Minute, stateTopicName)
	defer client.Reset()
	for _, m := range must(client.fetch(t.Context(), partition{stateTopicName, 0}, 0, 8<<20, 0)).messages {
		key, value := m.read(new([]byte))
		messages = append(messages, stateMessage{string(key), value})
	}
	return messages
}

type stateMessage struct {
	Key   string `json:"key"`
	Value []byte `json:"value"`
}

// Raw lines have no numbers, so only the snapshots' offsets keep their count exact.
func TestAnyWholeSnapshotIsAPlaceToResume(t *testing.T) {
	f := newFleet(t, 1)
	advance := func(second int) {
		f.play(t)
		f.write(t, partition{topic, 0}, "prod", auditLines(second)...)
		f.counts["prod"]++
		memory := newMemory()
		for len(memory.padding) < 20<<10 {
			memory.padding += rand.Text()
		}
		m := f.join(t, statefulOptions(), memory)
		awaitCounts(t, f.counts, m)
		m.stop()
	}
	advance(1)
	stale := f.stateMessages(t)
	advance(2)
	advance(3)

	// A stale owner writes one cluster whole, and dies while writing another.
	for _, m := range stale {
		if strings.Contains(m.Key, "cluster=prod") || strings.Contains(m.Key, "cluster%2F3") && strings.HasSuffix(m.Key, "/0") {
			f.write(t, partition{stateTopicName, 0}, m.Key, m.Value)
		}
	}
	f.Compact()
	advance(4)
}

func TestACheckpointInTheMidstOfAHandOverIsSafe(t *testing.T) {
	f := newFake(t, 1)
	f.write(t, partition{topic, 0}, "prod", auditLines(1)...)
	old := f.join(t, statefulOptions(), newMemory())
	awaitCounts(t, prod(1), old)
	behind := old.checkpoint()
	f.write(t, partition{topic, 0}, "prod", auditLines(2)...)
	awaitCounts(t, prod(2), old)
	old.stop()

	var checkpoints []*memory
	behind.observe = func(m *memory) {
		checkpoints = append(checkpoints, &memory{counts: maps.Clone(m.counts), positions: maps.Clone(m.positions)})
	}
	returned := f.join(t, statefulOptions(), behind)
	awaitCounts(t, prod(2), returned)
	returned.stop()
	if len(checkpoints) < 3 {
		t.Fatal("no snapshot was taken up")
	}
	for _, checkpoint := range checkpoints {
		m := f.join(t, testOptions(), checkpoint)
		awaitCounts(t, prod(2), m)
		m.stop()
	}
}

func TestAMemberWithPartOfAClusterSaysSo(t *testing.T) {
	f := newFake(t, 2)
	f.write(t, partition{topic, 0}, "", auditLines(1)...)
	f.write(t, partition{topic, 1}, "", auditLines(2)...)
	first := f.join(t, statefulOptions(), newMemory())
	awaitCounts(t, prod(2), first)
	const partial = "nothing is concluded from what the log lacks"
	if first.says(partial) {
		t.Error("the only member called the cluster partial")
	}

	second := f.join(t, statefulOptions(), newMemory())
	eventually(t, "both to say so", func() bool { return first.says(partial) && second.says(partial) })
	f.write(t, partition{topic, 0}, "", auditLines(3)...)
	f.write(t, partition{topic, 1}, "", auditLines(4)...)
	second.stop()
	awaitCounts(t, prod(4), first)
	eventually(t, "the notice's end", func() bool { return !first.says(partial) })
}

// The fixtures hold cluster "edge" after two records, at offset 2 of logs/0.
func TestVersion1StillResumes(t *testing.T) {
	for _, fixture := range []string{"state-topic-v1.json", "positions-v1.json"} {
		t.Run(fixture, func(t *testing.T) {
			f := newFake(t, 1)
			f.write(t, partition{topic, 0}, "edge", nil, nil, forwarded("edge", 2), forwarded("edge", 3))
			check(t, f.DeleteRecords(topic, 0, 2))
			check(t, f.CreateTopic(stateTopicName, 1, nil))
			content, stored := must(os.ReadFile("testdata/"+fixture)), newMemory()
			var messages []stateMessage
			if json.Unmarshal(content, &messages) != nil {
				check(t, json.Unmarshal(content, &stored.positions))
				stored.counts["edge"] = 2
			}
			for _, m := range messages {
				f.write(t, partition{stateTopicName, 0}, m.Key, m.Value)
			}
			m := f.join(t, statefulOptions(), stored)
			awaitCounts(t, map[string]int64{"edge": 3}, m)
			if m.says("expired") || len(m.holes()) > 0 {
				t.Errorf("events: %s", encode(m.events))
			}
		})
	}
}

func TestANewerSnapshotStopsTheConsumer(t *testing.T) {
	f := newFake(t, 1)
	check(t, f.CreateTopic(stateTopicName, 1, nil))
	f.write(t, partition{stateTopicName, 0}, "group/logs/0/floor/0/0", []byte(`{"analyzerdState":2}`))
	err := NewConsumer(f.connection, statefulOptions(), slog.New(slog.DiscardHandler)).Run(t.Context(), nil, newMemory())
	if err == nil || !strings.Contains(err.Error(), "newer analyzerd") || len(f.stateMessages(t)) != 1 {
		t.Errorf("got %v", err)
	}
}

func TestGapsSurviveTheStateTopic(t *testing.T) {
	f := newFake(t, 1)
	p := partition{topic, 0}
	f.write(t, p, "prod", auditLines(1, 2, 3)...)
	check(t, f.DeleteRecords(topic, 0, 2))
	first := f.join(t, statefulOptions(), newMemory())
	awaitCounts(t, prod(1), first)
	first.stop()
	second := f.join(t, statefulOptions(), newMemory())
	awaitCounts(t, prod(1), second)
	second.stop()
	if had, has := first.intake.ledger[p].Gaps, second.intake.ledger[p].Gaps; len(had) != 1 || len(has) != 1 {
		t.Errorf("the old owner had %v, the new one has %v", had, has)
	}
	if reached := second.intake.ledger[p].Reached.UTC(); !reached.Equal(epoch.Add(3 * time.Second)) {
		t.Errorf("the next gap would begin at %v", reached)
	}
}
