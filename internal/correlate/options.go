package correlate

import (
	"time"

	"analyzerd/internal/correlate/evidence"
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
	// Capacity is the most objects, and the most permissions in use, that are remembered
	// for a cluster. The caps on plans, claims and findings are fractions of it.
	Capacity int
	// Journal is the most changes to RBAC and ServiceAccounts that are kept to be listed; 0 keeps none.
	Journal int
}

// Defaults returns the options that the flags start from.
func Defaults() Options {
	return Options{Grace: 30 * time.Second, ResolveAfter: time.Hour, Capacity: 16000}
}

// Conditions is what only the caller knows when it asks for a judgement.
type Conditions = evidence.Conditions
