package explain

import (
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize/english"

	"analyzerd/internal/report"
	"analyzerd/internal/verdict"
)

// Text writes the explanation for a person: the verdict first, then what it rests on.
func (e *Explanation) Text(w io.Writer, style report.Style) error {
	p := report.NewPrinter(w, style, e.sources)
	// A finding that was asked for is its own headline.
	if len(e.Findings) != 1 || e.Findings[0].ID != e.Target {
		p.Heading(e.Summary)
	}
	for i := range e.Findings {
		p.Finding(&e.Findings[i])
	}
	p.Claims(e.Claims)
	for _, h := range e.History {
		title := "History of " + h.Object.String()
		if h.Cluster != "" {
			title += " in cluster " + h.Cluster
		}
		p.Heading(title)
		if len(h.Events) == 0 {
			p.Sentence("It is named in the input, but no record tells what happened to it.")
		}
		p.Evidence(h.Events)
	}
	p.Limits(e.Limits)
	return p.Flush()
}

// summary is the verdict on a target that is no finding. It calls nothing sound that could not be checked.
func (e *Explanation) summary() string {
	var objects []string
	for _, h := range e.History {
		objects = append(objects, h.Object.String())
	}
	subject := e.Target
	if objects = slices.Compact(objects); len(objects) == 1 {
		subject = objects[0]
	}

	var findings []string
	for _, state := range verdict.States() {
		if n := count(e.Findings, func(f verdict.Finding) bool { return f.State == state }); n > 0 {
			findings = append(findings, english.Plural(n, string(state)+" finding", ""))
		}
	}
	text := "No finding concerns " + subject + "."
	if len(findings) > 0 {
		text = subject + " is part of " + english.WordSeries(findings, "and") + "."
	}

	var claims []string
	for _, v := range []verdict.Verdict{verdict.Contradicted, verdict.Missing, verdict.Unverified, verdict.Confirmed, verdict.Retired} {
		if n := count(e.Claims, func(c verdict.Claim) bool { return c.Verdict == v }); n > 0 {
			claims = append(claims, fmt.Sprintf("%d %s", n, v))
		}
	}
	switch {
	case len(e.Claims) == 1:
		text += fmt.Sprintf(" A plan claims it; the verdict is %s.", e.Claims[0].Verdict)
	case len(e.Claims) > 1:
		text += " Claims: " + english.WordSeries(claims, "and") + "."
	}
	return text
}

func count[T any](list []T, matches func(T) bool) (n int) {
	for _, item := range list {
		if matches(item) {
			n++
		}
	}
	return n
}
