package finding

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/verdict"
)

// Ledger remembers which id is whose. Its entries never change, and its JSON names are stored in checkpoints.
//
// An account's first finding has an id made of the cluster and the account alone. Any other adds how it
// began. Neither holds the kind, cause or plan, which more evidence can change, so replay and live agree.
type Ledger []*entry

type entry struct {
	slot
	// Members and Span recognise the finding in the next judgement. The id stays with the first member.
	Members []string      `json:"members,omitempty"`
	Span    facts.Span    `json:"span"`
	Kind    verdict.Kind  `json:"kind"`
	State   verdict.State `json:"state"`
	// Tentative says that the finding has only been pending, so that its id is free again if it clears.
	Tentative bool `json:"tentative,omitempty"`
}

// slot is what an id is made of.
type slot struct {
	Anchor string `json:"anchor"`
	Seed   string `json:"seed,omitempty"`
	Number int    `json:"number"`
}

func (s slot) id(cluster string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d%s", cluster, s.Anchor, s.Number, s.Seed))
	return hex.EncodeToString(sum[:6])
}

// Accused holds the claims that are part of a lying-plan finding that has opened.
func (l Ledger) Accused() map[string]bool {
	accused := map[string]bool{}
	for _, e := range l {
		if e.Kind == verdict.LyingPlan && !e.Tentative {
			for _, member := range e.Members {
				accused[member] = true
			}
		}
	}
	return accused
}

// match finds each episode the entry of the finding that it was. Where two have become one, an id that users have seen open wins.
func (l Ledger) match(episodes []*episode) {
	byMember := map[string][]*episode{}
	for _, e := range episodes {
		for _, s := range e.symptoms {
			if byMember[s.Member] = append(byMember[s.Member], e); s.Origin != "" {
				byMember[s.Origin] = append(byMember[s.Origin], e)
			}
		}
	}
	waiting := slices.SortedStableFunc(slices.Values(l), func(a, b *entry) int {
		return cmp.Or(evidence.TrueFirst(!a.Tentative, !b.Tentative), evidence.TrueFirst(a.Kind != "", b.Kind != ""), cmp.Compare(a.Span.First, b.Span.First))
	})
	for _, members := range [...]int{1, mostMembers} {
		waiting = slices.DeleteFunc(waiting, func(old *entry) bool {
			for _, member := range old.Members[:min(members, len(old.Members))] {
				for _, e := range byMember[member] {
					if e.was == nil && old.Span.Overlaps(e.span()) && (!old.Tentative || old.Anchor == e.about().Anchor) {
						e.was = old
						return true
					}
				}
			}
			return false
		})
	}
}

const mostMembers = 32

// number gives each episode, earliest first, its id, and returns the ledger for the next judgement.
func (l Ledger) number(cluster string, v *evidence.View, episodes []*episode) Ledger {
	alive := map[*entry]bool{}
	for _, e := range episodes {
		alive[e.was] = true
	}
	next := l.retired(alive, v)
	// preceded holds the anchors with a finding before the one in hand. A later one may have its id already.
	taken, preceded := map[slot]bool{}, map[string]bool{}
	for _, old := range l {
		taken[old.slot] = alive[old] || !old.Tentative
		if !alive[old] && !old.Tentative {
			preceded[old.Anchor] = true
		}
	}
	for _, e := range episodes {
		now := &entry{Span: e.span(), Kind: e.symptoms[0].Key.Kind, State: e.state, Tentative: e.state == verdict.Pending && (e.was == nil || e.was.Tentative)}
		origin := slices.MinFunc(e.symptoms, func(a, b *symptom.Symptom) int {
			return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Member, b.Member))
		})
		// What a backlog may yet clear must not take the first id from the finding that a replay would give it to.
		unsettled := e.was == nil && now.Tentative && v.Behind
		if e.was != nil {
			now.slot = e.was.slot
		} else if now.Anchor = e.about().Anchor; preceded[now.Anchor] || taken[now.slot] || unsettled {
			now.Seed = seedOf(origin)
		}
		for e.was == nil && taken[now.slot] {
			now.Number++
		}
		taken[now.slot], preceded[now.Anchor], e.id = true, true, now.id(cluster)
		now.Members = []string{cmp.Or(origin.Origin, origin.Member)}
		for _, s := range e.symptoms {
			if s.Member != now.Members[0] && len(now.Members) < mostMembers {
				now.Members = append(now.Members, s.Member)
			}
		}
		if !unsettled {
			next = append(next, now)
		}
	}
	return next
}

// seedOf tells a symptom from all others. Only a log's time is the same in replay and live; a dump's is not.
func seedOf(s *symptom.Symptom) string {
	began := s.Cause.Time
	if s.Run != nil {
		began = s.Start.UTC()
	}
	return fmt.Sprintf(" %q %d", cmp.Or(s.Origin, s.Member), began.Unix())
}

// retired keeps the ids of opened findings that are no more, so that a silence for one hides no later one.
// Past the cap it first forgets those with a seed, which no later finding is likely to repeat.
func (l Ledger) retired(alive map[*entry]bool, v *evidence.View) Ledger {
	var kept Ledger
	for _, old := range l {
		switch {
		case alive[old], old.Tentative:
		case old.Kind == "":
			kept = append(kept, old)
		case old.State == verdict.Resolved:
			kept = append(kept, &entry{slot: old.slot, State: old.State})
		default: // Later evidence undid it, and yet later evidence may bring it back.
			kept = append(kept, &entry{slot: old.slot, State: verdict.Pending, Members: old.Members, Span: facts.Span{First: old.Span.First, Last: max(old.Span.First, v.Clock)}})
		}
	}
	excess := len(kept) - v.Capacity/2
	kept = slices.DeleteFunc(kept, func(old *entry) bool {
		if old.Seed != "" {
			excess--
		}
		return old.Seed != "" && excess >= 0
	})
	return kept[max(0, len(kept)-v.Capacity/2):]
}
