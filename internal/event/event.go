// Package event is the vocabulary that sources, parsers and the correlator share.
//
// The JSON names in this package are stored in checkpoints and forwarded
// records: add fields, but never rename one or change its meaning.
package event

import "strconv"

// MaxClusters is how many clusters are told apart. It bounds memory against input that invents names.
const MaxClusters = 2000

// Event is one thing learned from an input. Exactly one of its pointers is set.
//
// Whoever consumes an event may keep its strings and its Objects, so those must
// not alias a buffer that is used again, nor change after they were handed over.
type Event struct {
	Cluster string `json:"cluster,omitempty"`
	// Node tells API servers apart: coverage is kept for each one.
	Node string `json:"node,omitempty"`
	// Time is an audit event's stage time, a log line's time, or the moment as
	// of which a dump or a watch speaks.
	Time  Time  `json:"time,omitempty"`
	Place Place `json:"place,omitzero"`

	Request   *Request   `json:"request,omitempty"`
	Logged    *Logged    `json:"logged,omitempty"`
	Work      *Work      `json:"work,omitempty"`
	Sighting  *Sighting  `json:"sighting,omitempty"`
	Listing   *Listing   `json:"listing,omitempty"`
	Tally     *Tally     `json:"tally,omitempty"`
	Hole      *Hole      `json:"hole,omitempty"`
	Heartbeat *Heartbeat `json:"heartbeat,omitempty"`
	Notice    *Notice    `json:"notice,omitempty"`
}

// Place is where a record can be found again.
type Place struct {
	// Source is a path, "archive/member", "node:path" or "topic/partition".
	Source string `json:"source,omitempty"`
	// Line counts from 1; 0 means the source as a whole.
	Line int64 `json:"line,omitempty"`
	// IsOffset says that Line is a Kafka offset, which counts from 0.
	IsOffset bool `json:"isOffset,omitempty"`
}

func (p Place) String() string {
	switch {
	case p.IsOffset:
		return p.Source + "@" + strconv.FormatInt(p.Line, 10)
	case p.Line > 0:
		return p.Source + ":" + strconv.FormatInt(p.Line, 10)
	}
	return p.Source
}

// Pod names the pod that wrote a log. Either part may be unknown.
type Pod struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

func (p Pod) String() string {
	if p.Namespace == "" {
		return p.Name
	}
	return p.Namespace + "/" + p.Name
}
