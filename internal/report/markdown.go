package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"analyzerd/internal/plain"
	"analyzerd/internal/verdict"
)

// Markdown writes the report as the body of a bug report, in GitHub's dialect.
func Markdown(w io.Writer, r *verdict.Report) error {
	m := markdown{out: bufio.NewWriter(w), report: r, short: newShortNames(r.Coverage.Sources), plans: map[planKey][]verdict.Claim{}}
	for _, plan := range byPlan(r.Claims) {
		m.plans[planKey{plan.Cluster, plan.Plan}] = plan.Claims
	}
	m.block("# " + prose(strings.TrimSuffix(headline(r), ".")))
	byGroup := grouped(r)
	for _, g := range groups {
		for _, story := range told(byGroup[g]) {
			m.story(story)
		}
		if g == open {
			m.suspects()
		}
	}
	m.block("## What was read")
	m.list(mapped(checked(r), prose))
	if len(r.Coverage.Limits) > 0 {
		m.block("## What this input cannot show")
		m.list(mapped(sharedLimits(&r.Coverage), prose))
	}
	m.block("Written by analyzerd. Times are UTC. A snapshot or dump is what `analyzerd collect` or `kubectl get` saved.")
	return m.out.Flush()
}

type markdown struct {
	out     *bufio.Writer
	report  *verdict.Report
	short   shortNames
	plans   map[planKey][]verdict.Claim
	started bool
}

func (m *markdown) story(story verdict.Story) {
	if len(story) == 1 {
		m.finding(story[0])
		return
	}
	m.block("## One cause, " + story.Victims())
	m.block(prose(story.Summary()) + " The worst hit follows.")
	m.finding(story[0])
	m.block(prose(others(story) + " " + eachVictim))
}

func (m *markdown) finding(f *verdict.Finding) {
	m.block(fmt.Sprintf("## %s: %s, %s", strings.ToUpper(string(groupOf(f))), f.Kind, prose(about(f)+inCluster(f.Cluster))))
	m.block(prose(f.Summary))
	if f.Silenced != nil {
		m.block(prose(silence(f.Silenced)))
	}
	var items []string
	for _, fact := range facts(f) {
		items = append(items, fact.Label+": "+strings.Join(mapped(fact.Values, code), ", "))
	}
	m.list(append(items, strings.TrimSuffix("Finding: "+code(f.ID)+", "+lifetime(f), ", ")))

	m.claims(f)
	var shown, witnesses []verdict.Evidence
	for _, e := range f.Evidence {
		if e.Lane == verdict.WitnessLane {
			witnesses = append(witnesses, e)
		} else {
			shown = append(shown, e)
		}
	}
	m.section("What the logs show", m.evidence(shown))
	if len(witnesses) > 0 {
		m.section("Why the log is complete enough to tell", append(m.evidence(witnesses), m.servers(f.Cluster)...))
	} else {
		m.section("What the audit log covers", m.servers(f.Cluster))
	}

	for i, c := range checks(f, m.report.Coverage.Sources) {
		if i == 0 {
			m.block("### Check it yourself")
		}
		m.block(c.Purpose)
		m.fenced("sh", c.Command)
	}
	if f.Fix.Summary != "" && f.State != verdict.Resolved {
		m.block("### Fix")
		m.block(prose(f.Fix.Summary))
		m.fenced("yaml", f.Fix.Manifest)
		m.fenced("sh", f.Fix.Command)
	}
}

func (m *markdown) claims(f *verdict.Finding) {
	var items []string
	for _, c := range m.plans[planKey{f.Cluster, f.Plan}] {
		if slices.Contains(f.Objects, c.Object) {
			items = append(items, fmt.Sprintf("Plan %s says %s for %s. Verdict **%s**: %s",
				code(c.Plan.String()), code(c.Claimed), code(c.Object.String()), c.Verdict, prose(c.Reason)))
		}
	}
	m.section("The claim", distinct(items))
}

func (m *markdown) evidence(evidence []verdict.Evidence) []string {
	items := make([]string, len(evidence))
	for i, e := range evidence {
		where := code(m.short.of(e.Source))
		if e.AuditID != "" {
			where += ", audit ID " + code(e.AuditID)
		}
		items[i] = prose(e.Summary) + " (" + where + ")"
		when := undated(e)
		if !e.Time.IsZero() {
			when = e.Time.UTC().Format(time.DateTime + ".000")
		}
		items[i] = "**" + when + "** " + items[i]
	}
	return items
}

// servers lists the audit logs that were read of a cluster, with their latest holes.
func (m *markdown) servers(cluster string) []string {
	const mostHoles = 5
	var items []string
	for _, c := range m.report.Coverage.Clusters {
		for _, s := range c.Servers {
			if c.Name != cluster || s.First.IsZero() {
				continue
			}
			item := "The log of " + prose(serverName(s)) + " covers " + span(s.First, s.Last) + ", with " + holeCount(s) + "."
			if len(s.Holes) > mostHoles {
				item += " The latest:"
			}
			for _, h := range s.Holes[max(0, len(s.Holes)-mostHoles):] {
				item += "\n  - " + prose(describeHole(h, m.short))
			}
			items = append(items, item)
		}
	}
	return items
}

func (m *markdown) suspects() {
	for _, plan := range byPlan(suspects(m.report)) {
		m.block("## SUSPECT: plan " + prose(plan.Plan.String()+inCluster(plan.Cluster)))
		m.block(doubt(plan.Claims))
		m.list(mapped(plan.Claims, func(c verdict.Claim) string { return code(c.Object.String()) + ": " + prose(c.Reason) }))
	}
}

func (m *markdown) section(title string, items []string) {
	if len(items) > 0 {
		m.block("### " + title)
		m.list(items)
	}
}

func (m *markdown) list(items []string) {
	if len(items) > 0 {
		m.block("- " + strings.Join(items, "\n- "))
	}
}

func (m *markdown) fenced(language, text string) {
	if text != "" {
		fence := fenceFor(text, 3)
		m.block(fence + language + "\n" + plain.Lines(strings.TrimSuffix(text, "\n")) + "\n" + fence)
	}
}

func (m *markdown) block(text string) {
	if m.started {
		text = "\n" + text
	}
	m.started = true
	_, _ = m.out.WriteString(text + "\n") // Flush reports the error.
}
