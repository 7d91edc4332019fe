package evidence

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/event"
)

// inUse is a track with an allowed request, in either of its forms. Most are idle, and no question touches them.
type inUse struct {
	full *facts.Track
	idle *facts.IdleTrack
}

func (u inUse) track() *facts.Track {
	if u.full != nil {
		return u.full
	}
	return u.idle.Track()
}

func (u inUse) user() string {
	if u.full != nil {
		return u.full.Key.User
	}
	return u.idle.User()
}

func (u inUse) permission() event.Permission {
	if u.full != nil {
		return u.full.Key.Permission
	}
	return u.idle.Permission()
}

func (u inUse) last() (event.Time, *event.Grant) {
	if u.full != nil {
		use := &u.full.Allowed[len(u.full.Allowed)-1]
		return use.Time, use.Grant
	}
	return u.idle.LastUse()
}

func compareUses(a, b inUse) int {
	if users := cmp.Compare(a.user(), b.user()); users != 0 {
		return users
	}
	return facts.ComparePermissions(a.permission(), b.permission())
}

func (v *View) allInUse(yield func(inUse) bool) {
	for track := range v.Tracks() {
		if len(track.Allowed) > 0 && !track.Key.Admission && !yield(inUse{full: track}) {
			return
		}
	}
	for track := range v.IdleTracks() {
		if !yield(inUse{idle: track}) {
			return
		}
	}
}

// useIndex finds tracks by the bindings and roles that allowed them.
type useIndex struct {
	// byGrant goes by pointer, which is quick, and tracks mostly share.
	byGrant map[*event.Grant][]inUse
	grants  map[event.Ref][]*event.Grant
}

func (v *View) indexUses() *useIndex {
	index := &useIndex{byGrant: map[*event.Grant][]inUse{}, grants: map[event.Ref][]*event.Grant{}}
	for u := range v.allInUse {
		if u.idle != nil {
			for grant := range u.idle.Grants {
				appendOnce(index.byGrant, grant, u)
			}
			continue
		}
		for i := range u.full.Allowed {
			appendOnce(index.byGrant, u.full.Allowed[i].Grant, u)
		}
	}
	delete(index.byGrant, nil)
	for grant := range index.byGrant {
		index.grants[grant.Binding] = append(index.grants[grant.Binding], grant)
		index.grants[grant.Role] = append(index.grants[grant.Role], grant)
	}
	return index
}

func appendOnce[K, V comparable](index map[K][]V, key K, value V) {
	if list := index[key]; len(list) == 0 || list[len(list)-1] != value {
		index[key] = append(list, value)
	}
}

func (v *View) usesOf(ref event.Ref) []inUse {
	return v.memo.usesOf.Of(ref, func() []inUse {
		var uses []inUse
		for _, grant := range v.uses().grants[ref] {
			uses = append(uses, v.uses().byGrant[grant]...)
		}
		slices.SortFunc(uses, compareUses)
		return slices.Compact(uses)
	})
}

// AllowedBy yields the tracks on which a binding or a role ever allowed a request, by user.
func (v *View) AllowedBy(ref event.Ref) iter.Seq[*facts.Track] {
	return func(yield func(*facts.Track) bool) {
		for _, u := range v.usesOf(ref) {
			if !yield(u.track()) {
				return
			}
		}
	}
}

// AllowedTo lists the tracks on which a user was ever allowed.
func (v *View) AllowedTo(user string) []*facts.Track {
	const mostUnpacked = 8192 // Questions come user by user, and all tracks in full would be most of the memory.
	if _, known := v.memo.allowedTo[user]; !known && v.memo.unpacked > mostUnpacked {
		v.memo.allowedTo, v.memo.unpacked = nil, 0
	}
	return v.memo.allowedTo.Of(user, func() []*facts.Track {
		var tracks []*facts.Track
		for _, u := range sorted(v.byUser()[user], compareUses) {
			tracks = append(tracks, u.track())
		}
		v.memo.unpacked += len(tracks)
		return tracks
	})
}

// AllowedAnywhere lists the tracks of a user's permission, whatever their namespace, that a ClusterRoleBinding ever allowed.
func (v *View) AllowedAnywhere(user string, p event.Permission) []*facts.Track {
	everywhere := func(p event.Permission) event.Permission { p.Namespace = ""; return p }
	return v.memo.clusterWide.Of(user, func() map[event.Permission][]*facts.Track {
		wide := slices.DeleteFunc(slices.Clone(v.AllowedTo(user)), func(t *facts.Track) bool {
			return !slices.ContainsFunc(t.Allowed, func(m facts.Mark) bool { return m.Grant != nil && m.Grant.Binding.Kind == event.ClusterRoleBinding })
		})
		return groupBy(slices.Values(wide), func(t *facts.Track) event.Permission { return everywhere(t.Key.Permission) })
	})[everywhere(p)]
}

func (v *View) listRefused() (refused []*facts.Track) {
	for track := range v.Tracks() {
		if track.Refused() {
			refused = append(refused, track)
		}
	}
	return refused
}

// Refused lists the tracks that hold a denial, in no particular order.
func (v *View) Refused() []*facts.Track { return v.refused() }

// RefusedTo lists those of one user.
func (v *View) RefusedTo(user string) []*facts.Track { return v.refusedByUser()[user] }

// LogsReads reports whether the audit policy is shown to log reads that are allowed.
func (v *View) LogsReads() bool {
	return v.memo.reads.Of("", func() bool { return anyRead(v.allInUse) })
}

// LogsReadsOf reports the same for one user.
func (v *View) LogsReadsOf(user string) bool {
	return user != "" && v.memo.reads.Of(user, func() bool { return anyRead(slices.Values(v.byUser()[user])) })
}

func anyRead(uses iter.Seq[inUse]) bool {
	for u := range uses {
		if u.permission().Reads() {
			return true
		}
	}
	return false
}

// Named yields the accounts that made a request, and the bindings and roles that allowed one. Some come twice.
func (v *View) Named(yield func(event.Ref) bool) {
	for _, user := range slices.Concat(v.Users(), slices.Collect(maps.Keys(v.refusedByUser()))) {
		if account, _ := event.AccountOf(user); !yield(account) {
			return
		}
	}
	maps.Keys(v.uses().grants)(yield)
}
