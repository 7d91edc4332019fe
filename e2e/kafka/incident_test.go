//go:build e2e

package kafka_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"analyzerd/e2e/harness"
	"analyzerd/internal/broker"
	"analyzerd/internal/event"
	"analyzerd/internal/testkit"
	"analyzerd/internal/verdict"
)

// incident returns an audit log in three parts: an operator at work, the deletion of its binding, and its denials.
func incident() (working, deletion, denials []byte) {
	began := time.Now().Add(-time.Hour)
	for second := range 240 {
		request := testkit.AuditRequest{
			Time: began.Add(time.Duration(second) * time.Second), Serial: second, User: event.AccountUser("shop", "operator"), Verb: "list", Resource: "pods",
		}
		switch {
		case second < 60:
			working = request.AppendLine(working)
		case second == 60:
			request.User, request.Verb, request.Group, request.Resource, request.Name = "dana", "delete", "rbac.authorization.k8s.io", "clusterrolebindings", "reader"
			deletion = request.AppendLine(nil)
		default:
			request.Denied = true
			denials = request.AppendLine(denials)
		}
	}
	return working, deletion, denials
}

// awaitIncident waits until the analyzers together count each line once, and have one finding that names the actor.
func awaitIncident(t *testing.T, cluster string, analyzers ...*harness.Daemon) {
	t.Helper()
	harness.Await(t, patience, "the incident", func() error {
		var reports []verdict.Report
		for _, analyzer := range analyzers {
			if reports = append(reports, analyzer.Report(t)); analyzer.Metric(t, "analyzerd_kafka_partial_clusters") > 0 {
				return errors.New("a cluster is split")
			}
		}
		got := outcomeOf(cluster, reports...)
		if got.AuditEvents != 240 || len(got.Findings) != 1 || !bytes.HasSuffix([]byte(got.Findings[0]), []byte(" deleted dana\n")) {
			return fmt.Errorf("got %+v", got)
		}
		return nil
	})
}

func (s *site) incidentStraddlesAHandOver(t *testing.T) {
	const topic = "hand-over"
	s.CreateTopic(t, topic, 1)
	working, deletion, denials := incident()
	log := harness.WriteFile(t, filepath.Join(t.TempDir(), "audit.log"), append(working, deletion...))
	s.forward(t, topic, "prod", "master-0", log)
	first := s.run(t, topic, "--kafka.state-topic=hand-over-state")
	awaitOutcomes(t, map[string]outcome{"prod": {AuditEvents: 61}}, first)
	first.Stop()
	// The deletion is now in the snapshot alone.
	s.DeleteRecords(t, topic, map[int]int64{0: s.committed(t, topic)[0]})
	harness.Check(t, testkit.Append(log, denials))
	awaitIncident(t, "prod", s.run(t, topic, "--kafka.state-topic=hand-over-state"))
}

func (s *site) topicGrowsDuringAnIncident(t *testing.T) {
	const topic, before, after = "growth", 2, 6
	cluster := "prod"
	for broker.HomeOf(cluster, after) < after/2 { // The hash must lead to the other analyzer.
		cluster += "x"
	}
	s.CreateTopic(t, topic, before)
	analyzers := []*harness.Daemon{s.run(t, topic, "--kafka.state-topic=growth-state"), s.run(t, topic, "--kafka.state-topic=growth-state")}
	working, deletion, denials := incident()
	log := harness.WriteFile(t, filepath.Join(t.TempDir(), "audit.log"), append(working, deletion...))
	forwarder := s.forward(t, topic, cluster, "master-0", log)
	awaitOutcomes(t, map[string]outcome{cluster: {AuditEvents: 61}}, analyzers...)
	harness.Await(t, patience, "a commit", func() error {
		if s.committed(t, topic)[broker.HomeOf(cluster, before)] <= 0 {
			return errors.New("none yet")
		}
		return nil
	})

	s.Grow(t, topic, after)
	lines := bytes.SplitAfter(denials, []byte("\n"))
	harness.Check(t, testkit.Append(log, bytes.Join(lines[:10], nil)))
	awaitShares(t, analyzers, after)
	// With no state, it has only the group to go by, and sends the whole log again.
	forwarder.Kill()
	harness.Check(t, testkit.Append(log, bytes.Join(lines[10:], nil)))
	s.forward(t, topic, cluster, "master-0", log)
	awaitIncident(t, cluster, analyzers...)
}

func (s *site) webhookInEachCompression(t *testing.T) {
	const topic = "posted"
	s.CreateTopic(t, topic, 1)
	analyzer := s.run(t, topic)
	working, deletion, denials := incident()
	items := bytes.ReplaceAll(bytes.TrimSpace(bytes.Join([][]byte{working, deletion, denials}, nil)), []byte("\n"), []byte(","))
	for _, compression := range []string{"zstd", "gzip", "snappy", "lz4", "none"} {
		address, before := harness.FreeAddress(t), s.StoredBytes(t, topic)
		s.forward(t, topic, compression, "receiver", "--webhook.listen-address", address, "--kafka.compression", compression)
		for range 2 {
			response, err := http.Post("http://"+address+"/master-0", "application/json",
				bytes.NewReader(fmt.Appendf(nil, `{"kind":"EventList","apiVersion":"audit.k8s.io/v1","items":[%s]}`, items)))
			harness.Check(t, err)
			harness.Check(t, response.Body.Close())
		}
		awaitIncident(t, compression, analyzer)
		if stored := s.StoredBytes(t, topic) - before; (stored > 30<<10) != (compression == "none") {
			t.Errorf("%s stored %d bytes", compression, stored)
		}
	}
}
