package correlate_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	. "analyzerd/internal/correlate/scenetest"

	"analyzerd/internal/correlate"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

var (
	histories = flag.Uint64("histories", 1500, "how many random histories to judge")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first random history")
)

// The actor of any finding is the culprit or nobody. Where whole, orderly logs single the culprit out, it is the culprit.
func TestTheActorIsTheCulpritOrNobody(t *testing.T) {
	if testing.Short() {
		*histories = min(*histories, 100)
	}
	var failed []*trial
	counts := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*histories; seed++ {
		c := simulate(dice{rand.New(rand.NewPCG(seed, 0))})
		trial := &trial{seed: seed, cluster: c, input: c.input(), given: map[*record]bool{}, counts: counts}
		if trial.run(t); trial.failure != "" {
			failed = append(failed, trial)
		}
	}
	t.Log(counts)
	slices.SortStableFunc(failed, func(a, b *trial) int { return len(a.story()) - len(b.story()) })
	for _, trial := range failed[:min(len(failed), 5)] {
		t.Errorf("-first-seed %d -histories 1: %s\n%s", trial.seed, trial.failure, trial.story())
	}
	if len(failed) > 0 {
		t.Errorf("%d of %d histories failed; those are the shortest", len(failed), *histories)
	}
	if *histories >= 1000 && counts["singled out"] < int(*histories/20) {
		t.Error("too few histories single a culprit out for the test to mean much")
	}
}

// trial is one history on its way through a correlator.
type trial struct {
	*cluster
	*input
	seed    uint64
	given   map[*record]bool
	counts  map[string]int
	failure string
}

func (tr *trial) run(t *testing.T) {
	c := correlate.New("", tr.options)
	judgeEvery, restoreAt := oneOf(tr.dice, 25, 100, len(tr.deliveries)), tr.IntN(4*len(tr.deliveries))
	for i, d := range tr.deliveries {
		for _, e := range d.events {
			c.Apply(&e)
		}
		if tr.given[d.record] = true; i == restoreAt {
			c = restored(t, c, tr.options)
		}
		if tr.oneIn(judgeEvery) {
			if tr.checkNobodyIsWronged(c.Judge(correlate.Conditions{}), tr.deliveries[i+1:]); tr.failure != "" {
				tr.failure += fmt.Sprintf(" (judged at %.2f)", d.at)
				return
			}
		}
	}
	report := c.Judge(correlate.Conditions{})
	if tr.checkNobodyIsWronged(report, nil); tr.failure == "" && tr.faults == nil {
		tr.checkCulpritIsNamed(report)
	}
}

