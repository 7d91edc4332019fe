//go:build e2e

package kafka_test

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	kafkago "github.com/segmentio/kafka-go"

	"analyzerd/e2e/harness"
	"analyzerd/internal/testkit"
)

const (
	fleetTopic      = "fleet"
	fleetPartitions = 6
	// fleetStages is the number of parts in which each audit log is written.
	fleetStages = 4
)

// member is one cluster of the fleet.
type member struct {
	name, log, stateDir string
	lines               [][]byte
	forwarder           *harness.Daemon
}

func (s *site) fleet(t *testing.T) {
	s.CreateTopic(t, fleetTopic, fleetPartitions)
	// Snapshots must be cut to fit this.
	s.CreateTopic(t, "fleet-state", 2, "cleanup.policy", "compact", "max.message.bytes", "8192", "segment.ms", "2000", "min.cleanable.dirty.ratio", "0.01")
	analyze := func() *harness.Daemon {
		return s.run(t, fleetTopic, "--kafka.state-topic=fleet-state", "--kafka.snapshot-interval=2s", "--kafka.max-message-bytes=8192")
	}
	recordings := []string{"pruned-binding", "role-edited", "scope-widened", "healthy-metadata", "finalizers"}
	var clusters []*member
	forward := func(c *member) {
		c.forwarder = s.forward(t, fleetTopic, c.name, "master-0", "--state-dir", c.stateDir, c.log)
	}
	for i := range 10 {
		c := &member{name: fmt.Sprint("cluster-", i), stateDir: t.TempDir(), lines: s.auditLog(t, recordings[i%len(recordings)], "master-0")}
		c.log = harness.WriteFile(t, filepath.Join(t.TempDir(), "audit.log"), nil)
		forward(c)
		clusters = append(clusters, c)
	}
	// play appends the next part of every log. The first holds the incidents, since idle time
	// would open what a replay leaves pending.
	stage := 0
	play := func() {
		for _, c := range clusters {
			bounds := []int{0, len(c.lines) - 20, len(c.lines) - 14, len(c.lines) - 7, len(c.lines)}
			harness.Check(t, testkit.Append(c.log, bytes.Join(c.lines[bounds[stage]:bounds[stage+1]], nil)))
		}
		stage++
	}
	// settle waits until the analyzers share the clusters, and hold what a replay of the logs so far does.
	settle := func(analyzers ...*harness.Daemon) (findings int) {
		t.Helper()
		want := map[string]outcome{}
		for _, c := range clusters {
			want[c.name] = outcomeOf(c.name, s.replay(t, "--cluster", c.name, c.log))
			findings += len(want[c.name].Findings)
		}
		awaitShares(t, analyzers, fleetPartitions)
		awaitOutcomes(t, want, analyzers...)
		awaitSeries(t, want, analyzers)
		return findings
	}

	first, second := analyze(), analyze()
	play()
	if findings := settle(first, second); findings < 6 {
		t.Fatalf("only %d findings are at stake", findings)
	}

	t.Log("the state topic becomes the only memory, and an analyzer and some forwarders are killed")
	s.deleteSnapshotted(t, first, second)
	play()
	first.Kill()
	for _, c := range clusters[:4] {
		c.forwarder.Kill()
		forward(c)
	}
	settle(second)

	t.Log("a new member joins")
	third := analyze()
	play()
	settle(second, third)

	t.Log("the broker restarts")
	s.Stop()
	play()
	awaitProblem(t, second, "broker", consumerErrors)
	awaitProblem(t, clusters[0].forwarder, "broker", forwarderErrors)
	s.Resume(t)
	settle(second, third)
	if stage != fleetStages {
		t.Fatal("some lines were never written")
	}
	for _, analyzer := range []*harness.Daemon{second, third} {
		if lost := analyzer.Metric(t, "analyzerd_kafka_expired_messages_total"); lost > 0 {
			t.Errorf("%v messages were missed", lost)
		}
	}
}

func awaitShares(t *testing.T, analyzers []*harness.Daemon, partitions int) {
	t.Helper()
	harness.Await(t, patience, "equal shares", func() error {
		for _, analyzer := range analyzers {
			if held := analyzer.Metric(t, "analyzerd_kafka_assigned_partitions"); int(held) != partitions/len(analyzers) {
				return fmt.Errorf("one holds %v partitions", held)
			}
		}
		return nil
	})
}

// awaitSeries waits until each open finding is a series on exactly one analyzer.
func awaitSeries(t *testing.T, want map[string]outcome, analyzers []*harness.Daemon) {
	t.Helper()
	open := 0
	for _, o := range want {
		open += len(slices.DeleteFunc(slices.Clone(o.Findings), func(f string) bool { return !strings.Contains(f, " open ") }))
	}
	harness.Await(t, patience, "the findings' series", func() error {
		series := 0
		for _, analyzer := range analyzers {
			metrics, err := analyzer.Get("/metrics")
			harness.Check(t, err)
			series += bytes.Count(metrics, []byte("\nanalyzerd_finding_info{"))
		}
		if series != open {
			return fmt.Errorf("%d series for %d open findings", series, open)
		}
		return nil
	})
}

// deleteSnapshotted waits until the snapshots hold all that the topic does now, and has Kafka delete those messages.
func (s *site) deleteSnapshotted(t *testing.T, analyzers ...*harness.Daemon) {
	request := &kafkago.ListOffsetsRequest{Topics: map[string][]kafkago.OffsetRequest{}}
	for id := range fleetPartitions {
		request.Topics[fleetTopic] = append(request.Topics[fleetTopic], kafkago.LastOffsetOf(id))
	}
	listed, err := s.Client.ListOffsets(t.Context(), request)
	harness.Check(t, err)
	ends := map[int]int64{}
	for _, p := range listed.Topics[fleetTopic] {
		ends[p.Partition] = p.LastOffset
	}
	harness.Await(t, patience, "the group's commits", func() error {
		committed := s.committed(t, fleetTopic)
		for id, end := range ends {
			if end > 0 && committed[id] < end {
				return fmt.Errorf("partition %d is at %d of %d", id, committed[id], end)
			}
		}
		return nil
	})
	// A checkpoint commits too, and can be ahead of the snapshots. The second round from now began after it.
	for _, analyzer := range analyzers {
		const stored = "analyzerd_kafka_snapshot_timestamp_seconds"
		for range 2 {
			last := analyzer.Metric(t, stored)
			harness.Await(t, patience, "a round of snapshots", func() error {
				if analyzer.Metric(t, stored) == last {
					return errors.New("none was stored")
				}
				return nil
			})
		}
	}
	s.DeleteRecords(t, fleetTopic, ends)
}
