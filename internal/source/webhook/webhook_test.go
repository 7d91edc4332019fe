package webhook

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"

	"analyzerd/internal/event"
	"analyzerd/internal/feed"
)

type sink struct {
	sync.Mutex
	events    []event.Event
	positions feed.Positions
}

func (s *sink) Deliver(_ context.Context, d feed.Delivery) error {
	s.Lock()
	defer s.Unlock()
	s.events = append(s.events, d.Events...)
	maps.Copy(s.positions, d.Positions)
	return nil
}

// told reads like "a request, a hole", by server.
func (s *sink) told() string {
	s.Lock()
	defer s.Unlock()
	var words []string
	for _, e := range s.events {
		if e.Request != nil {
			words = append(words, e.Node+" request")
		} else if e.Hole != nil {
			words = append(words, e.Node+" hole")
		}
	}
	return strings.Join(words, ", ")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, options Options, from feed.Positions) (*Source, *sink) {
	t.Helper()
	options.Address, options.MaxBody, options.Log = "127.0.0.1:0", 1000, slog.New(slog.DiscardHandler)
	source, err := New(options)
	check(t, err)
	taken, done := &sink{positions: feed.Positions{}}, make(chan error)
	go func() { done <- source.Run(t.Context(), from, taken) }()
	t.Cleanup(func() { check(t, <-done) })
	return source, taken
}

var now = time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")

func batch(id string) string {
	return fmt.Sprintf(`{"kind":"EventList","apiVersion":"audit.k8s.io/v1","metadata":{},"items":[{"level":"Metadata","auditID":%q,"stage":"ResponseComplete","requestURI":"/api/v1/nodes","verb":"list",`+
		`"user":{"username":"system:serviceaccount:shop:cart"},"objectRef":{"resource":"nodes"},"responseStatus":{"code":200},"requestReceivedTimestamp":%q,"stageTimestamp":%[2]q}]}`, id, now)
}

func post(t *testing.T, client *http.Client, url, body string, want int, header ...string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	check(t, err)
	if len(header) > 0 {
		request.Header.Set(header[0], header[1])
	}
	response, err := client.Do(request)
	check(t, err)
	if check(t, response.Body.Close()); response.StatusCode != want {
		t.Errorf("%s %.30s: %s, want %d", url, body, response.Status, want)
	}
}

func TestBatchesCountOnceAndDowntimeIsAHole(t *testing.T) {
	source, taken := start(t, Options{}, nil)
	url, client := "http://"+source.Address(), http.DefaultClient
	post(t, client, url+"/a", batch("1"), http.StatusOK)
	post(t, client, url+"/a", batch("1"), http.StatusOK)
	post(t, client, url, batch("2"), http.StatusOK)
	post(t, client, url+"/a/b", batch("3"), http.StatusNotFound)
	post(t, client, url+"/a", batch("3"), http.StatusUnauthorized, "Origin", "https://example.com")
	post(t, client, url+"/a", `{"apiVersion":"v1","kind":"ServiceAccount","metadata":{"name":"a","namespace":"b"}}`, http.StatusBadRequest)
	post(t, client, url+"/a", batch(strings.Repeat("x", 1000)), http.StatusRequestEntityTooLarge)
	if got, want := taken.told(), "a request, 127.0.0.1 request, a hole"; got != want || source.Health().Errors != 4 {
		t.Errorf("got %q and %+v, want %q", got, source.Health(), want)
	}

	source, again := start(t, Options{}, feed.Positions{"a": taken.positions["a"]})
	post(t, client, "http://"+source.Address()+"/a", batch("1"), http.StatusOK)
	if got := again.told(); got != "a hole" || !source.Health().Behind {
		t.Errorf("after a restart: %q, %+v", got, source.Health())
	}
}

func TestOnlyWhoHasCredentialsMayPost(t *testing.T) {
	write := func(content []byte) string {
		path := filepath.Join(t.TempDir(), "file")
		check(t, os.WriteFile(path, content, 0o600))
		return path
	}
	chain, key, err := cert.GenerateSelfSignedCertKey("localhost", []net.IP{net.IPv4(127, 0, 0, 1)}, nil)
	check(t, err)
	member, memberCA := clientCertificate(t)
	source, taken := start(t, Options{CertFile: write(chain), KeyFile: write(key), TokenFile: write([]byte("sesame\r\n")), ClientCAFile: write(memberCA)}, nil)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(chain)
	client := func(certificates ...tls.Certificate) *http.Client {
		return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: certificates, MinVersion: tls.VersionTLS12}}}
	}
	url := "https://" + source.Address() + "/a"
	post(t, client(), url, batch("1"), http.StatusUnauthorized)
	post(t, client(), url, batch("2"), http.StatusUnauthorized, "Authorization", "Bearer guess")
	post(t, client(), url, batch("3"), http.StatusOK, "Authorization", "Bearer sesame")
	post(t, client(member), url, batch("4"), http.StatusOK)
	if got := taken.told(); got != "a request, a request" {
		t.Error(got)
	}
}

func clientCertificate(t *testing.T) (tls.Certificate, []byte) {
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: private}, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
}

// wide is a listener on every address, which listens on none.
type wide struct{ net.Listener }

func (wide) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }
func (wide) Close() error   { return nil }

func TestWithoutCredentialsItListensOnLoopbackOnly(t *testing.T) {
	for _, g := range []*gate{{}, {tls: &tls.Config{MinVersion: tls.VersionTLS12}}} {
		if _, err := g.guard(wide{}); err == nil || !strings.Contains(err.Error(), "beyond loopback") {
			t.Error(err)
		}
	}
}

func TestABatchThatWasTurnedAwayIsAHoleBeforeLaterEvidence(t *testing.T) {
	t.Parallel()
	source, taken := start(t, Options{}, nil)
	url := "http://" + source.Address()
	for range mostInFlight {
		source.slots <- struct{}{}
	}
	post(t, http.DefaultClient, url+"/a", batch("1"), http.StatusTooManyRequests)
	<-source.slots
	post(t, http.DefaultClient, url+"/b", batch("2"), http.StatusOK)
	if got := taken.told(); got != "a hole, b request" || time.Since(taken.events[0].Hole.First.UTC()) < retriesEnd {
		t.Errorf("%s, from %v", got, taken.events[0].Hole)
	}
}

func TestOnlyTheQuietOfAllServersHoldsVerdictsBack(t *testing.T) {
	source, _ := start(t, Options{}, nil)
	post(t, http.DefaultClient, "http://"+source.Address()+"/a", batch("1"), http.StatusOK)
	source.mu.Lock()
	source.heard = source.heard.Add(-2 * prompt)
	source.mu.Unlock()
	quiet := source.Health()
	post(t, http.DefaultClient, "http://"+source.Address()+"/b", batch("2"), http.StatusOK)
	if !quiet.Behind || !quiet.Awaits || source.Health().Behind {
		t.Errorf("%+v, then %+v", quiet, source.Health())
	}
}
