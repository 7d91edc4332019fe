package daemon_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"analyzerd/e2e/harness"
	"analyzerd/internal/notify"
	"analyzerd/internal/testkit"
	"analyzerd/internal/verdict"
)

// awaitStatus wants the same of the report, the metrics and the log.
func (s *site) awaitStatus(state verdict.Sight, reason string, meanwhile func()) {
	s.Helper()
	s.await(string(state)+": "+reason, func() bool {
		meanwhile()
		status := s.report().Status
		return status.State == state && strings.Contains(strings.Join(status.Reasons, " "), reason) &&
			strings.Contains(s.metrics(), `analyzerd_status{state="`+string(state)+`"} 1`) && s.logged("msg=status state="+string(state)) > 0
	})
}

func TestTheStatusFollowsTheLog(t *testing.T) {
	s, second := newSite(t), 0
	idle := func() {}
	write := func() { second++; s.request(false, second) }
	s.request(false, 0)
	s.start("--silent-after=3s")
	s.awaitStatus(verdict.Blind, "no event since 2024-05-01 12:00:00", idle)
	s.awaitStatus(verdict.Watching, "", write)
	if source := s.report().Status.Sources[0]; source.Kind != "file" || source.LastEvent.Year() != 2024 || source.Error != "" {
		t.Errorf("%+v", source)
	}
	s.awaitStatus(verdict.Blind, "cannot be read", func() { s.check(testkit.Append(s.path("logs/audit.log"), []byte("junk\n"))) })
	s.awaitStatus(verdict.Watching, "", write)
	harness.WriteFile(t, s.path("logs/audit.log"), []byte("junk\n"))
	s.awaitStatus(verdict.Blind, "no longer holds audit events", idle)
	s.check(os.Remove(s.path("logs/audit.log")))
	s.awaitStatus(verdict.Blind, "logs/audit.log does not exist", idle)
	s.awaitStatus(verdict.Watching, "", write)
}

func (s *site) acknowledge(args ...string) (output string, status int) {
	command := s.spawn(append([]string{"acknowledge", "--daemon", s.Address}, args...)...)
	s.await("the command", func() bool { return !command.Running() })
	return command.Output(), command.Stop()
}

const alerting = `analyzerd_open_findings{kind="missing-permission"}`

func TestAnAcknowledgementLastsUntilItsEnd(t *testing.T) {
	s := newSite(t)
	s.lastingDenial()
	s.start()
	id := s.awaitState(verdict.Open).ID
	if output, status := s.acknowledge(id, "--reason=known"); status != 2 || !strings.Contains(output, "--web.enable-acknowledge") {
		t.Errorf("while it is off: status %d: %s", status, output)
	}
	s.stop()

	// The password is "secret".
	harness.WriteFile(t, s.path("web.yaml"), []byte("basic_auth_users: {jo: '$2a$04$02GA96sLinPfStzapN3JOuZaGrrmXvlqCss4lzjizbMQP8xsNMTXO'}"))
	harness.WriteFile(t, s.path("password"), []byte("secret\n"))
	s.start("--web.enable-acknowledge", "--web.config.file=web.yaml")
	if output, status := s.acknowledge(id, "--reason=known"); status != 2 || !strings.Contains(output, "401") {
		t.Errorf("with no password: status %d: %s", status, output)
	}
	if output, status := s.acknowledge(id, "--reason=known", "--daemon.username=jo", "--daemon.password-file=password"); status != 0 {
		t.Fatal(output)
	}
	s.Kill()

	s.start("--web.enable-acknowledge")
	if got := s.awaitState(verdict.Open).Silenced; got == nil || !got.Acknowledged || got.By != "jo" || got.Reason != "known" {
		t.Fatalf("after a restart: %+v", got)
	}
	s.awaitMetric(alerting, 0)
	s.acknowledge(id, "--undo")
	s.awaitMetric(alerting, 1)
	s.acknowledge(id, "--reason=brief", "--for=3s", "--daemon.username=anyone")
	if s.awaitMetric(alerting, 0); s.logged("by=anyone") > 0 {
		t.Error("a name that nothing checked was believed")
	}
	s.awaitMetric(alerting, 1)
}

func TestBadAcknowledgementsAreRefused(t *testing.T) {
	s := newSite(t)
	s.lastingDenial()
	s.start("--web.enable-acknowledge")
	id := s.awaitState(verdict.Open).ID
	const good = `{"reason":"known","for":"1h"}`
	for _, c := range []struct {
		method, id, header, value, body string
		want                            int
	}{
		{"PUT", id, "Sec-Fetch-Site", "cross-site", good, 403},
		{"PUT", id, "Origin", "https://elsewhere.example", good, 403},
		{"PUT", id, "Host", "elsewhere.example", good, 403},
		{"POST", id, "Accept", "*/*", good, 405},
		{"PUT", "other", "Accept", "*/*", good, 422},
		{"PUT", id, "Accept", "*/*", `{"reason":" ","for":"1h"}`, 422},
		{"PUT", id, "Accept", "*/*", `{"reason":"known"}`, 422},
		{"PUT", id, "Accept", "*/*", `{"reason":"known","for":"9999h"}`, 422},
	} {
		request, err := http.NewRequestWithContext(t.Context(), c.method, "http://"+s.Address+"/api/v1/findings/"+c.id+"/acknowledgement", strings.NewReader(c.body))
		s.check(err)
		if request.Header.Set(c.header, c.value); c.header == "Host" {
			request.Host = c.value
		}
		response, err := http.DefaultClient.Do(request)
		s.check(err)
		if s.check(response.Body.Close()); response.StatusCode != c.want {
			t.Errorf("%+v is answered %s", c, response.Status)
		}
	}
	if s.logged("finding acknowledged") > 0 {
		t.Error("one was taken")
	}
}

func TestNewsOutlivesARestartAndIsNotRepeated(t *testing.T) {
	s := newSite(t)
	var down atomic.Bool
	notices := make(chan notify.Notice, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var post notify.Post
		if down.Load() || json.NewDecoder(r.Body).Decode(&post) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		for _, notice := range post.Notices {
			notices <- notice
		}
	}))
	defer receiver.Close()
	flags := []string{"--notify.url=" + receiver.URL, "--notify.group-wait=0s", "--web.external-url=https://page.example/"}
	down.Store(true)
	s.lastingDenial()
	s.start(flags...)
	finding := s.awaitState(verdict.Open)
	s.await("a failed post", func() bool { return s.logged("tried again") > 0 })
	s.stop()

	down.Store(false)
	s.start(flags...)
	s.awaitMetric("analyzerd_notices_sent_total", 1)
	s.stop()
	s.start(flags...)
	s.request(false, 50)
	s.awaitMetric("analyzerd_notices_sent_total", 1)
	for _, want := range []notify.Event{notify.Opened, notify.Resolved} {
		if got := <-notices; got.Event != want || got.Summary != finding.Summary || got.Link != "https://page.example/#finding-"+finding.ID {
			t.Errorf("want %s, got %+v", want, got)
		}
	}
}
