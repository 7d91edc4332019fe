package rbac

import (
	"cmp"
	"slices"

	"analyzerd/internal/event"
)

// Sort is a sort of near miss. Its values are the report's cause types.
type Sort string

// The sorts of near miss.
const (
	WrongSubject   Sort = "wrong-subject"
	MissingRole    Sort = "missing-role"
	WrongRule      Sort = "wrong-rule"
	WrongScope     Sort = "wrong-scope"
	DefaultAccount Sort = "default-account"
)

// NearMiss is one mistake that explains refusals, and its correction.
type NearMiss struct {
	Sort Sort
	// Object is at fault, under the name that the Set was given. For DefaultAccount it is the unused account.
	Object event.Ref
	Difference
	// Sentence says what is wrong.
	Sentence string
	// Delete comes before Apply. It holds a binding whose roleRef or kind must change.
	Delete []event.Ref
	// Apply holds whole objects, which share slices with the Set's. It is empty
	// for DefaultAccount, where the pod's spec is what must change.
	Apply []event.Object
}

// Difference is a wrong value beside the right one.
type Difference struct {
	// Field is a path in a manifest, such as "subjects[0].namespace".
	Field    string
	Was      string
	ShouldBe string
}

// Known is what the caller knows beyond the Set. Any of it may be left out.
type Known struct {
	// Exists reports whether a user is known to exist. The Set's ServiceAccounts do anyway.
	Exists func(user string) bool
	// InUse reports whether a user makes requests, or a pod runs as it.
	InUse func(user string) bool
	// Absent lists roles that are known not to exist, as from the API server's message.
	Absent []event.Ref
}

// distance ranks mistakes by how little else can explain them.
type distance int

const (
	// A slip is a value that serves nobody as it stands, and is all but the right one.
	slip distance = iota
	// A mismatch could have been meant, though not for these requests.
	mismatch
	// A gap is a role that is missing with nothing to show what it held.
	gap
)

type candidate struct {
	NearMiss
	distance distance
}

// NearMiss finds the one change that would allow all the requests that a service account is
// refused, if no other is as near. Requests that the objects at hand allow are left out.
// Their User and Groups are not read. The Set's coverage may be partial.
//
// A Set has no history, so a role that was deleted looks like one that was never made.
// Ask only about permissions that the account is not known to have had.
func (s *Set) NearMiss(user string, refused []Request, known Known) (NearMiss, bool) {
	q, ok := newSearch(s, user, refused, known)
	if !ok {
		return NearMiss{}, false
	}
	found := slices.Concat(q.wrongSubjects(), q.missingRoles(), q.wrongRules(), q.wrongScopes(), q.defaultAccounts())
	slices.SortFunc(found, func(a, b candidate) int { return cmp.Compare(a.distance, b.distance) })
	if len(found) == 0 || len(found) > 1 && found[1].distance == found[0].distance {
		return NearMiss{}, false
	}
	return found[0].NearMiss, true
}

// manifestOf is what can be applied of an object.
func manifestOf(o *event.Object) event.Object {
	return event.Object{Ref: o.Ref, Labels: o.Labels, Rules: o.Rules, Subjects: o.Subjects, RoleRef: o.RoleRef}
}
