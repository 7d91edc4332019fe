//go:build e2e

package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"analyzerd/e2e/harness"
)

const (
	shop = `.finding[data-namespace=shop]`
	blog = `.finding[data-namespace=blog]`
)

func TestFile(t *testing.T) {
	url := fileURL(t, replay(t, build(t), hostileInput(t), "html"))
	explore(openTab(t, url), url)
}

func TestLivePage(t *testing.T) {
	binary, logs := build(t), hostileInput(t)
	daemon := harness.StartDaemon(t, binary, "run", "--state-dir", t.TempDir(), logs)
	daemon.AwaitOK(t, "/-/ready")
	url := "http://" + daemon.Address + "/"
	b := openTab(t, url)
	b.await(`shown("#group-open .finding").length == 2`)
	explore(b, url)

	b.visit(url)
	b.want(`window.sameDocument = true`)
	b.click(shop + " .mark.bad")
	b.choose("kind", "rbac-regression")
	b.await(`document.activeElement.matches(".evidence [open] > summary")`)
	b.want(`window.place = {focus: document.activeElement, top: document.activeElement.getBoundingClientRect().top}; scrollY > 0`)

	log, err := os.OpenFile(filepath.Join(logs, "audit.log"), os.O_APPEND|os.O_WRONLY, 0)
	harness.Check(t, err)
	_, err = log.Write(incident("wiki", hostileUser+"2", hostileAgent, start.Add(time.Minute)))
	harness.Check(t, err)
	harness.Check(t, log.Close())

	b.await(`shown("#group-open .finding[data-namespace=wiki]").length == 1`)
	b.want(`window.sameDocument && document.title.startsWith("3 open findings") && $("#namespace [value=wiki]")`)
	b.want(`$("#kind").value == "rbac-regression" && shown(%q).length == 0`, blog)
	b.want(`document.activeElement == place.focus && place.focus.parentElement.open && place.focus.checkVisibility()`)
	b.want(`Math.abs(place.focus.getBoundingClientRect().top - place.top) < 2`)
	wantText(b, hostileUser+"2")

	for page, row := range map[string]string{"usage": "list ", "changes": "deleted "} {
		other := openTab(t, url)
		other.load(url + page)
		other.want(`shown("td").some((cell) => cell.textContent.startsWith(%q)) && getComputedStyle($("table")).borderCollapse == "collapse"`, row)
		wantText(other)
	}

	daemon.Stop()
	b.await(`shown("#notice")[0]?.textContent.includes("cannot be reached") && $("#live").textContent == "Not live"`)
	b.want(`shown(".finding").length == 2`)
	b.do(chromedp.Navigate("about:blank"))
	b.expect("Failed to load resource")
}

// explore uses the page of hostileInput as a reader would.
func explore(b *tab, url string) {
	b.t.Helper()
	b.want(`$("h1").textContent == "2 open findings. Broken: shop/operator and blog/operator." && shown("#worst li").length == 2 && shown("#limits li").length > 0`)
	for _, use := range []func(*tab){filterFindings, openEvidence, copyFix, useKeyboard, changeLooks} {
		use(b)
	}
	wantText(b, hostileUser, hostileAgent, hostileLog)

	b.choose("namespace", "shop")
	b.click("#search")
	b.press("nodes")
	b.visit(eval[string](b, "location.href"))
	b.await(`$("#search").value == "nodes" && $("#namespace").value == "shop" && shown(".finding").length == 1`)
	b.click("#search")
	b.press(kb.Escape)
	b.want(`$("#search").value == "" && location.search == "?namespace=shop"`)

	id := eval[string](b, `$(%q).id`, blog)
	b.visit(url + "#" + id)
	b.await(`const f = $(%q), top = f.getBoundingClientRect().top; f.open && f.contains(document.activeElement) && top >= 0 && top < innerHeight`, blog)
	b.choose("namespace", "shop")
	b.click(fmt.Sprintf("#worst a[href='#%s']", id))
	b.await(`shown(%q).length == 1 && $("#namespace").value == ""`, blog)
	b.visit(url + "#finding-gone")
	b.await(`shown("#notice")[0]?.textContent.includes("not in this report")`)

	// Had escaping failed, the policy would still stop a script.
	b.want(`document.body.append(Object.assign(document.createElement("script"), {text: "window.pwned = 1"})); !window.pwned`)
	b.expect("Content Security Policy")
}

