package facts

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"analyzerd/internal/event"
)

// Options are the settings that decide what a Store keeps.
type Options struct {
	Grace, ResolveAfter time.Duration
	Subjects            event.Subjects
	Size
	Read Reader
}

// Size bounds a Store.
type Size struct {
	// Capacity is the most objects. The caps on denials, plans and findings are fractions of it.
	Capacity int
	// Permissions is the most permissions in use.
	Permissions int
	// JournalSize is the most entries of the journal; 0 keeps none.
	JournalSize int
}

// Totals are the parts of a Store that are not tables.
type Totals struct {
	Coverage  Coverage  `json:"coverage"`
	Forgotten Forgotten `json:"forgotten,omitzero"`
	Evictions int64     `json:"evictions,omitempty"`
	// Losses counts the evictions of records that were still of use.
	Losses       int64 `json:"losses,omitempty"`
	PlansRefused int64 `json:"plansRefused,omitempty"`
	// JournalDropped is the time of the newest entry that the journal has let go.
	JournalDropped event.Time `json:"journalDropped,omitempty"`
	// Newest is the newest time that any event stated, strays included. It only ages records.
	Newest event.Time `json:"newest,omitempty"`
}

// Store is everything that is known of one cluster. It is not safe for concurrent use, but its Copy is apart from it.
type Store struct {
	Totals
	Options
	// Urgent is set by an event that is likely to begin or end a finding, and cleared by the reader.
	Urgent bool
	// Pins are replaced whole, and never changed once the store has been copied.
	Pins Pins

	// Busy kinds have a table of their own, so that they cannot push RBAC out.
	lives, busyLives table[digest, Life]
	// The track of a permission is refused if it holds a denial, and else active or idle.
	active, refused, admissions table[digest, Track]
	idle                        table[digest, IdleTrack]
	sweeps                      table[sweepKey, Sweep]
	sources                     table[string, Source]
	clients                     table[digest, Client]
	pools                       pools
	// callers spares most requests the digest of their client: a decoder gives a caller that repeats the same pointer.
	callers map[*event.Client]*Client
	// clientPods counts the clients in each pod.
	clientPods sharedMap[event.Ref, int]
	journal    []*Entry
	listings   sharedMap[listingKey, *Listing]
	plans      map[event.Ref]*Plan
	// needed counts, for each object, the plans that rest on it; needs is their sum.
	needed sharedMap[event.Ref, int]
	needs  int
	// bulk is the mean size of an object's record, over what the capacity allows for one.
	bulk float64
	// made counts the records of objects.
	made int
	// expired is the horizon up to which what is gone has been dropped.
	expired event.Time
}

// New returns an empty store.
func New(options Options) *Store {
	s := &Store{Totals: Totals{Coverage: newCoverage()}, Options: options, Pins: Pins{}, plans: map[event.Ref]*Plan{}}
	s.lives = table[digest, Life]{worth: s.lifeWorth, evicted: s.forgetLife, detach: (*Life).detach}
	s.busyLives = s.lives
	s.active = table[digest, Track]{worth: func(digest, *Track) worth { return expendable }, evicted: s.shelve, passing: true, detach: (*Track).detach}
	s.refused = table[digest, Track]{worth: s.trackWorth, evicted: s.forgetTrack, detach: (*Track).detach}
	s.admissions = s.refused
	s.admissions.passing = true
	s.idle = table[digest, IdleTrack]{worth: s.idleWorth, evicted: s.forgetIdle, weigh: func(t *IdleTrack) int { return 1 + t.unshared }}
	s.sweeps = table[sweepKey, Sweep]{worth: sweepWorth, evicted: s.forgetSweep}
	s.clients = table[digest, Client]{worth: s.clientWorth, evicted: s.forgetClient, detach: (*Client).detach}
	s.sources = table[string, Source]{worth: sourceWorth, evicted: func(string, *Source) {}}
	s.Resize(options.Size)
	return s
}

