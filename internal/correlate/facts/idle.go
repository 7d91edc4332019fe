package facts

import (
	"hash/maphash"
	"iter"
	"slices"

	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// IdleTrack is a Track that holds no denial and has not been used lately, in a fifth of the room. It never changes.
// Most permissions in use are such, and most of what they say is the same as on the account's other tracks.
type IdleTrack struct {
	asker *asker
	// action is the permission without its namespace.
	action *event.Permission
	names  *usedNames
	uses   []use
	// unshared is the room, in tracks, of the account and the grants that it was the first to name.
	unshared int
}

type asker struct {
	user, namespace string
	client          *ClientKey
}

type usedNames struct {
	list []string
	more bool
}

// use is the Mark of an allowed request.
type use struct {
	time    event.Time
	line    int64
	auditID event.AuditID
	*setting
}

type setting struct {
	source, node, name  string
	grant               *event.Grant
	isOffset, continues bool
}

// pool keeps one copy of equal values. It starts again when full, which costs only some copies.
type pool[T comparable] struct {
	values map[uint64]*T
	made   int
}

func (p *pool[T]) of(value T, most int) *T {
	hash := maphash.Comparable(seed, value)
	if known := p.values[hash]; known != nil && *known == value {
		return known
	}
	if p.made++; p.values == nil || len(p.values) >= most {
		p.values = map[uint64]*T{}
	}
	kept := new(value)
	p.values[hash] = kept
	return kept
}

type pools struct {
	askers   pool[asker]
	actions  pool[event.Permission]
	settings pool[setting]
	grants   pool[event.Grant]
	clients  pool[ClientKey]
}

func (p *pools) made() int { return p.askers.made + 2*p.grants.made }

// shelve packs a track that holds no denial.
func (s *Store) shelve(id digest, track *Track) {
	if len(track.Allowed) == 0 {
		return
	}
	marks, action, most := track.Allowed, track.Key.Permission, s.Capacity
	if len(marks) > 2 {
		marks = s.compact(track, slices.Clone(marks), s.Newest.Add(-tolerance.Disorder))
	}
	action.Namespace = ""
	made := s.pools.made()
	idle := IdleTrack{
		asker:  s.pools.askers.of(asker{track.Key.User, track.Key.Namespace, track.Client}, most),
		action: s.pools.actions.of(action, most), uses: make([]use, len(marks)),
	}
	if track.Names != nil {
		idle.names = &usedNames{track.Names, track.MoreNames}
	}
	var grant *event.Grant
	for i := range marks {
		m := &marks[i]
		if m.Grant == nil {
			grant = nil
		} else if !sameGrant(grant, m.Grant) {
			grant = s.pools.grants.of(*m.Grant, most)
		}
		idle.uses[i] = use{m.Time, m.Place.Line, m.AuditID, s.pools.settings.of(setting{m.Place.Source, m.Node, m.Name, grant, m.Place.IsOffset, m.Continues}, most)}
	}
	idle.unshared = s.pools.made() - made
	s.idle.add(id, idle)
}

func (t *IdleTrack) unpack() Track {
	track := Track{Key: TrackKey{User: t.asker.user, Permission: t.Permission()}, Client: t.asker.client, Allowed: make([]Mark, len(t.uses))}
	if t.names != nil {
		track.Names, track.MoreNames = t.names.list, t.names.more
	}
	for i, u := range t.uses {
		place := event.Place{Source: u.source, Line: u.line, IsOffset: u.isOffset}
		track.Allowed[i] = Mark{Cite: Cite{u.time, place, u.auditID}, Node: u.node, Name: u.name, Grant: u.grant, Continues: u.continues}
	}
	return track
}

// Track returns a new copy in full.
func (t *IdleTrack) Track() *Track { return new(t.unpack()) }

// User is whose track it is.
func (t *IdleTrack) User() string { return t.asker.user }

// Permission is what was allowed.
func (t *IdleTrack) Permission() event.Permission {
	permission := *t.action
	permission.Namespace = t.asker.namespace
	return permission
}

// LastUse gives the time of the newest request, and what allowed it. The grant may be nil.
func (t *IdleTrack) LastUse() (event.Time, *event.Grant) {
	last := &t.uses[len(t.uses)-1]
	return last.time, last.grant
}

// Grants yields what allowed each request, or nil where the log does not say.
func (t *IdleTrack) Grants(yield func(*event.Grant) bool) {
	for i := range t.uses {
		if !yield(t.uses[i].grant) {
			return
		}
	}
}

// IdleTracks yields the packed tracks, in no particular order.
func (s *Store) IdleTracks() iter.Seq[*IdleTrack] { return valuesOf(&s.idle) }
