// Package podlog turns the messages of one container's log into the denials that they tell of.
package podlog

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/refusal"
)

// Line is one message, taken out of its envelope.
type Line struct {
	Text []byte
	// Time is the envelope's or the container runtime's, or 0.
	Time event.Time
	// Reference is a moment soon after the line was written, such as the file's
	// modification time. It gives a year to the lines that state none.
	Reference     event.Time
	Cluster, Node string
	Place         event.Place
	Pod           event.Pod
}

// Reader reads the lines of one stream in order. Its zero value is ready, and its JSON form is stored in checkpoints.
type Reader struct {
	// Last is the time of the latest line that had one, which the lines without one inherit.
	Last    event.Time `json:"last,omitempty"`
	Guessed bool       `json:"guessed,omitempty"`
	// Zoned is the latest time that needed no guess.
	Zoned event.Time `json:"zoned,omitempty"`
	// First is the time of the first line that had one.
	First event.Time `json:"first,omitempty"`
	// Kubelet says that a node was refused, so that the denials which name no user are the node's too.
	Kubelet    bool        `json:"kubelet,omitempty"`
	Unanswered *unanswered `json:"unanswered,omitempty"`
	// Held is an escalation whose rules may go on in the next line.
	Held *event.Event `json:"held,omitempty"`
}

// Read appends the events that a line completes. They share no memory with its text.
func (r *Reader) Read(dst []event.Event, l Line) []event.Event {
	denials := refusal.Find(l.Text)
	if len(denials) == 0 && tellsOfRejectedToken(l.Text) && !r.isKubelet(&l, "") {
		denials = []event.Denial{{Cause: event.Unauthorized}}
	}
	if r.keepTime(&l, len(denials) > 0); len(denials) == 0 {
		dst = r.noteWork(dst, &l)
	}
	if r.Held != nil {
		dst, denials = r.resume(dst, &l, denials)
	}
	for i, denial := range denials {
		e := event.Event{Cluster: l.Cluster, Node: l.Node, Time: r.Last, Place: l.Place, Logged: r.logged(denial, &l)}
		r.await(e.Logged)
		dst = append(r.Flush(dst), e)
		if i == len(denials)-1 && denial.Cause == event.Escalation && refusal.Unfinished(l.Text) {
			dst, r.Held = dst[:len(dst)-1], new(e)
		}
	}
	return dst
}

func (r *Reader) logged(denial event.Denial, l *Line) *event.Logged {
	if r.isKubelet(l, denial.User) && denial.User == "" && denial.Cause == event.RBAC {
		denial.Cause = event.Node
	}
	return &event.Logged{
		Denial: denial, Pod: l.Pod, TimeGuessed: r.Guessed,
		Opening: r.Last.Known() && r.Last.Sub(r.First) <= opening, Fatal: isFatal(l.Text),
	}
}

func (r *Reader) isKubelet(l *Line, refused string) bool {
	if l.Pod.Name != "" {
		return false
	}
	r.Kubelet = r.Kubelet || strings.HasPrefix(refused, "system:node:") || bytes.Contains(headOf(l.Text), []byte(" kubelet["))
	return r.Kubelet
}

// Holding reports whether a refusal waits for its next line.
func (r *Reader) Holding() bool { return r.Held != nil }

// Flush appends the refusal that waits, if any. Call it when the stream ends or goes idle.
func (r *Reader) Flush(dst []event.Event) []event.Event {
	if r.Held != nil && r.Held.Logged != nil {
		dst = append(dst, *r.Held)
	}
	r.Held = nil
	return dst
}

// resume adds a line's rules to the held escalation, and returns the line's other denials.
func (r *Reader) resume(dst []event.Event, l *Line, denials []event.Denial) ([]event.Event, []event.Denial) {
	rules := refusal.Lacking(l.Text)
	if len(rules) == 0 || r.Held.Logged == nil || r.Held.Logged.Pod != l.Pod {
		return r.Flush(dst), denials
	}
	// A copy of the Reader may be a checkpoint, so what it points to never changes.
	held, logged := *r.Held, *r.Held.Logged
	logged.Lacking = slices.Clip(logged.Lacking)
	for _, rule := range rules {
		if len(logged.Lacking) < refusal.MaxLacking && !slices.ContainsFunc(logged.Lacking, sameRule(rule)) {
			logged.Lacking = append(logged.Lacking, rule)
		}
	}
	held.Logged, r.Held = &logged, &held
	// Some clients print the whole refusal again right after its last rule.
	denials = slices.DeleteFunc(denials, func(d event.Denial) bool { return refusal.Same(d, logged.Denial) })
	if !refusal.Unfinished(l.Text) {
		dst = r.Flush(dst)
	}
	return dst, denials
}

// keepTime takes a line's own zoned time, else its envelope's, else its own guessed one.
func (r *Reader) keepTime(l *Line, matters bool) {
	at, guessed := l.Time, false
	if matters || !at.Known() {
		if own, ownGuessed := r.ownTime(l); own.Known() && (!ownGuessed || !at.Known()) {
			at, guessed = own, ownGuessed
		}
	}
	if at.Known() {
		r.First = cmp.Or(r.First, at)
		if r.Last, r.Guessed = at, guessed; !guessed {
			r.Zoned = at
		}
	}
}

func sameRule(a rbacv1.PolicyRule) func(rbacv1.PolicyRule) bool {
	return func(b rbacv1.PolicyRule) bool {
		return slices.Equal(a.Resources, b.Resources) && slices.Equal(a.Verbs, b.Verbs) && slices.Equal(a.APIGroups, b.APIGroups) &&
			slices.Equal(a.ResourceNames, b.ResourceNames) && slices.Equal(a.NonResourceURLs, b.NonResourceURLs)
	}
}
