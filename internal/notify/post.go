package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"analyzerd/internal/feed"
	"analyzerd/internal/metric"
)

const (
	schema       = 1
	longestPause = 5 * time.Minute
)

// Post is the body of a request in the JSON format.
type Post struct {
	Schema  int      `json:"schema"`
	Notices []Notice `json:"notices"`
	// Dropped counts later notices for which there was no room.
	Dropped int `json:"dropped,omitempty"`
}

var client = &http.Client{
	Timeout: 20 * time.Second,
	// A redirect would turn the post into a GET, which succeeds and tells nobody.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Run posts until ctx ends, and calls posted whenever there is less to remember.
func (n *Notifier) Run(ctx context.Context, posted func()) {
	for backoff := time.Duration(0); n.await(ctx) && feed.Pause(ctx, max(n.GroupWait, backoff)); {
		post := n.take()
		again, err := n.send(ctx, post)
		if ctx.Err() != nil && err != nil {
			return
		}
		retry := err != nil && !errors.Is(err, errRejected)
		n.finish(post, err, retry)
		if retry {
			backoff = min(longestPause, max(time.Second, 2*backoff, again))
			n.log.Warn("a notification failed, and will be tried again", "err", err, "in", max(n.GroupWait, backoff))
			continue
		}
		if backoff = 0; err != nil {
			n.log.Error("a notification is dropped; is --notify.format right?", "err", err, "notices", len(post.Notices))
		}
		posted()
	}
}

func (n *Notifier) await(ctx context.Context) bool {
	for n.waiting() == 0 {
		select {
		case <-n.news:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func (n *Notifier) waiting() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.memory.Waiting)
}

func (n *Notifier) take() Post {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.posting = len(n.memory.Waiting)
	return Post{Schema: schema, Notices: slices.Clone(n.memory.Waiting), Dropped: n.memory.Dropped}
}

func (n *Notifier) finish(post Post, err error, retry bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.posting = 0; err == nil {
		n.counts.sent += len(post.Notices)
	} else if n.counts.failures++; retry {
		return
	} else {
		n.counts.dropped += len(post.Notices)
	}
	n.memory.Waiting, n.memory.Dropped = slices.Delete(n.memory.Waiting, 0, len(post.Notices)), n.memory.Dropped-post.Dropped
}

// errRejected says that the body is at fault, so that sending it again would only hold up later news.
var errRejected = errors.New("the receiver does not take the body")

func (n *Notifier) encode(post Post) ([]byte, error) {
	if n.Slack {
		return json.Marshal(slackMessageOf(post, n.page))
	}
	return json.Marshal(post)
}

// send returns how long the receiver asks to be left alone, if it does.
func (n *Notifier) send(ctx context.Context, post Post) (time.Duration, error) {
	body, err := n.encode(post)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", errRejected, err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, n.URL, bytes.NewReader(body))
	if err != nil {
		return 0, errors.New("the URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if withURL, failed := errors.AsType[*url.Error](err); failed {
		return 0, withURL.Err
	}
	defer response.Body.Close()
	switch code := response.StatusCode; {
	case code/100 == 2:
		return 0, nil
	case code == http.StatusBadRequest, code == http.StatusRequestEntityTooLarge, code == http.StatusUnprocessableEntity:
		return 0, fmt.Errorf("%w: status %d", errRejected, code)
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	return time.Duration(seconds) * time.Second, fmt.Errorf("status %d", response.StatusCode)
}

type counts struct{ sent, dropped, failures int }

var (
	sentNotices    = metric.Counter("analyzerd_notices_sent_total", "Notices that the notification webhook took.")
	droppedNotices = metric.Counter("analyzerd_notices_dropped_total", "Notices that it rejected, or for which there was no room.")
	waitingNotices = metric.Gauge("analyzerd_notices_waiting", "Notices that it has not yet taken.")
	failedPosts    = metric.Counter("analyzerd_notice_failures_total", "Posts to it that failed.")
)

// Collect is a metric.Collector.
func (n *Notifier) Collect(out chan<- prometheus.Metric) {
	n.mu.Lock()
	now, waiting := n.counts, len(n.memory.Waiting)
	n.mu.Unlock()
	out <- sentNotices.Of(float64(now.sent))
	out <- droppedNotices.Of(float64(now.dropped))
	out <- waitingNotices.Of(float64(waiting))
	out <- failedPosts.Of(float64(now.failures))
}