func filterFindings(b *tab) {
	only := func(selector string) {
		b.t.Helper()
		b.await(`shown(".finding").length == 1 && shown(%q).length == 1 && $("#matches").textContent.startsWith("1 of 2 findings")`, selector)
		b.click("#clear")
		b.await(`shown(".finding").length == 2`)
	}
	b.choose("namespace", "blog")
	only(blog)
	b.choose("kind", "rbac-regression")
	only(shop)
	b.click("#search")
	b.press("SHOP-10 nodes") // An audit ID, which is in closed evidence.
	only(shop)
	b.click("#search")
	b.press("system:serviceaccount:shop:operator")
	only(shop)
	b.choose("state", "resolved")
	b.want(`shown(".finding").length == 0 && shown("#no-match")[0]?.textContent == "None of 2 findings match this filter."`)
	b.choose("state", "")
}

func openEvidence(b *tab) {
	b.want(`$(%q).open && !$(%[1]q).innerText.includes("shop-10")`, shop)
	b.want(`shown(%q)[0].innerText.includes("ClusterRoleBinding")`, shop+" .chain .broken")
	b.click(shop + " .mark[href*=actor]")
	b.await(`const text = $(".evidence [open]")?.innerText ?? ""; text.includes("shop-10") && text.includes("audit.log:11")`)
}

func copyFix(b *tab) {
	_, err := chromedp.CallBrowser(b.ctx, browser.SetPermission, browser.SetPermissionParams{
		Permission: &browser.PermissionDescriptor{Name: "clipboard-read"}, Setting: "granted",
	})
	harness.Check(b.t, err)
	b.click(shop + " .copy")
	b.await(`navigator.clipboard.readText().then((text) => text.includes("kind: ClusterRole") && text == $(%q).textContent)`, shop+" pre")
}

func useKeyboard(b *tab) {
	// One event with its text, as from a keyboard. KeyEvent sends the text apart, where no page can withhold it.
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"})
	harness.Check(b.t, err)
	b.want(`document.activeElement.id == "search" && document.activeElement.value == ""`)
	b.press(kb.Escape + "jj" + kb.Enter)
	b.await(`$(%q).open && document.activeElement.parentElement == $(%[1]q)`, blog)
	b.press(kb.Enter + "k")
	b.await(`!$(%q).open && document.activeElement.parentElement == $(%q)`, blog, shop)
}

func changeLooks(b *tab) {
	const isDark = `parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 128`
	b.prefer("dark")
	b.want(isDark)
	b.click("#theme")
	b.await("!(" + isDark + ")")
	b.prefer("light")

	b.do(chromedp.EmulateViewport(360, 740))
	b.want(`document.documentElement.scrollWidth <= 360`)
	b.do(chromedp.EmulateViewport(1280, 800))

	b.want(`addEventListener("beforeprint", () => window.printed = document.querySelectorAll(".finding[open]").length); true`)
	_, err := chromedp.Run(b.ctx, chromedp.PrintToPDF())
	harness.Check(b.t, err)
	b.await(`window.printed == 2 && !$(%q).open`, blog)
}

// wantText checks that markup is on the page as text, and has neither rendered nor run.
func wantText(b *tab, markups ...string) {
	b.t.Helper()
	for _, markup := range markups {
		b.want(`document.querySelectorAll(".item").forEach((item) => item.open = true);
			new Promise((done) => setTimeout(() => done($("main").textContent.includes(%q)), 50))`, markup)
	}
	b.want(`!window.pwned && !$("[id^=pwned], img, iframe, [onload], [onerror]")`)
}
