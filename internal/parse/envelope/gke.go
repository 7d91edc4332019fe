package envelope

import (
	"bytes"
	"net/http"

	"analyzerd/internal/parse/audit"
	"analyzerd/internal/parse/jscan"
)

// gkeEntry is a Cloud Logging entry, into which GKE rewrites each audit event.
type gkeEntry struct {
	record                    audit.Record
	service, method, resource []byte
	// answered says that there was a status, whose code is left out when it is 0.
	answered bool
	code     int64
}

func (f *fields) takeGKE(key []byte, s *jscan.Scanner) {
	g := &f.gke
	switch string(key) {
	case "protoPayload":
		g.takePayload(s)
	case "labels":
		g.record.TakeAnnotations(s)
	case "insertId":
		if id := s.Text(); len(g.record.ID) == 0 {
			g.record.ID = id
		}
	case "operation":
		if id := s.Field("id"); len(id) > 0 {
			g.record.ID = id
		}
	case "textPayload":
		f.message, f.hasMessage, f.shipped = s.Text(), true, true
	case "jsonPayload":
		f.wrapped, f.shipped = s.Raw(), true
	case "resource":
		for key := range s.Fields() {
			if string(key) == "labels" {
				f.takeGKEResource(s)
			}
		}
	}
}

func (f *fields) takeGKEResource(s *jscan.Scanner) {
	for key := range s.Fields() {
		switch string(key) {
		case "cluster_name":
			f.cluster = s.Text()
		case "namespace_name":
			f.namespace = s.Text()
		case "pod_name":
			f.pod = s.Text()
		case "container_name":
			f.container = s.Text()
		}
	}
}

func (g *gkeEntry) takePayload(s *jscan.Scanner) {
	for key := range s.Fields() {
		switch string(key) {
		case "serviceName":
			g.service = s.Text()
		case "methodName":
			g.method = s.Text()
		case "resourceName":
			g.resource = s.Text()
		case "authenticationInfo":
			g.record.User = s.Field("principalEmail")
		case "requestMetadata":
			for key := range s.Fields() {
				switch string(key) {
				case "callerSuppliedUserAgent":
					g.record.Agent = s.Text()
				case "callerIp":
					g.record.Address = s.Text()
				}
			}
		case "request":
			g.record.RequestBody = s.Raw()
		case "response":
			g.record.ResponseBody = s.Raw()
		case "status":
			g.answered = true
			for key := range s.Fields() {
				switch string(key) {
				case "code":
					g.code = s.Int()
				case "message":
					g.record.Message = s.Text()
				}
			}
		}
	}
}

// httpCodes maps google.rpc.Code back to what the API server answered.
var httpCodes = map[int64]int{
	0: http.StatusOK, 3: http.StatusBadRequest, 4: http.StatusGatewayTimeout, 5: http.StatusNotFound,
	6: http.StatusConflict, 7: http.StatusForbidden, 8: http.StatusTooManyRequests, 9: http.StatusBadRequest,
	10: http.StatusConflict, 13: http.StatusInternalServerError, 14: http.StatusServiceUnavailable, 16: http.StatusUnauthorized,
}

// fill makes r the audit event behind the entry, and reports whether there is one.
func (g *gkeEntry) fill(r *audit.Record) bool {
	if string(g.service) != "k8s.io" || len(g.method) == 0 {
		return false
	}
	*r = g.record
	dot := bytes.LastIndexByte(g.method, '.')
	r.Verb = g.method[dot+1:]
	if g.answered {
		r.Code = httpCodes[g.code]
	}
	if r.Code == http.StatusOK && string(r.Verb) == "create" {
		r.Code = http.StatusCreated
	}
	// A resource is GROUP/VERSION/..., and its method io.k8s.core.v1.pods.get; a bare URL's is io.k8s.get.
	if parts := bytes.SplitN(g.resource, []byte("/"), 3); len(parts) == 3 && dot > len("io.k8s") {
		if string(parts[0]) != "core" {
			r.Group = parts[0]
		}
		r.TakePath(parts[2])
	} else {
		r.URI = append([]byte("/"), bytes.TrimPrefix(g.resource, []byte("/"))...)
	}
	return true
}
