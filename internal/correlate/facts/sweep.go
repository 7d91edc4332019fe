package facts

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"analyzerd/internal/event"
)

// Sweep is a deletecollection.
type Sweep struct {
	Change
	Kind      event.Kind `json:"kind"`
	Namespace string     `json:"namespace,omitempty"`
	Selector  string     `json:"selector,omitempty"`
	// Listed says that what it deleted is known by name, and recorded in those lives.
	Listed bool `json:"listed,omitempty"`
	// ByField says that a field selector spared some of what Selector picks.
	ByField bool `json:"byField,omitempty"`

	selector labels.Selector
}

// Selects returns the parsed Selector, or nil if it cannot be parsed.
func (s *Sweep) Selects() labels.Selector { return s.selector }

func (s *Store) addSweep(sweep Sweep) {
	if selector, err := labels.Parse(sweep.Selector); err == nil {
		sweep.selector = selector
	}
	s.sweeps.add(sweepKey{sweep.AuditID, sweep.Time}, sweep)
}

type sweepKey struct {
	auditID event.AuditID
	time    event.Time
}

func (s *Store) noteSweep(change Change, kind event.Kind, request *event.Request) {
	if request.User == event.NamespaceController {
		// Its sweeps show the namespace's deletion, also where the log starts after that.
		if kind == event.ServiceAccount || kind == event.RoleBinding {
			s.journalize(event.RefTo(kind, request.Namespace, ""), nil, change)
			change.Op = Emptied
			s.liveOn(event.RefTo(event.Namespace, "", request.Namespace)).record(change)
		}
		return
	}
	collection := request.Collection
	for _, object := range collection.Deleted {
		s.noteChange(object.Ref, change, object)
	}
	if collection.Listed && (collection.LabelSelector == "" || !kind.IsRBAC()) {
		return
	}
	if old := s.sweeps.use(sweepKey{change.AuditID, change.Time}); old != nil {
		old.Cite = Earlier(old.Cite, change.Cite)
		return
	}
	if !collection.Listed {
		s.journalize(event.RefTo(kind, request.Namespace, ""), nil, change)
	}
	s.addSweep(Sweep{
		Change: change, Kind: kind, Namespace: event.RefTo(kind, request.Namespace, "").Namespace,
		Selector: collection.LabelSelector, Listed: collection.Listed, ByField: collection.FieldSelector != "",
	})
}

// Sweeps lists the sweeps by time.
func (s *Store) Sweeps() []*Sweep {
	return slices.SortedFunc(valuesOf(&s.sweeps), func(a, b *Sweep) int { return cmp.Or(a.Compare(b.Cite), cmp.Compare(a.Kind, b.Kind)) })
}
