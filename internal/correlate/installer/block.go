package installer

import (
	"time"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// Block is an installer's word that it failed or cannot go on. An installer only says what
// stands now: the grace, the end, and whether RBAC explains it are the same for all of them.
// The JSON names are stored in checkpoints.
type Block struct {
	// Key tells it from all other blocks, and stays while its cause or words change. The finding's id derives from it.
	Key   event.Ref         `json:"key"`
	Cause verdict.CauseType `json:"cause"`
	Plan  verdict.Plan      `json:"plan,omitzero"`
	// What starts the sentence that says what is blocked: "The install of cart.v1".
	What string `json:"what"`
	// Why is the sentence after it. Quote makes one.
	Why string `json:"why"`
	// Advice says what to do, and starts with a verb.
	Advice string `json:"advice"`
	// Signs are the objects that tell of it. There is at least one, and the first dates the block.
	Signs []Sign `json:"signs"`
	// Since is when the installer says that it began, or 0.
	Since event.Time `json:"since,omitempty"`

	// Paused says that the installer is trying again, and says nothing meanwhile. It only keeps a known block going.
	Paused bool `json:"-"`
	// NotBefore is when something else happened without which it would be no block.
	NotBefore event.Time `json:"-"`
	// Final says that the installer will not try again by itself.
	Final bool `json:"-"`
	// Passing says that this often mends by itself, so that one look does not show it to last.
	Passing bool `json:"-"`
	// Patience is how long it must last, where that is longer than the grace.
	Patience time.Duration `json:"-"`
	// Accounts are the users whose lack of a permission would explain it, and Needs the objects whose loss would.
	// A user that Why names in quotes, as the API server's refusals do, counts too.
	Accounts []string    `json:"-"`
	Needs    []event.Ref `json:"-"`
}

// Sign is what one object says of a block.
type Sign struct {
	facts.Cite
	Object  event.Ref `json:"object"`
	Watched bool      `json:"watched,omitempty"`
	Text    string    `json:"text"`
	// Stated is when the object says that it came to be so, or 0.
	Stated event.Time `json:"stated,omitempty"`
}

// SignOf cites an object's status. The text follows the object's kind and name.
func SignOf(v facts.Version, stated event.Time, text string) Sign {
	return Sign{Cite: v.Cite, Object: v.Object.Ref, Watched: v.Watched, Text: text, Stated: stated}
}

// Dumped reports whether the sign is from a dump, which is one look and has no time of its own.
func (s Sign) Dumped() bool { return s.AuditID.IsZero() && !s.Watched }

// Quote sets an installer's message apart from the report's own words.
func (t *Terms) Quote(message string) string {
	if message == "" {
		return t.Name + " gives no reason."
	}
	return t.Name + " says: “" + message + "”."
}
