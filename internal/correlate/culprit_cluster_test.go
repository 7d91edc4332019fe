package correlate_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"

	. "analyzerd/internal/correlate/scenetest"

	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
)

// This file simulates a cluster with one role, one binding and one workload. Times are true seconds.

const historyEnd = 300

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool                 { return d.IntN(n) == 0 }
func (d dice) between(from, to float64) float64 { return from + d.Float64()*(to-from) }
func oneOf[T any](d dice, choices ...T) T       { return choices[d.IntN(len(choices))] }

// upTo favours both ends, where tolerances fail.
func (d dice) upTo(most float64) float64 { return oneOf(d, 0, d.between(0, most), most*0.99) }

type apiServer struct {
	name string
	skew float64
	// lag is how long its authorizer takes to hear of a write to each object.
	lag map[event.Ref]float64
}

// state is an object from one stored write until the next.
type state struct {
	event.Object
	since  float64
	exists bool
	// extra counts the rules or subjects that the workload does not need.
	extra int
	// brokenBy is the write that made it stop granting; nil while it grants.
	brokenBy *record
	// deletedBy is the write that removed it, whether or not it still granted.
	deletedBy *record
}

// record is one line of an API server's log, and the truth behind it.
type record struct {
	server *apiServer
	// at is when it took effect, and answered when it was logged.
	at, answered float64
	// request is nil for a line that only shows the log alive.
	request *event.Request
	deed    deed
	// causes are the writes of which each was enough for a request to be refused.
	causes []*record
	// undoneBy is the create that followed the delete of a replacement.
	undoneBy *record
}

func (r *record) stamp() event.Time { return At(r.answered + r.server.skew) }

type deed string

const (
	noOp     deed = "no-op"
	harmless deed = "harmless edit"
	read     deed = "read"
	miss     deed = "sweep of others"
	takeOut  deed = "breaking edit"
	remove   deed = "delete"
	sweep    deed = "sweep"
	mend     deed = "mend"
	// A replacement is a takeDown, then one of the other two.
	takeDown  deed = "delete to replace"
	putBack   deed = "create as it was"
	putBroken deed = "create broken"
)

type intent struct {
	at   float64
	user string
	deed deed
	ref  event.Ref
}

type cluster struct {
	dice
	servers []*apiServer
	states  map[event.Ref][]state
	version uint64
	// bodies says whose requests are logged with their answers.
	bodies        map[string]bool
	managedFields bool
	timeouts      bool
	records       []*record
	// breaks are the writes that were meant to take the permission away, and did.
	breaks []*record
}

var (
	culprits   = []string{"mallory", "trudy"}
	bystanders = []string{"alice", "bob", GitOps}
	grantRefs  = []event.Ref{RoleRef, BindingRef}
	appLabels  = map[string]string{"app": "cart"}
)

func simulate(d dice) *cluster {
	c := &cluster{dice: d, states: map[event.Ref][]state{}, bodies: map[string]bool{}, managedFields: d.oneIn(2), timeouts: d.oneIn(8)}
	skew, lag := oneOf(d, 0, tolerance.ClockSkew.Seconds()), oneOf(d, 0.05, tolerance.Propagation.Seconds(), tolerance.CacheLag.Seconds())
	for i := range 1 + d.IntN(3) {
		c.servers = append(c.servers, &apiServer{fmt.Sprint("master-", i), d.upTo(skew), map[event.Ref]float64{RoleRef: d.upTo(lag), BindingRef: d.upTo(lag)}})
	}
	level := d.IntN(5)
	for _, user := range slices.Concat(culprits, bystanders, []string{"admin"}) {
		c.bodies[user] = level < 2 || level == 2 && d.oneIn(2)
	}
	for _, ref := range grantRefs {
		c.states[ref] = []state{{since: math.Inf(-1), extra: d.IntN(2), brokenBy: &record{}}}
	}
	for _, in := range c.intents() {
		c.carryOut(in)
	}
	c.work()
	for _, server := range c.servers {
		for at := 0.0; at < historyEnd+10; at += d.between(1, 4) {
			c.records = append(c.records, &record{server: server, at: at, answered: at})
		}
	}
	// The install is in the log, or was long before it.
	c.records = slices.DeleteFunc(c.records, func(r *record) bool { return r.at < 0 })
	slices.SortStableFunc(c.records, func(a, b *record) int { return cmp.Compare(a.answered, b.answered) })
	return c
}

