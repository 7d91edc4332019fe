package facts

import (
	"maps"
	"slices"

	"analyzerd/internal/event"
)

// Reader tells what an object means to the installer that keeps it, if any does.
type Reader func(*event.Object) (Reading, bool)

// Reading is all that the facts know of an installer's document.
type Reading struct {
	// Copy marks a document that only repeats another.
	Copy bool
	// Reached names the milestones that this version is past.
	Reached []string
	// Needs is set for a plan: the objects whose records its verdicts rest on.
	Needs []event.Ref
	// Pass is when a plan was carried out.
	Pass Span
}

// Document is an installer's own object. It is large, so only its newest version is kept.
type Document struct {
	Newest Version `json:"newest"`
	// Milestones holds the first version that was past each.
	Milestones map[string]Cite `json:"milestones,omitempty"`
}

// note takes a version in, and reports whether it is now the newest.
func (d *Document) note(version Version, reached []string) bool {
	newer := version.supersedes(d.Newest)
	if old := d.Newest.Object; old != nil && old.UID != version.Object.UID {
		if !newer {
			return false
		}
		d.Milestones = nil
	}
	if newer {
		d.Newest = version
	}
	for _, milestone := range reached {
		if first := Earlier(d.Milestones[milestone], version.Cite); first != d.Milestones[milestone] {
			// A copy of the store may share the map.
			milestones := map[string]Cite{}
			maps.Copy(milestones, d.Milestones)
			milestones[milestone], d.Milestones = first, milestones
		}
	}
	return newer
}

// Plan is a document that claims objects. It outlives its own object, which installers prune.
type Plan struct {
	Document
	// Forgotten is what had been evicted by the time that its objects were known and pinned.
	Forgotten Forgotten `json:"forgotten,omitzero"`
	// Retired is the clock's time when every claim was first found retired.
	Retired event.Time `json:"retired,omitempty"`

	reading Reading
}

// Ref names the plan.
func (p *Plan) Ref() event.Ref { return p.Newest.Object.Ref }

func (s *Store) notePlan(version Version, reading Reading) {
	ref := version.Object.Ref
	plan := s.plans[ref]
	if plan == nil {
		if s.PlansFull() {
			s.PlansRefused++
			return
		}
		plan = &Plan{}
		s.plans[ref] = plan
	}
	old := plan.Newest.Object
	if !plan.note(version, reading.Reached) {
		return
	}
	if old == nil || old.UID != version.Object.UID || len(plan.reading.Needs) != len(reading.Needs) {
		plan.Forgotten, plan.Retired = s.Forgotten, 0
	}
	if !slices.Equal(plan.reading.Needs, reading.Needs) {
		s.count(plan.reading.Needs, -1)
		s.count(reading.Needs, +1)
	}
	plan.reading = reading
}

func (s *Store) count(needs []event.Ref, by int) {
	s.needs += by * len(needs)
	for _, ref := range needs {
		needed := s.needed.write()
		if needed[ref] += by; needed[ref] == 0 {
			delete(needed, ref)
		}
	}
}

// PlansFull reports whether a new plan would be refused.
func (s *Store) PlansFull() bool {
	return len(s.plans) >= s.mostPlans() || s.needs >= s.mostNeeds()
}

func (s *Store) mostPlans() int { return s.Capacity / 10 }
func (s *Store) mostNeeds() int { return s.Capacity + s.Capacity/2 }

// Plans lists the plans by kind, namespace and name.
func (s *Store) Plans() []*Plan {
	return slices.SortedFunc(maps.Values(s.plans), func(a, b *Plan) int { return CompareRefs(a.Ref(), b.Ref()) })
}

// DropPlan forgets a plan, and lets go of the records that it pinned.
func (s *Store) DropPlan(plan *Plan) {
	s.count(plan.reading.Needs, -1)
	delete(s.plans, plan.Ref())
}
