package audit

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"net/http"
	"strconv"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/jscan"
)

// slabSize is how many requests are allocated at once.
const slabSize = 64

// Decoder makes requests of records. It is for one goroutine at a time, and what it
// remembers only saves work: no result depends on earlier records.
type Decoder struct {
	Subjects event.Subjects
	// Strings is shared with whoever wraps the Decoder.
	Strings jscan.Strings

	grants  jscan.Memo[*event.Grant]
	slab    []event.Request
	scanner jscan.Scanner
	native  native
}

// Lend makes the next requests go into slab for as long as they fit. Nil ends that.
func (d *Decoder) Lend(slab []event.Request) { d.slab = slab }

// caller, target and ruling are the parts of a request that repeat, each on its own.
type caller struct {
	user, impersonator, agent string
	client                    *event.Client
}

type target struct {
	group, resource, subresource, namespace, name, path string
	// kind is empty unless such objects are followed.
	kind event.Kind
}

type ruling struct {
	decision event.Decision
	grant    *event.Grant
	// reasoned says that an authorizer other than RBAC gave a reason.
	reasoned bool
}

// Time is the record's stage time, or what comes nearest to it.
func (r *Record) Time() event.Time { return cmp.Or(r.Staged, r.Received) }

// Request returns the request that r records, or nil if r only counts.
func (d *Decoder) Request(r *Record) *event.Request {
	who, what, why := d.caller(r), d.target(r), d.ruling(r)
	return d.request(r, &who, &what, &why)
}

func (d *Decoder) caller(r *Record) caller {
	agent, rest, _ := bytes.Cut(r.Agent, []byte("/"))
	who := caller{user: d.Strings.Of(r.User), agent: d.Strings.Of(agent)}
	if len(r.Impersonated) > 0 {
		who.user, who.impersonator = d.Strings.Of(r.Impersonated), who.user
	} else if len(r.Address) > 0 && (who.user == "" || d.Subjects.Watches(who.user)) {
		version, _, _ := bytes.Cut(rest, []byte(" "))
		who.client = &event.Client{Address: d.hashed(r.Address), Version: d.Strings.Of(version), Pod: d.Strings.Of(r.Pod)}
	}
	return who
}

func (d *Decoder) hashed(address []byte) string {
	var room [8]byte
	return d.Strings.Of(strconv.AppendUint(room[:0], uint64(crc32.ChecksumIEEE(address)), 36))
}

func (d *Decoder) target(r *Record) target {
	if len(r.Resource) == 0 {
		r.takeURI()
	}
	if len(r.Resource) == 0 {
		return target{path: d.Strings.Of(r.path())}
	}
	of := d.Strings.Of
	t := target{group: of(r.Group), resource: of(r.Resource), subresource: of(r.Subresource), namespace: of(r.Namespace)}
	if !event.NamedBySecret(t.resource) {
		t.name = of(r.Name)
	}
	if info, followed := event.KindOf(t.group, t.resource); followed {
		t.kind = info.Kind
	}
	return t
}

func (d *Decoder) ruling(r *Record) (why ruling) {
	switch string(r.Decision) {
	case string(event.Allow):
		why.decision = event.Allow
	case string(event.Forbid):
		why.decision = event.Forbid
	}
	if len(r.Reason) > 0 {
		slot, known := d.grants.Find(r.Reason)
		if !known {
			slot.Value = grantOf(string(r.Reason[:min(len(r.Reason), 3*jscan.MaxString)]))
			slot.Keep(r.Reason)
		}
		why.grant, why.reasoned = slot.Value, !bytes.HasPrefix(r.Reason, []byte("RBAC"))
	}
	return why
}

func (d *Decoder) request(r *Record, who *caller, what *target, why *ruling) *event.Request {
	verb, writes := d.verb(r.Verb)
	aboutObject := what.kind != "" && (writes || verb == "get" && what.name != "")
	refused := r.Code == http.StatusForbidden || r.Code == http.StatusUnauthorized && who.client != nil
	if string(r.Stage) == "RequestReceived" || !aboutObject && !refused && !d.Subjects.Watches(who.user) && (who.impersonator == "" || !d.Subjects.Watches(who.impersonator)) && !loadsAuthorizer(r, who, what) {
		return nil
	}
	if len(d.slab) == 0 {
		d.slab = make([]event.Request, slabSize)
	}
	request := &d.slab[0]
	d.slab, *request = d.slab[1:], event.Request{}
	request.AuditID, request.Received = event.AuditIDOf(r.ID), cmp.Or(r.Received, r.Staged)
	request.User, request.Impersonator, request.Agent, request.Verb = who.user, who.impersonator, who.agent, verb
	request.Group, request.Resource, request.Subresource = what.group, what.resource, what.subresource
	request.Namespace, request.Name, request.Path = what.namespace, what.name, what.path
	request.Code, request.Decision, request.Grant, request.Client = r.Code, why.decision, why.grant, who.client
	if writes {
		d.addWrite(request, r, what.kind)
	} else if r.ResponseBody != nil && verb == "get" && what.kind.IsRBAC() {
		addRead(request, r, what.kind)
	}
	if verb == "deletecollection" && request.Collection == nil {
		if r.Code != http.StatusForbidden {
			return nil
		}
		request.Collection = new(event.Collection)
	}
	if r.Code >= http.StatusBadRequest {
		request.Denial = d.denial(request, r, why, writes)
	}
	return request
}

// loadsAuthorizer asks the request's own question before a request is made.
func loadsAuthorizer(r *Record, who *caller, what *target) bool {
	if who.user != event.APIServerUser || !what.kind.IsRBAC() {
		return false
	}
	request := event.Request{User: who.user, Code: r.Code, Permission: event.Permission{Verb: string(r.Verb), Group: what.group, Namespace: what.namespace}}
	return request.Succeeded() && request.LoadsAuthorizer()
}

func (d *Decoder) verb(text []byte) (verb string, writes bool) {
	switch string(text) {
	case "get":
		return "get", false
	case "list":
		return "list", false
	case "watch":
		return "watch", false
	case "update":
		return "update", true
	case "create", "patch", "delete", "deletecollection":
		writes = true
	}
	return d.Strings.Of(text), writes
}
