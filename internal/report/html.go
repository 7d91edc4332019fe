package report

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed" // The page's assets.
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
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
	return rendered.writePage(w, newAssets(pageScript, "'none'"), false)
}

// renderer holds a report as HTML. It renders a finding or plan again only when that
// has changed, and knows at which revision of the report it last did.
type renderer struct {
	revision int
	parts    map[string]*part
	content  content
}

// part is a finding or a plan. Sum is a digest of all that it shows.
type part struct {
	ID, Sum string
	HTML    template.HTML
	Changed int
}

type content struct {
	Revision int
	// Since is the revision that the reader has. Parts that are no newer are only named.
	Since                int
	Headline             string
	Tone                 tone
	Checked, Limits      []string
	Worst                []*verdict.Finding
	MoreOpen             int
	Suspects             []planClaims
	Sections             []section
	Plans                []*part
	Clusters, Namespaces []string
	Kinds                []verdict.Kind
	Chart                chart
}

type section struct {
	Group    group
	Title    string
	Findings []*part
}

type findingView struct {
	*verdict.Finding
	Group           group
	About, Lifetime string
	Facts           []fact
	Timeline        timeline
	Checks          []check
	Expanded        bool
}

// Anchor is a plan's id in the page.
func (p planClaims) Anchor() string {
	return "plan-" + strings.TrimPrefix(p.Cluster+"/"+p.Plan.String(), "/")
}

func (p *renderer) update(r *verdict.Report) error {
	const mostWorst = 5
	next := renderer{revision: p.revision + 1, parts: map[string]*part{}}
	short, byGroup := newShortNames(r.Coverage.Sources), grouped(r)
	worst := byGroup[open][:min(mostWorst, len(byGroup[open]))]
	if len(worst) == 1 && len(r.Coverage.Limits)+len(suspects(r)) == 0 {
		worst = nil // The finding itself comes next.
	}
	c := content{
		Revision: next.revision, Headline: headline(r), Tone: toneOf(r), Checked: checked(r), Limits: r.Coverage.Limits,
		Worst: worst, MoreOpen: max(0, len(byGroup[open])-mostWorst), Suspects: byPlan(suspects(r)),
		Kinds: kindsFound(r), Chart: newChart(&r.Coverage, short),
	}
	clusters, namespaces := map[string]bool{}, map[string]bool{}
	for _, g := range groups {
		s := section{Group: g, Title: groupTitles[g]}
		for i, f := range byGroup[g] {
			clusters[f.Cluster], namespaces[f.Namespace] = true, true
			view := findingView{
				Finding: f, Group: g, About: about(f), Lifetime: lifetime(f), Facts: facts(f), Timeline: newTimeline(f, short),
				Checks: checks(f, r.Coverage.Sources), Expanded: i == 0 && (g == open || len(r.Findings) == 1),
			}
			rendered, err := renderPart(&next, p.parts, "finding", "finding-"+f.ID, view)
			if err != nil {
				return err
			}
			s.Findings = append(s.Findings, rendered)
		}
		c.Sections = append(c.Sections, s)
	}
	plans := byPlan(r.Claims)
	slices.SortStableFunc(plans, func(a, b planClaims) int { return cmp.Compare(b.Trouble(), a.Trouble()) })
	for _, plan := range plans {
		clusters[plan.Cluster], namespaces[plan.Plan.Namespace] = true, true
		rendered, err := renderPart(&next, p.parts, "plan", plan.Anchor(), plan)
		if err != nil {
			return err
		}
		c.Plans = append(c.Plans, rendered)
	}
	delete(clusters, "")
	delete(namespaces, "")
	c.Clusters, c.Namespaces = slices.Sorted(maps.Keys(clusters)), slices.Sorted(maps.Keys(namespaces))
	next.content = c
	*p = next
	return nil
}

func kindsFound(r *verdict.Report) []verdict.Kind {
	return slices.DeleteFunc(slices.Clone(verdict.Kinds()), func(kind verdict.Kind) bool {
		return !slices.ContainsFunc(r.Findings, func(f verdict.Finding) bool { return f.Kind == kind })
	})
}

func renderPart[View findingView | planClaims](next *renderer, old map[string]*part, name, id string, view View) (*part, error) {
	digest := sha256.New()
	if err := json.NewEncoder(digest).Encode(view); err != nil {
		return nil, err
	}
	sum := fmt.Sprintf("%.8x", digest.Sum(nil))
	rendered := old[id]
	if rendered == nil || rendered.Sum != sum {
		html, err := execute(name, struct {
			ID, Sum string
			View    View
		}{id, sum, view})
		if err != nil {
			return nil, err
		}
		rendered = &part{ID: id, Sum: sum, HTML: html, Changed: next.revision}
	}
	next.parts[id] = rendered
	return rendered, nil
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
		Content template.HTML
	}{a, live, p.content.Headline, gap}); err != nil {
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

func toneOf(r *verdict.Report) tone {
	switch {
	case len(grouped(r)[open]) > 0:
		return bad
	case len(r.Findings)+len(suspects(r))+len(r.Coverage.Limits) > 0, readNothing(&r.Coverage):
		return neutral
	}
	return good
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
