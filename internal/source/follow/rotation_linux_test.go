package follow

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"analyzerd/internal/event"
	"analyzerd/internal/testkit"
)

func TestHalfWrittenLineWaits(t *testing.T) {
	r := newRig(t)
	r.start()
	text := lines(0, 3)
	r.write("audit.log", text[:len(text)-100])
	r.expect(2)
	r.write("audit.log", text[len(text)-100:])
	r.expect(3)
}

func TestWholeLastLineNeedsNoLineBreak(t *testing.T) {
	r := newRig(t)
	r.write("audit.log", bytes.TrimSpace(lines(0, 3)))
	r.start()
	r.awaitCount(3)
	r.write("audit.log", append([]byte("\n"), lines(3, 4)...))
	r.expect(4)
	if place := r.having(isRequest)[3].Place; place.Line != 4 {
		t.Errorf("the fourth line is cited as %s", place)
	}
}

func TestRenamedFileIsReadWhileItsWriterHoldsIt(t *testing.T) {
	r := newRig(t, "logs/audit.log")
	r.write("logs/audit.log", lines(0, 5))
	writer, err := os.OpenFile(r.path("logs/audit.log"), os.O_WRONLY|os.O_APPEND, 0)
	r.check(err)
	defer writer.Close()
	r.start()
	r.awaitCount(5)
	r.rename("logs/audit.log", "elsewhere")
	r.write("logs/audit.log", lines(10, 15))
	r.linger()
	_, err = writer.Write(lines(5, 10))
	r.check(err)
	r.expect(15)
}

func TestRotationsLoseNothing(t *testing.T) {
	rotations := map[string]func(r *rig, to string){
		"rename":       func(r *rig, to string) { r.rename("audit.log", to) },
		"copytruncate": func(r *rig, to string) { r.check(testkit.CopyTruncate(r.path("audit.log"), r.path(to))) },
		"rename and compress": func(r *rig, to string) {
			r.rename("audit.log", to)
			r.check(testkit.Compress(r.path(to)))
		},
		"copytruncate and compress": func(r *rig, to string) {
			r.check(testkit.CopyTruncate(r.path("audit.log"), r.path(to)))
			r.check(testkit.Compress(r.path(to)))
		},
	}
	for name, rotate := range rotations {
		for when, down := range map[string]bool{"running": false, "down": true} {
			t.Run(name+" while "+when, func(t *testing.T) {
				r := newRig(t, "audit.log")
				r.write("audit.log", lines(0, 10))
				r.start()
				r.awaitCount(10)
				if down {
					r.stop()
				}
				for i, to := range []string{"audit-2024-05-01T12-00-00.000.log", "audit.log.1", "audit.log-20240501"} {
					r.write("audit.log", lines(10+i*100, 110+i*100))
					rotate(r, to)
				}
				r.write("audit.log", lines(310, 320))
				if down {
					r.start()
				}
				r.awaitCount(320)
				r.stop()
				r.start()
				r.expect(320)
			})
		}
	}
}

func TestTruncationUnderAWriterThatDoesNotAppend(t *testing.T) {
	r := newRig(t)
	writer, err := os.Create(r.path("audit.log"))
	r.check(err)
	defer writer.Close()
	_, err = writer.Write(lines(0, 200))
	r.check(err)
	r.start()
	r.awaitCount(200)
	r.check(testkit.CopyTruncate(r.path("audit.log"), r.path("audit.log.1")))
	_, err = writer.Write(lines(200, 210))
	r.check(err)
	r.expect(210)
}

func TestTruncationWithNoCopyIsAHole(t *testing.T) {
	r := newRig(t)
	r.write("audit.log", lines(0, 5))
	r.start()
	r.awaitCount(5)
	r.check(os.WriteFile(r.path("audit.log"), lines(5, 20), 0o600))
	r.awaitCount(20)
	r.await("hole", func() bool { return len(r.having(isHole)) == 1 })
	if hole := r.having(isHole)[0]; hole.Hole.First != event.At(epoch.Add(4*time.Second)) || hole.Node != r.having(isRequest)[0].Node {
		t.Errorf("the hole is %+v on %q", hole.Hole, hole.Node)
	}
}

func TestOvertakenWhileDown(t *testing.T) {
	r := newRig(t)
	r.write("audit.log", lines(0, 5))
	r.start()
	r.awaitCount(5)
	r.stop()
	r.check(os.Remove(r.path("audit.log")))
	r.write("audit.log", lines(50, 55))
	r.start()
	r.await("notice", func() bool { return len(r.having(isNotice)) == 1 })
	if text := r.having(isNotice)[0].Notice.Text; !strings.Contains(text, "audit.log") || len(r.having(isHole)) != 1 || r.count(event.AuditLog) != 10 {
		t.Errorf("notice %q, %d holes, %d events", text, len(r.having(isHole)), r.count(event.AuditLog))
	}
}