// Copy returns a store with the same facts, which another goroutine may use. The two share each record until one changes it.
func (s *Store) Copy() *Store {
	c := New(s.Options)
	c.Totals, c.Pins, c.needs, c.expired = s.Totals, s.Pins, s.needs, s.expired
	c.Coverage, c.journal, s.callers = s.Coverage.clone(), slices.Clone(s.journal), nil
	c.clientPods, c.listings, c.needed = s.clientPods.share(), s.listings.share(), s.needed.share()
	c.plans = maps.Clone(s.plans)
	for ref, plan := range s.plans {
		c.plans[ref] = new(*plan)
	}
	s.lives.shareWith(&c.lives)
	s.busyLives.shareWith(&c.busyLives)
	s.active.shareWith(&c.active)
	s.idle.shareWith(&c.idle)
	s.refused.shareWith(&c.refused)
	s.admissions.shareWith(&c.admissions)
	s.sweeps.shareWith(&c.sweeps)
	s.clients.shareWith(&c.clients)
	s.sources.shareWith(&c.sources)
	return c
}

func (s *Store) livesOf(kind event.Kind) *table[digest, Life] {
	if kind.HasBody() || kind == event.Namespace {
		return &s.lives
	}
	return &s.busyLives
}

// liveOn returns the record of an object, new if need be, to be changed.
func (s *Store) liveOn(ref event.Ref) *Life {
	lives, id := s.livesOf(ref.Kind), refDigest(ref)
	life := lives.use(id)
	if life == nil {
		if s.made++; s.made%(s.Capacity/8+1) == 0 {
			s.rebalance()
		}
		evicted := s.Forgotten.Grants
		if life = lives.add(id, Life{Ref: ref}); ref.Kind.IsRBAC() {
			life.Evicted = evicted
		}
	}
	return life
}

// denialsOf returns the table that has a key's track once that holds a denial.
func (s *Store) denialsOf(key *TrackKey) *table[digest, Track] {
	if key.Admission {
		return &s.admissions
	}
	return &s.refused
}

// trackOn returns the track of a request that went through, new if need be, to be changed.
func (s *Store) trackOn(key *TrackKey) *Track {
	if key.Admission {
		return s.refusedOn(key)
	}
	id := key.digest()
	if track := s.active.use(id); track != nil {
		return track
	}
	if track := s.refused.use(id); track != nil {
		return track
	}
	return s.active.add(id, s.wake(id, key))
}

// refusedOn is trackOn for a denial.
func (s *Store) refusedOn(key *TrackKey) *Track {
	tracks, id := s.denialsOf(key), key.digest()
	if track := tracks.use(id); track != nil {
		return track
	}
	if key.Admission {
		return tracks.add(id, Track{Key: *key})
	}
	if track := s.active.use(id); track != nil {
		s.active.remove(id)
		return tracks.add(id, *track)
	}
	return tracks.add(id, s.wake(id, key))
}

func (s *Store) wake(id digest, key *TrackKey) Track {
	idle := s.idle.peek(id)
	if idle == nil {
		return Track{Key: *key}
	}
	s.idle.remove(id)
	return idle.unpack()
}

// Life returns what is known of an object, or nil.
func (s *Store) Life(ref event.Ref) *Life { return s.livesOf(ref.Kind).peek(refDigest(ref)) }

// Lives yields every object's record, in no particular order.
func (s *Store) Lives() iter.Seq[*Life] { return valuesOf(&s.lives, &s.busyLives) }

// Tracks yields the tracks that are not idle, in no particular order.
func (s *Store) Tracks() iter.Seq[*Track] { return valuesOf(&s.active, &s.refused, &s.admissions) }

// Sources lists the most recent sources by name.
func (s *Store) Sources() []*Source {
	return slices.SortedFunc(valuesOf(&s.sources), func(a, b *Source) int { return cmp.Compare(a.Name, b.Name) })
}
