package facts

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"analyzerd/internal/event"
)

// Options are the settings that decide what a Store keeps.
type Options struct {
	Grace, ResolveAfter time.Duration
	Subjects            event.Subjects
	Capacity            int
	// JournalSize is the most entries of the journal; 0 keeps none.
	JournalSize int
	Read        Reader
}

// Totals are the parts of a Store that are not tables.
type Totals struct {
	Coverage     Coverage  `json:"coverage"`
	Forgotten    Forgotten `json:"forgotten,omitzero"`
	Evictions    int64     `json:"evictions,omitempty"`
	PlansRefused int64     `json:"plansRefused,omitempty"`
	// JournalDropped is the time of the newest entry that the journal has let go.
	JournalDropped event.Time `json:"journalDropped,omitempty"`
	// Newest is the newest time that any event stated, strays included. It only ages records.
	Newest event.Time `json:"newest,omitempty"`
}

// Store is everything that is known of one cluster. It is not safe for concurrent use.
type Store struct {
	Totals
	Options
	// Urgent is set by an event that is likely to begin or end a finding, and cleared by the reader.
	Urgent bool

	// Busy kinds have a table of their own, so that they cannot push RBAC out.
	lives, busyLives   *table[digest, Life]
	tracks, admissions *table[digest, Track]
	sweeps             *table[sweepKey, Sweep]
	sources            *table[string, Source]
	clients            *table[digest, Client]
	// callers spares most requests the digest of their client: a decoder gives a caller that repeats the same pointer.
	callers map[*event.Client]*Client
	// clientPods counts the clients in each pod.
	clientPods map[event.Ref]int
	journal    []*Entry
	listings   map[listingKey]*Listing
	plans      map[event.Ref]*Plan
	// needed counts, for each object, the plans that rest on it; needs is their sum.
	needed map[event.Ref]int
	needs  int
}

// New returns an empty store.
func New(options Options) *Store {
	s := &Store{
		Totals:   Totals{Coverage: newCoverage()},
		Options:  options,
		listings: map[listingKey]*Listing{}, plans: map[event.Ref]*Plan{}, needed: map[event.Ref]int{}, clientPods: map[event.Ref]int{},
	}
	s.lives = newTable[digest](s.Capacity, s.lifeWorth, s.forgetLife)
	s.busyLives = newTable[digest](s.Capacity/4, s.lifeWorth, s.forgetLife)
	s.tracks = newTable[digest](s.Capacity, s.trackWorth, s.forgetTrack)
	s.admissions = newTable[digest](s.Capacity/10, s.trackWorth, s.forgetTrack)
	s.sweeps = newTable[sweepKey](s.Capacity/10, sweepWorth, s.forgetSweep)
	s.clients = newTable[digest](s.Capacity/2, s.clientWorth, s.forgetClient)
	s.sources = newTable[string](mostSources, sourceWorth, func(*Source) {})
	return s
}

func (s *Store) lifeWorth(life *Life) worth {
	switch {
	case life.Cited || s.needed[life.Ref] > 0:
		return vital
	case life.Suspected:
		return telling
	case life.Look != nil && life.Look.Op == Sighted:
		return useful
	}
	return expendable
}

func (s *Store) trackWorth(track *Track) worth {
	lasts := func(marks []Mark) bool { return len(marks) > 1 && lastTime(marks).Sub(marks[0].Time) >= s.Grace }
	account, _ := event.AccountOf(track.Key.User)
	switch {
	case track.Cited:
		return vital
	case lasts(track.Denied) || lasts(track.Logged):
		return telling
	case track.Refused() && s.Newest.Sub(track.lastRefusal()) < s.ResolveAfter, !track.Key.Admission && s.needed[account] > 0:
		return useful
	}
	return expendable
}

func sweepWorth(sweep *Sweep) worth {
	if sweep.Kind.IsRBAC() {
		return telling
	}
	return expendable
}

func sourceWorth(source *Source) worth {
	if source.Content != event.PodLog || source.Broken != nil {
		return telling
	}
	return expendable
}

func (s *Store) livesOf(kind event.Kind) *table[digest, Life] {
	if kind.HasBody() || kind == event.Namespace {
		return s.lives
	}
	return s.busyLives
}

// liveOn returns the record of an object, new if need be, as recently used.
func (s *Store) liveOn(ref event.Ref) *Life {
	lives, id := s.livesOf(ref.Kind), refDigest(ref)
	life := lives.use(id)
	if life == nil {
		life = lives.vacant()
		*life = Life{Ref: ref, Changes: emptied(life.Changes, life.shared)}
		if ref.Kind.IsRBAC() {
			life.Evicted = s.Forgotten.Grants
		}
		lives.add(id, life)
	}
	return life.own()
}

func (s *Store) tracksOf(key *TrackKey) *table[digest, Track] {
	if key.Admission {
		return s.admissions
	}
	return s.tracks
}

func (s *Store) trackOn(key *TrackKey) *Track {
	tracks, id := s.tracksOf(key), key.digest()
	track := tracks.use(id)
	if track == nil {
		track = tracks.vacant()
		*track = Track{Key: *key, Allowed: emptied(track.Allowed, track.shared)}
		tracks.add(id, track)
	}
	return track.own()
}

// Life returns what is known of an object, or nil.
func (s *Store) Life(ref event.Ref) *Life { return s.livesOf(ref.Kind).peek(refDigest(ref)) }

// Lives yields every object's record, in no particular order.
func (s *Store) Lives() iter.Seq[*Life] { return both(s.lives.all(), s.busyLives.all()) }

// Tracks yields every track, in no particular order.
func (s *Store) Tracks() iter.Seq[*Track] { return both(s.tracks.all(), s.admissions.all()) }

// Sources lists the most recent sources by name.
func (s *Store) Sources() []*Source {
	return slices.SortedFunc(s.sources.all(), func(a, b *Source) int { return cmp.Compare(a.Name, b.Name) })
}

// Pin keeps these records, and no others, from being evicted.
func (s *Store) Pin(objects []event.Ref, tracks []*Track) {
	for life := range s.Lives() {
		life.Cited = false
	}
	for track := range s.Tracks() {
		track.Cited = false
	}
	for _, ref := range objects {
		if life := s.Life(ref); life != nil {
			life.Cited = true
		}
	}
	for _, track := range tracks {
		track.Cited = true
	}
}

// ForgetDenials drops the denials of the tracks that have had none since a time.
func (s *Store) ForgetDenials(before event.Time) {
	for track := range s.Tracks() {
		if track.lastRefusal() < before {
			track.Denied, track.Logged = nil, nil
		}
	}
}

func both[V any](first, second iter.Seq[V]) iter.Seq[V] {
	return func(yield func(V) bool) {
		for _, seq := range [...]iter.Seq[V]{first, second} {
			for value := range seq {
				if !yield(value) {
					return
				}
			}
		}
	}
}
