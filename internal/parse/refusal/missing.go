package refusal

import (
	"bytes"

	"analyzerd/internal/event"
)

const rolesFollow = ": RBAC: "

// MissingRoles returns the roles that the authorizer's message says are not found. A Role is in the request's namespace.
func MissingRoles(message []byte, namespace string) []event.Ref {
	at := bytes.Index(message, []byte(rolesFollow))
	if at < 0 {
		return nil
	}
	return readMissingRoles(&cursor{text: string(message[at:])}, namespace)
}

// readMissingRoles reads `: RBAC: clusterrole.rbac.authorization.k8s.io "x" not found`, or several of those in brackets.
func readMissingRoles(c *cursor, namespace string) []event.Ref {
	const most = 16
	if !c.skip(rolesFollow) {
		return nil
	}
	c.skip("[")
	var roles []event.Ref
	for more := true; more && len(roles) < most; more = c.skip(", ") {
		kind := event.ClusterRole
		if !c.skip("cluster") {
			kind = event.Role
		}
		if !c.skip("role." + event.RBACGroup + " ") {
			break
		}
		quoted, _ := c.quoted()
		name, ok := asName(quoted)
		if !ok || name == "" || !c.skip(" not found") {
			break
		}
		roles = append(roles, event.RefTo(kind, namespace, name))
	}
	return roles
}

// readMissingAccount reads `error looking up service account NAMESPACE/NAME: serviceaccount "NAME" not found`.
func readMissingAccount(c *cursor, denial *event.Denial) bool {
	if !c.skip("error looking up service account ") {
		return false
	}
	namespace, _ := c.until("/")
	name, _ := c.until(": serviceaccount ")
	c.quoted()
	account := event.Ref{Kind: event.ServiceAccount}
	account.Namespace, _ = asWord(namespace)
	if account.Name, _ = asWord(name); account.Namespace != "" && account.Name != "" && c.skip(" not found") {
		denial.Missing = []event.Ref{account}
	}
	return true
}
