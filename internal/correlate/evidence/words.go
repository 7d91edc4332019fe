package evidence

import (
	"cmp"
	"strings"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// In puts a remark on a finding's timeline.
func (r *Remark) In(lane verdict.Lane) verdict.Evidence {
	return verdict.Evidence{Time: r.Time.UTC(), Summary: r.Text, Source: r.Place.String(), AuditID: r.AuditID.String(), Lane: lane, User: r.User}
}

// Actor names whoever made a request.
func (v *View) Actor(c *facts.Change) string {
	if c.User == event.GarbageCollector {
		return "the garbage collector"
	}
	return cmp.Or(v.Installers.Signature(c), event.ShortUser(c.User), "an unnamed user")
}

// Describe says what a moment shows, with the object left out: "deleted by alice".
func (v *View) Describe(m *Moment) string {
	where := "the dump"
	if m.Watched {
		where = "the cluster"
	}
	switch {
	case m.Hearsay != "":
		return m.Hearsay
	case m.Swept:
		return "deleted by " + v.Actor(&m.Change) + ", by label selector"
	case m.Op == facts.Attempted:
		return "perhaps written by " + v.Actor(&m.Change) + ", whose request failed on the server"
	case m.Op.Writes(), m.Op == facts.Emptied:
		return string(m.Op) + " by " + v.Actor(&m.Change)
	case m.Op == facts.StatusWritten:
		return "status updated by " + v.Actor(&m.Change)
	case m.Op == facts.Conflicted:
		return "already there when " + v.Actor(&m.Change) + " tried to create it"
	case m.Op == facts.Sighted:
		return "present in " + where
	case m.Op == facts.Gone:
		return "it is not in " + where
	case m.Op == Used:
		return "allowed a request of " + event.ShortUser(m.User)
	}
	return "there when " + v.Actor(&m.Change) + " asked for it"
}

// Tell says what a moment shows of an object: "RoleBinding deleted by alice".
func (v *View) Tell(object string, m *Moment) *Remark {
	text, _ := strings.CutPrefix(v.Describe(m), "it ")
	if m.Hearsay != "" {
		object += ":"
	}
	return &Remark{m.Cite, m.User, object + " " + text}
}

// Return cites the end of an absence, or nil.
func (v *View) Return(object string, gone *Absence) *Remark {
	if gone.Back == nil {
		return nil
	}
	back := &Remark{gone.Back.Cite, gone.Back.User, object + " is back: " + v.Describe(gone.Back)}
	back.Time = gone.End()
	return back
}

var refusalWords = map[event.Refusal]string{
	event.Escalation:      "(grants more than it holds)",
	event.OwnerFinalizers: "(cannot set blockOwnerDeletion)",
	event.OwnerDelete:     "(cannot set an ownerRef)",
}

var lackWords = map[facts.Lack]string{
	facts.Token:   "every request, with 401 Unauthorized",
	facts.Account: "a new pod, because its ServiceAccount is not found",
}

// Evidence cites the ends of a run, which may have ended.
func (r *Run) Evidence(ended bool) []verdict.Evidence {
	p := r.Permission
	what := p.String()
	if lacks := r.Track.Key.Lacks; lacks != "" {
		what = lackWords[lacks]
	} else if r.Track.Key.Admission {
		what = strings.Join(strings.Fields(p.Verb+" "+p.Resource+" "+r.First.Name+" "+refusalWords[r.Refusal.Cause]), " ")
	} else if p.Namespace == "" && p.Path == "" && !r.Refusal.ScopeUnknown {
		what += " at the cluster scope"
	}
	var all []verdict.Evidence
	cite := func(mark *facts.Mark, words string) {
		remark := Remark{mark.Cite, r.User, words + what}
		if mark.AuditID.IsZero() {
			remark.User, remark.Text = "", remark.Text+", says the pod's log"
		}
		all = append(all, remark.In(verdict.DeniedLane))
	}
	switch {
	case r.First == r.Latest:
		cite(r.First, "denied: ")
	case ended:
		cite(r.First, "first denied: ")
		cite(r.Latest, "last denied: ")
	default:
		cite(r.First, "denied ever since: ")
		cite(r.Latest, "still denied: ")
	}
	if r.echo != nil {
		cite(r.echo, "denied: ")
	}
	return all
}
