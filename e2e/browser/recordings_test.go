//go:build e2e

package browser

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"analyzerd/e2e/harness"
	"analyzerd/internal/verdict"
)

var screenshots = flag.String("screenshots", "", "write screenshots of every recording's page to this folder")

func replayed(t *testing.T, binary, name string) *verdict.Report {
	r := new(verdict.Report)
	harness.Check(t, json.Unmarshal(replay(t, binary, recording(t, name), "json"), r))
	return r
}

func recordings(t *testing.T) (names []string) {
	entries, err := os.ReadDir(recording(t, ""))
	harness.Check(t, err)
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

func TestEveryRecordingsPage(t *testing.T) {
	binary := build(t)
	var b *tab
	for _, name := range recordings(t) {
		r, url := replayed(t, binary, name), fileURL(t, replay(t, binary, recording(t, name), "html"))
		if b == nil {
			b = openTab(t, url)
		} else {
			b.visit(url)
		}
		b.do(chromedp.EmulateViewport(1280, 800))
		b.want(`document.querySelectorAll(".item, .story").forEach((f) => f.open = true); true`)
		b.await(`!$("noscript") && shown(".finding").length == %d && shown(".steps tbody tr").length == %d // %s`, len(r.Findings), len(r.Claims), name)
		for _, f := range r.Findings {
			if kind := f.Cause.Object.Kind; f.Cause.Type == verdict.Deleted && kind.IsRBAC() {
				b.want(`shown("#finding-%s .chain .broken").some((link) => link.innerText.startsWith("%s ")) // %s`, f.ID, kind, name)
			}
			b.want(`new Set(shown("#finding-%s .mark").map((mark) => mark.hash)).size == %d // %s`, f.ID, len(f.Evidence), name)
		}
		for _, look := range []struct {
			name, media, scheme string
			width               int64
		}{{"narrow", "screen", "light", 390}, {"dark", "screen", "dark", 1280}, {"light", "screen", "light", 1280}, {"print", "print", "dark", 720}} {
			b.do(chromedp.EmulateViewport(look.width, 800))
			b.emulate(look.media, look.scheme)
			b.want(`document.documentElement.scrollWidth <= %d // %s`, look.width, name)
			b.want(`(shown(".timeline").length == 0) == %t && shown(".evidence small").length > 0 == %t // %s`, look.width < 500 || len(r.Findings) == 0, look.width < 500 && len(r.Findings) > 0, name)
			b.want(`shown(".steps .badge").every((badge) => badge.getBoundingClientRect().right <= %d) // %s`, look.width, name)
			b.want(`shown(".mark, .caption").map((mark) => mark.getBoundingClientRect()).every((a, i, all) => a.width > 15 && all.slice(i + 1).every(
				(b) => a.right <= b.left + 1 || b.right <= a.left + 1 || a.bottom <= b.top + 1 || b.bottom <= a.top + 1)) // marks overlap in %s`, name)
			b.keep(name+"-"+look.name+".png", chromedp.FullScreenshot(100))
		}
	}
}

// keep writes a picture of the page, if screenshots are wanted.
func (b *tab) keep(name string, picture chromedp.Action[[]byte]) {
	if *screenshots != "" {
		content, err := chromedp.Run(b.ctx, picture)
		harness.Check(b.t, err)
		harness.WriteFile(b.t, filepath.Join(*screenshots, name), content)
	}
}

// Its screenshot is docs/page.png.
func TestFirstScreenTellsTheStory(t *testing.T) {
	b := openTab(t, fileURL(t, replay(t, build(t), recording(t, "pruned-binding"), "html")))
	b.do(chromedp.EmulateViewport(1100, 760))
	b.prefer("light")
	b.want(`shown(".finding .sentence, .timeline").filter((e) => e.getBoundingClientRect().bottom <= innerHeight).length == 2`)
	b.want(`const s = $(".timeline").parentElement; s.scrollWidth <= s.clientWidth`)
	b.keep("page.png", chromedp.CaptureScreenshot())
}
