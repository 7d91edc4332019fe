package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"analyzerd/internal/event"
	"analyzerd/internal/feed"
)

// fakeAPI is an API server with discovery, access reviews, paged lists, watches and gets.
type fakeAPI struct {
	t      *testing.T
	config *rest.Config

	mu      sync.Mutex
	objects map[event.Ref]string
	// changes[i] made resourceVersion i+2; the first compacted of them can no longer be watched.
	changes   []fakeChange
	compacted int
	// epoch ends the watches that began in an earlier one.
	epoch       int
	down        bool
	unready     bool
	noInstaller bool
	// warming is how many watches are yet to be told to come back, as while a kind's cache fills.
	warming int
	// unlistable is a kind whose lists fail.
	unlistable event.Kind
	denies     func(event.Permission) bool
	requests   []string
}

type fakeChange struct {
	kind event.Kind
	line string
}

func newFakeAPI(t *testing.T) *fakeAPI {
	f := &fakeAPI{t: t, objects: map[event.Ref]string{}, denies: func(event.Permission) bool { return false }}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", f.readyz)
	mux.HandleFunc("POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews", f.review)
	mux.HandleFunc("GET /apis/{group}", f.discover)
	mux.HandleFunc("GET /apis/{group}/{version}", f.discover)
	for _, prefix := range []string{"GET /api/v1/", "GET /apis/{group}/v1/"} {
		mux.HandleFunc(prefix+"{resource}", f.collection)
		mux.HandleFunc(prefix+"{resource}/{name}", f.get)
		mux.HandleFunc(prefix+"namespaces/{namespace}/{resource}/{name}", f.get)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.requests = append(f.requests, r.URL.RequestURI())
		w.Header().Set("Content-Type", "application/json")
		if f.down {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	f.config = &rest.Config{Host: server.URL}
	return f
}

func (f *fakeAPI) with(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

// put stores an object; fields are further members of its JSON.
func (f *fakeAPI) put(ref event.Ref, fields ...string) {
	f.with(func() { f.record("MODIFIED", ref, fields) })
}

func (f *fakeAPI) remove(ref event.Ref) { f.with(func() { f.record("DELETED", ref, nil) }) }

func (f *fakeAPI) record(change string, ref event.Ref, fields []string) {
	metadata := fmt.Sprintf(`"metadata":{"name":%q,"namespace":%q,"resourceVersion":"%d"}`, ref.Name, ref.Namespace, len(f.changes)+2)
	f.objects[ref] = "{" + strings.Join(append([]string{metadata}, fields...), ",") + "}"
	f.changes = append(f.changes, fakeChange{ref.Kind, fmt.Sprintf(`{"type":%q,"object":%s}`, change, f.objects[ref])})
	if change == "DELETED" {
		delete(f.objects, ref)
	}
}

func (f *fakeAPI) asked(parts ...string) (n int) {
	f.with(func() {
		for _, request := range f.requests {
			if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(request, part) }) {
				n++
			}
		}
	})
	return n
}

func (f *fakeAPI) readyz(w http.ResponseWriter, _ *http.Request) {
	if f.unready {
		w.WriteHeader(http.StatusInternalServerError)
	}
}

func (f *fakeAPI) review(w http.ResponseWriter, r *http.Request) {
	var review accessReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		return
	}
	fmt.Fprintf(w, `{"status":{"allowed":%t}}`, !f.denies(review.Spec.Attributes))
}

func (f *fakeAPI) discover(w http.ResponseWriter, r *http.Request) {
	group := r.PathValue("group")
	if group == "monitoring.coreos.com" || f.noInstaller && (group == event.OLMGroup || slices.ContainsFunc(event.ReleaseKinds, func(k event.Kind) bool { return infoOf(k).Group == group })) {
		http.NotFound(w, r)
		return
	}
	var resources []string
	for _, info := range event.Kinds() {
		if info.Group == group && r.PathValue("version") == "v1" {
			resources = append(resources, fmt.Sprintf(`{"name":%q}`, info.Resource))
		}
	}
	fmt.Fprintf(w, `{"versions":[{"groupVersion":%q},{"groupVersion":%q}],"resources":[%s]}`,
		path.Join(group, "v2"), path.Join(group, "v1"), strings.Join(resources, ","))
}

func (f *fakeAPI) authorize(verb string, r *http.Request) event.Kind {
	info, _ := event.KindOf(r.PathValue("group"), r.PathValue("resource"))
	if info.Kind == event.Secret || f.denies(event.Permission{Verb: verb, Group: info.Group, Resource: info.Resource, Namespace: r.PathValue("namespace")}) {
		f.t.Errorf("made the forbidden request %s", r.URL)
	}
	return info.Kind
}

func (f *fakeAPI) get(w http.ResponseWriter, r *http.Request) {
	if !strings.Contains(r.Header.Get("Accept"), "as=PartialObjectMetadata") {
		f.t.Errorf("asked for the whole of %s", r.URL)
	}
	ref := event.RefTo(f.authorize("get", r), r.PathValue("namespace"), r.PathValue("name"))
	body, found := f.objects[ref]
	switch {
	case ref.Name == "behind-a-proxy":
		http.NotFound(w, r)
	case !found:
		w.WriteHeader(http.StatusNotFound)
		body = fmt.Sprintf(`{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"NotFound","code":404,"details":{"name":%q}}`, ref.Name)
	}
	fmt.Fprint(w, body)
}

