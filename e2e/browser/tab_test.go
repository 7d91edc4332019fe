//go:build e2e

// Package browser drives the report's page in a real Chromium.
package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"analyzerd/e2e/harness"
)

// patience is enough for the crowded page on a machine with ten times more work than cores.
const patience = 4 * time.Minute

// tab is a page in a browser of its own. When its test ends, it fails it for any console
// message or dialog, and for any request but those for the page itself.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu       sync.Mutex
	pages    []string
	requests []string
	messages []string
}

func openTab(t *testing.T, url string) *tab {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	harness.Check(t, err)
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(chromium), chromedp.DisableGPU, chromedp.StartTimeout(patience), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// Chromium draws parts of its own window as web pages, in processes that cost as much as the page under test.
		chromedp.Flag("disable-features", "Translate,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,PreloadTopChromeWebUI"),
		// Whatever the page or the browser might ask for, nothing leaves this machine.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	})
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	b := &tab{t: t}
	var closeTab context.CancelFunc
	b.ctx, closeTab = chromedp.NewContext(ctx, chromedp.WithListener(b.listen))
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		b.wantQuiet()
	})
	b.do(chromedp.EmulateViewport(1280, 800))
	b.visit(url)
	return b
}

func (b *tab) listen(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		b.requests = append(b.requests, e.Request.URL)
	case *runtime.EventConsoleAPICalled:
		b.messages = append(b.messages, fmt.Sprint("console.", e.Type))
	case *runtime.EventExceptionThrown:
		b.messages = append(b.messages, e.ExceptionDetails.Exception.Description)
	case *log.EventEntryAdded:
		b.messages = append(b.messages, e.Entry.Text)
	case *page.EventJavascriptDialogOpening:
		b.messages = append(b.messages, "dialog: "+e.Message)
	}
}

func (b *tab) wantQuiet() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, message := range b.messages {
		b.t.Errorf("the browser reported: %s", message)
	}
	if len(b.requests) == 0 {
		b.t.Error("not even the page's own request was seen")
	}
	for _, request := range b.requests {
		if url, _, _ := strings.Cut(request, "?"); url != "data:," && !slices.Contains(b.pages, url) && !strings.HasSuffix(url, "/acknowledgement") {
			b.t.Errorf("the page asked for %s", request)
		}
	}
}

// expect takes back the console messages that contain text, of which there must be one.
func (b *tab) expect(text string) {
	b.t.Helper()
	harness.Await(b.t, patience, "a console message", func() error {
		b.mu.Lock()
		defer b.mu.Unlock()
		before := len(b.messages)
		if b.messages = slices.DeleteFunc(b.messages, func(m string) bool { return strings.Contains(m, text) }); len(b.messages) == before {
			return fmt.Errorf("none of %q has %q", b.messages, text)
		}
		return nil
	})
}

func (b *tab) visit(url string) {
	b.t.Helper()
	b.load(url)
	b.await(`document.documentElement.dataset.theme`)
}

// load does not wait for the report's script, which the plain pages do not have.
func (b *tab) load(url string) {
	b.t.Helper()
	document, _, _ := strings.Cut(url, "#")
	document, _, _ = strings.Cut(document, "?")
	b.pages = append(b.pages, document)
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx := b.ctx
	if chromedp.FromContext(ctx).Target != nil { // The first call's context owns the browser.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	harness.Check(b.t, chromedp.Do(ctx, steps...))
}

// click uses the mouse, on the middle of the screen, where no sticky bar covers the element.
func (b *tab) click(selector string) {
	b.t.Helper()
	at := eval[[2]float64](b, `const e = $(%q); e.scrollIntoView({block: "center", inline: "center"});
		const box = e.getBoundingClientRect(); [box.x + box.width / 2, box.y + box.height / 2]`, selector)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

func (b *tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b *tab) choose(facet, value string) {
	b.t.Helper()
	b.want(`const s = $("#%s"); s.value = %q; s.dispatchEvent(new Event("input", {bubbles: true})); s.selectedIndex >= 0`, facet, value)
}

func (b *tab) prefer(scheme string) {
	b.t.Helper()
	b.emulate("screen", scheme)
}

func (b *tab) emulate(media, scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Media:    media,
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	harness.Check(b.t, err)
	b.await(`document.documentElement.dataset.theme == %q`, scheme)
}

// eval runs a script that may use $ for one element and shown for all that are visible.
func eval[T any](b *tab, format string, args ...any) T {
	b.t.Helper()
	const helpers = `const $ = (s) => document.querySelector(s), shown = (s) => [...document.querySelectorAll(s)].filter((e) => e.checkVisibility());`
	script := fmt.Sprintf(format, args...)
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[struct{ Value T }](
		fmt.Sprintf("{ %s Promise.resolve(eval(%q)).then((Value) => ({Value})) }", helpers, script), chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatalf("%s: %v", script, err)
	}
	return value.Value
}

func (b *tab) holds(format string, args ...any) error {
	b.t.Helper()
	script := fmt.Sprintf(format, args...)
	if !eval[bool](b, "Promise.resolve(eval(%q)).then(Boolean)", script) {
		return fmt.Errorf("not so: %s", script)
	}
	return nil
}

func (b *tab) want(format string, args ...any) {
	b.t.Helper()
	harness.Check(b.t, b.holds(format, args...))
}

func (b *tab) await(format string, args ...any) {
	b.t.Helper()
	harness.Await(b.t, patience, "the page", func() error { return b.holds(format, args...) })
}