func TestDamagedArchiveGivesWhatItHolds(t *testing.T) {
	r := newRig(t)
	packed := testkit.Gzip(lines(0, 2000))
	r.write("audit.log.1.gz", packed[:len(packed)-200])
	r.start()
	r.await("hole", func() bool { return len(r.having(isHole)) > 0 })
	if n := r.count(event.AuditLog); n < 1000 {
		t.Errorf("%d events were read", n)
	}
	r.await("error", func() bool { return r.source.Health().Errors == 1 })
}

func TestLinkFollowsItsTargets(t *testing.T) {
	r := newRig(t, "links")
	r.write("one/0.log", lines(0, 5))
	r.check(os.Mkdir(r.path("links"), 0o700))
	r.check(os.Symlink(r.path("one/0.log"), r.path("links/audit.log")))
	r.check(os.Symlink(".", r.path("links/circle")))
	r.start()
	r.awaitCount(5)
	r.stop()
	r.write("one/0.log", lines(5, 10))
	r.rename("one/0.log", "one/0.log.20240501-120000")
	r.write("one/0.log", lines(10, 15))
	r.start()
	r.awaitCount(15)
	r.write("two/0.log", lines(15, 20))
	r.check(os.Symlink(r.path("two/0.log"), r.path("new")))
	r.rename("new", "links/audit.log")
	r.expect(20)
}

func TestLogsThatStartAlikeAreApart(t *testing.T) {
	r := newRig(t)
	r.write("a.log", []byte("starting\n2024-05-01T12:00:00Z one\n"))
	r.write("b.log", []byte("starting\n2024-05-01T12:00:00Z one\n"))
	r.start()
	r.await("4 lines", func() bool { return r.count(event.PodLog) == 4 })
	r.check(os.WriteFile(r.path("a.log"), []byte("starting\n2024-05-01T12:00:01Z another\nlife\n"), 0o600))
	r.await("7 lines", func() bool { return r.count(event.PodLog) == 7 })
}

func TestBacklogIsMergedByEventTime(t *testing.T) {
	r := newRig(t)
	const n = 9000
	texts := map[string][]byte{}
	for serial := range n {
		name := []string{"a/audit.log.2", "a/audit.log.1", "a/audit.log"}[serial*3/n]
		if serial%500 == 0 {
			name = "sparse/audit.log"
		} else if serial < 2000 && serial%2 == 1 {
			name = "b/audit.log"
		}
		texts[name] = append(texts[name], lines(serial, serial+1)...)
	}
	for name, text := range texts {
		r.write(name, text)
	}
	r.check(testkit.Compress(r.path("a/audit.log.2")))
	r.start()
	r.expect(n)
	newest := 0
	for _, serial := range r.serials() {
		if newest = max(newest, serial); time.Duration(newest-serial)*time.Second > 2*maxLead {
			t.Fatalf("event %d came after event %d", serial, newest)
		}
	}
}

func TestStrayTimeHoldsNoFileBack(t *testing.T) {
	r := newRig(t)
	r.write("a/audit.log", slices.Concat(lines(0, 1), line(1, epoch.AddDate(200, 0, 0), nil), lines(2, 100)))
	r.write("b/audit.log", lines(100, 200))
	r.start()
	r.expect(200)
	if serials := r.serials(); slices.Index(serials, 50) > slices.Index(serials, 150) {
		t.Errorf("the order is %v", serials)
	}
}

func TestOverlongLineIsPassed(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow under the race detector")
	}
	r := newRig(t)
	long := append([]byte(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"x","user":"`), bytes.Repeat([]byte("x"), 20<<20)...)
	r.write("audit.log", slices.Concat(lines(0, 2), long, []byte("\"}\n"), lines(2, 4)))
	r.start()
	r.awaitCount(4)
	if place := r.having(isRequest)[3].Place; place.Line != 5 {
		t.Errorf("the fifth line is cited as %s", place)
	}
}

// The file's size is seen before the truncation and its first line after it, so that the new log seems to shrink.
func TestTruncationBetweenALookAndARead(t *testing.T) {
	r := newRig(t)
	f := r.byHand()
	r.write("audit.log", lines(0, 100))
	r.check(f.look(t.Context()))
	r.check(testkit.CopyTruncate(r.path("audit.log"), r.path("audit.log.1")))
	r.write("audit.log", lines(100, 110))
	for range 3 {
		for len(f.queue) > 0 {
			r.check(f.step(t.Context()))
		}
		f.searched = time.Time{}
		r.check(f.look(t.Context()))
	}
	r.expect(110)
}
