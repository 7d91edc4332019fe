package envelope

import (
	"cmp"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/jscan"
)

// otlp reads the resourceLogs of OTLP's JSON encoding, up to where they are cut.
func (d *Decoder) otlp(array []byte, l layer) (known bool) {
	var s, scopes jscan.Scanner
	s.Reset(array)
	for range s.Items() {
		var resource names
		var logs []byte
		for key := range s.Fields() {
			switch string(key) {
			case "resource":
				for key := range s.Fields() {
					if string(key) == "attributes" {
						resource.takeAttributes(&s)
					}
				}
			case "scopeLogs":
				logs = s.Rest()
			}
		}
		scopes.Reset(logs)
		for range scopes.Items() {
			for key := range scopes.Fields() {
				if string(key) == "logRecords" {
					for range scopes.Items() {
						known = d.otlpRecord(&scopes, resource, l) || known
					}
				}
			}
		}
	}
	return known
}

func (d *Decoder) otlpRecord(s *jscan.Scanner, n names, l layer) bool {
	var body []byte
	var at, observed event.Time
	for key := range s.Fields() {
		switch string(key) {
		case "timeUnixNano":
			at = timeOf(s)
		case "observedTimeUnixNano":
			observed = timeOf(s)
		case "attributes":
			n.takeAttributes(s)
		case "body":
			for key := range s.Fields() {
				if string(key) == "stringValue" {
					body = s.Text()
				} else {
					body = appendValue(nil, key, s)
				}
			}
		}
	}
	if s.Err() != nil {
		return false
	}
	d.line(body, d.within(l, &n, cmp.Or(at, observed)))
	return true
}

func (n *names) takeAttributes(s *jscan.Scanner) {
	for range s.Items() {
		var name, value []byte
		for key := range s.Fields() {
			switch string(key) {
			case "key":
				name = s.Text()
			case "value":
				value = s.Field("stringValue")
			}
		}
		switch string(name) {
		case "openshift.cluster.uid", "openshift.cluster_id":
			n.cluster = value
		case "k8s.cluster.name", "k8s.cluster.uid":
			if len(n.cluster) == 0 {
				n.cluster = value
			}
		case "k8s.node.name":
			n.node = value
		case "host.name":
			if len(n.node) == 0 {
				n.node = value
			}
		case "openshift.log.source":
			n.log = value
		case "k8s.namespace.name":
			n.namespace = value
		case "k8s.pod.name":
			n.pod = value
		case "k8s.container.name":
			n.container = value
		}
	}
}

// appendValue writes the member of an AnyValue as the plain JSON that it was parsed from.
func appendValue(out, member []byte, s *jscan.Scanner) []byte {
	isMap := string(member) == "kvlistValue"
	if !isMap && string(member) != "arrayValue" {
		return append(out, s.Raw()...)
	}
	brackets := "[]"
	if isMap {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for key := range s.Fields() {
		if string(key) != "values" {
			continue
		}
		for i := range s.Items() {
			if i > 0 {
				out = append(out, ',')
			}
			if isMap {
				out = appendPair(out, s)
			} else {
				out = appendAny(out, s)
			}
		}
	}
	return append(out, brackets[1])
}

func appendPair(out []byte, s *jscan.Scanner) []byte {
	name, value := []byte(`""`), []byte("null")
	for key := range s.Fields() {
		switch string(key) {
		case "key":
			name = s.Raw()
		case "value":
			value = appendAny(nil, s)
		}
	}
	return append(append(append(out, name...), ':'), value...)
}

func appendAny(out []byte, s *jscan.Scanner) []byte {
	start := len(out)
	for key := range s.Fields() {
		out = appendValue(out[:start], key, s)
	}
	if len(out) == start {
		return append(out, "null"...)
	}
	return out
}
