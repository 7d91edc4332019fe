package report

import (
	"bufio"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fatih/color"
	"github.com/rivo/uniseg"

	"analyzerd/internal/plain"
	"analyzerd/internal/verdict"
)

// Style says what the reader's terminal can do. The zero Style suits a file or a pipe.
type Style struct {
	Color bool
	// Width is the column at which sentences wrap; 0 leaves each on one line.
	Width int
}

const (
	// unwrappedWidth is the room that tables take where no terminal sets it.
	unwrappedWidth = 160
	// mostValues caps a list of objects or permissions; the other formats have them all.
	mostValues = 12
)

var groupColors = map[group]color.Attribute{open: color.FgRed, latent: color.FgMagenta, pending: color.FgYellow, silenced: color.FgBlue, resolved: color.FgGreen}

// Printer writes parts of a report as text, with a blank line between them. Its methods
// escape whatever they are given. Nothing is sure to be written before Flush.
type Printer struct {
	out     *bufio.Writer
	style   Style
	short   shortNames
	started bool
	spaced  bool
}

// NewPrinter returns a Printer that shortens the paths of the given sources.
func NewPrinter(w io.Writer, style Style, sources []verdict.Source) *Printer {
	return &Printer{out: bufio.NewWriter(w), style: style, short: newShortNames(sources)}
}

// Flush writes what is buffered and returns the first error of any write.
func (p *Printer) Flush() error { return p.out.Flush() }

// Heading starts a part.
func (p *Printer) Heading(text string) {
	p.gap()
	p.prose(text, "", "", color.Bold)
}

// Sentence prints text right under what came before.
func (p *Printer) Sentence(text string) { p.prose(text, "", "") }

// Finding prints a finding with its evidence and, while it is not resolved, its fix.
func (p *Printer) Finding(f *verdict.Finding) {
	g := groupOf(f)
	p.gap()
	p.line(p.paint(strings.ToUpper(string(g)), color.Bold, groupColors[g]) + "  " + p.paint(string(f.Kind)+"  "+about(f)+inCluster(f.Cluster), color.Bold))
	p.Sentence(f.Summary)
	if f.Silenced != nil {
		p.Sentence(silence(f.Silenced))
	}
	p.Evidence(f.Evidence)
	identity := f.ID
	if when := lifetime(f); when != "" {
		identity += ", " + when
	}
	p.facts(append(facts(f), fact{"Finding", []string{identity}}))
	if g != silenced && g != resolved {
		p.fix(f.Fix)
	}
}

// Evidence prints records as a table of time, summary and source.
func (p *Printer) Evidence(evidence []verdict.Evidence) {
	evidence = mapped(evidence, func(e verdict.Evidence) verdict.Evidence {
		e.Summary = abridged(e.Summary)
		return e
	})
	times := clocks(evidence, time.TimeOnly)
	room := p.style.Width
	if room == 0 {
		room = unwrappedWidth
	}
	timeWidth, summaryWidth := widest(times), 0
	indent := strings.Repeat(" ", timeWidth+4)
	// The sources line up after the widest summary that leaves them room. On a terminal, others go underneath.
	for _, e := range evidence {
		if w := width(e.Summary); len(indent)+w+2+width(p.short.of(e.Source)) <= room {
			summaryWidth = max(summaryWidth, w)
		}
	}
	p.gap()
	for i, e := range evidence {
		lead, source := "  "+p.paint(pad(times[i], timeWidth), color.Faint)+"  ", p.short.of(e.Source)
		if p.style.Width == 0 || width(e.Summary) <= summaryWidth && len(indent)+summaryWidth+2+width(source) <= room {
			p.line(lead + pad(e.Summary, summaryWidth) + "  " + p.paint(source, color.Faint))
			continue
		}
		p.prose(e.Summary, lead, indent)
		if source != "" {
			column := max(len(indent)+2, min(len(indent)+summaryWidth+2, room-width(source)))
			p.line(strings.Repeat(" ", column) + p.paint(source, color.Faint))
		}
	}
}