// intents plans one or two incidents, and the harmless writes around them.
func (c *cluster) intents() []intent {
	installed := oneOf(c.dice, -1000.0, 1)
	all := []intent{{installed, "admin", mend, RoleRef}, {installed, "admin", mend, BindingRef}}
	add := func(in intent) {
		if in.deed == putBack || in.deed == putBroken {
			all = append(all, intent{in.at, in.user, takeDown, in.ref})
			in.at += oneOf(c.dice, 0.05, 0.5, 3)
		}
		all = append(all, in)
	}
	at := c.between(60, 80)
	for i, culprit := range culprits[:oneOf(c.dice, 1, 1, 2)] {
		ref := oneOf(c.dice, grantRefs...)
		add(intent{at, culprit, oneOf(c.dice, takeOut, takeOut, takeOut, takeOut, remove, remove, putBroken, sweep), ref})
		for range c.IntN(4) {
			reach := oneOf(c.dice, 1.0, 8, 25, 55)
			in := intent{at + c.between(-reach, reach), oneOf(c.dice, bystanders...), oneOf(c.dice, noOp, noOp, harmless, harmless, harmless, putBack, read, miss), oneOf(c.dice, grantRefs...)}
			step := oneOf(c.dice, 0.1, 1, 4)
			if in.deed == putBack {
				step += 3
			}
			for range oneOf(c.dice, 1, 1, 1, 3, 12, 40) {
				add(in)
				in.at += step
			}
		}
		if at += c.between(45, 70); i == 0 && c.oneIn(2) {
			add(intent{at, "admin", mend, ref})
		} else {
			break
		}
		at += oneOf(c.dice, 1, c.between(5, 50))
	}
	slices.SortStableFunc(all, func(a, b intent) int { return cmp.Compare(a.at, b.at) })
	return slices.DeleteFunc(all, func(in intent) bool { return in.at > historyEnd })
}

// carryOut plays one request against the stored object, and logs it.
func (c *cluster) carryOut(in intent) {
	states := c.states[in.ref]
	old := states[len(states)-1]
	info, _ := in.ref.Kind.Info()
	slowest := oneOf(c.dice, 0.01, 0.01, 0.01, 2)
	r := c.log(oneOf(c.dice, c.servers...), in.at, c.upTo(slowest), c.upTo(slowest), event.Request{
		User: in.user, Permission: event.Permission{Verb: "patch", Group: info.Group, Resource: info.Resource}, Name: in.ref.Name, Code: http.StatusOK, Decision: event.Allow,
	})
	r.deed = in.deed
	request, next := r.request, old
	switch in.deed {
	case read:
		request.Verb = "get"
	case harmless:
		next.extra++
	case takeOut:
		next.brokenBy = cmp.Or(old.brokenBy, r)
	case remove, takeDown:
		request.Verb, next.exists, next.brokenBy = "delete", false, cmp.Or(old.brokenBy, r)
	case sweep, miss:
		request.Verb, request.Name, request.Collection = "deletecollection", "", &event.Collection{LabelSelector: "app=other", Listed: c.bodies[in.user]}
		if in.deed == miss || !old.exists {
			return
		}
		request.Collection.LabelSelector, next.exists, next.brokenBy = "app=cart", false, cmp.Or(old.brokenBy, r)
	case mend:
		next.exists, next.brokenBy = true, nil
	case putBack, putBroken:
		deletion := c.lastDeletion(in.ref)
		if old.exists || deletion == nil || deletion.deed != takeDown || deletion.request.User != in.user {
			c.records = c.records[:len(c.records)-1] // Its delete failed, so the tool gave up.
			return
		}
		if next.exists = true; in.deed == putBack {
			if deletion.undoneBy = r; old.brokenBy == deletion {
				next.brokenBy = nil
			}
		}
	}
	if next.deletedBy = nil; !next.exists {
		next.deletedBy = r
	}
	switch {
	case !old.exists && !next.exists:
		request.Code = http.StatusNotFound
		return
	case !old.exists:
		request.Verb, request.Code = "create", http.StatusCreated
		next.Object = event.Object{Ref: in.ref, UID: fmt.Sprint("uid-", c.version), Created: wholeSeconds(r), Labels: appLabels}
	}
	if next.exists != old.exists || next.extra != old.extra || next.brokenBy != old.brokenBy {
		c.store(next, r)
	}
	if next.brokenBy == r && slices.Contains(culprits, in.user) {
		c.breaks = append(c.breaks, r)
	}
	body := &c.states[in.ref][len(c.states[in.ref])-1].Object
	switch {
	case c.timeouts && request.Verb == "patch" && c.oneIn(3):
		request.Code = http.StatusGatewayTimeout
	case !c.bodies[in.user], request.Verb == "delete": // A delete is answered with a Status.
	case request.Collection != nil:
		request.Collection.Deleted = []*event.Object{&old.Object}
	default:
		request.Object = new(*body)
	}
}

