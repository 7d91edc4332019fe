// Package facts holds what is known of one cluster, apart from the rules that judge it.
//
// Facts merge in any order, and a repeated record changes nothing: each fact keeps the first, the
// last or the newest few records by event time, and says what it forgot. Their JSON names are
// stored in checkpoints: add fields, but never rename one or change its meaning.
package facts

import (
	"cmp"

	"analyzerd/internal/event"
)

// Cite points at the record behind a fact.
type Cite struct {
	Time    event.Time    `json:"time,omitempty"`
	Place   event.Place   `json:"place,omitzero"`
	AuditID event.AuditID `json:"auditID,omitzero"`
}

// IsZero reports whether c points at nothing.
func (c Cite) IsZero() bool { return c == Cite{} }

// Compare orders cites by time, and ties the same way whatever came first.
func (c Cite) Compare(d Cite) int {
	if c.Time != d.Time {
		return cmp.Compare(c.Time, d.Time)
	}
	return cmp.Or(c.AuditID.Compare(d.AuditID), cmp.Compare(c.Place.Source, d.Place.Source), cmp.Compare(c.Place.Line, d.Place.Line))
}

// sameRequest reports whether both cite one request, delivered twice or at two stages.
func (c Cite) sameRequest(d Cite) bool {
	return c.Time == d.Time && c.AuditID.Equal(d.AuditID) && (!c.AuditID.IsZero() || c.Place == d.Place)
}

// Earlier returns the earlier of two cites; a zero one loses.
func Earlier(c, d Cite) Cite {
	if c.IsZero() || !d.IsZero() && d.Compare(c) < 0 {
		return d
	}
	return c
}

// CompareRefs orders objects by kind, namespace and name.
func CompareRefs(a, b event.Ref) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Group, b.Group))
}
