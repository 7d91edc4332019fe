package report

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"analyzerd/internal/verdict"
)

// mostApart is the most findings of one story that are each told in full.
const mostApart = 3

// told gives a large story one entry, and each other finding its own, in the findings' order.
func told(findings []*verdict.Finding) []verdict.Story {
	folded := map[*verdict.Finding]verdict.Story{}
	for _, story := range verdict.Stories(findings) {
		for _, f := range story {
			if len(story) > mostApart {
				folded[f] = story
			}
		}
	}
	var entries []verdict.Story
	seen := map[string]bool{}
	for _, f := range findings {
		if story := folded[f]; story == nil {
			entries = append(entries, verdict.Story{f})
		} else if !seen[f.Story] {
			seen[f.Story], entries = true, append(entries, story)
		}
	}
	return entries
}

// others names those of a story that follow the worst hit, and says whether its fix is theirs too.
func others(story verdict.Story) string {
	text := "Also hit: " + some(mapped(story[1:], about), mostValues) + "."
	switch fix := story[0].Fix; {
	case story[0].State == verdict.Resolved:
	case slices.ContainsFunc(story, func(f *verdict.Finding) bool { return f.Fix.Manifest != fix.Manifest || f.Fix.Command != fix.Command }):
		text += " Undoing the change mends them all; the fix above is for the worst hit alone."
	case fix.Manifest+fix.Command != "":
		text += " The same fix mends them all."
	}
	return text
}

// some joins the first names, and counts the rest.
func some(names []string, most int) string {
	if len(names) > most+1 {
		return strings.Join(names[:most], ", ") + " and " + number(len(names)-most) + " more"
	}
	return english.WordSeries(names, "and")
}

const eachVictim = "`--output json` has a finding for each, and `analyzerd explain NAMESPACE/NAME PATH...` shows one."
