package report

import (
	"net/http"
	"strconv"
	"sync"

	"analyzerd/internal/verdict"
)

// Page serves the report that current returns, as a page that keeps itself current by asking
// its own URL for ?since=REVISION. A report must not change once current has returned it.
func Page(current func() (*verdict.Report, *verdict.Status), acknowledges bool) http.Handler {
	return &livePage{current: current, rendered: renderer{acknowledges: acknowledges}, assets: newAssets(pageScript+liveScript, "'self'")}
}

type livePage struct {
	current func() (*verdict.Report, *verdict.Status)
	assets  assets

	mu       sync.Mutex
	shown    *verdict.Report
	rendered renderer
}

// snapshot is safe to read without the lock: an update replaces all that it changes.
func (p *livePage) snapshot() (renderer, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r, status := p.current()
	if r != p.shown {
		if err := p.rendered.update(r); err != nil {
			return renderer{}, err
		}
		p.shown = r
	}
	rendered, whole := p.rendered, *r
	whole.Status = status
	rendered.content.sum(&whole)
	return rendered, nil
}

func (p *livePage) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	rendered, err := p.snapshot()
	if err != nil {
		http.Error(w, "rendering the report: "+err.Error(), http.StatusInternalServerError)
		return
	}
	header := w.Header()
	p.assets.setHeaders(header)

	// From here on, an error can only be that the reader has gone.
	since, err := strconv.Atoi(req.URL.Query().Get("since"))
	if err != nil {
		_ = rendered.writePage(w, p.assets, true)
		return
	}
	rendered.content.Since = since
	_ = rendered.writeContent(w)
}

// setHeaders gives those of every page that the daemon serves.
func (a assets) setHeaders(header http.Header) {
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", a.Policy+"; frame-ancestors 'none'")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
}
