package refusal

import (
	"strings"

	"analyzerd/internal/event"
)

// readAuthorizer reads `"u" cannot VERB ...` in the wordings of Kubernetes since and before 1.12, and of OpenShift 3.
func readAuthorizer(c *cursor) (event.Denial, bool) {
	denial, ok := readCannot(c)
	// OpenShift 3 gives the same again, in other words, as its reason.
	if again := *c; ok && again.skip(": User ") {
		if _, repeated := readCannot(&again); repeated {
			*c = again
		}
	}
	if ok {
		denial.Missing = readMissingRoles(c, denial.Namespace)
	}
	return denial, ok
}

func readCannot(c *cursor) (denial event.Denial, ok bool) {
	user, ok := c.quoted()
	if !ok || !c.skip(" cannot ") {
		return denial, false
	}
	if denial.User, ok = asUser(user); !ok {
		return denial, false
	}
	denial.Cause = causeFor(user)
	verb, quotedVerb := c.quoted()
	if !quotedVerb {
		verb = c.word()
	}
	if denial.Verb, ok = asWord(verb); !ok || verb == "" {
		return denial, false
	}
	switch {
	case c.skip(" path "), quotedVerb && c.skip(" on "):
		path, _ := c.quoted()
		path, _, _ = strings.Cut(path, "?")
		denial.Path, ok = asName(path)
		return denial, ok && strings.HasPrefix(path, "/")
	case c.skip(" resource "):
		ok = readResourceAndGroup(c, &denial.Permission)
		denial.ScopeUnknown = !readScope(c, &denial.Permission)
		return denial, ok
	case c.skip(" all "), c.skip(" "):
		// Without its scope this wording is just a sentence.
		return denial, setTarget(&denial.Permission, c.word()) && readScope(c, &denial.Permission)
	}
	return denial, false
}

// causeFor tells the node authorizer's refusals, which no role mends, from RBAC's.
func causeFor(user string) event.Refusal {
	if strings.HasPrefix(user, "system:node:") {
		return event.Node
	}
	return event.RBAC
}

func readResourceAndGroup(c *cursor, p *event.Permission) bool {
	target, _ := c.quoted()
	target, _ = asWord(target)
	if target == "" || !c.skip(" in API group ") {
		return false
	}
	p.Resource, p.Subresource, _ = strings.Cut(target, "/")
	group, ok := c.quoted()
	if ok {
		p.Group, ok = asWord(group)
	}
	return ok && p.Resource != ""
}

func readScope(c *cursor, p *event.Permission) bool {
	if c.skip(" in the namespace ") || c.skip(" in project ") {
		namespace, _ := c.quoted()
		p.Namespace, _ = asWord(namespace)
		return p.Namespace != ""
	}
	return c.skip(" at the cluster scope") || c.skip(" in the cluster")
}

// setTarget takes "resource.group/subresource" or, from OpenShift 3, "resource/subresource.group".
func setTarget(p *event.Permission, target string) bool {
	target, _ = asWord(target)
	resource, subresource, _ := strings.Cut(target, "/")
	resource, group, grouped := strings.Cut(resource, ".")
	if !grouped {
		subresource, group, _ = strings.Cut(subresource, ".")
	}
	if resource == "" || resource != strings.ToLower(resource) {
		return false
	}
	p.Resource, p.Subresource, p.Group = resource, subresource, group
	return true
}

// readDelegated reads the answer of a kubelet or kube-rbac-proxy, which ask the API server's authorizer.
func readDelegated(c *cursor) (denial event.Denial, ok bool) {
	user, ok := c.until(", verb=")
	if !ok {
		return denial, false
	}
	denial.Cause = causeFor(user)
	denial.Verb, _ = asWord(c.word())
	if denial.User, ok = asUser(user); !ok || !c.skip(", resource=") {
		return denial, false
	}
	denial.Resource, _ = asWord(c.word())
	// Of several subresources any would do, and the first is the narrowest.
	if c.skip(", subresource=") || c.skip(", subresource(s)=[") {
		denial.Subresource, _ = asWord(c.word())
	}
	denial.ScopeUnknown = denial.Resource != "nodes"
	next := c.ahead(1)
	return denial, next == ")" || next == "]" || next == " "
}

var verbsOfMethods = map[string]string{"get": "get", "post": "create", "put": "update", "patch": "patch", "delete": "delete"}

// readBodiless reads "METHOD RESOURCE [NAME])", which client-go writes for a 403 whose body it did not decode.
func readBodiless(c *cursor) (denial event.Denial, ok bool) {
	denial = event.Denial{Cause: event.RBAC, ScopeUnknown: true}
	if denial.Verb, ok = verbsOfMethods[c.word()]; !ok || !c.skip(" ") || !setTarget(&denial.Permission, c.word()) {
		return denial, false
	}
	if c.skip(" ") {
		name, closed := c.until(")")
		denial.Name, ok = asName(name)
		return denial, ok && closed
	}
	switch denial.Verb {
	case "get":
		denial.Verb = collectionVerb(c)
	case "delete":
		denial.Verb = "deletecollection"
	}
	return denial, c.skip(")")
}

// collectionVerb tells from a reflector's words whether a GET was a list or a watch; else it is empty.
func collectionVerb(c *cursor) string {
	for _, around := range []string{c.behind(maxField), c.ahead(maxField)} {
		// A failed list is also reported as a failed watch, never the reverse.
		for _, verb := range []string{"list", "watch"} {
			if strings.Contains(around, "ailed to "+verb) {
				return verb
			}
		}
	}
	return ""
}

// readForbiddenURL reads the `Forbidden: "URL" (get pods)` of API servers before 1.6.
func readForbiddenURL(c *cursor) (event.Denial, bool) {
	url, ok := c.until(`" (`)
	if !ok {
		return event.Denial{}, false
	}
	denial, ok := readBodiless(c)
	path, _, _ := strings.Cut(url, "?")
	_, scoped, _ := strings.Cut(path, "/namespaces/")
	namespace, _, _ := strings.Cut(scoped, "/")
	denial.Namespace, _ = asWord(namespace)
	denial.ScopeUnknown = denial.Namespace != namespace
	return denial, ok
}
