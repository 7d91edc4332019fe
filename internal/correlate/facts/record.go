package facts

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"
)

// Record is one piece of a saved store. Exactly one of its pointers is set.
type Record struct {
	Totals  *Totals  `json:"totals,omitempty"`
	Plan    *Plan    `json:"plan,omitempty"`
	Listing *Listing `json:"listing,omitempty"`
	Life    *Life    `json:"life,omitempty"`
	Track   *Track   `json:"track,omitempty"`
	Sweep   *Sweep   `json:"sweep,omitempty"`
	Source  *Source  `json:"source,omitempty"`
	Client  *Client  `json:"client,omitempty"`
	Entry   *Entry   `json:"entry,omitempty"`
}

// Len is the number of records that Save writes.
func (s *Store) Len() int {
	return 1 + len(s.plans) + len(s.listings.read) + s.lives.len() + s.busyLives.len() + s.idle.len() + s.active.len() + s.refused.len() +
		s.admissions.len() + s.sweeps.len() + s.sources.len() + s.clients.len() + len(s.journal)
}

// Save gives write each record, in the order in which Load takes them, until that fails. Write must not keep a record.
func (s *Store) Save(write func(*Record) error) (err error) {
	var record Record
	save := func(r Record) {
		if record = r; err == nil {
			err = write(&record)
		}
	}
	save(Record{Totals: &s.Totals})
	for _, plan := range s.Plans() {
		save(Record{Plan: plan})
	}
	for _, listing := range slices.SortedFunc(maps.Values(s.listings.read), func(a, b *Listing) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace))
	}) {
		save(Record{Listing: listing})
	}
	var life Life
	for _, lives := range [...]*table[digest, Life]{&s.lives, &s.busyLives} {
		for id, l := range lives.oldestFirst() {
			life = *l
			life.Cited = s.Pins.has(id)
			save(Record{Life: &life})
		}
	}
	var track Track
	for id, t := range s.idle.oldestFirst() {
		track = t.unpack()
		track.Cited = s.Pins.has(id)
		save(Record{Track: &track})
	}
	for _, tracks := range [...]*table[digest, Track]{&s.active, &s.refused, &s.admissions} {
		for id, t := range tracks.oldestFirst() {
			track = *t
			track.Cited = s.Pins.has(id)
			save(Record{Track: &track})
		}
	}
	for _, sweep := range s.sweeps.oldestFirst() {
		save(Record{Sweep: sweep})
	}
	for _, source := range s.sources.oldestFirst() {
		save(Record{Source: source})
	}
	for _, client := range s.clients.oldestFirst() {
		save(Record{Client: client})
	}
	for _, entry := range s.journal {
		save(Record{Entry: entry})
	}
	return err
}

var errIncomplete = errors.New("a record lacks a part that it must have")

// Load adds a saved record to the store, which takes it over.
func (s *Store) Load(r Record) error {
	switch {
	case r.Totals != nil:
		return s.loadTotals(r.Totals)
	case r.Plan != nil && s.reads(&r.Plan.Document):
		r.Plan.reading, _ = s.Read(r.Plan.Newest.Object)
		s.plans[r.Plan.Ref()] = r.Plan
		s.count(r.Plan.reading.Needs, +1)
	case r.Listing != nil:
		s.listings.write()[listingKey{r.Listing.Kind, r.Listing.Namespace}] = r.Listing
	case r.Life != nil && (r.Life.Document == nil || s.reads(r.Life.Document)):
		if r.Life.Cited {
			s.Pins.Object(r.Life.Ref)
		}
		s.livesOf(r.Life.Ref.Kind).add(refDigest(r.Life.Ref), *r.Life)
	case r.Track != nil && !slices.ContainsFunc(slices.Concat(r.Track.Denied, r.Track.Logged), func(m Mark) bool { return m.Refusal == nil }):
		s.loadTrack(r.Track)
	case r.Sweep != nil:
		s.addSweep(*r.Sweep)
	case r.Client != nil && r.Client.Key != nil:
		s.addClient(*r.Client)
	case r.Entry != nil:
		s.addEntry(r.Entry)
	case r.Source != nil:
		s.sources.add(r.Source.Name, *r.Source)
	default:
		return errIncomplete
	}
	return nil
}

func (s *Store) reads(document *Document) (known bool) {
	if object := document.Newest.Object; object != nil {
		_, known = s.Read(object)
	}
	return known
}

func (s *Store) loadTotals(totals *Totals) error {
	saved, fresh := totals.Coverage, newCoverage()
	if slices.Contains(slices.Collect(maps.Values(saved.Servers)), nil) {
		return errIncomplete
	}
	maps.Copy(fresh.Records, saved.Records)
	maps.Copy(fresh.Servers, saved.Servers)
	maps.Copy(fresh.Notices, saved.Notices)
	maps.Copy(fresh.Policy.Written, saved.Policy.Written)
	saved.Records, saved.Servers, saved.Notices, saved.Policy.Written = fresh.Records, fresh.Servers, fresh.Notices, fresh.Policy.Written
	s.Totals = *totals
	s.Coverage = saved
	return nil
}

// loadTrack undoes the copies that decoding makes, which would double a track's size.
func (s *Store) loadTrack(track *Track) {
	if track.Cited {
		s.Pins.Track(track, true)
	}
	if track.Client != nil {
		track.Client = s.pools.clients.of(*track.Client, s.Capacity)
	}
	for _, marks := range [...][]Mark{track.Allowed, track.Denied, track.Logged} {
		for i := range marks {
			m := &marks[i]
			if m.Grant != nil {
				m.Grant = s.pools.grants.of(*m.Grant, s.Capacity)
			}
			if i > 0 && reflect.DeepEqual(m.Refusal, marks[i-1].Refusal) {
				m.Refusal = marks[i-1].Refusal
			}
			where := s.pools.settings.of(setting{source: m.Place.Source, node: m.Node}, s.Capacity)
			m.Place.Source, m.Node = where.source, where.node
		}
	}
	if track.Refused() || track.Key.Admission {
		s.denialsOf(&track.Key).add(track.Key.digest(), *track)
	} else {
		s.active.add(track.Key.digest(), *track)
	}
}
