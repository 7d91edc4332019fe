package refusal

import (
	"strings"

	"analyzerd/internal/event"
)

// reasons holds how the admission plugins that are told apart begin their reasons.
var reasons = []struct {
	start string
	cause event.Refusal
}{
	{"cannot set blockOwnerDeletion if an ownerReference", event.OwnerFinalizers},
	{"cannot set an ownerRef on a resource", event.OwnerDelete},
	{"unable to create new content in namespace ", event.NamespaceTerminating},
	{"unable to validate against any security context constraint", event.SCC},
	{"violates PodSecurity", event.PodSecurity},
	{"exceeded quota", event.Quota},
	{"failed quota", event.Quota},
	{"insufficient quota", event.Quota},
	{"status unknown for quota", event.Quota},
	{`node "`, event.Node},
}

// readForbidden reads `RESOURCE ["NAME"] is forbidden: REASON`.
func readForbidden(c *cursor) (event.Denial, bool) {
	target, name := refusedObject(c.behind(2 * maxField))
	if c.skip("User ") {
		denial, ok := readAuthorizer(c)
		denial.Name = name
		return denial, ok
	}
	denial := event.Denial{Cause: event.Admission, Name: name}
	named := setTarget(&denial.Permission, target)
	if !readEscalation(c, &denial) && !readReason(c, &denial) && !readMissingAccount(c, &denial) {
		// Any other reason counts only for what can be a resource, not for "access" or "this".
		plural := strings.HasSuffix(target, "s") && !strings.HasSuffix(target, "ss") && target != "this"
		if !named || c.ahead(1) == "" || !plural && (name == "" || denial.Group == "") {
			return denial, false
		}
		c.skip("ValidatingAdmissionPolicy ")
		c.skip("admission webhook ")
	}
	info, known := event.KindOf(denial.Group, denial.Resource)
	denial.ScopeUnknown = denial.Namespace == "" && (!known || info.Namespaced)
	return denial, true
}

// refusedObject reads `RESOURCE "NAME"` or `RESOURCE` backwards from the end of text.
func refusedObject(text string) (target, name string) {
	if inner := strings.TrimRight(text, `"'`); inner != text {
		quote := text[len(inner):]
		if opening := strings.LastIndex(inner, " "+quote); opening >= 0 && !strings.HasSuffix(inner, " ") {
			name = inner[opening+1+len(quote):]
			inner = inner[:opening]
		}
		text = strings.TrimSuffix(inner, " ")
	}
	target = strings.TrimLeft(text[len(strings.TrimRightFunc(text, inWord)):], ".-")
	if target == "users" || target == "groups" {
		name, _ = asUser(name)
	} else {
		name, _ = asName(name)
	}
	return target, name
}

func readReason(c *cursor, denial *event.Denial) bool {
	for _, reason := range reasons {
		if !c.skip(reason.start) {
			continue
		}
		switch denial.Cause = reason.cause; reason.cause {
		case event.NamespaceTerminating:
			denial.Namespace, _ = asWord(c.word())
		case event.OwnerFinalizers, event.OwnerDelete:
			readOwnerCheck(c, denial)
		}
		return true
	}
	return false
}

// readOwnerCheck reads the authorizer's reason, which some clusters nest in an ownerReference refusal.
func readOwnerCheck(c *cursor, denial *event.Denial) {
	nested := *c
	if _, found := nested.until(": "); !found || !nested.skip("User ") {
		return
	}
	check, ok := readAuthorizer(&nested)
	if !ok {
		return
	}
	*c = nested
	denial.User, denial.Namespace = check.User, check.Namespace
	if denial.Cause == event.OwnerFinalizers && check.Subresource == "finalizers" {
		denial.Owner = &event.OwnerType{Group: check.Group, Resource: check.Resource}
	}
}

func readWebhook(c *cursor) (event.Denial, bool) { return readDeniedBy(c, " denied the request") }

// readPolicy reads a ValidatingAdmissionPolicy's refusal where it is not wrapped as forbidden.
func readPolicy(c *cursor) (event.Denial, bool) {
	if _, ok := c.quoted(); ok {
		c.skip(" with binding ")
	}
	return readDeniedBy(c, " denied request")
}

func readDeniedBy(c *cursor, verdict string) (event.Denial, bool) {
	c.quoted()
	return event.Denial{Cause: event.Admission, ScopeUnknown: true}, c.skip(verdict)
}
