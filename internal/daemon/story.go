package daemon

import (
	"cmp"
	"slices"

	"analyzerd/internal/verdict"
)

// story is what one alert is about: the open and latent findings of one cause that are not silenced.
type story struct {
	verdict.Story
	// id is that of the finding with which it began. It stays while others join, leave or are corrected.
	id string
}

// storiesOf groups the findings, and carries the ids over from the stories before.
func storiesOf(findings []verdict.Finding, before []story) []story {
	known := map[string]string{}
	for _, s := range before {
		for _, f := range s.Story {
			known[f.ID] = s.id
		}
	}
	grouped := verdict.StandingStories(findings)
	// A finding that has left its story takes its id along.
	owner := map[string]int{}
	for i, group := range grouped {
		for _, f := range group {
			owner[f.ID] = i
		}
	}
	stories := make([]story, len(grouped))
	for i, group := range grouped {
		oldestFirst := slices.SortedFunc(slices.Values(group), func(a, b *verdict.Finding) int {
			return cmp.Or(a.FirstSeen.Compare(b.FirstSeen), cmp.Compare(a.ID, b.ID))
		})
		id := oldestFirst[0].ID
		for _, f := range oldestFirst {
			if at, owned := owner[known[f.ID]]; known[f.ID] != "" && (!owned || at == i) {
				id = known[f.ID]
				break
			}
		}
		stories[i], owner[id] = story{group, id}, i
	}
	return stories
}
