package evidence

import (
	"maps"
	"slices"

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
	use := track.LastUse()
	return v.Retirement(track) != nil || v.AccountRemoval(&Run{User: track.Key.User, Audited: true, Period: Period{Last: use.Time}}) != nil
}

// Users lists the subjects that were ever allowed a request.
func (v *View) Users() []string { return slices.Sorted(maps.Keys(v.byUser())) }

// UnseenUse says why a permission may be in use without showing; nothing if the log shows all that was used in its time.
func (v *View) UnseenUse() []string {
	var reasons []string
	switch {
	case v.Coverage.Records[event.AuditLog] == 0:
		return []string{"There is no audit log, so nothing shows what is in use. " + AuditAdvice}
	case !v.LogsReads():
		reasons = append(reasons, "The audit log holds no service account's allowed read, so it is filtered. Log all requests at Metadata level or above.")
	}
	if v.Coverage.Partial() {
		reasons = append(reasons, "This is only a part of the cluster's audit log. Use the logs of all API servers together.")
	}
	if v.Forgotten.Uses > 0 {
		reasons = append(reasons, "Some permissions in use were forgotten to bound memory. Use a larger --memory-mib or --capacity.")
	}
	return reasons
}

// ClientRetired reports the same of a client.
func (v *View) ClientRetired(c *facts.Client) bool {
	return v.retirement(c.Key.User, c, c.Last.Time) != nil
}

// MissedSince reports whether a request that a role or binding used to allow was refused at or after a time.
func (v *View) MissedSince(ref event.Ref, t event.Time) bool {
	return slices.ContainsFunc(v.usesOf(ref), func(u inUse) bool {
		return u.full != nil && len(u.full.Denied) > 0 && u.full.Denied[len(u.full.Denied)-1].Time >= t
	})
}
