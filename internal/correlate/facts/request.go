package facts

import (
	"net/http"
	"reflect"
	"slices"
	"strings"

	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// noteAnswer records how the authorizer and admission answered a request.
func (s *Store) noteAnswer(cite Cite, node string, r *event.Request) {
	watched := s.Subjects.Watches(r.User)
	if r.Received.Known() {
		cite.Time = r.Received
	}
	denial := r.Denial
	if isRejection(r) {
		s.noteRejection(Mark{Cite: cite, Node: node}, r)
	} else if key, lacks := accountKey(denial); lacks && !r.DryRun {
		s.refuse(key, Mark{Cite: cite, Node: node}, event.Logged{Denial: *denial}, true)
	}
	if denial != nil && (!watched || isProbe(r) || !denial.Cause.AboutPermissions() && !denial.Unexplained) {
		s.Coverage.OtherRefusals++
		denial = nil
	}
	if r.Impersonator != "" {
		s.noteImpersonation(Mark{Cite: cite, Node: node}, r)
	}
	if !watched {
		return
	}
	key := TrackKey{User: r.User, Permission: r.Permission}
	mark := Mark{Cite: cite, Node: node, Name: r.Name}
	client := s.noteClient(mark, r)
	switch {
	case denial != nil && denial.Cause == event.RBAC:
		if denial.Verb == "impersonate" {
			// It is logged under the request that was never looked at.
			key.Permission, mark.Name = denial.Permission, denial.Name
		}
		s.refusedOn(&key).askedBy(client, mark.Time)
		s.refuse(key, client.await(key, mark), event.Logged{Denial: *denial}, true)
		return
	case authorized(r):
		s.Coverage.Policy.Grants = s.Coverage.Policy.Grants || r.Grant != nil
		track, allowed := s.trackOn(&key), mark
		allowed.Grant = r.Grant
		s.Urgent = s.Urgent || track.StillRefused()
		track.askedBy(client, mark.Time)
		track.noteName(mark.Name)
		s.mark(track, &track.Allowed, allowed)
		s.noteAllowed(client, mark.Time, r)
		if r.Code == http.StatusCreated && r.Verb != "create" {
			s.noteImpliedCreate(key, Mark{Cite: cite, Node: node}, client)
		}
	}
	key.Admission, key.Name = true, r.Name
	if denial != nil {
		s.refuse(key, mark, event.Logged{Denial: *denial}, true)
	} else if r.Succeeded() && r.Subresource == "" && (r.Verb == "create" || r.Verb == "update" || r.Verb == "patch") {
		s.admit(key, mark)
	}
}

// noteImpliedCreate records the second permission that a patch or an update needs to make an object. The log names no binding for it.
func (s *Store) noteImpliedCreate(key TrackKey, mark Mark, client *Client) {
	key.Verb = "create"
	track := s.trackOn(&key)
	track.askedBy(client, mark.Time)
	s.mark(track, &track.Allowed, mark)
}

// noteImpersonation ends the refusals of an impersonator that is now let through.
func (s *Store) noteImpersonation(mark Mark, r *event.Request) {
	key := TrackKey{User: r.Impersonator, Permission: event.Permission{Verb: "impersonate", Resource: "users"}}
	mark.Name = r.User
	if account, ok := event.AccountOf(r.User); ok {
		key.Resource, key.Namespace, mark.Name = "serviceaccounts", account.Namespace, account.Name
	}
	if s.Subjects.Watches(key.User) {
		track := s.trackOn(&key)
		track.noteName(mark.Name)
		s.mark(track, &track.Allowed, mark)
	}
}

// admit records a write that admission let through. It matters only after a refusal, but
// is kept in case that comes late, except for the writes that every workload makes all day.
func (s *Store) admit(key TrackKey, mark Mark) {
	if !isRoutine(key.Resource) || s.admissions.peek(key.digest()) != nil {
		track := s.trackOn(&key)
		s.mark(track, &track.Allowed, mark)
	}
	// A create with a generated name is refused without a name, and stored with one.
	if key.Name = ""; key.Verb == "create" && mark.Name != "" {
		if nameless := s.admissions.use(key.digest()); nameless != nil {
			s.mark(nameless, &nameless.Allowed, mark)
		}
	}
}

// isProbe reports whether a person tried the request out under the account's name.
func isProbe(r *event.Request) bool {
	return r.Impersonator != "" && !strings.HasPrefix(r.Impersonator, event.AccountPrefix) && (r.Agent == "kubectl" || r.Agent == "oc" || r.Agent == "Mozilla")
}

func authorized(r *event.Request) bool {
	if r.Decision != "" {
		return r.Decision == event.Allow
	}
	return r.Succeeded() || r.Code == http.StatusNotFound || r.Code == http.StatusConflict
}

func (s *Store) noteLogged(cite Cite, logged event.Logged) {
	if key, matters := s.keyOf(&logged); matters {
		mark := Mark{Cite: cite, Name: logged.Name, Opening: logged.Opening, Fatal: logged.Fatal}
		logged.Opening, logged.Fatal = false, false
		s.refuse(key, mark, logged, false)
	}
}

// keyOf finds the track of a pod's line, and reports whether that can lead to a finding.
func (s *Store) keyOf(logged *event.Logged) (TrackKey, bool) {
	if key, lacks := accountKey(&logged.Denial); lacks {
		return key, true
	}
	key := TrackKey{User: logged.User, Permission: logged.Permission}
	if logged.User == "" {
		key.Pod = logged.Pod.String()
	}
	if logged.Cause != event.RBAC {
		key.Admission, key.Name = true, logged.Name
	}
	if logged.Cause == event.Unauthorized {
		key.Lacks = Token
		return key, true
	}
	return key, logged.Cause.AboutPermissions() && (logged.User == "" || s.Subjects.Watches(logged.User))
}

// accountKey reports whether a pod was refused for want of its account. The denial may be nil.
func accountKey(denial *event.Denial) (TrackKey, bool) {
	if denial == nil {
		return TrackKey{}, false
	}
	account, lacks := denial.MissingAccount()
	return TrackKey{User: event.AccountUser(account.Namespace, account.Name), Admission: true, Lacks: Account}, lacks
}

func (s *Store) refuse(key TrackKey, mark Mark, refusal event.Logged, audited bool) {
	track := s.refusedOn(&key)
	s.Urgent = s.Urgent || !track.StillRefused() || mark.Time.Sub(track.lastRefusal()) > s.ResolveAfter
	list := &track.Logged
	if audited {
		list = &track.Denied
	}
	// A refusal is large and never changes, so one that repeats is kept once.
	if mark.Refusal = &refusal; len(*list) > 0 {
		if last := (*list)[len(*list)-1].Refusal; reflect.DeepEqual(last, mark.Refusal) {
			mark.Refusal = last
		}
	}
	s.mark(track, list, mark)
	s.holdSuspects(track, mark.Time)
}

// holdSuspects keeps the writes to a binding and role between their last use and the
// first denial, so that a controller that goes on patching them cannot erase the cause.
func (s *Store) holdSuspects(track *Track, denied event.Time) {
	last := LastBefore(track.Allowed, denied+1)
	if last == nil || last.Grant == nil {
		return
	}
	loss := Span{last.Time, denied}
	for _, marks := range [...][]Mark{track.Denied, track.Logged} {
		if first := slices.IndexFunc(marks, func(m Mark) bool { return loss.Holds(m.Time) && !s.Coverage.Premature(m) }); first >= 0 {
			loss.Last = marks[first].Time
		}
	}
	if denied.Sub(loss.Last) <= tolerance.Disorder {
		s.liveOn(last.Grant.Binding).hold(loss)
		s.liveOn(last.Grant.Role).hold(loss)
	}
}

// noteObjectRequest records what a request shows of an object's life.
func (s *Store) noteObjectRequest(cite Cite, node string, r *event.Request) {
	op := opOf(r)
	if op == "" {
		return
	}
	info, followed := event.KindOf(r.Group, r.Resource)
	if !followed || op == Attempted && !info.Kind.IsRBAC() {
		return
	}
	change := Change{Cite: cite, Op: op, Writer: Writer{r.User, r.Impersonator}, Agent: r.Agent, Node: node}
	if op != Touched && op != Attempted {
		policy := &s.Coverage.Policy
		policy.Written[info.Kind] = true
		// A generated ClusterRoleBinding's create states a namespace, and so passes a filter that drops the rest.
		policy.AccountClusterWrites = policy.AccountClusterWrites || r.Namespace == "" && strings.HasPrefix(r.User, event.AccountPrefix)
	}
	if info.Kind.IsRBAC() {
		change.Received = r.Received
	}
	s.Coverage.Policy.Conflicts = s.Coverage.Policy.Conflicts || r.Code == http.StatusConflict
	if r.Verb == "deletecollection" {
		if r.Collection != nil {
			s.noteSweep(change, info.Kind, r)
		}
		return
	}
	// A create whose generated name was not logged goes under the empty name.
	if r.Name == "" && op != Created {
		return
	}
	ref := info.Ref(r.Namespace, r.Name)
	s.noteChange(ref, change, r.Object)
	s.Urgent = s.Urgent || op != Touched && s.needed.read[ref] > 0
}

// opOf says what a request proves about its object; "" if nothing.
func opOf(r *event.Request) Op {
	write := r.Verb == "update" || r.Verb == "patch"
	switch {
	case r.DryRun:
		return ""
	case r.User == event.GarbageCollector && (write || r.Verb == "get"):
		return "" // It only looks at, and takes owners and finalizers off, what is about to go.
	case r.Code >= http.StatusInternalServerError && (write || strings.HasPrefix(r.Verb, "delete")):
		return Attempted
	case r.Code == http.StatusConflict && r.Verb == "create" && r.Subresource == "":
		return Conflicted
	case r.Code == http.StatusConflict && write:
		return Touched
	case !r.Succeeded():
		return ""
	case r.Subresource == "status" && write:
		return StatusWritten
	case r.Verb == "get" || r.Subresource != "" && (write || r.Verb == "create"):
		return Touched
	case r.Subresource != "":
		return ""
	case r.Verb == "create" || write && r.Code == http.StatusCreated:
		return Created
	case write:
		return Edited
	case r.Verb == "delete" || r.Verb == "deletecollection":
		return Deleted
	}
	return ""
}
