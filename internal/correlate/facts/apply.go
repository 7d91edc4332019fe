package facts

import (
	"slices"

	"analyzerd/internal/event"
)

// Apply merges one event into the facts.
func (s *Store) Apply(e *event.Event) {
	cite := Cite{Time: e.Time, Place: e.Place}
	if e.Time.Known() {
		s.Newest = max(s.Newest, e.Time)
	}
	switch {
	case e.Request != nil:
		cite.AuditID = e.Request.AuditID
		if e.Request.LoadsAuthorizer() && e.Request.Succeeded() {
			s.Coverage.server(e.Node).noteLoad(e.Time)
		}
		if e.Request.Resource == "pods" {
			s.notePodDeletion(cite, e.Request)
		}
		s.noteAnswer(cite, e.Node, e.Request)
		s.noteObjectRequest(cite, e.Node, e.Request)
	case e.Tally != nil:
		s.noteTally(e)
	case e.Logged != nil:
		s.noteLogged(cite, *e.Logged)
	case e.Work != nil:
		s.noteWork(cite, e.Work)
	case e.Sighting != nil && e.Sighting.Object != nil:
		s.noteSighting(cite, e.Sighting)
	case e.Listing != nil:
		s.noteListing(&Listing{Cite: cite, Listing: *e.Listing})
	case e.Hole != nil:
		s.noteHole(e)
		s.Urgent = true
	case e.Heartbeat != nil && e.Heartbeat.APIServer:
		server := s.Coverage.server(e.Node)
		server.Beats = s.capSpans(server.Beats.Add(spanOf(e.Heartbeat.First, e.Time), event.MaxSilence))
	case e.Notice != nil:
		s.Urgent = s.Urgent || s.Coverage.Notices[e.Notice.Key].Partial != e.Notice.Partial
		s.Coverage.notice(*e.Notice)
	}
}

func (s *Store) noteSighting(cite Cite, sighting *event.Sighting) {
	object, change := sighting.Object, Change{Cite: cite, Op: Sighted, Watched: sighting.Watched}
	if reading, _ := s.Read(object); reading.Copy {
		return
	}
	if sighting.Rendered {
		s.liveOn(object.Ref).Rendered = &Version{Cite: cite, Object: object}
		return
	}
	if s.needed.read[object.Ref] > 0 {
		life := s.Life(object.Ref)
		s.Urgent = s.Urgent || life == nil || life.Look == nil || sighting.Gone != (life.Look.Op == Gone) || object.Kind.HasBody()
	}
	if sighting.Gone {
		change.Op = Gone
		s.noteChange(object.Ref, change, nil)
		return
	}
	s.closeAbsence(object, cite)
	s.noteChange(object.Ref, change, object)
}

// closeAbsence writes down for how long a watch lacked an object that has now come. Until now the newest listing showed that.
func (s *Store) closeAbsence(object *event.Object, seen Cite) {
	listing := s.Listing(object.Kind, object.Namespace)
	if listing == nil || !listing.Watched || !object.Created.Known() {
		return
	}
	last := Change{Cite: listing.Cite, Op: Gone, Watched: true}
	last.Time = min(last.Time, object.Created-1, seen.Time-1)
	if life := s.Life(object.Ref); life != nil && life.Look != nil && life.Look.Op == Gone && life.Look.Watched && life.Look.Time < last.Time &&
		life.Last(0, event.AfterLogs, Sighted) == nil {
		s.liveOn(object.Ref).record(last)
	}
}

// noteChange adds to an object's life. The body may be nil.
func (s *Store) noteChange(ref event.Ref, change Change, body *event.Object) {
	life := s.liveOn(ref)
	if change.Body = body; body != nil {
		if body.Deleting > 0 && (life.Deleting == nil || body.Deleting > life.Deleting.Time) {
			life.Deleting = &Cite{Time: body.Deleting, Place: change.Place, AuditID: change.AuditID}
		}
		if reading, isDocument := s.Read(body); isDocument {
			s.noteDocument(life, Version{Cite: change.Cite, Object: body, Watched: change.Watched}, reading)
			if change.Body = nil; !change.Op.Audited() {
				change.Body = &event.Object{Ref: body.Ref, UID: body.UID, Version: body.Version, Created: body.Created}
			}
		}
	}
	if s.journalize(ref, life, change); change.Op.Audited() {
		life.record(change)
	} else {
		life.look(change)
	}
}

func (s *Store) noteDocument(life *Life, version Version, reading Reading) {
	switch {
	case reading.Needs != nil:
		s.notePlan(version, reading)
		s.Urgent = true
	case !reading.Copy:
		if life.Document == nil {
			life.Document = &Document{}
		}
		life.Document.note(version, reading.Reached)
	}
}

func spanOf(first, last event.Time) Span {
	if !first.Known() || !last.Known() {
		first = max(first, last)
		last = first
	}
	return Span{min(first, last), max(first, last)}
}

func (s *Store) source(e *event.Event, content event.Content) *Source {
	source := s.sources.use(e.Place.Source)
	if source == nil {
		source = s.sources.add(e.Place.Source, Source{Name: e.Place.Source, Content: content})
	}
	if content == event.AuditLog {
		source.Content, source.Node = content, e.Node
	}
	return source
}

func (s *Store) noteTally(e *event.Event) {
	tally, coverage := e.Tally, &s.Coverage
	coverage.Records[tally.Content] += tally.Records
	source := s.source(e, tally.Content)
	source.Records += tally.Records
	span := spanOf(tally.First, e.Time)
	if !span.Last.Known() {
		return
	}
	if source.Span.First == 0 {
		source.Span = span
	}
	source.Span = Span{min(source.Span.First, span.First), max(source.Span.Last, span.Last)}
	switch tally.Content {
	case event.AuditLog:
		server := coverage.server(e.Node)
		server.Spans = s.capSpans(server.Spans.Add(span, event.MaxSilence))
	case event.PodLog:
		spans := coverage.PodSpans.Add(span, event.MaxPodLogPause)
		coverage.PodSpans = spans[max(0, len(spans)-mostPodSpans):]
	}
}

// capSpans drops the oldest spans, but none that may witness a plan's pass.
func (s *Store) capSpans(spans Spans) Spans {
	if len(spans) <= mostSpans+len(s.plans)*2 {
		return spans
	}
	var passes Spans
	for _, plan := range s.plans {
		passes = passes.Add(plan.reading.Pass, 0)
	}
	recent := spans[len(spans)-mostSpans/2].First
	kept := slices.DeleteFunc(spans, func(span Span) bool {
		return span.Last < recent && !slices.ContainsFunc(passes, span.Overlaps)
	})
	return kept[max(0, len(kept)-mostSpans-len(s.plans)):]
}

func (s *Store) noteHole(e *event.Event) {
	hole := Hole{Span: spanOf(e.Hole.First, e.Time), Place: e.Place, Reason: e.Hole.Reason}
	s.Coverage.Unreadable += e.Hole.Unreadable
	source := s.source(e, e.Hole.Content)
	source.Unreadable += e.Hole.Unreadable
	if source.Broken == nil {
		source.Broken = &hole
	}
	if e.Hole.Content != event.AuditLog {
		return
	}
	if !hole.Last.Known() {
		hole.Span = Span{0, event.AfterLogs} // With no readable neighbour it could be anywhere.
	} else if !e.Hole.First.Known() && e.Hole.Unreadable == 0 {
		hole.First = 0 // Broken records lie beside their neighbour; of those that never arrived there may be any number.
	}
	s.Coverage.server(e.Node).addHole(hole)
}
