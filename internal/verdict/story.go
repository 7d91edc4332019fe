package verdict

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"analyzerd/internal/event"
)

// sharedCauses are those that can hurt many at once, with what they say of their object.
var sharedCauses = map[CauseType]string{
	Deleted: "deleted", NamespaceDeleted: "deleted", AccountDeleted: "deleted", Edited: "changed", Overwritten: "changed", MissingRole: "left without its role",
}

// StoryOf names a finding's story: what one actor did to one kind of object in one minute or,
// with no actor, what became of one object. Any other finding is a story of its own.
func StoryOf(f *Finding) string {
	c := f.Cause
	if sharedCauses[c.Type] == "" || c.Object.Name == "" {
		return f.ID
	}
	if c.Actor != "" {
		c.Object = event.Ref{Kind: c.Object.Kind}
	}
	words := []string{f.Cluster, string(f.Kind), string(c.Type), c.Actor, c.Impersonator, c.Object.String()}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %d", words, c.Time.Truncate(time.Minute).Unix()))
	return fmt.Sprintf("%x", sum[:6])
}

// Story is findings that share their cause, the worst hit first.
type Story []*Finding

// Stories groups findings, and keeps the order in which each story first comes.
func Stories(findings []*Finding) []Story {
	var stories []Story
	index := map[string]int{}
	for _, f := range findings {
		key := cmp.Or(f.Story, f.ID)
		at, known := index[key]
		if !known {
			at, index[key], stories = len(stories), len(stories), append(stories, nil)
		}
		stories[at] = append(stories[at], f)
	}
	for _, story := range stories {
		slices.SortStableFunc(story, func(a, b *Finding) int { return cmp.Compare(len(b.Permissions), len(a.Permissions)) })
	}
	return stories
}

// StandingStories groups the open and latent findings that are not silenced.
func StandingStories(findings []Finding) []Story {
	return Stories(Where(findings, func(f *Finding) bool { return f.Alerting() || f.Warning() }))
}

// State is that of a standing story: open if any of its findings is, and else latent.
func (s Story) State() State {
	if slices.ContainsFunc(s, (*Finding).Alerting) {
		return Open
	}
	return Latent
}

// Where lists the findings that pass a test.
func Where(findings []Finding, test func(*Finding) bool) []*Finding {
	var passed []*Finding
	for i := range findings {
		if test(&findings[i]) {
			passed = append(passed, &findings[i])
		}
	}
	return passed
}

// Summary tells the story in a sentence or two.
func (s Story) Summary() string {
	if len(s) == 1 {
		return s[0].Summary
	}
	cause, objects := s[0].Cause, map[event.Ref]bool{}
	for _, f := range s {
		objects[f.Cause.Object] = true
	}
	text := cause.Object.String() + " was " + sharedCauses[cause.Type]
	if len(objects) > 1 {
		text = counted(len(objects), string(cause.Object.Kind)) + " were " + sharedCauses[cause.Type]
	}
	text += ", which hit " + s.Victims() + "."
	if cause.Actor != "" {
		text += " The log traces it to " + event.ShortUser(cause.Actor)
		if cause.Impersonator != "" {
			text += ", impersonated by " + event.ShortUser(cause.Impersonator)
		}
		text += "."
	}
	return text
}

// Changed is the time of the story's last change, if any is known.
func (s Story) Changed() (last time.Time) {
	for _, f := range s {
		if f.Cause.Time.After(last) {
			last = f.Cause.Time
		}
	}
	return last
}

// Victims counts those whom the story concerns: "1,500 accounts".
func (s Story) Victims() string {
	accounts, others := map[string]bool{}, 0
	for _, f := range s {
		if f.Subject == "" {
			others++
		} else {
			accounts[f.Subject] = true
		}
	}
	var parts []string
	if len(accounts) > 0 {
		parts = append(parts, counted(len(accounts), "account"))
	}
	if others > 0 {
		parts = append(parts, counted(others, "workload"))
	}
	return strings.Join(parts, " and ")
}

func counted(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}
