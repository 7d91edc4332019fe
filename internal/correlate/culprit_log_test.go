package correlate_test

import (
	"cmp"
	"fmt"
	"slices"

	. "analyzerd/internal/correlate/scenetest"

	"analyzerd/internal/correlate"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// This file spoils a simulated cluster's logs on their way to the correlator.

// delivery is what arrives at one time: a record, or the news of a hole.
type delivery struct {
	at     float64
	record *record
	events []event.Event
}

// input is all that a correlator is given.
type input struct {
	deliveries []delivery
	options    correlate.Options
	// faults names what was done to the logs. Without any they are whole and orderly.
	faults []string
}

func (c *cluster) input() *input {
	f := &input{options: correlate.Defaults()}
	spoiled := !c.oneIn(3)
	fault := func(name string) bool {
		chosen := spoiled && c.oneIn(3)
		if chosen {
			f.faults = append(f.faults, name)
		}
		return chosen
	}
	records := c.records
	if fault("tiny capacity") {
		f.options.Capacity, records = 20, c.withNoise()
	}
	holes, silences, lagging, late, twice := fault("holes"), fault("silence"), fault("lagging logs"), fault("late records"), fault("duplicates")
	for _, server := range c.servers {
		log := slices.DeleteFunc(slices.Clone(records), func(r *record) bool { return r.server != server })
		if silences && c.oneIn(2) {
			// A shorter silence is that of an idle server to any reader.
			log, _ = c.cut(log, oneOf(c.dice, tolerance.LeasePause.Seconds()+1, 40, historyEnd))
		}
		var delay float64
		if lagging {
			delay = c.upTo(60)
		}
		if holes && !c.oneIn(3) {
			var at int
			if log, at = c.cut(log, oneOf(c.dice, 0.1, 3, 20)); at < len(log) {
				hole := &event.Hole{Content: event.AuditLog, First: log[at-1].stamp(), Unreadable: 1, Reason: "invalid JSON"}
				f.deliveries = append(f.deliveries, delivery{at: log[at].answered + delay, events: []event.Event{{Node: server.name, Time: log[at].stamp(), Hole: hole}}})
			}
		}
		for line, r := range log {
			d := delivery{r.answered + delay, r, r.events(line + 1)}
			if late && r.request != nil && c.oneIn(4) {
				d.at += c.upTo(oneOf(c.dice, 5.0, 60, 150))
			}
			if f.deliveries = append(f.deliveries, d); twice && c.oneIn(3) {
				d.at += c.upTo(90)
				f.deliveries = append(f.deliveries, d)
			}
		}
	}
	slices.SortStableFunc(f.deliveries, func(a, b delivery) int { return cmp.Compare(a.at, b.at) })
	if c.oneIn(4) {
		f.deliveries = append(f.deliveries, delivery{at: 2 * historyEnd, events: c.dump()})
	}
	return f
}

func (r *record) events(line int) []event.Event {
	e := event.Event{Node: r.server.name, Time: r.stamp(), Place: event.Place{Source: r.server.name, Line: int64(line)}}
	request, tally := e, e
	request.Request, tally.Tally = r.request, &event.Tally{Content: event.AuditLog, Records: 1, First: e.Time}
	if r.request == nil {
		return []event.Event{tally}
	}
	return []event.Event{request, tally}
}

// cut drops a stretch of a log, most often around a write, and says where.
func (c *cluster) cut(log []*record, length float64) ([]*record, int) {
	around := c.between(30, historyEnd)
	if writes := slices.DeleteFunc(slices.Clone(log), func(r *record) bool { return r.deed == "" }); len(c.breaks) > 0 && c.oneIn(2) {
		around = oneOf(c.dice, c.breaks...).answered
	} else if len(writes) > 0 {
		around = oneOf(c.dice, writes...).answered
	}
	from := max(5, around-c.upTo(min(length, 30)))
	index := func(t float64) int {
		i, _ := slices.BinarySearchFunc(log, t, func(r *record, t float64) int { return cmp.Compare(r.answered, t) })
		return i
	}
	first := index(from)
	return slices.Delete(log, first, index(from+length)), first
}

// withNoise adds bursts of other objects and other accounts' requests, enough to evict.
func (c *cluster) withNoise() []*record {
	noise := &cluster{dice: c.dice}
	for range 1 + c.IntN(4) {
		at, kind := c.between(20, 200), c.IntN(3)
		for range oneOf(c.dice, 15, 30, 60) {
			at += 0.02
			name := fmt.Sprint("noise-", len(noise.records))
			request := event.Request{User: "ci", Name: name, Code: 201, Decision: event.Allow, Permission: event.Permission{Verb: "create", Group: event.RBACGroup, Resource: "clusterroles"}}
			switch kind {
			case 1:
				request = event.Request{User: event.AccountUser("ci", name), Permission: ListNodes, Code: 200, Decision: event.Allow}
			case 2:
				request.Verb, request.Resource, request.Namespace, request.Name, request.Code, request.Collection = "deletecollection", "roles", name, "", 200, &event.Collection{}
			}
			noise.log(oneOf(c.dice, c.servers...), at, 0, 0, request)
		}
	}
	return slices.SortedStableFunc(slices.Values(slices.Concat(c.records, noise.records)), func(a, b *record) int { return cmp.Compare(a.answered, b.answered) })
}
