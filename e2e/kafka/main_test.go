//go:build e2e

// Package kafka_test runs forwarders and analyzers against a real Apache Kafka.
package kafka_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	kafkago "github.com/segmentio/kafka-go"

	"analyzerd/e2e/harness"
	"analyzerd/e2e/kafka/broker"
	"analyzerd/internal/testkit"
	"analyzerd/internal/verdict"
)

const patience = 2 * time.Minute

// site is what all parts of the test share.
type site struct {
	*broker.Broker
	binary, recordings string
}

func TestKafka(t *testing.T) {
	s := &site{broker.Start(t), harness.Build(t), filepath.Join(harness.Root(t), "testdata", "recordings")}
	t.Run("recordings", s.recordingsMatchReplay)
	t.Run("two API servers", s.twoAPIServers)
	t.Run("security", s.security)
	t.Run("missing topic", s.missingTopic)
	t.Run("hand-over", s.incidentStraddlesAHandOver)
	t.Run("growth", s.topicGrowsDuringAnIncident)
	t.Run("webhook", s.webhookInEachCompression)
	t.Run("fleet", s.fleet)
}

func (s *site) run(t *testing.T, topic string, args ...string) *harness.Daemon {
	return harness.StartDaemon(t, s.binary, append([]string{
		"run", "--kafka.brokers", s.Address, "--kafka.topics", topic, "--kafka.group", topic, "--kafka.session-timeout=10s",
	}, args...)...)
}

func (s *site) forward(t *testing.T, topic, cluster, node string, args ...string) *harness.Daemon {
	return harness.StartDaemon(t, s.binary, append([]string{
		"forward", "--kafka.brokers", s.Address, "--kafka.topic", topic, "--kafka.group", topic, "--cluster", cluster, "--node", node,
	}, args...)...)
}

func (s *site) replay(t *testing.T, args ...string) (report verdict.Report) {
	t.Helper()
	out, err := harness.Isolated(s.binary, append([]string{"replay", "--output=json"}, args...)...).Output()
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) && exit.ExitCode() != 1 {
		t.Fatalf("replay %v: %v: %s", args, err, exit.Stderr)
	}
	harness.Check(t, json.Unmarshal(out, &report))
	return report
}

// committed returns the offsets of the group that reads a topic, as far as the broker tells them.
func (s *site) committed(t *testing.T, topic string) map[int]int64 {
	offsets, _ := s.Client.ConsumerOffsets(t.Context(), kafkago.TopicAndGroup{Topic: topic, GroupId: topic})
	return offsets
}

// auditLog returns the lines of one API server's log in a recording.
func (s *site) auditLog(t *testing.T, recording, node string) [][]byte {
	timed, err := testkit.TimedLines(filepath.Join(s.recordings, recording, "audit", node+"-audit.log.gz"))
	harness.Check(t, err)
	lines := make([][]byte, len(timed))
	for i := range timed {
		lines[i] = timed[i].Text
	}
	return lines
}

func unkeyed(lines [][]byte) []kafkago.Message {
	messages := make([]kafkago.Message, len(lines))
	for i, line := range lines {
		messages[i].Value = bytes.TrimSpace(line)
	}
	return messages
}

// outcome is what must not depend on the way that the logs came by.
type outcome struct {
	AuditEvents int64
	Findings    []string
}

// outcomeOf takes one cluster from the reports of a group's members.
func outcomeOf(cluster string, reports ...verdict.Report) (o outcome) {
	for _, report := range reports {
		for _, c := range report.Coverage.Clusters {
			if c.Name == cluster {
				o.AuditEvents += c.AuditEvents
			}
		}
		for _, f := range report.Findings {
			if f.Cluster == cluster && f.State != verdict.Pending {
				o.Findings = append(o.Findings, fmt.Sprintln(f.ID, f.Kind, f.State, f.Subject, f.Plan, f.Objects, f.Permissions, f.Cause.Type, f.Cause.Actor))
			}
		}
	}
	slices.Sort(o.Findings)
	return o
}

// awaitOutcomes waits until the analyzers together hold each cluster exactly once, as wanted.
func awaitOutcomes(t *testing.T, want map[string]outcome, analyzers ...*harness.Daemon) {
	t.Helper()
	harness.Await(t, patience, "replay's findings and counts", func() error {
		var reports []verdict.Report
		for _, analyzer := range analyzers {
			reports = append(reports, analyzer.Report(t))
		}
		got := map[string]outcome{}
		for cluster := range want {
			got[cluster] = outcomeOf(cluster, reports...)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			return errors.New(diff)
		}
		return nil
	})
}

// awaitProblem waits until readiness, the log and the metrics all tell of a fault.
func awaitProblem(t *testing.T, d *harness.Daemon, words, series string) {
	t.Helper()
	harness.Await(t, 30*time.Second, words, func() error {
		_, unready := d.Get("/-/ready")
		switch {
		case unready == nil || !strings.Contains(unready.Error(), words):
			return fmt.Errorf("readiness says: %w", unready)
		case !strings.Contains(d.Output(), words):
			return errors.New("the log does not say so")
		case d.Metric(t, series) == 0:
			return errors.New(series + " is 0")
		}
		return nil
	})
}
