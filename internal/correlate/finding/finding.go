// Package finding turns symptoms into findings: it groups them, and gives each its state, its id and its words.
package finding

import (
	"cmp"
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/event"
	"analyzerd/internal/fix"
	"analyzerd/internal/verdict"
)

// Memory is what one judgement leaves to the next.
type Memory struct {
	Ledger Ledger `json:"ledger,omitempty"`
	// Latent holds the findings that are or were latent, as last reported. Once a loss is mended, nothing else shows that it was one.
	Latent []verdict.Finding `json:"latent,omitempty"`
	// Horizon is the time before which resolved findings have expired.
	Horizon event.Time `json:"horizon,omitempty"`
}

// Result is what the symptoms come to.
type Result struct {
	Findings []verdict.Finding
	Limits   []string
	// Overflow counts the findings past the cap.
	Overflow int64
	// Pins are the records on which the findings that have opened rest.
	Pins facts.Pins
}

// Gather groups symptoms by cause, and remembers the ids that it gives out.
func (m *Memory) Gather(cluster string, v *evidence.View, symptoms []*symptom.Symptom) Result {
	result := Result{Pins: facts.Pins{}}
	episodes := slices.DeleteFunc(episodesOf(symptoms), func(e *episode) bool { return e.end != nil && e.end.Time < m.Horizon })
	m.Ledger.match(episodes)
	// A backlog may hold what undoes a loss.
	episodes = slices.DeleteFunc(episodes, func(e *episode) bool { return v.Behind && e.state == verdict.Latent && e.was == nil })
	for _, e := range episodes {
		if v.Behind && e.state == verdict.Open && e.awaitsBacklog() && !e.wasOpen() {
			e.state = verdict.Pending
		}
	}
	episodes = result.bound(episodes, v.Capacity)
	m.Ledger = m.Ledger.number(cluster, v, episodes)
	result.Findings = make([]verdict.Finding, len(episodes))
	for i, e := range episodes {
		result.Findings[i] = e.finding(cluster, v.Clock)
		for _, s := range e.symptoms {
			if s.End == nil {
				result.Limits = append(result.Limits, s.Limits...)
			}
			if e.state != verdict.Pending {
				result.pin(s, e.state != verdict.Resolved)
			}
		}
	}
	result.Findings = m.followLatent(v, result.Findings)
	return result
}

// bound caps the resolved episodes apart from the others, which they must not crowd out.
func (r *Result) bound(episodes []*episode, capacity int) []*episode {
	var standing, resolved []*episode
	for _, e := range episodes {
		// One that has just resolved is told once more, so that whoever heard of its opening hears that too.
		if e.state == verdict.Resolved && !e.wasOpen() {
			resolved = append(resolved, e)
		} else {
			standing = append(standing, e)
		}
	}
	if len(standing) <= capacity/10 && len(resolved) <= capacity/20 {
		return episodes
	}
	slices.SortStableFunc(standing, compareWorth)
	slices.SortStableFunc(resolved, func(a, b *episode) int { return cmp.Compare(b.end.Time, a.end.Time) })
	if r.Overflow = int64(max(0, len(standing)-capacity/10)); len(resolved) > capacity/20 {
		r.Limits = append(r.Limits, evidence.OlderResolved)
	}
	kept := slices.Concat(standing[:min(len(standing), capacity/10)], resolved[:min(len(resolved), capacity/20)])
	slices.SortStableFunc(kept, func(a, b *episode) int { return cmp.Compare(a.start, b.start) })
	return kept
}

func compareWorth(a, b *episode) int {
	first, lost := evidence.TrueFirst, func(e *episode) bool { return e.symptoms[0].Key.Kind != verdict.MissingPermission }
	return cmp.Or(first(a.wasOpen(), b.wasOpen()), first(a.state == verdict.Open, b.state == verdict.Open), first(lost(a), lost(b)))
}

func (r *Result) pin(s *symptom.Symptom, stands bool) {
	account, _ := event.AccountOf(s.Subject)
	for _, ref := range [...]event.Ref{s.Grant.Binding, s.Grant.Role, s.Cause.Object, account, {Kind: event.Namespace, Name: account.Namespace}} {
		r.Pins.Object(ref)
	}
	for _, ref := range s.Rests {
		r.Pins.Object(ref)
	}
	if s.Run != nil {
		r.Pins.Track(s.Run.Track, stands)
	}
}

