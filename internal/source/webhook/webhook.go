// Package webhook takes the batches of audit events that API servers post.
//
// An API server sends batches side by side, so they come in any order. It tries each five times, on
// any error, and then drops it without telling the receiver.
package webhook

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"analyzerd/internal/event"
	"analyzerd/internal/feed"
	"analyzerd/internal/parse"
)

const (
	// DefaultMaxBody takes a batch of 400 events with large bodies.
	DefaultMaxBody = 32 << 20
	// mostInFlight bounds the batches in memory, and queueWait how long a further one waits before it is told to come back.
	mostInFlight = 2
	queueWait    = 5 * time.Second
	// requestTimeout is the API server's own.
	requestTimeout = 30 * time.Second
	// lateBy is how long events can wait in an API server: its default batch wait, and the post.
	lateBy = 35 * time.Second
	// retriesEnd is when an API server has given up on a batch, by its default backoff.
	retriesEnd = 100 * time.Second
	// prompt is how long ago a server may have posted for its log to count as up to date.
	prompt = 3 * time.Second
)

// Options says where to listen, and who may post.
type Options struct {
	Address                                    string
	CertFile, KeyFile, ClientCAFile, TokenFile string
	MaxBody                                    int64
	Parse                                      parse.Options
	Log                                        *slog.Logger
}

// Source is a feed.Source. It listens from New until Run returns.
type Source struct {
	// taken holds the latest batches, by which a retry is known.
	taken *lru.Cache[batchID, struct{}]

	options  Options
	gate     *gate
	listener net.Listener
	slots    chan struct{}

	// delivering keeps each batch together with its server's position.
	delivering sync.Mutex
	sink       feed.Sink

	mu      sync.Mutex
	servers map[string]*position
	// heard is when any server last posted.
	heard time.Time
	// refused holds the servers that have posted in vain since the last delivery.
	refused map[string]bool
	running bool
	// resumed is when Run took over from an earlier process, whose downtime's batches may yet be retried.
	resumed time.Time
	errors  int64
}

// New checks the options and takes the address.
func New(options Options) (*Source, error) {
	gate, err := newGate(options)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", options.Address)
	if err != nil {
		return nil, fmt.Errorf("--webhook.listen-address: %w", err)
	}
	if listener, err = gate.guard(listener); err != nil {
		return nil, err
	}
	taken, _ := lru.New[batchID, struct{}](mostBatches) // It fails only for a size below 1.
	return &Source{taken: taken, options: options, gate: gate, listener: listener, slots: make(chan struct{}, mostInFlight), servers: map[string]*position{}, refused: map[string]bool{}}, nil
}

// Address is where it listens, with the port that it was given.
func (s *Source) Address() string { return s.listener.Addr().String() }

// Run implements feed.Source.
func (s *Source) Run(ctx context.Context, from feed.Positions, sink feed.Sink) error {
	defer s.listener.Close()
	s.sink = sink
	if err := s.resume(ctx, from); err != nil {
		return err
	}
	web := &http.Server{
		Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: 10 * time.Second, ReadTimeout: requestTimeout, IdleTimeout: 5 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx }, ErrorLog: slog.NewLogLogger(s.options.Log.Handler(), slog.LevelDebug),
	}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	err := web.Serve(s.listener)
	// No batch may be delivered once Run has returned.
	s.delivering.Lock()
	defer s.delivering.Unlock()
	if s.sink = nil; !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serving the webhook: %w", err)
	}
	return nil
}

// Health implements feed.Source. While all servers are quiet, a batch that is due may hold what undoes an absence, so that
// time must not pass as idle. That one server lags behind another, the correlator sees by itself.
func (s *Source) Health() feed.Health {
	s.mu.Lock()
	defer s.mu.Unlock()
	health := feed.Health{Kind: "webhook", Ready: s.running, Errors: s.errors, Behind: time.Since(s.resumed) < retriesEnd}
	if !s.running {
		health.Problem = "the webhook is starting"
	}
	if quiet := time.Since(s.heard); !health.Behind && quiet > prompt && quiet < lateBy {
		health.Behind, health.Awaits, health.LagTime = true, true, quiet
	}
	return health
}

var serverName = regexp.MustCompile(`^[\w.:-]{1,253}$`)

// serve answers 200 only once the batch has been taken in full.
func (s *Source) serve(w http.ResponseWriter, r *http.Request) {
	name := strings.Trim(r.URL.Path, "/")
	if name == "" {
		name, _, _ = net.SplitHostPort(r.RemoteAddr)
	}
	refuse := func(status int, why string) {
		s.mu.Lock()
		s.errors++
		s.mu.Unlock()
		http.Error(w, why, status)
	}
	switch {
	case !s.gate.admits(r):
		refuse(http.StatusUnauthorized, "give the token or a client certificate")
		return
	case r.Method != http.MethodPost || !serverName.MatchString(name):
		refuse(http.StatusNotFound, "POST an EventList to /NAME, where NAME is the API server's")
		return
	}
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-time.After(queueWait):
		s.noteRefusal(name)
		w.Header().Set("Retry-After", "1")
		refuse(http.StatusTooManyRequests, "busy")
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, s.options.MaxBody))
	if err != nil {
		s.noteRefusal(name)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		s.options.Log.Warn("a batch of audit events is too large, and is lost", "server", name, "limit", s.options.MaxBody)
		_ = s.deliver(r.Context(), name, "", nil) // No retry will mend it, so its hole need not wait.
		refuse(http.StatusRequestEntityTooLarge, "the batch is over --webhook.max-body-mib")
		return
	}
	var events []event.Event
	if err == nil {
		events, err = s.read(r.Context(), name, body)
	}
	if err != nil {
		refuse(http.StatusBadRequest, "the body is no EventList")
		return
	}
	digest := sha256.Sum256(body)
	if err := s.deliver(r.Context(), name, hex.EncodeToString(digest[:8]), events); err != nil {
		s.noteRefusal(name)
		refuse(http.StatusServiceUnavailable, "the batch was not taken")
	}
}

// read keeps only what an audit log can say, and only of this server: a post cannot speak as a dump, or for another cluster.
func (s *Source) read(ctx context.Context, name string, body []byte) (events []event.Event, _ error) {
	place := placeOf(name)
	result, err := parse.Read(ctx, bytes.NewReader(body), parse.Origin{Source: place.Source, Node: name}, s.options.Parse, func(batch []event.Event) error {
		for _, e := range batch {
			if e.Request != nil || e.Tally != nil && e.Tally.Content == event.AuditLog || e.Hole != nil {
				e.Cluster, e.Node, e.Place = "", name, place
				events = append(events, e)
			}
		}
		return nil
	})
	if err == nil && result.Content != event.AuditLog {
		err = errors.New("no audit events")
	}
	return events, err
}

func placeOf(server string) event.Place { return event.Place{Source: "webhook:" + server} }
