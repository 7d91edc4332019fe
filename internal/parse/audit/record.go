// Package audit turns the API server's audit events into requests.
package audit

import (
	"bytes"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/jscan"
)

// Record holds the parts of an audit event that are evidence, whatever form the
// event came in. Its slices alias the input.
type Record struct {
	ID, Stage, URI, Verb      []byte
	User, Impersonated, Agent []byte
	// Address is the first of the sourceIPs, and Pod the one to which the user's token is bound.
	Address, Pod []byte
	// Group to Name are the objectRef.
	Group, Resource, Subresource, Namespace, Name []byte
	// Code and Message are the responseStatus.
	Code    int
	Message []byte
	// Decision and Reason are the authorizer's annotations.
	Decision, Reason          []byte
	RequestBody, ResponseBody []byte
	Received, Staged          event.Time
}

// Complete reports whether the record has what every audit event has and other logs lack.
func (r *Record) Complete() bool {
	return len(r.ID) > 0 && len(r.Verb) > 0 && len(r.Stage)+len(r.URI) > 0
}

// Take reads the value of key if that is a field of an audit event, and reports whether it is.
// The capitalised names are the columns of Azure's AKSAudit table.
func (r *Record) Take(key []byte, s *jscan.Scanner) bool {
	switch string(key) {
	case "auditID", "AuditId":
		r.ID = s.Text()
	case "stage", "Stage":
		r.Stage = s.Text()
	case "requestURI", "RequestUri":
		r.URI = s.Text()
	case "verb", "Verb":
		r.Verb = s.Text()
	case "user", "User":
		r.takeUser(nested(s))
	case "sourceIPs", "SourceIps":
		r.Address = firstText(nested(s))
	case "impersonatedUser", "ImpersonatedUser":
		r.Impersonated = nested(s).Field("username")
	case "userAgent", "UserAgent":
		r.Agent = s.Text()
	case "objectRef", "ObjectRef":
		r.takeObjectRef(nested(s))
	case "responseStatus", "ResponseStatus":
		r.takeStatus(nested(s))
	case "requestObject", "RequestObject":
		r.RequestBody = body(nested(s))
	case "responseObject", "ResponseObject":
		r.ResponseBody = body(nested(s))
	case "requestReceivedTimestamp", "RequestReceivedTime":
		r.Received = ParseTime(s.Text())
	case "stageTimestamp", "StageReceivedTime":
		r.Staged = ParseTime(s.Text())
	case "annotations", "Annotations":
		r.TakeAnnotations(nested(s))
	default:
		return false
	}
	return true
}

// nested looks into a string, in which exports of tables hold an object.
func nested(s *jscan.Scanner) *jscan.Scanner {
	if s.Peek() != '"' {
		return s
	}
	inner := new(jscan.Scanner)
	inner.Reset(s.Text())
	return inner
}

func body(s *jscan.Scanner) []byte {
	if raw := s.Raw(); len(raw) > 0 && raw[0] == '{' {
		return raw
	}
	return nil
}

func (r *Record) takeUser(s *jscan.Scanner) {
	for key := range s.Fields() {
		switch string(key) {
		case "username":
			r.User = s.Text()
		case "extra":
			for name := range s.Fields() {
				// Some shippers replace the dots of authentication.kubernetes.io.
				if bytes.HasPrefix(name, []byte("authentication")) && bytes.HasSuffix(name, []byte("pod-name")) {
					r.Pod = firstText(s)
				}
			}
		}
	}
}

func firstText(s *jscan.Scanner) (first []byte) {
	for i := range s.Items() {
		if i == 0 {
			first = s.Text()
		}
	}
	return first
}

func (r *Record) takeObjectRef(s *jscan.Scanner) {
	for key := range s.Fields() {
		switch string(key) {
		case "resource":
			r.Resource = s.Text()
		case "namespace":
			r.Namespace = s.Text()
		case "name":
			r.Name = s.Text()
		case "apiGroup":
			r.Group = s.Text()
		case "subresource":
			r.Subresource = s.Text()
		case "apiVersion":
			// Before v1beta1 the group was a part of the version.
			if group, _, ok := bytes.Cut(s.Text(), []byte("/")); ok {
				r.Group = group
			}
		}
	}
}

func (r *Record) takeStatus(s *jscan.Scanner) {
	for key := range s.Fields() {
		switch string(key) {
		case "code":
			r.Code = int(s.Int() % 1000)
		case "message":
			r.Message = s.Text()
		}
	}
}

// TakeAnnotations reads the authorizer's annotations, whose dots some shippers replace.
func (r *Record) TakeAnnotations(s *jscan.Scanner) {
	for key := range s.Fields() {
		switch string(key) {
		case "authorization.k8s.io/decision", "authorization_k8s_io/decision", "authorization_k8s_io_decision":
			r.Decision = s.Text()
		case "authorization.k8s.io/reason", "authorization_k8s_io/reason", "authorization_k8s_io_reason":
			r.Reason = s.Text()
		}
	}
}
