package evidence

import (
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
)

// RequestsOf lists the questions that a track's allowed requests put to the authorizer.
// One without a name stands for any object, as it does there.
func RequestsOf(track *facts.Track) []rbac.Request {
	request := rbac.Request{User: track.Key.User, Permission: track.Key.Permission}
	if grant := track.Allowed[len(track.Allowed)-1].Grant; grant != nil && grant.Group != "" {
		request.Groups = []string{grant.Group}
	}
	if request.Verb == "create" && request.Subresource == "" {
		return []rbac.Request{request}
	}
	var requests []rbac.Request
	for _, request.Name = range track.NamesUsed() {
		requests = append(requests, request)
	}
	return requests
}

// Retired reports whether the program that last made a track's request, or its account, was removed or replaced.
func (v *View) Retired(track *facts.Track) bool {
	use := facts.LastBefore(track.Allowed, event.AfterLogs)
	return v.Retirement(track) != nil || v.AccountRemoval(&Run{User: track.Key.User, Audited: true, Period: Period{Last: use.Time}}) != nil
}
