package facts

import (
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// Listing is the newest promise that all objects of a kind, in a namespace or everywhere, were sighted.
type Listing struct {
	Cite
	event.Listing
}

type listingKey struct {
	kind      event.Kind
	namespace string
}

// Lacks reports whether the listing shows the object absent. Its life may be nil.
func (l *Listing) Lacks(life *Life) bool {
	return life == nil || life.Look == nil || life.Look.Op == Gone || life.Look.Time < l.Since
}

// Listing returns the newest listing that covers a kind in a namespace, or nil.
func (s *Store) Listing(kind event.Kind, namespace string) *Listing {
	everywhere, here := s.listings.read[listingKey{kind, ""}], s.listings.read[listingKey{kind, namespace}]
	if everywhere == nil || here != nil && here.Time > everywhere.Time {
		return here
	}
	return everywhere
}

// sawFullList reports whether the full list that a watch builds on came here. A consumer
// that joins a topic late hears the watch's listings without it.
func (s *Store) sawFullList(listing *Listing) bool {
	source := s.sources.use(listing.Place.Source)
	return source != nil && source.Span.First > 0 && source.Span.First <= listing.Since.Add(tolerance.FullList)
}

func (s *Store) noteListing(listing *Listing) {
	if listing.Watched && !s.sawFullList(listing) {
		return
	}
	key := listingKey{listing.Kind, listing.Namespace}
	old := s.listings.read[key]
	if old == nil && len(s.listings.read) >= s.Capacity || old != nil && old.Compare(listing.Cite) > 0 {
		return
	}
	s.listings.write()[key] = listing
	s.Urgent = s.Urgent || old == nil || old.Since != listing.Since
	if !listing.Time.Known() {
		return
	}
	// The next listing replaces this one, so write down since when claimed objects are absent.
	for ref := range s.needed.read {
		if ref.Kind != listing.Kind || listing.Namespace != "" && ref.Namespace != listing.Namespace {
			continue
		}
		life := s.Life(ref)
		alreadyGone := life != nil && life.Look != nil && life.Look.Op == Gone && listing.Watched
		if listing.Lacks(life) && !alreadyGone && (life == nil || life.Look == nil || life.Look.Time < listing.Time) {
			s.liveOn(ref).look(Change{Cite: listing.Cite, Op: Gone, Watched: listing.Watched})
			s.Urgent = true
		}
	}
}
