package testkit

import (
	"cmp"
	"fmt"
	"time"
)

// AuditRequest is a request to write as a Metadata-level audit event. Its texts must need no escaping.
type AuditRequest struct {
	Time time.Time
	// Serial makes the audit ID.
	Serial                           int
	User, Verb                       string
	Group, Resource, Namespace, Name string
	// Role names the ClusterRole and its binding that allow it; "reader" if empty.
	Role   string
	Denied bool
}

// AuditID returns the ID that AppendLine writes.
func (r AuditRequest) AuditID() string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", r.Serial) }

// AppendLine appends the event and a line break, as kube-apiserver writes them.
func (r AuditRequest) AppendLine(out []byte) []byte {
	code, decision, reason := 200, "allow", fmt.Sprintf(`RBAC: allowed by ClusterRoleBinding \"%s\" of ClusterRole \"%[1]s\" to Group \"system:serviceaccounts\"`, cmp.Or(r.Role, "reader"))
	if r.Verb == "create" {
		code = 201
	}
	if r.Denied {
		code, decision, reason = 403, "forbid", ""
	}
	stamp := r.Time.UTC().Format("2006-01-02T15:04:05.000000Z")
	return fmt.Appendf(out, `{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":"%s","stage":"ResponseComplete",`+
		`"requestURI":"/api/v1/%s","verb":"%s","user":{"username":"%s","groups":["system:serviceaccounts","system:authenticated"]},`+
		`"sourceIPs":["192.0.2.1"],"userAgent":"manager/v0.0.0 (linux/amd64) kubernetes/$Format",`+
		`"objectRef":{"resource":"%s","namespace":"%s","name":"%s","apiGroup":"%s","apiVersion":"v1"},"responseStatus":{"metadata":{},"code":%d},`+
		`"requestReceivedTimestamp":"%s","stageTimestamp":"%s",`+
		`"annotations":{"authorization.k8s.io/decision":"%s","authorization.k8s.io/reason":"%s"}}`+"\n",
		r.AuditID(), r.Resource, r.Verb, r.User, r.Resource, r.Namespace, r.Name, r.Group, code, stamp, stamp, decision, reason)
}