// Claims prints every claim under its plan, with its verdict and the reason.
func (p *Printer) Claims(claims []verdict.Claim) {
	colors := map[verdict.Verdict]color.Attribute{
		verdict.Contradicted: color.FgRed, verdict.Missing: color.FgRed, verdict.Unverified: color.FgYellow,
		verdict.Confirmed: color.FgGreen, verdict.Retired: color.Faint,
	}
	const verdictWidth = len(verdict.Contradicted)
	indent := strings.Repeat(" ", verdictWidth+4)
	for _, plan := range byPlan(claims) {
		p.Heading("Plan " + plan.Plan.String() + inCluster(plan.Cluster) + ": " + tally(plan.Claims))
		for _, c := range plan.Claims {
			p.prose(c.Object.String()+", claimed "+c.Claimed, "  "+p.paint(pad(string(c.Verdict), verdictWidth), colors[c.Verdict])+"  ", indent)
			p.prose(c.Reason, indent, indent, color.Faint)
		}
	}
}

// Limits prints what the input cannot show, if anything.
func (p *Printer) Limits(limits []string) {
	if len(limits) == 0 {
		return
	}
	p.Heading("What this input cannot show")
	for _, limit := range limits {
		p.prose(limit, "  - ", "    ")
	}
}

func (p *Printer) facts(list []fact) {
	labelWidth := 0
	for _, f := range list {
		labelWidth = max(labelWidth, len(f.Label))
	}
	p.gap()
	for _, f := range list {
		values, label := f.Values, f.Label
		if len(values) > mostValues+1 {
			values = append(slices.Clip(values[:mostValues]), "and "+number(len(values)-mostValues)+" more")
		}
		for _, value := range values {
			p.line("  " + p.paint(pad(label, labelWidth), color.Faint) + "  " + plain.Line(value))
			label = ""
		}
	}
}

// fix leaves manifests and commands unindented and unwrapped, so that they can be pasted.
func (p *Printer) fix(fix verdict.Fix) {
	if fix.Summary != "" {
		p.gap()
		p.prose(fix.Summary, p.paint("Fix:", color.Bold)+" ", "     ")
	}
	for _, code := range []string{fix.Manifest, fix.Command} {
		p.gap()
		for line := range strings.Lines(code) {
			p.line(p.paint(strings.TrimSuffix(line, "\n"), color.FgCyan))
		}
	}
}

// unbreakable matches a word, or a command in backquotes with the spaces in it.
var unbreakable = regexp.MustCompile("(`[^`]*`|[^ ])+")

// prose wraps text. Its first line follows lead, and the others an indent of the same width.
func (p *Printer) prose(text, lead, indent string, attributes ...color.Attribute) {
	line := plain.Line(text)
	if p.style.Width > 0 {
		words := unbreakable.FindAllString(line, -1)
		line = ""
		for _, word := range words {
			if line != "" && len(indent)+width(line)+1+width(word) > p.style.Width {
				p.line(lead + p.paint(line, attributes...))
				line, lead = "", indent
			}
			line = strings.TrimPrefix(line+" "+word, " ")
		}
	}
	if line != "" {
		p.line(lead + p.paint(line, attributes...))
	}
}

// gap asks for one blank line before whatever comes next.
func (p *Printer) gap() { p.spaced = p.started }

// line writes text that is already escaped.
func (p *Printer) line(text string) {
	if p.spaced {
		text = "\n" + text
	}
	p.started, p.spaced = true, false
	_, _ = p.out.WriteString(strings.TrimRight(text, " ") + "\n") // Flush reports the error.
}

// paint escapes text and colours it.
func (p *Printer) paint(text string, attributes ...color.Attribute) string {
	text = plain.Line(text)
	if !p.style.Color || len(attributes) == 0 {
		return text
	}
	c := color.New(attributes...)
	c.EnableColor()
	return c.Sprint(text)
}

func width(text string) int { return uniseg.StringWidth(plain.Line(text)) }

func widest(texts []string) int {
	most := 0
	for _, text := range texts {
		most = max(most, width(text))
	}
	return most
}

// pad escapes text and fills it up to a width.
func pad(text string, to int) string {
	return plain.Line(text) + strings.Repeat(" ", max(0, to-width(text)))
}
