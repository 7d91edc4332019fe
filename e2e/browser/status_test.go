//go:build e2e

package browser

import (
	"bytes"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	kafkago "github.com/segmentio/kafka-go"

	"analyzerd/e2e/harness"
	"analyzerd/e2e/kafka/broker"
	"analyzerd/internal/testkit"
)

var serial atomic.Int64

func healthyEvent() []byte {
	return testkit.AuditRequest{Time: time.Now(), Serial: int(serial.Add(1)), User: "system:serviceaccount:shop:operator", Verb: "list", Resource: "nodes"}.AppendLine(nil)
}

// awaitStatus does something again and again until the page shows a status. Only one may look like an all-clear.
func (b *tab) awaitStatus(name, reason string, meanwhile func()) {
	b.t.Helper()
	harness.Await(b.t, patience, name+": "+reason, func() error {
		meanwhile()
		return b.holds(`$("#live").textContent == %q && $("#status > summary").textContent.includes(%q)`, name, reason)
	})
	b.want(`$("#live").textContent != %q || [$("h1").textContent.startsWith("No findings"), $("#live").matches(".good"), document.title.startsWith("No findings")].every((clear) => clear == %t)`, name, name == "Watching")
}

// keepLooks writes pictures of the first screen: wide and narrow, light and dark.
func (b *tab) keepLooks(name string) {
	for look, width := range map[string]int64{"light": 1100, "dark": 390} {
		b.do(chromedp.EmulateViewport(width, 700))
		b.prefer(look)
		b.want(`document.documentElement.scrollWidth <= %d`, width)
		b.keep(name+"-"+look+".png", chromedp.CaptureScreenshot())
	}
	b.do(chromedp.EmulateViewport(1280, 800))
}

func TestThePageIsNeverGreenWhenALogFails(t *testing.T) {
	log := filepath.Join(t.TempDir(), "audit.log")
	idle, write := func() {}, func() { harness.Check(t, testkit.Append(log, healthyEvent())) }
	write()
	daemon := harness.StartDaemon(t, build(t), "run", "--silent-after=5s", log)
	b := openTab(t, "http://"+daemon.Address+"/")
	b.awaitStatus("Watching", "up to date", write)
	b.click("#status > summary")
	b.keepLooks("watching")
	b.awaitStatus("Blind", "has brought no event since", idle)
	junk := func() { harness.Check(t, testkit.Append(log, []byte("junk\n"))) }
	b.awaitStatus("Partly blind", "cannot be read", func() { junk(); write() })
	b.awaitStatus("Blind", "cannot be read", junk)
	harness.Check(t, os.Remove(log))
	b.awaitStatus("Blind", "audit.log does not exist", idle)
	b.want(`shown("#status td").at(-1).textContent.endsWith("does not exist")`)
	b.keepLooks("blind")
	b.awaitStatus("Watching", "up to date", write)

	backlog := bytes.Repeat(healthyEvent(), 40_000)
	b.awaitStatus("Catching up", "has not read all", func() {
		harness.Check(t, testkit.Append(log, backlog))
		harness.Check(t, testkit.Append(log, backlog))
	})
	b.keepLooks("catching-up")
	b.awaitStatus("Watching", "up to date", write)
	b.do(chromedp.Navigate("about:blank"))
}

func TestThePageIsNeverGreenWhenKafkaStops(t *testing.T) {
	kafka := broker.Start(t)
	kafka.CreateTopic(t, "audit", 1)
	daemon := harness.StartDaemon(t, build(t), "run", "--kafka.brokers", kafka.Address, "--kafka.topics=audit")
	b := openTab(t, "http://"+daemon.Address+"/")
	b.awaitStatus("Watching", "up to date", func() { kafka.Write(t, "audit", 0, kafkago.Message{Value: healthyEvent()}) })
	kafka.Stop()
	b.awaitStatus("Blind", "The kafka source is down", func() {})
	b.do(chromedp.Navigate("about:blank"))
}