func restored(t *testing.T, c *correlate.Correlator, options correlate.Options) *correlate.Correlator {
	var saved bytes.Buffer
	if err := c.Snapshot().Encode(&saved); err != nil {
		t.Fatal(err)
	}
	c, err := correlate.Restore("", options, &saved)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func (tr *trial) fail(kind string, f verdict.Finding) {
	tr.counts[kind]++
	tr.failure = fmt.Sprintf("%s: %s, denied %.2f to %.2f: %s", kind, Brief([]verdict.Finding{f}), secondsOf(event.At(f.FirstSeen)), secondsOf(event.At(f.LastSeen)), f.Summary)
}

func (tr *trial) checkNobodyIsWronged(report verdict.Report, toCome []delivery) {
	for _, f := range report.Findings {
		switch {
		case f.Cause.Actor == "":
			tr.counts["nobody named"]++
		case slices.ContainsFunc(tr.causesOf(f), func(r *record) bool { return r.request.User == f.Cause.Actor }):
			tr.counts["culprit named"]++
		case tr.awaitsUnseenWrite(toCome):
			tr.counts["excused"]++
		default:
			tr.fail("wrong actor", f)
		}
	}
}

// causesOf lists the writes behind a finding's denials. A replacement that the log
// shows to be complete is not behind a finding whose denials go on after it.
func (tr *trial) causesOf(f verdict.Finding) []*record {
	var causes []*record
	for _, r := range tr.records {
		if r.causes == nil || r.request.Received < event.At(f.FirstSeen) || r.request.Received > event.At(f.LastSeen) {
			continue
		}
		for _, cause := range r.causes {
			back := cause.undoneBy
			if back == nil || !tr.given[back] || event.At(f.LastSeen) <= back.stamp().Add(tolerance.CacheLag+tolerance.ClockSkew) {
				causes = append(causes, cause)
			}
		}
	}
	return causes
}

// awaitsUnseenWrite reports whether a write is yet to come of which nothing gives a sign:
// later lines of its log have overtaken it, or its server has never been heard of.
func (tr *trial) awaitsUnseenWrite(toCome []delivery) bool {
	heard := map[*apiServer]float64{}
	for r := range tr.given {
		if r != nil {
			heard[r.server] = max(heard[r.server], r.answered)
		}
	}
	return slices.ContainsFunc(toCome, func(d delivery) bool {
		r := d.record
		if r == nil || tr.given[r] || !r.matters() {
			return false
		}
		until, known := heard[r.server]
		return !known || until > r.answered
	})
}

// matters reports whether a write took the permission away or gave it back.
func (r *record) matters() bool {
	return r.deed != "" && !slices.Contains([]deed{noOp, harmless, read, miss}, r.deed)
}

func (tr *trial) checkCulpritIsNamed(report verdict.Report) {
	for _, culprit := range tr.breaks {
		if !tr.singlesOut(culprit) {
			continue
		}
		tr.counts["singled out"]++
		if !slices.ContainsFunc(report.Findings, func(f verdict.Finding) bool { return f.Cause.Actor == culprit.request.User }) {
			tr.counts["not named"]++
			tr.failure = fmt.Sprintf("%s is not named: %s %q", culprit.request.User, Brief(report.Findings), report.Coverage.Limits)
		}
	}
}

// singlesOut reports whether a write caused lasting denials, and the log leaves no doubt that it did.
func (tr *trial) singlesOut(culprit *record) bool {
	// Two events further apart than this are in the same order by any clock and any cache.
	margin := (tolerance.CacheLag + 2*tolerance.ClockSkew).Seconds() + 3
	var allowed, denied, lastDenied, allowedAgain float64
	for _, r := range tr.records {
		switch {
		case r.request == nil || r.request.User != Operator:
		case slices.Contains(r.causes, culprit):
			if lastDenied = r.at; denied == 0 {
				denied = r.at
			}
		case r.causes != nil && (denied > 0 && allowedAgain == 0 || r.at > culprit.at-2*margin && denied == 0):
			return false // The same run of denials has another cause too.
		case r.causes == nil && r.at < culprit.at:
			allowed = r.at
		case r.causes == nil && r.at < culprit.at+margin && r.at > culprit.at+tolerance.Propagation.Seconds() && culprit.request.Object == nil && culprit.deed != remove:
			return false // The permission seems to have outlived a write of unknown content.
		case r.causes == nil && denied > 0 && r.at > lastDenied+margin:
			allowedAgain = r.at
		}
	}
	if lastDenied-denied < tr.options.Grace.Seconds()+margin || !culprit.request.Succeeded() || culprit.deed == sweep && !culprit.request.Collection.Listed {
		return false
	}
	var rivals []*record
	for _, r := range tr.records {
		if r.deed != "" && r.deed != read && r.request.User != culprit.request.User && r.at > allowed-margin && r.at < denied+2*margin {
			rivals = append(rivals, r)
		}
	}
	if culprit.deed == remove && culprit.at < denied-margin {
		return !slices.ContainsFunc(rivals, (*record).matters)
	}
	const mostRivals = 5 // More are forgotten, which must lead to nobody.
	return len(rivals) <= mostRivals && !slices.ContainsFunc(rivals, func(r *record) bool { return !clears(r, culprit, margin) })
}

// clears reports whether the log shows that a write near the culprit's did not do it.
func clears(rival, culprit *record, margin float64) bool {
	switch {
	case rival.matters():
		return false
	case rival.request.Code == http.StatusNotFound:
		return true
	case rival.request.Object == nil || culprit.request.Object == nil:
		return false
	}
	// A no-op returns the version of the write before it, so only time tells the two apart.
	return rival.request.Object.Version != culprit.request.Object.Version || rival.at > culprit.at+margin
}

func secondsOf(t event.Time) float64 { return t.Sub(At(0)).Seconds() }

// story tells a failed history by the servers' clocks, leaving out the middle of each stretch of like lines.
func (tr *trial) story() string {
	var b strings.Builder
	fmt.Fprintf(&b, "faults %q", tr.faults)
	for _, s := range tr.servers {
		fmt.Fprintf(&b, "; %s is %.2f ahead, lags %.2f %.2f", s.name, s.skew, s.lag[RoleRef], s.lag[BindingRef])
	}
	arrives := map[*record]float64{}
	for _, d := range slices.Backward(tr.deliveries) {
		if arrives[d.record] = d.at; d.record == nil {
			fmt.Fprintf(&b, "; hole or dump at %.2f", d.at)
		}
	}
	records := slices.DeleteFunc(slices.Clone(tr.records), func(r *record) bool { return r.request == nil })
	like := func(i, j int) bool {
		return j >= 0 && j < len(records) && records[i].deed == records[j].deed && records[i].request.Code == records[j].request.Code
	}
	for i, r := range records {
		if q := r.request; !like(i, i-1) || !like(i, i+1) {
			fmt.Fprintf(&b, "\n%7.2f-%.2f %s %s %s %d %s", secondsOf(q.Received), secondsOf(r.stamp()), r.server.name, event.ShortUser(q.User), q.Resource, q.Code, r.deed)
			if q.Object != nil {
				fmt.Fprint(&b, " v", q.Object.Version)
			}
			if at, comes := arrives[r]; !comes {
				b.WriteString(" LOST")
			} else if at > r.answered {
				fmt.Fprintf(&b, " (comes at %.2f)", at)
			}
		}
	}
	return b.String()
}