func (f *fakeAPI) collection(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("watch") != "" {
		f.watch(w, r)
		return
	}
	kind := f.authorize("list", r)
	if kind != "" && kind == f.unlistable {
		w.WriteHeader(http.StatusInternalServerError)
		return
	}
	var items []string
	for ref, body := range f.objects {
		if ref.Kind == kind {
			items = append(items, body)
		}
	}
	slices.Sort(items)
	from, _ := strconv.Atoi(r.FormValue("continue"))
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	to, next := len(items), ""
	if from+limit < to {
		to, next = from+limit, strconv.Itoa(from+limit)
	}
	fmt.Fprintf(w, `{"kind":"List","items":[%s],"metadata":{"continue":%q,"resourceVersion":"%d"}}`, strings.Join(items[from:to], ","), next, len(f.changes)+1)
}

func (f *fakeAPI) watch(w http.ResponseWriter, r *http.Request) {
	kind := f.authorize("watch", r)
	if f.warming > 0 {
		f.warming--
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusTooManyRequests)
		return
	}
	version, _ := strconv.Atoi(r.FormValue("resourceVersion"))
	if version-1 < f.compacted {
		fmt.Fprintln(w, `{"type":"ERROR","object":{"kind":"Status","status":"Failure","reason":"Expired","code":410}}`)
		return
	}
	for epoch, next := f.epoch, version-1; epoch == f.epoch && !f.down && r.Context().Err() == nil; {
		for ; next < len(f.changes); next++ {
			if f.changes[next].kind == kind {
				fmt.Fprintln(w, f.changes[next].line)
			}
		}
		_ = http.NewResponseController(w).Flush()
		f.mu.Unlock()
		time.Sleep(2 * time.Millisecond)
		f.mu.Lock()
	}
}

// view is what a reader of the events may believe.
type view struct {
	mu       sync.Mutex
	seen     map[event.Ref]event.Event
	listings map[event.Kind]event.Event
	notices  map[string]string
	records  int64
	holes    int
}

func newView() *view {
	return &view{seen: map[event.Ref]event.Event{}, listings: map[event.Kind]event.Event{}, notices: map[string]string{}}
}

func (v *view) Deliver(_ context.Context, d feed.Delivery) error {
	v.take(d.Events)
	return nil
}

func (v *view) take(events []event.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, e := range events {
		switch {
		case e.Sighting != nil:
			v.seen[e.Sighting.Object.Ref] = e
		case e.Listing != nil:
			v.listings[e.Listing.Kind] = e
		case e.Notice != nil:
			v.notices[e.Notice.Key] = e.Notice.Text
			maps.DeleteFunc(v.notices, func(_, text string) bool { return text == "" })
		case e.Tally != nil:
			v.records += e.Tally.Records
		case e.Hole != nil:
			v.holes++
		}
	}
}

func (v *view) state(ref event.Ref) string {
	seen, sighted := v.seen[ref]
	listing := v.listings[ref.Kind].Listing
	switch {
	case sighted && seen.Sighting.Gone, listing != nil && seen.Time < listing.Since:
		return "absent"
	case sighted:
		return "present"
	}
	return "unknown"
}

func (v *view) await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(2 * time.Millisecond) {
		v.mu.Lock()
		held, notices := holds(), fmt.Sprint(v.notices)
		v.mu.Unlock()
		if held {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("never saw %s; notices: %s", what, notices)
		}
	}
}

func (v *view) awaitState(t *testing.T, ref event.Ref, want string) {
	t.Helper()
	v.await(t, ref.String()+" "+want, func() bool { return v.state(ref) == want })
}

func (v *view) awaitNotice(t *testing.T, key, part string) {
	t.Helper()
	v.await(t, "the notice "+part, func() bool { return strings.Contains(v.notices[key], part) })
}

// awaitListing waits for a kind's next Listing.
func (v *view) awaitListing(t *testing.T, kind event.Kind) {
	t.Helper()
	now := event.At(time.Now())
	v.await(t, "a Listing of "+string(kind), func() bool { return v.listings[kind].Time > now })
}

func (f *fakeAPI) newSource() *Source {
	source, err := New(f.config, Options{}, slog.New(slog.DiscardHandler))
	if err != nil {
		f.t.Fatal(err)
	}
	source.pace = pace{beat: 10 * time.Millisecond, retry: 40 * time.Millisecond, recheck: 50 * time.Millisecond, relist: time.Hour}
	return source
}

// watched runs a Source until the test ends.
func (f *fakeAPI) watched() (*Source, *view) {
	source, seen, done := f.newSource(), newView(), make(chan error)
	go func() { done <- source.Run(f.t.Context(), nil, seen) }()
	f.t.Cleanup(func() {
		if err := <-done; err != nil {
			f.t.Errorf("Run: %v", err)
		}
	})
	return source, seen
}
