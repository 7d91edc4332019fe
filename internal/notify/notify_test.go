package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"analyzerd/internal/verdict"
)

// findings reads "a:open b:open:s", which are an id, a state and perhaps a story. A capital id is silenced.
func findings(text string) (all []verdict.Finding) {
	for word := range strings.FieldsSeq(text) {
		parts := append(strings.Split(word, ":"), "")
		f := verdict.Finding{ID: strings.ToLower(parts[0]), State: verdict.State(parts[1]), Story: parts[2], Subject: parts[0], Summary: "It broke."}
		if f.ID != parts[0] {
			f.Silenced = &verdict.Silence{}
		}
		all = append(all, f)
	}
	return all
}

func quiet() *Notifier { return New(Options{}, "http://page/", slog.New(slog.DiscardHandler)) }

func brief(notices []Notice) string {
	var words []string
	for _, n := range notices {
		words = append(words, fmt.Sprintf("%s %s %d", n.Event, n.ID, n.Findings))
	}
	return strings.Join(words, ", ")
}

func TestEachStoryIsToldOnceAndEndedOnce(t *testing.T) {
	for reports, want := range map[string]string{
		"a:pending | a:open | a:open | a:resolved | a:resolved":             "opened a 1, resolved a 1",
		"a:resolved | b:pending |":                                          "",
		"a:open:s | a:open:s b:open:s c:open":                               "opened a 2, opened c 1",
		"a:open:s b:open:s | a:resolved:s b:open:s":                         "opened a 1",
		"a:open:s b:open:s | a:resolved:s b:open:s | a:resolved b:resolved": "opened a 1, resolved a 1",
		"a:open:s | a:open:corrected":                                       "opened a 1",
		"a:latent | a:open | a:latent | a:open":                             "latent a 1, opened a 1",
		"A:open | A:resolved":                                               "",
		"a:open | A:open | a:open | A:resolved":                             "opened a 1, resolved a 1",
		"a:open |":                                                          "opened a 1, withdrawn a 1",
		"a:open | behind | a:open":                                          "opened a 1",
		"a:open | moved":                                                    "opened a 1",
		"moved a:open | a:resolved":                                         "resolved a 1",
	} {
		n := quiet()
		for report := range strings.SplitSeq(reports, "|") {
			report, behind := strings.CutPrefix(strings.TrimSpace(report), "behind")
			report, moved := strings.CutPrefix(report, "moved")
			n.Note(Judgement{Findings: findings(report), Behind: behind, Moved: map[string]bool{"": moved}})
			// A restart between any two reports changes nothing.
			var stored Memory
			if data, err := json.Marshal(n.Memory()); err != nil || json.Unmarshal(data, &stored) != nil {
				t.Fatal(err)
			}
			n = quiet()
			n.Resume(stored)
		}
		if got := brief(n.Memory().Waiting); got != want {
			t.Errorf("%s: told %q, want %q", reports, got, want)
		}
	}
}

func TestOnlyALastingBlindnessIsTold(t *testing.T) {
	n, now := quiet(), time.Now()
	for _, step := range []verdict.Sight{verdict.Blind, verdict.Watching, verdict.Blind, verdict.Blind, verdict.Blind, verdict.CatchingUp, verdict.Watching, verdict.Watching} {
		now = now.Add(blindFor * 2 / 3)
		n.NoteStatus(&verdict.Status{State: step}, now)
	}
	if got := brief(n.Memory().Waiting); got != "blind  0, seeing  0" {
		t.Error(got)
	}
}

// deliver runs a Notifier until it has nothing left, against a receiver that gives the statuses in turn.
func deliver(t *testing.T, options Options, all []verdict.Finding, statuses ...int) (bodies [][]byte, log string) {
	received := make(chan []byte, len(statuses))
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status := statuses[len(received)]
		if received <- body; status == 0 {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(status)
	}))
	defer receiver.Close()
	var logged bytes.Buffer
	options.URL = receiver.URL + "/hush-hush"
	n := New(options, "http://page/", slog.New(slog.NewTextHandler(&logged, nil)))
	n.Note(Judgement{Findings: all})
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	n.Run(ctx, stop)
	if left := n.Memory(); len(left.Waiting)+left.Dropped > 0 {
		t.Errorf("%d notices are left", len(left.Waiting))
	}
	for range len(received) {
		bodies = append(bodies, <-received)
	}
	return bodies, logged.String()
}