func (e *episode) finding(cluster string, clock event.Time) verdict.Finding {
	lead := e.symptoms[0]
	f := verdict.Finding{
		ID: e.id, Kind: lead.Key.Kind, State: e.state, Cluster: cluster, Subject: e.about().Subject, Plan: lead.Key.Plan, Cause: lead.Cause, Mistake: lead.Mistake,
		Pod: lead.Key.Pod.String(), Objects: []event.Ref{}, Permissions: []event.Permission{},
	}
	account, _ := event.AccountOf(f.Subject)
	f.Namespace = cmp.Or(account.Namespace, f.Plan.Namespace, lead.Key.Pod.Namespace, lead.Key.Object.Namespace)
	for _, s := range e.current() {
		if s.Run == nil || s.Subject == f.Subject {
			add(&f, s)
		}
	}
	repair := &f.Repair
	repair.WasClusterWide = lead.Grant.Binding.Kind == event.ClusterRoleBinding && f.Kind != verdict.MissingPermission
	slices.SortFunc(f.Objects, facts.CompareRefs)
	slices.SortFunc(f.Permissions, facts.ComparePermissions)
	slices.SortFunc(repair.Restore, func(a, b event.Object) int { return facts.CompareRefs(a.Ref, b.Ref) })
	slices.Sort(repair.Watched)
	f.Objects, f.Permissions, repair.Watched = slices.Compact(f.Objects), slices.Compact(f.Permissions), slices.Compact(repair.Watched)
	repair.Restore, f.LostRules = slices.CompactFunc(repair.Restore, sameRef), fix.Merge(f.LostRules)
	e.date(&f, clock)
	f.Evidence, f.Chain, f.Summary = e.evidence(), chainOf(&f, lead.Grant), lead.Summary(&f)
	if f.Cause.Impersonator != "" {
		f.Summary += " The request came from " + event.ShortUser(f.Cause.Impersonator) + ", who impersonated that user."
	}
	if lead.Run == nil && len(f.Permissions) > 0 {
		f.Summary += " " + symptom.Cannot(&f) + " " + symptom.Permissions(f.Permissions) + "."
	}
	f.Story = verdict.StoryOf(&f)
	fix.Write(&f, lead.Advice)
	return f
}

func add(f *verdict.Finding, s *symptom.Symptom) {
	if s.Object.Name != "" {
		f.Objects = append(f.Objects, s.Object)
	}
	f.Objects, f.Permissions, f.LostRules = append(f.Objects, s.Lost...), append(f.Permissions, s.Permissions...), append(f.LostRules, s.LostRules...)
	to, more := &f.Repair, &s.Repair
	// A thousand symptoms of one loss all bring the same.
	if n := len(to.Restore) - len(more.Restore); len(more.Restore) == 0 || n < 0 || !slices.EqualFunc(to.Restore[n:], more.Restore, sameRef) {
		to.Restore, to.Gives = append(to.Restore, more.Restore...), append(to.Gives, more.Gives...)
	}
	to.Grant, to.Watched = append(to.Grant, more.Grant...), append(to.Watched, more.Watched...)
}

func sameRef(a, b event.Object) bool { return a.Ref == b.Ref }

// date sets a finding's times. A replayed dump has none, so it counts as the end of the logs.
func (e *episode) date(f *verdict.Finding, clock event.Time) {
	first, last := event.AfterLogs, event.Time(0)
	for _, s := range e.symptoms {
		for _, t := range [...]event.Time{s.Start, s.Last} {
			if t == event.AfterLogs && s.Run == nil {
				t = max(clock, s.Seen)
			}
			if t.Known() {
				first, last = min(first, t), max(last, t)
			}
		}
	}
	f.DumpOnly = !slices.ContainsFunc(e.symptoms, func(s *symptom.Symptom) bool { return s.Run != nil || !s.Dumped && s.Start != event.AfterLogs })
	if f.FirstSeen, f.LastSeen = first.UTC(), last.UTC(); e.end != nil {
		f.ResolvedAt = e.end.Time.UTC()
	}
}
