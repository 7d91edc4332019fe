package rule

import (
	"cmp"
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/event"
)

// Blocks remembers blocked installs from one judgement to the next, since a status keeps no record of a block
// that has ended. So only one that was seen open resolves, and one that was over when first seen is no finding.
// Neither the list nor its entries ever change, and their JSON names are stored in checkpoints.
type Blocks []*spell

// spell is one stretch of time for which an install was blocked.
type spell struct {
	installer.Block
	// Start is when it began, and Seen when the input first showed it: the grace counts from that.
	Start event.Time `json:"start,omitempty"`
	Seen  event.Time `json:"seen,omitempty"`
	Last  event.Time `json:"last,omitempty"`
	Open  bool       `json:"open,omitempty"`
	// End is nil while it goes on.
	End *facts.Cite `json:"end,omitempty"`
}

// Whole reports whether stored blocks have all that they must.
func (b Blocks) Whole() bool {
	return !slices.ContainsFunc(b, func(s *spell) bool { return s == nil || len(s.Signs) == 0 || s.Advice == "" })
}

// Update holds what the installers say now against what they said before. It leaves out
// the blocks that other symptoms explain, and those that ended before the horizon.
func (b Blocks) Update(scene Scene, others []*symptom.Symptom, horizon event.Time) Blocks {
	var next, ended Blocks
	going, lastEnd := map[event.Ref]*spell{}, map[event.Ref]event.Time{}
	for _, s := range b {
		if s.End == nil {
			going[s.Key] = s
		} else if lastEnd[s.Key] = max(lastEnd[s.Key], s.End.Time); s.End.Time >= horizon {
			ended = append(ended, s)
		}
	}
	for _, survey := range scene.Installs.Surveys {
		for _, block := range survey.Blocks() {
			if was := going[block.Key]; block.Paused {
				if was != nil {
					next = append(next, was)
				}
			} else if s := follow(scene, block, was, explain(block, others)); s != nil {
				s.Start = max(s.Start, lastEnd[s.Key]+1)
				next = append(next, s)
			}
			delete(going, block.Key)
		}
	}
	for _, s := range b {
		if going[s.Key] == s && s.Open {
			ended = append(ended, s.ended(scene))
		}
	}
	return append(ended[max(0, len(ended)-scene.Capacity/10):], next...)
}

// follow carries a block over from the last judgement, in which it may not have been. It returns nil if RBAC explains it.
func follow(scene Scene, block *installer.Block, was *spell, rbac explanation) *spell {
	if rbac.lasting {
		return nil
	}
	sign := block.Signs[0]
	s := &spell{Block: *block, Seen: max(firstShown(scene, sign), block.NotBefore), Last: sign.Time}
	if s.Start = cmp.Or(block.Since, s.Seen); was != nil {
		s.Start, s.Seen, s.Open = was.Start, min(s.Seen, was.Seen), was.Open
	}
	// An installer that tries again needs time to notice that the RBAC was mended.
	lagging := !block.Final && rbac.ended > block.Since
	if lagging && sign.Dumped() {
		return nil // The dump is from before that, and says nothing of what followed.
	}
	wait, lasts := max(scene.Grace, block.Patience), false
	switch {
	case sign.Dumped():
		s.Last, lasts = max(s.Start, block.Since), !block.Passing
	case sign.Watched:
		s.Last = max(s.Last, scene.WatchedUntil(sign.Object))
		lasts = !rbac.pending && s.Last.Sub(max(s.Seen, rbac.ended)) >= wait
	default:
		lasts = !rbac.pending && scene.NowFor(s.Seen).Sub(max(s.Seen, rbac.ended)) >= wait
	}
	s.Open = s.Open || lasts && !scene.AwaitsInput() // A backlog may hold the RBAC fault that explains it.
	return s
}

// firstShown is since when the input has shown an object as it is. A watch shows each again at every full list.
func firstShown(scene Scene, sign installer.Sign) event.Time {
	if changed := scene.Life(sign.Object).Last(0, sign.Time, facts.Sighted); sign.Watched && changed != nil {
		return changed.Time
	}
	return sign.Time
}

// ended cites the newest record of any object that told of the block.
func (s *spell) ended(scene Scene) *spell {
	end := s.Signs[0].Cite
	for _, sign := range s.Signs {
		if changes := scene.Life(sign.Object).History(); len(changes) > 0 && changes[len(changes)-1].Time > end.Time {
			end = changes[len(changes)-1].Cite
		}
	}
	over := *s
	end.Time = max(end.Time, s.Last, s.Start)
	over.End = &end
	return &over
}

// Symptoms has one for each object that tells of a block.
func (b Blocks) Symptoms() []*symptom.Symptom {
	var symptoms []*symptom.Symptom
	for _, s := range b {
		period, story := evidence.Period{Start: s.Start, Last: s.Last, Lasting: s.Open}, blockStory(&s.Block)
		if s.End != nil {
			period.End = &evidence.Remark{Cite: *s.End, Text: "the install is blocked no more"}
		}
		for _, sign := range s.Signs {
			symptoms = append(symptoms, signSymptom(&s.Block, sign, period, story))
		}
	}
	return symptoms
}