func storm(size int) (all []verdict.Finding) {
	for i := range size {
		all = append(all, verdict.Finding{ID: fmt.Sprint(i), State: verdict.Open, Summary: "<!channel> *a* <http://x|y>\x1b" + strings.Repeat("&", 2000)})
	}
	return all
}

func TestAPostIsRetriedAndItsURLStaysSecret(t *testing.T) {
	t.Parallel()
	bodies, log := deliver(t, Options{}, storm(mostWaiting+5), 0, http.StatusServiceUnavailable, http.StatusNoContent)
	var post Post
	if err := json.Unmarshal(bodies[len(bodies)-1], &post); err != nil || len(bodies) != 3 || len(post.Notices) != mostWaiting || post.Dropped != 5 {
		t.Fatalf("%d posts, the last with %d notices and %d dropped: %v", len(bodies), len(post.Notices), post.Dropped, err)
	}
	if post.Notices[7].Link != "http://page/#finding-7" || strings.Count(log, "tried again") != 2 || strings.Contains(log, "hush") {
		t.Errorf("the link is %s, and the log says\n%s", post.Notices[7].Link, log)
	}
}

func TestARejectedBodyHoldsNothingUp(t *testing.T) {
	if bodies, log := deliver(t, Options{}, storm(1), http.StatusBadRequest); len(bodies) != 1 || !strings.Contains(log, "is dropped") {
		t.Errorf("%d posts, and the log says\n%s", len(bodies), log)
	}
}

func TestSlackGetsAStormAsOneMessageOfPlainText(t *testing.T) {
	bodies, _ := deliver(t, Options{Slack: true}, storm(300), http.StatusOK)
	var m slackMessage
	if err := json.Unmarshal(bodies[0], &m); err != nil || len(m.Blocks) > 50 || m.Markdown || m.Blocks[len(m.Blocks)-2].Text.Text != "And 280 more." {
		t.Fatalf("%v: %.300s", err, bodies[0])
	}
	for _, text := range []slackText{{"plain_text", m.Text}, *m.Blocks[0].Text} {
		if text.Type != "plain_text" || strings.ContainsAny(text.Text, "<>\x1b") || len([]rune(text.Text)) > 3000 || !strings.HasPrefix(text.Text, "Open: &lt;!channel") {
			t.Errorf("%.200v", text)
		}
	}
	if link := m.Blocks[1].Elements[0].Text; link != "<http://page/#finding-0|Open in analyzerd>" {
		t.Error(link)
	}
}

// This is version 1 of the state archive's "notices", and must stay readable.
const storedMemory = `{"stories":[{"event":"opened","time":"0001-01-01T00:00:00Z","id":"a","summary":"It broke.","findings":2,"link":"l","members":["a","b"]}],
"waiting":[{"event":"latent","time":"2026-12-29T10:00:00Z","id":"c","summary":"s","findings":1,"link":"l"}],"dropped":3,"blind":true}`

func TestStoredNoticesOpen(t *testing.T) {
	var memory Memory
	if err := json.Unmarshal([]byte(storedMemory), &memory); err != nil {
		t.Fatal(err)
	}
	n := quiet()
	n.Resume(memory)
	n.Note(Judgement{Findings: findings("b:resolved")})
	n.NoteStatus(&verdict.Status{State: verdict.Watching}, time.Now())
	if post := n.take(); brief(post.Notices) != "latent c 1, resolved a 2, seeing  0" || post.Dropped != 3 {
		t.Errorf("%+v", post)
	}
}

func TestAFurtherChangeAndTheEndOfASilenceAreNews(t *testing.T) {
	n, now := quiet(), time.Now()
	for i, step := range []struct{ findings, want string }{
		{"a:open:s", "opened a 1"}, {"a:open:s b:open:s", ""}, {"a:open:s b:open:s c:open:s", "opened a 3"}, {"A:open:s B:open:s C:open:s", ""}, {"a:open:s", "opened a 1"},
	} {
		all := findings(step.findings)
		for i := range all {
			all[i].Cause.Time = now.Add(time.Duration(i/2) * time.Second)
		}
		n.Note(Judgement{Findings: all})
		post := n.take()
		if n.finish(post, nil, false); brief(post.Notices) != step.want {
			t.Errorf("step %d: %s", i, brief(post.Notices))
		}
	}
}
