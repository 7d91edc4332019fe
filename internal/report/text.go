package report

import (
	"io"
	"strings"

	"github.com/fatih/color"

	"analyzerd/internal/verdict"
)

// Text writes the report for a person: the verdict first, and what was checked last.
func Text(w io.Writer, r *verdict.Report, style Style) error {
	p := NewPrinter(w, style, r.Coverage.Sources)
	byGroup, doubted := grouped(r), suspects(r)
	// A lone open finding is its own headline.
	if len(r.Findings) != 1 || len(byGroup[open]) != 1 {
		p.prose(headline(r), "", "", color.Bold)
	}
	for _, g := range groups {
		if n := len(byGroup[g]); g != open && n > 0 && (g == pending || g == latent || n < len(r.Findings)) {
			p.Heading(groupTitles[g])
		}
		// One pending finding may be what the reader came for; many would bury the rest.
		if g == pending && len(byGroup[g]) > 1 {
			p.roll(byGroup[g])
			continue
		}
		for _, story := range told(byGroup[g]) {
			p.story(story)
		}
		if g == open {
			p.suspects(doubted)
		}
	}
	p.gap()
	for _, sentence := range checked(r) {
		p.prose(sentence, "", "")
	}
	p.Limits(sharedLimits(&r.Coverage))
	return p.Flush()
}

func (p *Printer) story(story verdict.Story) {
	if len(story) == 1 {
		p.Finding(story[0])
		return
	}
	p.Heading(story.Summary() + " The worst hit:")
	p.Finding(story[0])
	p.gap()
	p.Sentence(others(story))
	p.prose(eachVictim, "", "", color.Faint)
}

func (p *Printer) suspects(claims []verdict.Claim) {
	for _, plan := range byPlan(claims) {
		p.gap()
		p.line(p.paint("SUSPECT", color.Bold, color.FgYellow) + "  " + p.paint("plan "+plan.Plan.String()+inCluster(plan.Cluster), color.Bold))
		p.Sentence(doubt(plan.Claims))
		for _, c := range plan.Claims {
			p.gap()
			p.prose(c.Object.String(), "  ", "  ", color.Bold)
			p.prose(c.Reason, "  ", "  ")
		}
	}
}

// roll gives each finding one entry, without its evidence and fix.
func (p *Printer) roll(findings []*verdict.Finding) {
	for _, f := range findings[:min(len(findings), mostValues)] {
		p.prose(f.Summary, "  "+p.paint(f.ID, color.Faint)+"  ", strings.Repeat(" ", len(f.ID)+4))
	}
	more := ""
	if len(findings) > mostValues {
		more = "The other formats list " + number(len(findings)-mostValues) + " more. "
	}
	p.prose(more+"`analyzerd explain ID PATH...` shows one's evidence and fix.", "  ", "  ", color.Faint)
}
