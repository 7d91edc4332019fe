//go:build e2e

package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"

	"analyzerd/e2e/harness"
	"analyzerd/internal/report"
	"analyzerd/internal/verdict"
)

// crowd copies a recorded finding 1,000 times, over two clusters, with 20 claims for each.
func crowd(t *testing.T) *verdict.Report {
	r := replayed(t, build(t), "pruned-binding")
	finding, claim := r.Findings[0], r.Claims[0]
	r.Findings, r.Claims = nil, nil
	for i := range 1000 {
		finding.ID, finding.Cluster, finding.Plan.Name = fmt.Sprint(i), fmt.Sprint("cluster-", i%2), fmt.Sprintf("install-%04d", i)
		finding.Story = finding.ID
		r.Findings = append(r.Findings, finding)
		for step := range 20 {
			claim.Cluster, claim.Plan, claim.Object.Name = finding.Cluster, finding.Plan, fmt.Sprint("object-", step)
			r.Claims = append(r.Claims, claim)
		}
	}
	return r
}

func pageOf(current func() *verdict.Report) http.Handler {
	return report.Page(func() (*verdict.Report, *verdict.Status) { return current(), &verdict.Status{State: verdict.Watching} }, false)
}

// The page is served here, not by a daemon, so that the test can move findings and restart the server at will.
func TestCrowdedLivePageKeepsTheReadersPlace(t *testing.T) {
	r := crowd(t)
	var current atomic.Pointer[verdict.Report]
	var handler atomic.Pointer[http.Handler]
	current.Store(r)
	handler.Store(new(pageOf(current.Load)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { (*handler.Load()).ServeHTTP(w, req) }))
	t.Cleanup(server.Close)

	b := openTab(t, server.URL+"/#finding-500")
	t.Logf("load: %.2f s of the page's CPU time", cpuSeconds(b))
	b.want(`shown(".finding").length == 1000 && shown(".plan").length == 1000`)
	for _, word := range []string{"install-0777", "install-0778"} {
		before := cpuSeconds(b)
		b.want(`$("#search").value = %q; $("#search").dispatchEvent(new Event("input", {bubbles: true})); document.body.offsetHeight`, word)
		t.Logf("search: %.2f s", cpuSeconds(b)-before)
		b.want(`$("#matches").textContent == "1 of 1000 findings, 1 of 1000 plans"`)
	}
	b.click("#clear")
	b.choose("cluster", "cluster-0")
	b.want(`shown(".finding").length == 500 && shown(".plan").length == 500`)
	b.click("#finding-500 .mark")
	b.await(`document.activeElement.matches("#finding-500 .evidence [open] > summary")`)
	b.want(`window.place = {focus: document.activeElement, top: document.activeElement.getBoundingClientRect().top}`)
	const inPlace = `document.activeElement == place.focus && place.focus.checkVisibility() && place.focus.parentElement.open &&
		Math.abs(place.focus.getBoundingClientRect().top - place.top) < 2 && $("#cluster").value == "cluster-0"`

	// Findings above the reader go, and the reader's own moves to a section that did not exist.
	moved := *r
	moved.Findings = slices.Clone(r.Findings[100:])
	moved.Findings[400].State = verdict.Resolved
	before := cpuSeconds(b)
	current.Store(&moved)
	b.await(`$("#group-resolved #finding-500 .badge")?.textContent == "resolved" && shown(".finding").length == 450`)
	t.Logf("update: %.2f s", cpuSeconds(b)-before)
	b.want(inPlace)

	// A restarted server is at a lower revision than the page, with findings that the page lacks.
	handler.Store(new(pageOf(func() *verdict.Report { return r })))
	b.await(`$("#group-open #finding-500") && shown(".finding > summary").length == 500`)
	b.want(inPlace)

	// The first of the closed findings in view leaves for another section, and the reader does not follow it.
	b.want(`$("#finding-500").open = false; document.activeElement.blur(); $("#finding-600").scrollIntoView();
		new Promise((done) => setTimeout(() => done(window.top606 = $("#finding-606").getBoundingClientRect().top), 500))`)
	moved.Findings = slices.Clone(r.Findings)
	moved.Findings[598].State, moved.Findings[600].State = verdict.Resolved, verdict.Resolved
	handler.Store(new(pageOf(func() *verdict.Report { return &moved })))
	b.await(`$("#group-resolved #finding-600")`)
	b.want(`Math.abs($("#finding-606").getBoundingClientRect().top - top606) < 2`)
}

// cpuSeconds is the time that the page's process has run, which other load does not inflate.
func cpuSeconds(b *tab) float64 {
	_, err := chromedp.Call(b.ctx, performance.Enable, performance.EnableParams{})
	harness.Check(b.t, err)
	result, err := chromedp.Call(b.ctx, performance.GetMetrics, cdp.Empty{})
	harness.Check(b.t, err)
	return result.Metrics[slices.IndexFunc(result.Metrics, func(m *performance.Metric) bool { return m.Name == "ProcessTime" })].Value
}
