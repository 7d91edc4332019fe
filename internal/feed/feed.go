// Package feed is the contract between the sources that never end (followed files,
// Kafka, the cluster) and what they feed: the daemon or the forwarder.
package feed

import (
	"context"
	"encoding/json"
	"time"

	"analyzerd/internal/event"
)

// Positions says where each stream of one source resumes. Keys and values are the
// source's own; they are stored in checkpoints, so their form is a promise.
type Positions map[string]json.RawMessage

// Delivery is a batch of events and the positions just past them. A checkpoint
// holds both or neither, which is what makes each event count exactly once.
type Delivery struct {
	Events []event.Event
	// Positions holds the streams that moved. A nil value forgets a stream.
	Positions Positions
}

// Sink takes a source's deliveries. When Deliver returns nil, the delivery has been
// taken in full and its Events slice may be used again. It may block.
type Sink interface {
	Deliver(ctx context.Context, d Delivery) error
}

// Source delivers events, merged by event time across its own streams.
type Source interface {
	// Run resumes at from and delivers until ctx ends, then returns nil. It rides out
	// faults that can pass, and shows them in Health; an error stops the process.
	Run(ctx context.Context, from Positions, sink Sink) error
	// Health is cheap, and safe to call at any time from any goroutine.
	Health() Health
}

// Committer is a Source that wants to know which positions are safely stored.
type Committer interface {
	Commit(ctx context.Context, stored Positions)
}

// Health is a source's account of itself.
type Health struct {
	// Kind is "file", "kafka", "webhook" or "kube". It labels metrics and keys the stored positions.
	Kind string
	// Ready says that the source is open; if it is not, Problem says why.
	Ready   bool
	Problem string
	// Behind says that a backlog is waiting, which holds back verdicts of absence.
	// The few records that a source keeping up has in flight are no backlog.
	Behind bool
	// Awaits says that it is Behind only because its senders gather a batch, as they do all the time.
	Awaits bool
	// Blind says that what may be an audit log exists and cannot be read. It implies Behind.
	Blind bool
	// Trouble says what an open source cannot find or read.
	Trouble string
	// Junked is when it last read a broken audit record whose Hole it cannot yet deliver.
	Junked time.Time
	// Lag is what waits to be read: bytes of files, messages of Kafka.
	Lag int64
	// LagTime is how long the source has been unable to reach the end of its input.
	LagTime time.Duration
	// Errors counts faults since the process started.
	Errors int64
}

// Clusters lets a source hand a cluster's state to another process. The daemon's
// Sink implements it; each call is atomic with respect to deliveries.
type Clusters interface {
	// Export returns the cluster's state in a versioned form, or nil if there is none.
	Export(cluster string) ([]byte, error)
	// Import replaces the cluster's state with an exported one.
	Import(cluster string, state []byte) error
	// Drop forgets the cluster, with its findings and their series.
	Drop(cluster string)
}
