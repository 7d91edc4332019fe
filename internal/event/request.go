package event

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
)

// Request is an answered API request from an audit log.
//
// Most audit events only count towards a Tally. One becomes a Request too if its
// stage is not RequestReceived and it was answered 401 or 403, or came from a watched
// subject, or is a write or a named get of a kind that KindOf knows, or LoadsAuthorizer.
type Request struct {
	AuditID AuditID `json:"auditID,omitzero"`
	// Received is when the request was authorized. A watch ends long after that.
	Received Time `json:"received,omitempty"`
	// User is the impersonated user where there is one.
	User string `json:"user,omitempty"`
	// Impersonator is then the user who was authenticated.
	Impersonator string `json:"impersonator,omitempty"`
	// Agent is the user agent up to its first slash: "olm", "catalog", "kubectl".
	Agent string `json:"agent,omitempty"`
	// Client is set for a watched subject and for a 401, where the log states an address. Requests may share one.
	Client *Client `json:"client,omitempty"`
	Permission
	// Name comes from objectRef or, for a generated name, from the response.
	Name string `json:"name,omitempty"`
	// Code is the HTTP status, or 0 where the log does not state it.
	Code     int      `json:"code,omitempty"`
	Decision Decision `json:"decision,omitempty"`
	DryRun   bool     `json:"dryRun,omitempty"`
	// Grant is what the authorizer's reason names. Requests may share one.
	Grant *Grant `json:"grant,omitempty"`
	// Denial is set for a 403, and for a refusal by admission under another code.
	Denial *Denial `json:"denial,omitempty"`
	// Object is the stored object after a successful create, update or patch, or
	// before a delete, where the policy logs the body and Kind.HasBody holds.
	// A role or a binding is also kept from the answer to a get.
	Object *Object `json:"object,omitempty"`
	// Collection is set for a deletecollection.
	Collection *Collection `json:"collection,omitempty"`
}

// Client tells the processes of one user apart.
type Client struct {
	// Address is a hash of the first of the sourceIPs: it only needs telling from others.
	Address string `json:"address"`
	// Version follows the Agent and its slash: "v1.4.2".
	Version string `json:"version,omitempty"`
	// Pod is the pod to which the token is bound. Kubernetes logs it from 1.21.
	Pod string `json:"pod,omitempty"`
}

// Succeeded reports whether the API server carried the request out.
func (r *Request) Succeeded() bool { return r.Code >= 200 && r.Code < 300 }

// APIServerUser is the name under which an API server makes requests of itself.
const APIServerUser = "system:apiserver"

// LoadsAuthorizer reports whether an API server lists roles or bindings for its own cache, as it does when it starts.
func (r *Request) LoadsAuthorizer() bool {
	return r.User == APIServerUser && r.Verb == "list" && r.Group == RBACGroup && r.Namespace == ""
}

// Decision is the authorizer's answer; it is empty where the log does not state it.
type Decision string

// The values of the authorization.k8s.io/decision annotation.
const (
	Allow  Decision = "allow"
	Forbid Decision = "forbid"
)

// Permission is what RBAC decides on. Path is set instead of Resource for a non-resource URL.
type Permission struct {
	Verb        string `json:"verb,omitempty"`
	Group       string `json:"group,omitempty"`
	Resource    string `json:"resource,omitempty"`
	Subresource string `json:"subresource,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	Path        string `json:"path,omitempty"`
}

// Target names the resource as kubectl does, "deployments.apps/scale", or the path.
func (p Permission) Target() string {
	if p.Path != "" {
		return p.Path
	}
	target := p.Resource
	if target == "" {
		target = "(unknown resource)"
	}
	if p.Group != "" {
		target += "." + p.Group
	}
	if p.Subresource != "" {
		target += "/" + p.Subresource
	}
	return target
}

// String reads like "list secrets in widgets".
func (p Permission) String() string {
	text := strings.TrimSpace(p.Verb + " " + p.Target())
	if p.Namespace != "" {
		text += " in " + p.Namespace
	}
	return text
}

// Rule is the smallest RBAC rule that allows p.
func (p Permission) Rule() rbacv1.PolicyRule {
	if p.Path != "" {
		return rbacv1.PolicyRule{Verbs: []string{p.Verb}, NonResourceURLs: []string{p.Path}}
	}
	resource := p.Resource
	if p.Subresource != "" {
		resource += "/" + p.Subresource
	}
	return rbacv1.PolicyRule{Verbs: []string{p.Verb}, APIGroups: []string{p.Group}, Resources: []string{resource}}
}

// Grant is the binding and role that allowed a request: the first match only.
type Grant struct {
	Binding Ref `json:"binding"`
	// Role has the binding's namespace if it is a Role.
	Role Ref `json:"role"`
	// Group is set if the binding names the user through that group.
	Group string `json:"group,omitempty"`
}

// Collection describes a deletecollection.
type Collection struct {
	LabelSelector string `json:"labelSelector,omitempty"`
	FieldSelector string `json:"fieldSelector,omitempty"`
	// Listed says that the response was logged, so Deleted is all that was deleted.
	Listed  bool      `json:"listed,omitempty"`
	Deleted []*Object `json:"deleted,omitempty"`
}

// Reads reports whether the verb is get, list or watch.
func (p Permission) Reads() bool { return p.Verb == "get" || p.Verb == "list" || p.Verb == "watch" }
