package webhook

import (
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"analyzerd/internal/config"

	"k8s.io/client-go/util/cert"
)

// gate decides who may post. Whoever can post can frame anyone.
type gate struct {
	tls   *tls.Config
	token string
}

func newGate(o Options) (*gate, error) {
	g := &gate{}
	switch {
	case (o.CertFile == "") != (o.KeyFile == ""):
		return nil, errors.New("--webhook.tls.cert-file and --webhook.tls.key-file go together")
	case o.CertFile == "" && o.ClientCAFile+o.TokenFile != "":
		return nil, errors.New("the webhook's credentials need --webhook.tls.cert-file: an API server sends none without TLS")
	case o.CertFile == "":
		return g, nil
	}
	// It is read at each handshake, so that a renewed certificate needs no restart.
	load := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
		return &pair, err
	}
	if _, err := load(nil); err != nil {
		return nil, fmt.Errorf("--webhook.tls.cert-file: %w", err)
	}
	g.tls = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: load}
	if o.ClientCAFile != "" {
		var err error
		if g.tls.ClientCAs, err = cert.NewPool(o.ClientCAFile); err != nil {
			return nil, fmt.Errorf("--webhook.tls.client-ca-file: %w", err)
		}
		g.tls.ClientAuth = tls.VerifyClientCertIfGiven
	}
	if o.TokenFile != "" {
		text, err := config.ReadSecret("--webhook.token-file", o.TokenFile)
		if err != nil {
			return nil, err
		}
		if g.token = strings.TrimSpace(text); g.token == "" {
			return nil, errors.New("--webhook.token-file is empty")
		}
	}
	return g, nil
}

func (g *gate) asksCredentials() bool {
	return g.tls != nil && (g.token != "" || g.tls.ClientCAs != nil)
}

// guard adds TLS, and closes a listener that would be open to anyone.
func (g *gate) guard(listener net.Listener) (net.Listener, error) {
	if address, isTCP := listener.Addr().(*net.TCPAddr); !g.asksCredentials() && (!isTCP || !address.IP.IsLoopback()) {
		return nil, errors.Join(errors.New("beyond loopback the webhook needs TLS, and --webhook.token-file or --webhook.tls.client-ca-file: whoever can post can frame anyone"), listener.Close())
	} else if g.tls != nil {
		return tls.NewListener(listener, g.tls), nil
	}
	return listener, nil
}

func (g *gate) admits(r *http.Request) bool {
	if !g.asksCredentials() {
		// A web page can post to loopback, and then states its origin.
		return r.Header.Get("Origin") == ""
	}
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	return len(r.TLS.VerifiedChains) > 0 || g.token != "" && subtle.ConstantTimeCompare([]byte(token), []byte(g.token)) == 1
}
