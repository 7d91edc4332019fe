package report

import (
	"fmt"
	"slices"
	"strings"

	"analyzerd/internal/verdict"
)

var sightNames = map[verdict.Sight]string{
	verdict.Watching: "Watching", verdict.CatchingUp: "Catching up", verdict.PartlyBlind: "Partly blind", verdict.Blind: "Blind",
}

var sightTones = map[verdict.Sight]tone{verdict.Watching: good, verdict.CatchingUp: warn, verdict.PartlyBlind: warn, verdict.Blind: bad}

// StatusSentence says what a daemon's status is, and why.
func StatusSentence(status *verdict.Status) string {
	return strings.Join(append([]string{"The daemon is " + strings.ToLower(sightNames[status.State]) + "."}, status.Reasons...), " ")
}

func seesAll(r *verdict.Report) bool { return r.Status == nil || r.Status.State == verdict.Watching }

// headline is the verdict in a line. It is never an all-clear for input that was not read, or not shown.
func headline(r *verdict.Report) string {
	byGroup, filtered := grouped(r), r.Coverage.Filtered
	var text string
	switch {
	case len(byGroup[open]) > 0:
		text = count(len(byGroup[open]), "open finding")
	case !seesAll(r):
		text = sightNames[r.Status.State] + ", so something may be wrong unseen"
	case len(r.Findings) > 0 && filtered > 0:
		text = "No open findings match this filter"
	case len(r.Findings) > 0:
		text = "No open findings"
	case filtered == 1:
		text = "The one finding does not match this filter"
	case filtered > 0:
		text = "None of " + count(filtered, "finding") + " match this filter"
	case readNothing(&r.Coverage):
		return "Nothing has been read, so there is no verdict."
	default:
		text = "No findings"
	}
	for _, g := range groups[1:] {
		if n := len(byGroup[g]); n > 0 {
			text += fmt.Sprintf(", %s %s", number(n), g)
		}
	}
	switch n := len(suspects(r)); {
	case n > 0:
		text += "; " + count(n, "claimed object") + " may never have been created"
	case text == "No findings" && len(r.Coverage.Limits) > 0:
		text += " in what this input can show"
	}
	if len(byGroup[open]) > 0 {
		text += ". Broken: " + some(distinct(mapped(byGroup[open], about)), 2)
	}
	return text + "."
}

// distinct drops repeats and keeps the order.
func distinct(words []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		repeat := seen[word]
		seen[word] = true
		return repeat
	})
}

func toneOf(r *verdict.Report) tone {
	switch {
	case len(grouped(r)[open]) > 0:
		return bad
	case !seesAll(r):
		return sightTones[r.Status.State]
	case len(r.Findings)+r.Coverage.Filtered+len(suspects(r))+len(r.Coverage.Limits) > 0, readNothing(&r.Coverage):
		return neutral
	}
	return good
}

// sharedLimits says once what several clusters cannot show. A report has it for each, after the cluster's name.
func sharedLimits(c *verdict.Coverage) []string {
	if len(c.Clusters) < 2 {
		return c.Limits
	}
	var texts []string
	clusters := map[string][]string{}
	for _, limit := range c.Limits {
		name, text, cut := strings.Cut(limit, ": ")
		if name, ofCluster := strings.CutPrefix(name, "Cluster "); cut && ofCluster {
			limit, clusters[text] = text, append(clusters[text], name)
		}
		texts = append(texts, limit)
	}
	return mapped(distinct(texts), func(text string) string {
		switch names := clusters[text]; len(names) {
		case 0:
			return text
		case len(c.Clusters):
			return "All clusters: " + text
		default:
			return plural(len(names), "Cluster") + " " + some(names, mostValues) + ": " + text
		}
	})
}
