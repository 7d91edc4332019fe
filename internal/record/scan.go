package record

import (
	"encoding/json"
	"slices"
	"strconv"
	"sync"
	"unicode/utf8"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/jscan"
)

// scanner reads the fields that make up most of a record, several times faster than
// encoding/json. It leaves all others to that, so a new field needs nothing here.
type scanner struct {
	jscan.Scanner
	strings jscan.Strings
	grants  map[string]*event.Grant
	clients map[string]*event.Client
	// odd says that a value was not as a forwarder writes it.
	odd bool
}

var scanners = sync.Pool{New: func() any { return &scanner{grants: map[string]*event.Grant{}, clients: map[string]*event.Client{}} }}

// scan returns what json.Unmarshal would, or false if that has to decide.
func scan(message []byte) (r Record[event.Event], ok bool) {
	s := scanners.Get().(*scanner)
	defer scanners.Put(s)
	clear(s.grants)
	clear(s.clients)
	s.Reset(message)
	s.odd = !utf8.Valid(message)
	s.object(&r, func(key []byte) bool {
		if string(key) == "spans" {
			scanList(s, &r.Spans, s.span)
		}
		return string(key) == "spans"
	})
	return r, s.End() == nil && !s.odd
}

// object offers each key to read, and has encoding/json put the others into target.
func (s *scanner) object(target any, read func(key []byte) bool) {
	s.expect('{')
	for key := range s.Fields() {
		if !read(key) {
			quoted, _ := json.Marshal(string(key))
			s.unmarshal(slices.Concat([]byte("{"), quoted, []byte(":"), s.Raw(), []byte("}")), target)
		}
	}
}

func scanList[T any](s *scanner, list *[]T, read func(*T)) {
	s.expect('[')
	s.odd, *list = s.odd || *list != nil, []T{}
	for i := range s.Items() {
		*list = append(*list, *new(T))
		read(&(*list)[i])
	}
}

func (s *scanner) expect(first byte) { s.odd = s.odd || s.Peek() != first }

func (s *scanner) unmarshal(text []byte, target any) {
	s.odd = s.odd || json.Unmarshal(text, target) != nil
}

func (s *scanner) text() string {
	s.expect('"')
	return s.strings.Of(s.Text())
}

func (s *scanner) number() int64 {
	n, err := strconv.ParseInt(string(s.Raw()), 10, 64)
	s.odd = s.odd || err != nil
	return n
}

func (s *scanner) span(span *Span[event.Event]) {
	s.object(span, func(key []byte) bool {
		if string(key) == "events" {
			scanList(s, &span.Events, s.event)
		}
		return string(key) == "events"
	})
}

func (s *scanner) event(e *event.Event) {
	s.object(e, func(key []byte) bool {
		switch {
		case string(key) == "time":
			e.Time = event.Time(s.number())
		case string(key) == "place":
			s.object(&e.Place, func(key []byte) bool {
				if string(key) == "line" {
					e.Place.Line = s.number()
				}
				return string(key) == "line"
			})
		case string(key) == "request" && e.Request == nil:
			e.Request = new(event.Request)
			s.object(e.Request, func(key []byte) bool { return s.requestField(e.Request, key) })
		default:
			return false
		}
		return true
	})
}

func (s *scanner) requestField(r *event.Request, key []byte) bool {
	switch string(key) {
	case "auditID":
		s.expect('"')
		r.AuditID = event.AuditIDOf(s.Text())
	case "received":
		r.Received = event.Time(s.number())
	case "user":
		r.User = s.text()
	case "agent":
		r.Agent = s.text()
	case "verb":
		r.Verb = s.text()
	case "group":
		r.Group = s.text()
	case "resource":
		r.Resource = s.text()
	case "subresource":
		r.Subresource = s.text()
	case "namespace":
		r.Namespace = s.text()
	case "path":
		r.Path = s.text()
	case "name":
		r.Name = s.text()
	case "code":
		r.Code = int(s.number())
	case "decision":
		r.Decision = event.Decision(s.text())
	case "grant":
		s.odd = s.odd || r.Grant != nil
		raw := s.Raw()
		if r.Grant = s.grants[string(raw)]; r.Grant == nil {
			s.unmarshal(raw, &r.Grant)
			s.grants[string(raw)] = r.Grant
		}
	case "client":
		s.odd = s.odd || r.Client != nil
		raw := s.Raw()
		if r.Client = s.clients[string(raw)]; r.Client == nil {
			s.unmarshal(raw, &r.Client)
			s.clients[string(raw)] = r.Client
		}
	default:
		return false
	}
	return true
}
