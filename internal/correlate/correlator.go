// Package correlate turns one cluster's events into claims and findings. It does
// no I/O, reads no wall clock and starts no goroutine.
//
// Apply only merges facts. Judge derives every verdict from them afresh, which is how later
// evidence corrects an earlier verdict. Its layers are facts, evidence, installer, rule and finding.
package correlate

import (
	"time"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/finding"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/installer/argocd"
	"analyzerd/internal/correlate/installer/flux"
	"analyzerd/internal/correlate/installer/helm"
	"analyzerd/internal/correlate/installer/olm"
	"analyzerd/internal/correlate/installer/olmv1"
	"analyzerd/internal/correlate/rule"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// installers lists those whose claims are checked.
var installers = installer.All{olm.Installer{}, helm.Installer, olmv1.Installer, flux.Installer, argocd.Installer}

// Correlator is the state machine of one cluster. It is not safe for concurrent use.
type Correlator struct {
	cluster string
	options Options
	store   *facts.Store
	memory  memory
	// changed says that the last judgement is out of date.
	changed bool
}

// News says how much has happened since the last judgement.
type News int

const (
	// NoNews leaves only the passing of time to change a verdict.
	NoNews News = iota
	// RoutineNews is any event.
	RoutineNews
	// UrgentNews is the start or end of denials, a change to a plan or to what it claims, or a fault of the input.
	UrgentNews
)

// News lets a caller with many clusters choose which to judge first.
func (c *Correlator) News() News {
	switch {
	case c.store.Urgent:
		return UrgentNews
	case c.changed:
		return RoutineNews
	}
	return NoNews
}

// memory is what the rules, rather than the events, leave behind.
type memory struct {
	finding.Memory
	// Blocks are the blocked installs that have been seen.
	Blocks rule.Blocks `json:"blocks,omitempty"`
	// Acknowledged is kept here so that it moves with the cluster. No rule reads it.
	Acknowledged []verdict.Acknowledgement `json:"acknowledged,omitempty"`
	// PlanArrivals counts the plan versions that came while the plans were at their cap.
	PlanArrivals int `json:"planArrivals,omitempty"`
}

// New returns a correlator that knows nothing yet.
func New(cluster string, options Options) *Correlator {
	store := facts.New(facts.Options{Grace: options.Grace, ResolveAfter: options.ResolveAfter, Subjects: options.Subjects, Size: options.size(), Read: installers.Read})
	return &Correlator{cluster: cluster, options: options, store: store}
}

// Apply takes one event in, in any order. It keeps the event's strings and Objects only.
func (c *Correlator) Apply(e *event.Event) {
	if c.store.PlansFull() && bringsPlan(e) {
		// Finding retired plans takes a judgement, so it is tried only now and then.
		if c.memory.PlanArrivals%(c.options.Capacity/20+1) == 0 {
			c.dropRetiredPlans(event.AfterLogs)
		}
		c.memory.PlanArrivals++
		if !c.store.PlansFull() {
			c.memory.PlanArrivals = 0
		}
	}
	c.store.Apply(e)
	c.changed = true
}

func bringsPlan(e *event.Event) bool {
	var object *event.Object
	if e.Request != nil {
		object = e.Request.Object
	} else if e.Sighting != nil {
		object = e.Sighting.Object
	}
	if object == nil {
		return false
	}
	reading, _ := installers.Read(object)
	return reading.Needs != nil
}

// Idle says for how long all logs have been idle since their newest record.
func (c *Correlator) Idle(idle time.Duration) { c.store.Coverage.NoteIdle(idle) }

func (c *Correlator) scene(conditions Conditions) rule.Scene {
	view := evidence.New(c.store, conditions)
	return rule.Scene{View: view, Installs: installers.Survey(view)}
}

// Judge gives every claim a verdict and makes the findings.
// It remembers the ids that it gave out, and pins what the findings rest on.
func (c *Correlator) Judge(conditions Conditions) verdict.Report {
	c.changed, c.store.Urgent = false, false
	scene := c.scene(conditions)
	scene.Installs.Examine(c.memory.Ledger.Accused())
	denials := scene.Denials(c.memory.Horizon)
	symptoms := rule.Explain(scene, denials.Runs)
	c.memory.Blocks = c.memory.Blocks.Update(scene, symptoms, c.memory.Horizon)
	found := c.memory.Gather(c.cluster, scene.View, append(symptoms, c.memory.Blocks.Symptoms()...))
	c.store.Pins = found.Pins
	return verdict.Report{
		Schema: verdict.Schema, Findings: found.Findings, Claims: scene.Installs.Rows(c.cluster),
		Coverage: c.coverage(scene, append(found.Limits, denials.Limits...), found.Overflow+denials.Overflow),
	}
}

// Copy returns a correlator that knows the same, and that another goroutine may use. It takes a moment, however much that is.
func (c *Correlator) Copy() *Correlator {
	return &Correlator{cluster: c.cluster, options: c.options, store: c.store.Copy(), memory: c.memory, changed: c.changed}
}

// Fork is Copy under another cluster's name, with no memory of the findings.
func (c *Correlator) Fork(cluster string) *Correlator {
	return &Correlator{cluster: cluster, options: c.options, store: c.store.Copy()}
}

// Lend returns a copy to be judged while events go on coming. Its judgement counts as this correlator's once Adopt has it back.
func (c *Correlator) Lend() *Correlator {
	c.changed, c.store.Urgent = false, false
	return c.Copy()
}

// Adopt takes over the ids and pins that a lent copy's judgement left.
func (c *Correlator) Adopt(judged *Correlator) {
	c.memory.Memory, c.memory.Blocks, c.store.Pins = judged.memory.Memory, judged.memory.Blocks, judged.store.Pins
}

// Acknowledged lists the cluster's acknowledgements. The list must not be changed.
func (c *Correlator) Acknowledged() []verdict.Acknowledgement { return c.memory.Acknowledged }

// SetAcknowledged replaces that list.
func (c *Correlator) SetAcknowledged(all []verdict.Acknowledgement) { c.memory.Acknowledged = all }

// Needs is the capacity at which the fullest table would be just full.
func (c *Correlator) Needs() int { return int(c.store.Fullness() * float64(c.options.Capacity)) }

// Resize changes the capacity, and with it all caps.
func (c *Correlator) Resize(capacity int) {
	c.options.Capacity = capacity
	c.store.Resize(c.options.size())
}

// Expire forgets findings resolved, plans retired and objects gone more than retention ago.
func (c *Correlator) Expire(retention time.Duration) {
	now := evidence.New(c.store, Conditions{}).AnyClock()
	if now == 0 {
		return
	}
	c.changed = true
	c.memory.Horizon = max(c.memory.Horizon, now.Add(-retention))
	c.dropRetiredPlans(c.memory.Horizon)
	c.store.Expire(c.memory.Horizon)
}

func (c *Correlator) dropRetiredPlans(before event.Time) {
	if len(c.store.Plans()) == 0 {
		return
	}
	scene := c.scene(Conditions{})
	for _, plan := range scene.Installs.Plans {
		switch record, retired := plan.Record, plan.Retired(scene.View); {
		case retired == 0 || retired.Known():
			record.Retired = retired
		case record.Retired == 0:
			record.Retired = max(scene.AnyClock(), 1)
		}
		if plan.Record.Retired > 0 && plan.Record.Retired < before {
			c.store.DropPlan(plan.Record)
		}
	}
}
