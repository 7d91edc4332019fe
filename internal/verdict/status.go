package verdict

import "time"

// Sight says how much of its input a daemon sees.
type Sight string

// Only when Watching does the lack of a finding mean that nothing is wrong.
const (
	Watching    Sight = "watching"
	CatchingUp  Sight = "catching-up"
	PartlyBlind Sight = "partly-blind"
	Blind       Sight = "blind"
)

// Sights lists them, the best first.
func Sights() []Sight { return []Sight{Watching, CatchingUp, PartlyBlind, Blind} }

// Status is a daemon's account of itself. Its lists are never nil.
type Status struct {
	State Sight `json:"state"`
	// Reasons are sentences that say why it is not watching.
	Reasons []string       `json:"reasons"`
	Sources []SourceStatus `json:"sources"`
}

// SourceStatus is how one kind of source is doing.
type SourceStatus struct {
	Kind string `json:"kind"`
	// LastEvent is the time that the newest record states, of those that this process has read.
	LastEvent time.Time `json:"lastEvent,omitzero"`
	// Lag is what waits to be read: bytes of files, messages of Kafka.
	Lag        int64   `json:"lag"`
	LagSeconds float64 `json:"lagSeconds"`
	Error      string  `json:"error,omitempty"`
}
