package server

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
)

const (
	// mostSpooled bounds what waits for slow clients, each of which also costs perClient.
	mostSpooled = 8 << 20
	perClient   = 128 << 10
)

// Spool makes large answers one at a time, and keeps them compressed while they are sent. So a client that
// does not read holds neither a report nor the next client up. When too much waits, the oldest client is cut off.
type Spool struct {
	turn   chan struct{}
	packer *gzip.Writer

	mu      sync.Mutex
	sending []*spooled
	size    int
}

// NewSpool returns one that several routes may share.
func NewSpool() *Spool {
	packer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // It fails only for an unknown level.
	return &Spool{turn: make(chan struct{}, 1), packer: packer}
}

// spooled is an answer, and the http.ResponseWriter into which it is made.
type spooled struct {
	client http.ResponseWriter
	packer *gzip.Writer
	status int
	body   bytes.Buffer
}

func (a *spooled) Header() http.Header            { return a.client.Header() }
func (a *spooled) WriteHeader(status int)         { a.status = cmp.Or(a.status, status) }
func (a *spooled) Write(data []byte) (int, error) { return a.packer.Write(data) }

// Handler spools the answers of a handler that does not read its request's body.
func (s *Spool) Handler(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if answer := s.make(handler, w, r); answer != nil {
			defer s.leave(answer)
			s.enter(answer)
			answer.send(r)
		}
	})
}

func (s *Spool) make(handler http.Handler, w http.ResponseWriter, r *http.Request) *spooled {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-r.Context().Done():
		return nil
	}
	answer := &spooled{client: w, packer: s.packer}
	s.packer.Reset(&answer.body)
	handler.ServeHTTP(answer, r)
	_ = s.packer.Close() // A buffer takes all.
	return answer
}

// send ignores errors, which can only be that the client has left.
func (a *spooled) send(r *http.Request) {
	body := io.Reader(bytes.NewReader(a.body.Bytes()))
	a.Header().Add("Vary", "Accept-Encoding")
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		a.Header().Set("Content-Encoding", "gzip")
	} else {
		body, _ = gzip.NewReader(body)
	}
	a.client.WriteHeader(cmp.Or(a.status, http.StatusOK))
	_, _ = io.Copy(a.client, body)
}

func (s *Spool) enter(answer *spooled) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sending, s.size = append(s.sending, answer), s.size+answer.body.Cap()+perClient
	for s.size > mostSpooled && len(s.sending) > 1 {
		_ = http.NewResponseController(s.sending[0].client).SetWriteDeadline(time.Now())
		s.drop(0)
	}
}

func (s *Spool) leave(answer *spooled) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := slices.Index(s.sending, answer); at >= 0 {
		s.drop(at)
	}
}

func (s *Spool) drop(at int) {
	s.size -= s.sending[at].body.Cap() + perClient
	s.sending = slices.Delete(s.sending, at, at+1)
}