func wholeSeconds(r *record) event.Time { return At(math.Floor(r.at + r.server.skew)) }

func (c *cluster) lastDeletion(ref event.Ref) *record {
	info, _ := ref.Kind.Info()
	for _, r := range slices.Backward(c.records) {
		if q := r.request; q.Resource == info.Resource && q.Succeeded() && (q.Verb == "delete" || r.deed == sweep) {
			return r
		}
	}
	return nil
}

func (c *cluster) store(s state, by *record) {
	c.version++
	s.since, s.Version, s.Rules, s.Subjects = by.at, c.version, nil, nil
	give := func(p event.Permission, user string) {
		if s.Ref == RoleRef {
			s.Rules = append(s.Rules, p.Rule())
		} else {
			s.RoleRef, s.Subjects = RoleRef, append(s.Subjects, rbac.SubjectOf(user))
		}
	}
	if s.brokenBy == nil {
		give(ListNodes, Operator)
	}
	if s.extra > 0 {
		give(event.Permission{Verb: "get", Resource: fmt.Sprint("things", s.extra)}, fmt.Sprint("user", s.extra))
	}
	// A field that is emptied has no manager, so its writer leaves no time.
	if c.managedFields && len(s.Rules)+len(s.Subjects) > 0 {
		s.Written = wholeSeconds(by)
	}
	c.states[s.Ref] = append(c.states[s.Ref], s)
}

// work plays the workload, whose requests each server answers by what it has heard so far.
func (c *cluster) work() {
	period, servers := oneOf(c.dice, 1.0, 4, 10, 25), oneOf(c.dice, c.servers, c.servers[:1])
	for at := 10.0; at < historyEnd; at += period * c.between(0.5, 1.5) {
		server := oneOf(c.dice, servers...)
		r := c.log(server, at, c.upTo(tolerance.InFlight.Seconds()), 0.01, event.Request{User: Operator, Permission: ListNodes, Code: http.StatusOK, Decision: event.Allow, Grant: TheGrant})
		for _, ref := range grantRefs {
			if cause := c.stateAt(ref, at-server.lag[ref]).brokenBy; cause != nil {
				r.causes = append(r.causes, cause)
			}
		}
		if q := r.request; r.causes != nil {
			q.Code, q.Decision, q.Grant, q.Denial = http.StatusForbidden, event.Forbid, nil, &event.Denial{Cause: event.RBAC, User: Operator, Permission: ListNodes}
			for _, ref := range grantRefs {
				for _, s := range [...]*state{c.stateAt(ref, at-server.lag[ref]), c.stateAt(ref, at+tolerance.InFlight.Seconds())} {
					if s.deletedBy != nil && !slices.Contains(r.causes, s.deletedBy) {
						r.causes = append(r.causes, s.deletedBy)
					}
				}
			}
		}
	}
}

func (c *cluster) stateAt(ref event.Ref, at float64) *state {
	next, _ := slices.BinarySearchFunc(c.states[ref], at, func(s state, t float64) int { return cmp.Compare(s.since, t) })
	return &c.states[ref][next-1]
}

// log records a request that came in some seconds before it took effect, and was answered some after.
func (c *cluster) log(server *apiServer, at, before, after float64, request event.Request) *record {
	request.AuditID, request.Received = event.AuditIDOf(fmt.Append(nil, "id-", c.Uint64())), At(at-before+server.skew)
	r := &record{server: server, at: at, answered: at + after, request: &request}
	c.records = append(c.records, r)
	return r
}

// dump returns the objects as they are in the end.
func (c *cluster) dump() []event.Event {
	var objects []*event.Object
	for _, ref := range grantRefs {
		if s := c.states[ref][len(c.states[ref])-1]; s.exists {
			objects = append(objects, &s.Object)
		}
	}
	var s Scene
	s.Dump(Dumped, objects...)
	return s.Events
}
