package finding

import (
	"cmp"
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// episode is the symptoms of one cause that overlap in time: one finding.
type episode struct {
	// symptoms begin with the one that tells the story.
	symptoms []*symptom.Symptom
	state    verdict.State
	start    event.Time
	// end is how the last symptom ended, once all have.
	end *evidence.Remark
	// was is the finding's entry from the last judgement, or nil.
	was *entry
	id  string
}

// episodesOf groups symptoms by cause and time, earliest first.
func episodesOf(symptoms []*symptom.Symptom) []*episode {
	type cause struct {
		symptom.Key
		verdict.CauseType
		actor  string
		latent bool
	}
	for _, s := range symptoms {
		if s.Joins != nil && s.Joins.Run == nil && s.Lasting {
			s.Joins.Lasting = true // Denials that last show that the absence did.
		}
	}
	symptoms = slices.DeleteFunc(symptoms, func(s *symptom.Symptom) bool { return s.Over() })
	slices.SortStableFunc(symptoms, func(a, b *symptom.Symptom) int { return cmp.Compare(a.Start, b.Start) })
	groups := map[cause][]*symptom.Symptom{}
	var order []cause
	for _, s := range symptoms {
		key := cause{s.Key, s.Cause.Type, s.Cause.Actor, s.Latent}
		if groups[key] == nil {
			order = append(order, key)
		}
		groups[key] = append(groups[key], s)
	}
	var episodes []*episode
	for _, key := range order {
		episodes = append(episodes, splitByTime(groups[key])...)
	}
	slices.SortStableFunc(episodes, func(a, b *episode) int { return cmp.Compare(a.start, b.start) })
	return episodes
}

// splitByTime builds episodes from the lasting symptoms, then finds the others their place.
func splitByTime(symptoms []*symptom.Symptom) []*episode {
	var episodes []*episode
	var current *episode
	for _, s := range symptoms {
		if !s.Lasting {
			continue
		}
		if current == nil || current.end != nil && s.Start > current.end.Time {
			current = &episode{state: verdict.Resolved, start: s.Start, end: s.End}
			episodes = append(episodes, current)
		}
		current.symptoms = append(current.symptoms, s)
		if s.End == nil {
			current.state, current.end = verdict.Open, nil
		} else if current.end != nil && s.End.Compare(current.end.Cite) > 0 {
			current.end = s.End
		}
	}
	for _, s := range symptoms {
		if s.Lasting || current.outlasts(s) {
			continue
		}
		if current == nil || current.end != nil {
			current = &episode{state: verdict.Pending, start: s.Start}
			episodes = append(episodes, current)
		}
		if current.symptoms = append(current.symptoms, s); s.Latent {
			current.state = verdict.Latent
		}
	}
	for _, e := range episodes {
		slices.SortStableFunc(e.symptoms, compareLeads)
	}
	return episodes
}

// outlasts reports whether a denial that was not tried again is over, because the rest of its episode is.
// Left over, one that began first would take the episode's id.
func (e *episode) outlasts(s *symptom.Symptom) bool {
	return e != nil && e.end != nil && s.Run != nil && s.Last <= e.end.Time
}

func compareLeads(a, b *symptom.Symptom) int {
	telling := func(s *symptom.Symptom) bool { return s.Run != nil && s.Run.Permission.Verb != "watch" }
	return cmp.Or(
		evidence.TrueFirst(a.Joins == nil, b.Joins == nil),
		evidence.TrueFirst(a.End == nil, b.End == nil),
		evidence.TrueFirst(a.Object.Kind.IsBinding(), b.Object.Kind.IsBinding()),
		evidence.TrueFirst(telling(a), telling(b)),
		facts.CompareRefs(a.Object, b.Object),
	)
}

// current lists the symptoms that make up the finding now: of an open one, those that go on.
func (e *episode) current() []*symptom.Symptom {
	return slices.DeleteFunc(slices.Clone(e.symptoms), func(s *symptom.Symptom) bool { return e.end == nil && s.End != nil })
}

// about returns the symptom whose subject is the finding's: whoever is refused, the plan's own account first.
func (e *episode) about() *symptom.Symptom {
	lead := e.symptoms[0]
	refused := slices.IndexFunc(e.symptoms, func(s *symptom.Symptom) bool { return s.Run != nil })
	if refused < 0 || slices.ContainsFunc(e.symptoms, func(s *symptom.Symptom) bool { return s.Run != nil && s.Subject == lead.Subject }) {
		return lead
	}
	return e.symptoms[refused]
}

// awaitsBacklog reports whether unread input could undo the episode: only an object's
// absence makes it lasting, or denials whose account an audit log is yet to name.
func (e *episode) awaitsBacklog() bool {
	return !slices.ContainsFunc(e.symptoms, func(s *symptom.Symptom) bool { return s.Run != nil && s.Lasting && s.Subject != "" })
}

func (e *episode) wasOpen() bool { return e.was != nil && e.was.State == verdict.Open }

func (e *episode) span() facts.Span {
	if e.end == nil {
		return facts.Span{First: e.start, Last: event.AfterLogs}
	}
	return facts.Span{First: e.start, Last: e.end.Time}
}
