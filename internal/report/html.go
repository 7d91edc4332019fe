package report

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	_ "embed" // The page's assets.
	"encoding/base64"
	"html/template"
	"io"
	"strings"

	"analyzerd/internal/plain"
	"analyzerd/internal/verdict"
)

var (
	//go:embed assets/page.html
	pageTemplate string
	//go:embed assets/parts.html
	partTemplates string
	//go:embed assets/sheet.html
	sheetTemplate string
	//go:embed assets/page.css
	styleSheet string
	//go:embed assets/page.js
	pageScript string
	//go:embed assets/live.js
	liveScript string
)

var templates = template.Must(template.New("page").Funcs(template.FuncMap{
	"spans": spans, "number": number[int], "count": count[int], "inCluster": inCluster, "moment": moment,
	"tally": tally, "doubt": doubt, "silence": silence, "linkKind": linkKind, "abridged": abridged, "line": plain.Line,
	"join": strings.Join, "sight": func(s verdict.Sight) string { return sightNames[s] }, "sightTone": func(s verdict.Sight) tone { return sightTones[s] },
	"lane": func(l verdict.Lane) string { return laneTitles[l] }, "lag": lag,
}).Parse(pageTemplate + partTemplates + sheetTemplate))

// assets are a page's inline style and script, with the policy that allows those and nothing else.
type assets struct {
	Style  template.CSS
	Script template.JS
	Policy string
}

func newAssets(script, connect string) assets {
	// A browser hashes what its parser leaves, which is never the CRLF of a Windows checkout.
	style, script := strings.ReplaceAll(styleSheet, "\r", ""), strings.ReplaceAll(script, "\r", "")
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return assets{
		Style: template.CSS(style), Script: template.JS(script),
		Policy: "default-src 'none'; style-src " + hash(style) + "; script-src " + hash(script) +
			"; img-src data:; connect-src " + connect + "; base-uri 'none'; form-action 'none'",
	}
}

// HTML writes the report as one page that needs no other file and makes no request.
func HTML(w io.Writer, r *verdict.Report) error {
	var rendered renderer
	if err := rendered.update(r); err != nil {
		return err
	}
	rendered.content.sum(r)
	return rendered.writePage(w, newAssets(pageScript, "'none'"), false)
}

// spelledOut spells out invisible characters, with which log text could reorder what is around it.
// A template writes each text and value whole, so no character is cut in two.
type spelledOut struct{ io.Writer }

func (w spelledOut) Write(text []byte) (int, error) {
	_, err := io.WriteString(w.Writer, plain.Lines(strings.ReplaceAll(string(text), "\r\n", "\n")))
	return len(text), err
}

func execute[Data any](name string, data Data) (template.HTML, error) {
	var out bytes.Buffer
	err := templates.ExecuteTemplate(spelledOut{&out}, name, data)
	return template.HTML(out.String()), err
}

// writeContent streams: copies of a page of thousands of findings would take the daemon past its memory.
func (p *renderer) writeContent(w io.Writer) error {
	return templates.ExecuteTemplate(spelledOut{w}, "content", p.content)
}

func (p *renderer) writePage(w io.Writer, a assets, live bool) error {
	const gap = "<!--content-->"
	var frame strings.Builder
	if err := templates.Execute(&frame, struct {
		assets
		Live    bool
		Title   string
		Status  *verdict.Status
		Content template.HTML
	}{a, live, plain.Line(p.content.Headline), p.content.Status, gap}); err != nil {
		return err
	}
	before, after, _ := strings.Cut(frame.String(), gap)
	out := bufio.NewWriter(w) // It keeps its first error for Flush.
	_, _ = out.WriteString(before)
	if err := p.writeContent(out); err != nil {
		return err
	}
	_, _ = out.WriteString(after)
	return out.Flush()
}

// A textSpan is a stretch of a sentence; Code says that it stood in backquotes.
type textSpan struct {
	Text string
	Code bool
}

func spans(sentence string) []textSpan {
	pieces := strings.Split(sentence, "`")
	if len(pieces)%2 == 0 {
		return []textSpan{{Text: sentence}}
	}
	list := make([]textSpan, len(pieces))
	for i, piece := range pieces {
		list[i] = textSpan{Text: piece, Code: i%2 == 1}
	}
	return list
}

func linkKind(link verdict.Link) string {
	if link.Kind == "Rule" {
		return "Permission"
	}
	return link.Kind
}
