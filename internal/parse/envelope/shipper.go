package envelope

import (
	"bytes"

	"analyzerd/internal/parse/jscan"
)

// takeShipper reads a key of Docker's json-file, Fluent Bit, Filebeat, Elastic Agent or
// OpenShift's log forwarder, and reports whether it was one.
func (f *fields) takeShipper(key []byte, s *jscan.Scanner) bool {
	switch string(key) {
	case "log":
		if s.Peek() == '"' {
			f.message, f.hasMessage, f.inLog, f.shipped = s.Text(), true, true, true
		} else {
			f.takeBeatsLog(s)
		}
	case "message", "@message":
		if s.Peek() == '{' {
			f.wrapped = s.Raw()
		} else if !f.inLog {
			f.message, f.hasMessage = s.Text(), true
		}
	case "structured", "json", "log_processed", "_source":
		f.wrapped = s.Raw()
	case "error", "err", "msg":
		f.merged = true
	case "@timestamp", "timestamp", "date":
		f.time = timeOf(s)
	case "time":
		f.written = timeOf(s)
	case "stream":
		f.stream = s.Text()
	case "_p", "logtag":
		f.tag = s.Text()
	case "kubernetes":
		f.takeKubernetes(s)
	case "hostname":
		f.node = s.Text()
	case "host":
		if name := s.Field("name"); len(f.node) == 0 {
			f.node = name
		}
	case "orchestrator":
		f.cluster = s.Field("cluster", "name")
	case "openshift":
		f.cluster, f.shipped = s.Field("cluster_id"), true
	case "log_source":
		f.log = s.Text()
		f.promised = string(f.log) == "kubeAPI" || string(f.log) == "openshiftAPI"
	case "openshift_audit_level":
		// Forwarders that have no log_source mark the same logs with this.
		f.log = []byte("openshiftAPI")
	default:
		return false
	}
	return true
}

func (f *fields) takeBeatsLog(s *jscan.Scanner) {
	for key := range s.Fields() {
		switch string(key) {
		case "offset":
			f.shipped = true
		case "file":
			f.shipped = true
			f.takePath(s.Field("path"))
		}
	}
}

// takePath reads the path of the file that was shipped.
func (f *fields) takePath(path []byte) {
	switch {
	case len(f.pod) > 0:
	case bytes.Contains(path, []byte("/pods/")) || bytes.Contains(path, []byte("/containers/")):
		pod, container := PodOfPath(string(path))
		f.namespace, f.pod, f.container = []byte(pod.Namespace), []byte(pod.Name), []byte(container)
	case len(f.log) == 0:
		f.log = path[:max(0, bytes.LastIndexByte(path, '/'))]
	}
}

func (f *fields) takeKubernetes(s *jscan.Scanner) {
	f.shipped = true
	for key := range s.Fields() {
		switch string(key) {
		case "namespace_name", "namespace", "pod_namespace":
			f.namespace = s.Text()
		case "pod_name":
			f.pod = s.Text()
		case "pod":
			f.pod = s.Field("name")
		case "container_name":
			f.container = s.Text()
		case "container":
			f.container = s.Field("name")
		case "host", "pod_node_name":
			f.node = s.Text()
		case "node":
			f.node = s.Field("name")
		case "audit":
			f.wrapped = s.Raw()
		}
	}
}

// isPiece reports whether the record is Docker's own, or has the tag of a CRI line.
func (f *fields) isPiece() bool {
	if !f.hasMessage || string(f.stream) != "stdout" && string(f.stream) != "stderr" {
		return false
	}
	return len(f.tag) > 0 || f.inLog && f.written != 0 && f.time == 0 && len(f.pod) == 0
}

// piece tells Docker's partial lines by their lack of a line break.
func (f *fields) piece() Piece {
	more := string(f.tag) == "P" || len(f.tag) == 0 && !bytes.HasSuffix(f.message, []byte("\n"))
	return Piece{Stderr: string(f.stream) == "stderr", Text: f.message, More: more}
}
