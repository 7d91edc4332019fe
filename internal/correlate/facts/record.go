package facts

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"analyzerd/internal/event"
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

// Records copies the store, in the order in which Load takes it. The copy shares
// only what never changes, so it can be encoded while the store moves on.
func (s *Store) Records() []Record {
	totals := s.Totals
	totals.Coverage = s.Coverage.clone()
	records := make([]Record, 0, 1+len(s.plans)+len(s.listings)+s.lives.len()+s.busyLives.len()+s.tracks.len()+s.admissions.len()+s.sweeps.len()+s.sources.len()+s.clients.len())
	records = append(records, Record{Totals: &totals})
	for _, plan := range s.Plans() {
		records = append(records, Record{Plan: new(*plan)})
	}
	for _, listing := range slices.SortedFunc(maps.Values(s.listings), func(a, b *Listing) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace))
	}) {
		records = append(records, Record{Listing: listing})
	}
	for life := range s.Lives() {
		records = append(records, Record{Life: life.share()})
	}
	for track := range s.Tracks() {
		records = append(records, Record{Track: track.share()})
	}
	for sweep := range s.sweeps.all() {
		records = append(records, Record{Sweep: new(*sweep)})
	}
	for source := range s.sources.all() {
		records = append(records, Record{Source: new(*source)})
	}
	for client := range s.Clients() {
		saved := *client
		saved.Recent = slices.Clone(client.Recent)
		records = append(records, Record{Client: &saved})
	}
	for _, entry := range s.journal {
		records = append(records, Record{Entry: entry})
	}
	return records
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
		s.listings[listingKey{r.Listing.Kind, r.Listing.Namespace}] = r.Listing
	case r.Life != nil && (r.Life.Document == nil || s.reads(r.Life.Document)):
		s.livesOf(r.Life.Ref.Kind).add(refDigest(r.Life.Ref), r.Life)
	case r.Track != nil && !slices.ContainsFunc(slices.Concat(r.Track.Denied, r.Track.Logged), func(m Mark) bool { return m.Refusal == nil }):
		shareGrants(r.Track.own().Allowed)
		s.tracksOf(&r.Track.Key).add(r.Track.Key.digest(), r.Track)
	case r.Sweep != nil:
		s.addSweep(r.Sweep)
	case r.Client != nil && r.Client.Key != nil:
		s.addClient(r.Client)
	case r.Entry != nil:
		s.addEntry(r.Entry)
	case r.Source != nil:
		s.sources.add(r.Source.Name, r.Source)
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

// shareGrants undoes the copies that decoding makes, which would double a track's size.
func shareGrants(marks []Mark) {
	var last *event.Grant
	for i := range marks {
		if i > 0 && marks[i].Place.Source == marks[i-1].Place.Source {
			marks[i].Place.Source = marks[i-1].Place.Source
		}
		if i > 0 && marks[i].Node == marks[i-1].Node {
			marks[i].Node = marks[i-1].Node
		}
		if sameGrant(last, marks[i].Grant) {
			marks[i].Grant = last
		}
		last = marks[i].Grant
	}
}
