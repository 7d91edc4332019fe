package correlate

import (
	"time"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/event"
)

// Options tunes the rules. Start from Defaults.
type Options struct {
	// Grace is how long something must stay wrong before its finding opens.
	Grace time.Duration
	// ResolveAfter is how long denials must have stopped before their finding resolves.
	ResolveAfter time.Duration
	// Subjects are watched besides service accounts.
	Subjects event.Subjects
	// Capacity is the most objects that are remembered for a cluster. The caps on denials, plans, claims and findings are fractions of it.
	Capacity int
	// Uses is the most permissions in use that are remembered, as a multiple of Capacity.
	Uses int
	// Journal is the same for the changes to RBAC and ServiceAccounts that are kept to be listed; 0 keeps none.
	Journal float64
}

// Defaults returns the options that the flags start from.
func Defaults() Options {
	return Options{Grace: 30 * time.Second, ResolveAfter: time.Hour, Capacity: 32000, Uses: 5}
}

func (o Options) size() facts.Size {
	return facts.Size{Capacity: o.Capacity, Permissions: o.Uses * o.Capacity, JournalSize: int(o.Journal * float64(o.Capacity))}
}

// Conditions is what only the caller knows when it asks for a judgement.
type Conditions = evidence.Conditions
