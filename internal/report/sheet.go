package report

import (
	"bufio"
	"io"
	"net/http"
	"strings"

	"github.com/fatih/color"
)

// Sheet is an answer that is a few tables, and that each format lays out in its own way.
type Sheet struct {
	Title, Headline string
	Parts           []Part
	// Basis says what was read, and Limits what that cannot show.
	Basis  string
	Limits []string
}

// Part is a table under a heading and some sentences. Any of them may be empty.
type Part struct {
	Heading   string
	Sentences []string
	Columns   []string
	Rows      [][]string
}

// Text writes the sheet for a terminal.
func (s *Sheet) Text(w io.Writer, style Style) error {
	// A longer cell pushes its own row out, and no other.
	const widestColumn = 60
	p := NewPrinter(w, style, nil)
	p.prose(s.Headline, "", "", color.Bold)
	for _, part := range s.Parts {
		p.Heading(part.Heading)
		for _, sentence := range part.Sentences {
			p.Sentence(sentence)
		}
		if len(part.Rows) == 0 {
			continue
		}
		rows, widths := append([][]string{mapped(part.Columns, strings.ToUpper)}, part.Rows...), make([]int, len(part.Columns))
		for _, row := range rows {
			for i, cell := range row {
				if w := width(cell); w <= widestColumn {
					widths[i] = max(widths[i], w)
				}
			}
		}
		for _, row := range rows {
			line := ""
			for i, cell := range row {
				line += "  " + pad(cell, widths[i])
			}
			p.line(line)
		}
	}
	p.gap()
	p.Sentence(s.Basis)
	p.Limits(s.Limits)
	return p.Flush()
}

// Markdown writes the sheet as a comment on a pull request, in GitHub's dialect.
func (s *Sheet) Markdown(w io.Writer) error {
	m := markdown{out: bufio.NewWriter(w)}
	row := func(cells []string) string {
		return "| " + strings.Join(mapped(cells, func(cell string) string { return strings.ReplaceAll(prose(cell), "|", `\|`) }), " | ") + " |"
	}
	m.block("## " + prose(s.Headline))
	for _, part := range s.Parts {
		if part.Heading != "" {
			m.block("### " + prose(part.Heading))
		}
		for _, sentence := range part.Sentences {
			m.block(prose(sentence))
		}
		if len(part.Rows) > 0 {
			m.block(strings.Join(append([]string{row(part.Columns), strings.Repeat("|---", len(part.Columns)) + "|"}, mapped(part.Rows, row)...), "\n"))
		}
	}
	if m.block(prose(s.Basis)); len(s.Limits) > 0 {
		m.block("### What this input cannot show")
		m.list(mapped(s.Limits, prose))
	}
	return m.out.Flush()
}

// Serve answers with the sheet as one of the daemon's pages.
func (s *Sheet) Serve(w http.ResponseWriter) error {
	look := newAssets("", "'none'")
	look.setHeaders(w.Header())
	return templates.ExecuteTemplate(w, "sheet", struct {
		*Sheet
		assets
	}{s, look})
}
