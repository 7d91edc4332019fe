package status

import (
	"strings"
	"testing"
	"time"

	"analyzerd/internal/event"
	"analyzerd/internal/feed"
	"analyzerd/internal/verdict"
)

var start = time.Date(2026, 3, 4, 10, 0, 0, 0, time.UTC)

// rig is a daemon with one file source, which has caught up.
type rig struct {
	*Watch
	now    time.Time
	health []feed.Health
	last   Judgement
}

func (r *rig) pass(d time.Duration) *verdict.Status {
	r.now = r.now.Add(d)
	return r.Assess(r.health, r.last, r.now)
}

// hear delivers a record whose clock is a day slow.
func (r *rig) hear(content event.Content, nodes ...string) {
	for _, node := range nodes {
		r.Note("file", []event.Event{{Node: node, Time: event.At(r.now.Add(-24 * time.Hour)), Tally: &event.Tally{Content: content, Records: 1}}}, r.now)
	}
}

func (r *rig) junk() {
	r.Note("file", []event.Event{{Hole: &event.Hole{Content: event.AuditLog, Unreadable: 3}}}, r.now)
}

func TestTheStatus(t *testing.T) {
	const audit, minute = event.AuditLog, 61 * time.Second
	for name, c := range map[string]struct {
		play func(*rig)
		want verdict.Sight
		says string
	}{
		"events arrive":      {func(r *rig) { r.pass(minute); r.hear(audit, "a") }, verdict.Watching, ""},
		"just started":       {func(*rig) {}, verdict.CatchingUp, "yet"},
		"nothing ever comes": {func(r *rig) { r.pass(minute) }, verdict.Blind, "No audit event"},
		"only pod logs":      {func(r *rig) { r.pass(minute); r.last.Coverage.LogLines = 1 }, verdict.PartlyBlind, "No audit event"},
		"a worker node":      {func(r *rig) { r.Partial = true; r.pass(minute) }, verdict.PartlyBlind, "No audit event"},
		"silence":            {func(r *rig) { r.hear(audit, ""); r.pass(minute) }, verdict.Blind, "The audit log has brought no event since 2026-03-04 10:00:00 UTC."},
		"silence beside pod logs and a watch": {func(r *rig) {
			r.hear(audit, "")
			r.pass(minute)
			r.hear(event.PodLog, "")
			r.health = append(r.health, feed.Health{Kind: "kube", Ready: true})
		}, verdict.Blind, "no event since"},
		"an old file is copied in": {func(r *rig) {
			r.hear(audit, "")
			r.pass(minute)
			r.Note("file", []event.Event{{Time: event.At(start.Add(-99 * time.Hour)), Tally: &event.Tally{Content: audit, Records: 1}}}, r.now)
		}, verdict.Blind, "since 2026-03-04 10:00:00"},
		"a late forwarder dies": {func(r *rig) {
			r.hear(audit, "a")
			r.Note("file", []event.Event{{Notice: &event.Notice{Key: event.BacklogNotice + "a", Text: "More."}}}, r.now)
			r.pass(minute)
		}, verdict.Blind, "no event since"},
		"silence is allowed":    {func(r *rig) { r.SilentAfter = 0; r.hear(audit, ""); r.pass(time.Hour) }, verdict.Watching, ""},
		"one server is silent":  {func(r *rig) { r.hear(audit, "a", "b"); r.pass(minute); r.hear(audit, "a") }, verdict.PartlyBlind, "log of b has"},
		"a server was replaced": {func(r *rig) { r.hear(audit, "b"); r.pass(2 * time.Hour); r.hear(audit, "a") }, verdict.Watching, ""},
		"the only one never is": {func(r *rig) { r.hear(audit, "b"); r.pass(100 * time.Hour) }, verdict.Blind, "log has"},
		"a cluster moved away":  {func(r *rig) { r.hear(audit, "b"); r.pass(minute); r.Forget(""); r.hear(audit, "a") }, verdict.Watching, ""},
		"an old log is read": {func(r *rig) {
			r.health[0].Behind = true
			r.pass(0)
			r.hear(audit, "")
			r.health[0].Behind = false
		}, verdict.Blind, "since 2026-03-03"},
		"silent since before a restart": {func(r *rig) {
			r.last.Coverage.Clusters = []verdict.Cluster{{Name: "prod", Servers: []verdict.Server{{Last: start.Add(-time.Hour)}}}}
		}, verdict.Blind, "of cluster prod"},
		"junk among events":  {func(r *rig) { r.junk(); r.hear(audit, "") }, verdict.PartlyBlind, "cannot be read"},
		"nothing but junk":   {func(r *rig) { r.hear(audit, ""); r.pass(9 * time.Second); r.junk() }, verdict.Blind, "cannot be read"},
		"junk is over":       {func(r *rig) { r.junk(); r.pass(minute); r.hear(audit, "") }, verdict.Watching, ""},
		"the log is deleted": {func(r *rig) { r.hear(audit, ""); r.health[0].Trouble = "x does not exist"; r.pass(9 * time.Second) }, verdict.Blind, "x does not exist"},
		"the source is down": {func(r *rig) {
			r.pass(minute)
			r.hear(audit, "")
			r.health[0] = feed.Health{Kind: "file", Problem: "refused"}
		}, verdict.Blind, "is down: refused"},
		"another is down": {func(r *rig) {
			r.pass(minute)
			r.hear(audit, "")
			r.health = append(r.health, feed.Health{Kind: "kube"})
		}, verdict.PartlyBlind, "kube source is down"},
		"a backlog":                 {func(r *rig) { r.hear(audit, ""); r.health[0].Behind = true; r.pass(minute) }, verdict.CatchingUp, "not read all"},
		"a batch is being gathered": {func(r *rig) { r.hear(audit, ""); r.health[0].Behind, r.health[0].Awaits = true, true }, verdict.Watching, ""},
		"not yet judged":            {func(r *rig) { r.hear(audit, ""); r.last.Behind = true }, verdict.CatchingUp, "being judged"},
		"a forwarder is late": {func(r *rig) {
			r.hear(audit, "a")
			r.Note("file", []event.Event{{Notice: &event.Notice{Key: event.BacklogNotice + "a", Text: "More."}}}, r.now)
		}, verdict.CatchingUp, "forwarder of a"},
	} {
		r := &rig{New(Options{SilentAfter: time.Minute}, start), start, []feed.Health{{Kind: "file", Ready: true}}, Judgement{Coverage: &verdict.Coverage{}}}
		r.pass(0)
		c.play(r)
		got := r.pass(time.Second)
		if reasons := strings.Join(got.Reasons, " "); got.State != c.want || !strings.Contains(reasons, c.says) || (reasons == "") != (c.says == "") {
			t.Errorf("%s: %s: %s", name, got.State, reasons)
		}
	}
}
