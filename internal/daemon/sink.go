package daemon

import (
	"bytes"
	"context"
	"time"

	"analyzerd/internal/feed"
)

// sink is the daemon as one source sees it.
type sink struct {
	*daemon
	kind string
}

var _ feed.Clusters = (*sink)(nil)

func (s *sink) Deliver(_ context.Context, delivery feed.Delivery) error {
	s.analysis.apply(s.kind, delivery)
	s.watch.Note(s.kind, delivery.Events, time.Now())
	s.sources.Count(s.kind, delivery.Events)
	return nil
}

func (s *sink) Export(cluster string) ([]byte, error) {
	s.analysis.mu.Lock()
	snapshot := s.analysis.fleet.Snapshot(cluster)
	s.analysis.mu.Unlock()
	if snapshot == nil {
		return nil, nil
	}
	var encoded bytes.Buffer
	err := snapshot.Encode(&encoded)
	return encoded.Bytes(), err
}

func (s *sink) Import(cluster string, snapshot []byte) error {
	a := s.analysis
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.restore(cluster, bytes.NewReader(snapshot)); err != nil {
		return err
	}
	a.moved[cluster] = true
	return nil
}

func (s *sink) Drop(cluster string) {
	a := s.analysis
	a.mu.Lock()
	defer a.mu.Unlock()
	a.fleet.Drop(cluster)
	clear(a.marked)
	a.moved[cluster] = true
	a.revision++
	a.hurry()
}
