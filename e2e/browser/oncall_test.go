//go:build e2e

package browser

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"analyzerd/e2e/harness"
	"analyzerd/internal/verdict"
)

func TestAcknowledgingOnThePage(t *testing.T) {
	daemon := harness.StartDaemon(t, build(t), "run", "--web.enable-acknowledge", hostileInput(t))
	b := openTab(t, "http://"+daemon.Address+"/?namespace=shop")
	b.await(`shown("#group-open .finding").length == 1`)
	b.want(`$(%q).open = true`, shop)
	b.await(`$(%q)`, shop+" [data-acknowledge]")
	b.click(shop + " [data-acknowledge]")
	b.press(hostileUser + " jk/")
	b.keepLooks("acknowledge")
	b.press(kb.Enter)
	b.await(`!$("dialog").open && $("#group-silenced .finding .note")?.textContent.endsWith(%q)`, hostileUser+" jk/")
	b.choose("state", "open")
	b.want(`shown(".finding").length == 0`)
	b.choose("state", "silenced")
	b.click("[data-unacknowledge]")
	b.await(`!$("#group-silenced")`)
	wantText(b)
	b.do(chromedp.Navigate("about:blank"))
}

func TestTheNamespaceFilterIsTheFlag(t *testing.T) {
	binary := build(t)
	for _, name := range []string{"scope-widened", "pruned-binding", "finalizers"} {
		b := openTab(t, fileURL(t, replay(t, binary, recording(t, name), "html")))
		for _, namespace := range eval[[]string](b, `[...$("#namespace").options].slice(1).map((option) => option.value)`) {
			var want verdict.Report
			harness.Check(t, json.Unmarshal(reportOf(t, harness.Isolated(binary, "replay", "-o", "json", "--namespace", namespace, recording(t, name))), &want))
			b.choose("namespace", namespace)
			b.want(`shown(".finding").length == %d // %s in %s`, len(want.Findings), namespace, name)
		}
	}
}

func TestWhatOnlyADumpShowsHasNoSince(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "dumps")
	harness.Check(t, os.CopyFS(dir, os.DirFS(filepath.Join(recording(t, "pruned-binding"), "objects"))))
	b := openTab(t, fileURL(t, replay(t, build(t), dir, "html")))
	b.want(`shown(".finding .when").map((when) => when.textContent).join() == "as of the dump"`)
}

func TestAFleetIsNewestFirstWithStoriesAndLimitsOnce(t *testing.T) {
	r := replayed(t, build(t), "pruned-binding")
	finding := r.Findings[0]
	r.Findings, r.Coverage.Clusters, r.Coverage.Limits = nil, nil, nil
	for i := range 300 {
		// The last ten are one story.
		finding.ID, finding.Story, finding.Cluster = fmt.Sprint(i), fmt.Sprint(min(i, 290)), fmt.Sprint("c", min(i, 290))
		finding.Subject, finding.FirstSeen = fmt.Sprintf("system:serviceaccount:team-%d:app", i), start.Add(time.Duration(i)*time.Minute)
		r.Findings = append(r.Findings, finding)
		r.Coverage.Clusters = append(r.Coverage.Clusters, verdict.Cluster{Name: fmt.Sprint("c", i)})
		r.Coverage.Limits = append(r.Coverage.Limits, fmt.Sprintf("Cluster c%d: No dump.", i))
	}
	server := httptest.NewServer(pageOf(func() *verdict.Report { return r }))
	t.Cleanup(server.Close)
	b := openTab(t, server.URL+"/")
	if order := eval[[]string](b, `shown("#group-open > details").slice(0, 3).map((entry) => entry.id)`); !slices.Equal(order, []string{"story-open-290", "finding-289", "finding-288"}) {
		t.Errorf("the order is %v", order)
	}
	b.want(`shown("#limits li").map((limit) => limit.textContent).join() == "All clusters: No dump."`)
	b.want(`shown(".finding").length == 290 && $(".story .sentence").textContent.includes("hit 10 accounts")`)
	b.keepLooks("fleet")
	b.click("#search")
	b.press("team-295")
	b.await(`shown(".finding").map((finding) => finding.id).join() == "finding-295"`)
	b.visit(server.URL + "/#finding-297")
	b.await(`shown("#finding-297 .chain").length == 1`)
	b.do(chromedp.Navigate("about:blank"))
}
