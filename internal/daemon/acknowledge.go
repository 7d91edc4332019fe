package daemon

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"analyzerd/internal/plain"
	"analyzerd/internal/server"
	"analyzerd/internal/verdict"
)

const (
	longestAcknowledgement = 30 * 24 * time.Hour
	longestReason          = 500
)

func (d *daemon) acknowledgementRoutes() map[string]http.Handler {
	const path = " /api/v1/findings/{id}/acknowledgement"
	handler := http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given, status, err := d.acknowledge(w, r)
		if err != nil {
			http.Error(w, plain.Line(err.Error()), status)
			return
		}
		_ = writeJSON(w, &given) // The client has left.
	}))
	return map[string]http.Handler{http.MethodPut + path: handler, http.MethodDelete + path: handler}
}

func (d *daemon) acknowledge(w http.ResponseWriter, r *http.Request) (given verdict.Acknowledgement, status int, err error) {
	findings := d.published.Load().report.Findings
	at := slices.IndexFunc(findings, func(f verdict.Finding) bool { return f.ID == r.PathValue("id") && f.State != verdict.Resolved })
	switch {
	case !d.Acknowledge:
		return given, http.StatusForbidden, errors.New("acknowledging is off; start the daemon with --web.enable-acknowledge")
	case !d.goesBy(r):
		return given, http.StatusForbidden, errors.New("without authentication, acknowledge at localhost, an IP address or --web.external-url")
	case at < 0:
		return given, http.StatusUnprocessableEntity, errors.New("no finding has that id, or it is resolved")
	}
	f, kept := &findings[at], &given
	given = verdict.AcknowledgementOf(f, findings)
	given.By = d.userOf(r)
	if r.Method == http.MethodDelete {
		kept = nil
	} else if given.Reason, given.Expires, err = readAcknowledgement(w, r); err != nil {
		return given, http.StatusUnprocessableEntity, err
	}
	if !d.analysis.acknowledge(f, kept) {
		return given, http.StatusUnprocessableEntity, errors.New("the finding's cluster has moved to another analyzer")
	}
	if _, err := d.checkpoint(); err != nil {
		d.Log.Error("an acknowledgement holds, but a restart would lose it", "err", err)
	}
	if kept == nil {
		d.Log.Info("acknowledgement removed", "id", f.ID, "cluster", f.Cluster, "by", given.By)
	} else {
		d.Log.Info("finding acknowledged", "id", f.ID, "cluster", f.Cluster, "by", given.By, "expires", given.Expires, "reason", given.Reason)
	}
	return given, http.StatusOK, nil
}

func readAcknowledgement(w http.ResponseWriter, r *http.Request) (reason string, expires time.Time, err error) {
	var asked verdict.AcknowledgeRequest
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 16*longestReason)).Decode(&asked); err != nil {
		return "", expires, fmt.Errorf(`send JSON like {"reason": "being mended", "for": "4h"}: %w`, err)
	}
	lasts, err := time.ParseDuration(asked.For)
	switch reason = strings.TrimSpace(asked.Reason); {
	case reason == "" || utf8.RuneCountInString(reason) > longestReason:
		return "", expires, fmt.Errorf("give a reason of up to %d characters", longestReason)
	case err != nil || lasts < time.Second || lasts > longestAcknowledgement:
		return "", expires, errors.New("give a time from 1s to 720h; for longer, put a silence in the config file")
	}
	return reason, time.Now().Add(lasts).UTC().Truncate(time.Second), nil
}

// userOf names whom the web configuration has let in. With no users configured, a name in the request proves nothing.
func (d *daemon) userOf(r *http.Request) string {
	if user, _, given := r.BasicAuth(); given && server.ChecksPasswords(d.Web.ConfigFile) {
		return user
	}
	if r.TLS != nil && len(r.TLS.VerifiedChains) > 0 {
		return r.TLS.VerifiedChains[0][0].Subject.CommonName
	}
	return ""
}

// goesBy refuses a name that is not the daemon's. Another site's owner can point theirs at its address, and so pass for the same origin.
func (d *daemon) goesBy(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	_, notAnAddress := netip.ParseAddr(host)
	page, err := url.Parse(d.PageURL)
	return r.TLS != nil || d.userOf(r) != "" || notAnAddress == nil || host == "localhost" || err == nil && strings.EqualFold(host, page.Hostname())
}

func (a *analysis) acknowledge(f *verdict.Finding, given *verdict.Acknowledgement) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.revision++
	a.hurry()
	return a.fleet.Acknowledge(f, given, time.Now())
}
