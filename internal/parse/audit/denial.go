package audit

import (
	"bytes"
	"net/http"
	"strings"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/refusal"
)

// denial says who refused a failed request, or returns nil if it failed for another reason.
func (d *Decoder) denial(request *event.Request, r *Record, why *ruling, writes bool) *event.Denial {
	if r.Code != http.StatusForbidden && !refusedByAdmission(r) {
		return nil
	}
	denial := &event.Denial{Cause: event.Admission, User: request.User, Permission: request.Permission, Name: request.Name}
	if r.Code != http.StatusForbidden {
		return denial
	}
	var stated event.Denial
	if (request.Decision != event.Forbid || bytes.Contains(r.Message, []byte(" cannot impersonate "))) && !refusedByAdmission(r) {
		if found := refusal.Find(r.Message); len(found) > 0 {
			stated = found[0]
		}
	}
	byAuthorizer := stated.Cause == event.RBAC || stated.Cause == event.Node
	switch {
	case byAuthorizer && stated.Verb == "impersonate" && (request.Decision == "" || stated.User == request.User):
		// This is checked before the request itself is, so only the message says what was lacking.
		return &stated
	case request.Decision == event.Forbid && why.reasoned && strings.HasPrefix(request.User, "system:node:"):
		denial.Cause = event.Node
	case request.Decision == event.Forbid:
		denial.Cause, denial.Missing = event.RBAC, refusal.MissingRoles(r.Message, request.Namespace)
	case request.Decision == "" && byAuthorizer:
		denial.Cause, denial.Missing = stated.Cause, stated.Missing
	case request.Decision == "" && stated.Cause == "" && !writes && !isConnect(request.Subresource):
		// Admission never sees a read.
		denial.Cause = event.RBAC
	case len(r.Message) == 0:
		denial.Unexplained = true
	case stated.Cause != "" && stated.Cause != event.RBAC:
		// An authorized request whose message quotes the authorizer was refused by something
		// that lacked a permission itself, so that stays Admission.
		denial.Cause, denial.Lacking, denial.Owner, denial.Missing = stated.Cause, stated.Lacking, stated.Owner, stated.Missing
	}
	if denial.Owner == nil && (denial.Cause == event.OwnerFinalizers || denial.Unexplained) {
		denial.Owner = d.blockingOwner(r.RequestBody)
	}
	return denial
}

// refusedByAdmission recognises webhooks and admission policies, which choose their own code and words.
func refusedByAdmission(r *Record) bool {
	return bytes.HasPrefix(r.Message, []byte("admission webhook ")) && bytes.Contains(r.Message, []byte(" denied the request")) ||
		bytes.Contains(r.Message, []byte("is forbidden: ValidatingAdmissionPolicy "))
}

// isConnect reports whether a get of the subresource passes through admission, as a write does.
func isConnect(subresource string) bool {
	return subresource == "exec" || subresource == "attach" || subresource == "portforward" || subresource == "proxy"
}
