package event

import "time"

// MaxSilence is the longest pause in an API server's log that is not a hole.
const MaxSilence = 5 * time.Second

// MaxPodLogPause is the longest pause within a pod log's Tally. It keeps a stray
// line dated far ahead apart from the others, so that it cannot move the clock.
const MaxPodLogPause = 10 * time.Minute

// Content says what an input turned out to hold.
type Content string

// The contents that analyzerd understands.
const (
	AuditLog Content = "audit"
	PodLog   Content = "pod-log"
	Dump     Content = "dump"
	Watch    Content = "watch"
)

// Tally counts records of the event's source. Every record that was understood is
// in exactly one Tally, which follows the events that came from those records.
//
// For an audit log it is also the proof of coverage: the records' stage times lie
// between First and the event's time and, once sorted, never more than MaxSilence
// apart. A pod log's pauses go up to MaxPodLogPause; both times are 0 if no line has one.
type Tally struct {
	Content Content `json:"content"`
	Records int64   `json:"records"`
	First   Time    `json:"first,omitempty"`
}

// Hole says that evidence is missing between First and the event's time, which
// are the times of the nearest readable records; 0 if there is none.
type Hole struct {
	Content Content `json:"content"`
	First   Time    `json:"first,omitempty"`
	// Unreadable counts the broken records. It is 0 for records that never arrived.
	Unreadable int64 `json:"unreadable,omitempty"`
	// Reason is a short phrase, "invalid JSON". It never quotes the record.
	Reason string `json:"reason"`
}

// Heartbeat says that a node's forwarder has sent all that was written there between
// First and the event's time, so that the node was quiet rather than silent.
type Heartbeat struct {
	First Time `json:"first"`
	// APIServer says that the node has an audit log.
	APIServer bool `json:"apiServer,omitempty"`
}

// BacklogNotice begins the key of the notice that a forwarder has more to send. Its node follows.
const BacklogNotice = "forwarder-behind:"

// Notice is something that a source cannot show, for the report's coverage.limits.
type Notice struct {
	// Key identifies the notice: a later one with the same key replaces it.
	Key string `json:"key"`
	// Text is a sentence or two. An empty text withdraws the notice.
	Text string `json:"text,omitempty"`
	// Kind, if set, makes Text the reason why claims of that kind are unverified.
	Kind Kind `json:"kind,omitempty"`
	// Partial says that the input is known to be only a part of the cluster's audit
	// log. While such a notice stands, nothing is concluded from what the log lacks.
	Partial bool `json:"partial,omitempty"`
}
