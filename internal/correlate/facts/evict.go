package facts

import (
	"slices"

	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// This file says which records go first when a table is full, and notes what went.

// Pins are the records that findings rest on, which are never evicted. The value says that such a finding is not resolved.
type Pins map[digest]bool

// Object pins an object's record.
func (p Pins) Object(ref event.Ref) {
	if ref.Name != "" {
		p[refDigest(ref)] = true
	}
}

// Track pins a track, for a finding that stands or is resolved.
func (p Pins) Track(track *Track, stands bool) {
	id := track.Key.digest()
	p[id] = p[id] || stands
}

// Stands reports whether a finding on the track was open or latent at the last judgement.
func (p Pins) Stands(track *Track) bool { return p[track.Key.digest()] }

// Reported reports whether the track had a finding at the last judgement, be it resolved.
func (p Pins) Reported(track *Track) bool { return p.has(track.Key.digest()) }

func (p Pins) has(id digest) bool {
	_, pinned := p[id]
	return pinned
}

// goneBy reports whether the object, and all in it if it is a namespace, is known to have gone between two times and not come back.
func (l *Life) goneBy(after, by event.Time) bool {
	last := l.Last(0, event.AfterLogs, Created, Sighted, Deleted, Emptied, Gone)
	return last != nil && last.Op != Created && last.Op != Sighted && last.Time >= after && last.Time <= by
}

func (s *Store) namespaceGone(name string, after, by event.Time) bool {
	return name != "" && s.Life(event.Ref{Kind: event.Namespace, Name: name}).goneBy(after, by)
}

// userGone reports whether a user's account went by a time, and took along what last used it at another.
func (s *Store) userGone(user string, used, by event.Time) bool {
	account, isAccount := event.AccountOf(user)
	after := used.Add(-tolerance.Lingering)
	return isAccount && (s.namespaceGone(account.Namespace, after, by) || s.Life(account).goneBy(after, by))
}

func (l *Life) newest() event.Time {
	if n := len(l.Changes); n > 0 {
		return l.Changes[n-1].Time
	}
	return 0
}

func (s *Store) lifeWorth(id digest, life *Life) worth {
	switch recent := s.Newest.Sub(life.newest()) < s.ResolveAfter; {
	case s.Pins.has(id) || s.needed.read[life.Ref] > 0:
		return vital
	case !recent && s.namespaceGone(life.Ref.Namespace, life.newest().Add(-tolerance.Lingering), event.AfterLogs):
		return spent
	case life.Suspected && (recent || life.goneBy(0, event.AfterLogs)):
		return telling
	case life.Suspected, life.Look != nil && life.Look.Op == Sighted:
		return useful
	}
	return expendable
}

func (s *Store) trackWorth(id digest, track *Track) worth {
	lasts := func(marks []Mark) bool { return len(marks) > 1 && lastTime(marks).Sub(marks[0].Time) >= s.Grace }
	lasting, lately := lasts(track.Denied) || lasts(track.Logged), s.Newest.Sub(track.lastRefusal()) < s.ResolveAfter
	switch {
	case s.Pins.has(id):
		return vital
	case !track.Refused():
		return spent
	case !track.StillRefused() || s.userGone(track.Key.User, track.lastRefusal(), event.AfterLogs):
		return expendable
	case lasting && lately:
		return telling
	case lasting || lately || len(track.Allowed) > 0:
		return useful
	}
	return expendable
}

func (s *Store) idleWorth(id digest, track *IdleTrack) worth {
	account, _ := event.AccountOf(track.User())
	switch used, _ := track.LastUse(); {
	case s.Pins.has(id):
		return vital
	case s.userGone(track.User(), used, event.AfterLogs):
		return spent
	case s.needed.read[account] > 0:
		return useful
	}
	return expendable
}

func sweepWorth(_ sweepKey, sweep *Sweep) worth {
	if sweep.Kind.IsRBAC() {
		return useful
	}
	return expendable
}

func sourceWorth(_ string, source *Source) worth {
	if source.Content != event.PodLog || source.Broken != nil {
		return useful
	}
	return expendable
}

// countEviction takes whether the record could still have explained a denial.
func (s *Store) countEviction(lost bool) {
	if s.Evictions++; lost {
		s.Losses++
	}
}

func (s *Store) forgetLife(_ digest, life *Life) {
	sighted := life.Look != nil && life.Look.Op == Sighted
	s.countEviction(life.Ref.Kind.IsRBAC() && (sighted || life.Suspected && s.Newest.Sub(life.newest()) < s.ResolveAfter))
	if s.forgetWrites(life); sighted {
		s.Forgotten.Sightings = max(s.Forgotten.Sightings, life.Look.Time)
	}
}

func (s *Store) forgetWrites(life *Life) {
	for i := range life.Changes {
		c := &life.Changes[i]
		if c.Op.Audited() {
			s.Forgotten.Writes = max(s.Forgotten.Writes, c.Time)
		}
		if c.Op.Writes() && life.Ref.Kind.IsRBAC() {
			s.Forgotten.Grants = max(s.Forgotten.Grants, c.Time, c.Still)
		}
		if (c.Op == Deleted || c.Op == Emptied) && !life.Ref.Kind.IsRBAC() {
			s.Forgotten.Removals = max(s.Forgotten.Removals, c.Time)
		}
	}
}

func (s *Store) forgetTrack(id digest, track *Track) {
	if !track.Refused() {
		return // A write that went through is only kept in case its refusal comes late.
	}
	s.countEviction(s.trackWorth(id, track) >= useful)
	s.Forgotten.Uses = max(s.Forgotten.Uses, s.keepUseSinceDenials(id, track))
}

// keepUseSinceDenials shelves what was allowed after a track's last denial, and returns the time of the newest use that it
// drops. Without the denials between, the earlier ones would seem to be of one unbroken stretch.
func (s *Store) keepUseSinceDenials(id digest, track *Track) event.Time {
	since := slices.IndexFunc(track.Allowed, func(m Mark) bool { return m.Time > track.lastRefusal() })
	if since < 0 || track.Key.Admission {
		return lastTime(track.Allowed)
	}
	rest := Track{Key: track.Key, Allowed: track.Allowed[since:], Names: track.Names, MoreNames: track.MoreNames, Client: track.Client}
	s.shelve(id, &rest)
	return 0
}

func (s *Store) forgetIdle(id digest, track *IdleTrack) {
	used, _ := track.LastUse()
	s.countEviction(s.idleWorth(id, track) > spent && s.Newest.Sub(used) <= tolerance.Nightly)
	s.Forgotten.Uses = max(s.Forgotten.Uses, used)
}

func (s *Store) forgetSweep(_ sweepKey, sweep *Sweep) {
	if s.Evictions++; sweep.Kind.IsRBAC() {
		s.Forgotten.Sweeps = max(s.Forgotten.Sweeps, sweep.Time)
	}
}
