// Package client asks a running daemon.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/transport"

	"analyzerd/internal/config"
	"analyzerd/internal/verdict"
)

const (
	patience = 30 * time.Second
	// maxAnswer is several times the size of a report at its caps.
	maxAnswer = 256 << 20
)

// Access says how to reach a running daemon.
type Access struct {
	// URL may lack its scheme, and may have a path, as behind a proxy.
	URL string
	// Flag is what the command calls the URL's flag, with which the other flags' names begin.
	Flag                      string
	CAFile, CertFile, KeyFile string
	Username                  string
	Password, PasswordFile    string
}

// Daemon asks a running daemon.
type Daemon struct {
	base   *url.URL
	client *http.Client
	flag   string
}

// New checks the access and reads its files. It does not connect yet.
func New(a Access) (*Daemon, error) {
	if !strings.Contains(a.URL, "://") {
		scheme := "http://"
		if a.CAFile != "" || a.CertFile != "" {
			scheme = "https://"
		}
		a.URL = scheme + a.URL
	}
	base, err := url.Parse(a.URL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		// The URL is not repeated, as it may hold a password.
		return nil, errors.New(a.Flag + " takes a URL such as http://localhost:9744")
	}
	if a.PasswordFile != "" {
		if a.Password, err = config.ReadSecret(a.Flag+".password-file", a.PasswordFile); err != nil {
			return nil, err
		}
	}
	switch {
	case a.Username == "" && a.PasswordFile != "":
		return nil, fmt.Errorf("%[1]s.password-file needs %[1]s.username", a.Flag)
	case (a.CertFile == "") != (a.KeyFile == ""):
		return nil, fmt.Errorf("%[1]s.tls.cert-file and %[1]s.tls.key-file go together", a.Flag)
	}
	roundTripper, err := transport.New(&transport.Config{
		TLS:      transport.TLSConfig{CAFile: a.CAFile, CertFile: a.CertFile, KeyFile: a.KeyFile},
		Username: a.Username, Password: a.Password,
	})
	if err != nil {
		return nil, fmt.Errorf("%s.tls: %w", a.Flag, err)
	}
	client := &http.Client{
		Transport: roundTripper, Timeout: patience,
		// A redirect would take the password elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &Daemon{base: base, client: client, flag: a.Flag}, nil
}

// Speaks checks the schema of an answer.
func (d *Daemon) Speaks(schema int) error {
	if schema != verdict.Schema {
		return fmt.Errorf("%s sent no report of schema %d; is it an analyzerd of this version?", d.base.Redacted(), verdict.Schema)
	}
	return nil
}

// Answer is what a route gives.
type Answer interface {
	verdict.Report | []verdict.History | verdict.Check | verdict.Usage | verdict.Changes | verdict.Acknowledgement
}

// Get asks a route below /api/v1.
func Get[T Answer](ctx context.Context, d *Daemon, route string, query url.Values) (T, error) {
	return send[T](ctx, d, http.MethodGet, route, query, nil)
}

// Check asks what a proposal would take away.
func (d *Daemon) Check(ctx context.Context, query url.Values, proposal *verdict.Proposal) (verdict.Check, error) {
	body, err := json.Marshal(proposal)
	if err != nil {
		return verdict.Check{}, err
	}
	return send[verdict.Check](ctx, d, http.MethodPost, "check", query, bytes.NewReader(body))
}

// Acknowledge acknowledges a finding or, with no request, takes that back.
func (d *Daemon) Acknowledge(ctx context.Context, id string, asked *verdict.AcknowledgeRequest) (verdict.Acknowledgement, error) {
	route := "findings/" + url.PathEscape(id) + "/acknowledgement"
	if asked == nil {
		return send[verdict.Acknowledgement](ctx, d, http.MethodDelete, route, nil, nil)
	}
	body, _ := json.Marshal(asked) // It holds only strings.
	return send[verdict.Acknowledgement](ctx, d, http.MethodPut, route, nil, bytes.NewReader(body))
}

func send[T Answer](ctx context.Context, d *Daemon, method, route string, query url.Values, body io.Reader) (answer T, err error) {
	address := d.base.JoinPath("api/v1", route)
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, method, address.String(), body)
	if err != nil {
		return answer, fmt.Errorf("%s is no valid URL", address.Redacted())
	}
	response, err := d.client.Do(request)
	if err != nil {
		return answer, fmt.Errorf("asking the daemon: %w", err)
	}
	defer response.Body.Close()
	if slices.Contains([]int{http.StatusUnprocessableEntity, http.StatusRequestEntityTooLarge, http.StatusForbidden}, response.StatusCode) {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 1000))
		return answer, fmt.Errorf("the daemon says: %s", bytes.TrimSpace(reason))
	}
	if response.StatusCode != http.StatusOK {
		return answer, fmt.Errorf("%s answered %s%s", address.Redacted(), response.Status, strings.ReplaceAll(hints[response.StatusCode], "--daemon", d.flag))
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(&answer); err != nil {
		return answer, fmt.Errorf("%s sent no %s: %w", address.Redacted(), route, err)
	}
	return answer, nil
}

var hints = map[int]string{
	http.StatusBadRequest:   "; if the daemon serves TLS, use https://",
	http.StatusUnauthorized: "; check --daemon.username and --daemon.password-file",
	http.StatusNotFound:     "; is that the daemon's address?",
}
