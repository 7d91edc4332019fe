package facts

import (
	"time"

	"analyzerd/internal/event"
)

// Expire drops the denials that had stopped before a horizon, and the records of what was gone by then.
func (s *Store) Expire(horizon event.Time) {
	const leastStep = time.Hour // Finding what is gone takes a look at every record.
	s.expireDenials(&s.refused, horizon.Add(-s.ResolveAfter))
	s.expireDenials(&s.admissions, horizon.Add(-s.ResolveAfter))
	if horizon.Sub(s.expired) >= leastStep {
		s.expired = horizon
		s.expireObjects(horizon, s.expireUsers(horizon))
	}
}

func (s *Store) expireDenials(tracks *table[digest, Track], before event.Time) {
	for id, track := range tracks.all() {
		if track.Refused() && track.lastRefusal() < before && !s.Pins[id] {
			tracks.remove(id)
			s.keepUseSinceDenials(id, track)
		}
	}
}

// expireUsers drops the tracks and clients of the accounts that are gone, and returns what allowed the others' last requests.
func (s *Store) expireUsers(horizon event.Time) map[*event.Grant]bool {
	inUse := map[*event.Grant]bool{}
	stays := func(id digest, user string, used event.Time, grant *event.Grant) bool {
		if used <= horizon && !s.Pins.has(id) && s.userGone(user, used, horizon) {
			return false
		}
		inUse[grant] = true
		return true
	}
	for id, track := range s.idle.all() {
		if used, grant := track.LastUse(); !stays(id, track.User(), used, grant) {
			s.idle.remove(id)
		}
	}
	for id, track := range s.active.all() {
		if use := track.LastUse(); use != nil && !stays(id, track.Key.User, use.Time, use.Grant) {
			s.active.remove(id)
		}
	}
	for _, track := range s.refused.all() {
		for i := range track.Allowed {
			inUse[track.Allowed[i].Grant] = true
		}
	}
	for id, client := range s.clients.all() {
		if !stays(id, client.Key.User, client.Last.Time, nil) {
			s.clients.remove(id)
			s.forgetClient(id, client)
		}
	}
	delete(inUse, nil)
	return inUse
}

// expireObjects keeps the end of a grant that was in use: a job that runs once a month is yet to be refused.
func (s *Store) expireObjects(horizon event.Time, inUse map[*event.Grant]bool) {
	kept := Pins{}
	for grant := range inUse {
		for _, ref := range [...]event.Ref{grant.Binding, grant.Role, {Kind: event.Namespace, Name: grant.Binding.Namespace}} {
			kept.Object(ref)
		}
	}
	var gone []*Life
	for life := range s.Lives() {
		if life.newest() > horizon || !life.goneBy(0, horizon) && !s.namespaceGone(life.Ref.Namespace, life.newest(), horizon) {
			continue
		}
		if id := refDigest(life.Ref); !kept.has(id) && s.lifeWorth(id, life) != vital {
			gone = append(gone, life)
		}
	}
	for _, life := range gone {
		s.livesOf(life.Ref.Kind).remove(refDigest(life.Ref))
		s.forgetWrites(life)
	}
}
