package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"analyzerd/internal/verdict"
)

// renderer holds a report as HTML. It renders a finding or plan again only when that
// has changed, and knows at which revision of the report it last did.
type renderer struct {
	// acknowledges says that the reader may acknowledge findings.
	acknowledges bool
	revision     int
	parts        map[string]*part
	content      content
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
	Since    int
	Headline string
	Tone     tone
	Status   *verdict.Status
	// MoreLimits are folded away.
	Checked, Limits, MoreLimits []string
	Worst                       []verdict.Story
	MoreOpen                    int
	Suspects                    []planClaims
	Sections                    []section
	Plans                       []*part
	Clusters, Namespaces        []string
	Kinds                       []verdict.Kind
	Chart                       chart
}

type section struct {
	Group   group
	Title   string
	Count   int
	Entries []entry
}

// entry is one finding or, with a Summary, the many of one story.
type entry struct {
	ID, Summary, Lifetime string
	Findings              []*part
}

// sum adds what depends on the status, which changes between reports.
func (c *content) sum(r *verdict.Report) {
	c.Headline, c.Tone, c.Status = headline(r), toneOf(r), r.Status
}

type findingView struct {
	*verdict.Finding
	Group                  group
	About, Lifetime        string
	Facts                  []fact
	Timeline               timeline
	Checks                 []check
	Expanded, Acknowledges bool
}

// Anchor is a plan's id in the page.
func (p planClaims) Anchor() string {
	return "plan-" + strings.TrimPrefix(p.Cluster+"/"+p.Plan.String(), "/")
}

// Namespaces lists those that the plan concerns, as --namespace takes them.
func (p planClaims) Namespaces() []string {
	return slices.DeleteFunc(distinct(append(mapped(p.Claims, func(c verdict.Claim) string { return c.Object.Namespace }), p.Plan.Namespace)), func(name string) bool { return name == "" })
}

func (p *renderer) update(r *verdict.Report) error {
	next := renderer{acknowledges: p.acknowledges, revision: p.revision + 1, parts: map[string]*part{}}
	short, byGroup := newShortNames(r.Coverage.Sources), grouped(r)
	c := overview(r, byGroup[open])
	c.Revision, c.Chart = next.revision, newChart(&r.Coverage, short)
	for _, g := range groups {
		s := section{Group: g, Title: groupTitles[g], Count: len(byGroup[g])}
		slices.SortStableFunc(byGroup[g], newestFirst)
		for i, story := range told(byGroup[g]) {
			var e entry
			if len(story) > 1 {
				e = entry{ID: "story-" + string(g) + "-" + story[0].Story, Summary: story.Summary(), Lifetime: lifetime(story[0])}
			}
			for j, f := range story {
				c.Clusters, c.Namespaces = append(c.Clusters, f.Cluster), append(c.Namespaces, f.Namespaces()...)
				view := findingView{
					Finding: f, Group: g, About: about(f), Lifetime: lifetime(f), Facts: facts(f), Timeline: newTimeline(f, short),
					Checks: checks(f, r.Coverage.Sources), Expanded: i+j == 0 && (g == open || len(r.Findings) == 1), Acknowledges: p.acknowledges,
				}
				rendered, err := renderPart(&next, p.parts, "finding", "finding-"+f.ID, view)
				if err != nil {
					return err
				}
				e.Findings = append(e.Findings, rendered)
			}
			s.Entries = append(s.Entries, e)
		}
		c.Sections = append(c.Sections, s)
	}
	plans := byPlan(r.Claims)
	slices.SortStableFunc(plans, func(a, b planClaims) int { return cmp.Compare(b.Trouble(), a.Trouble()) })
	for _, plan := range plans {
		c.Clusters, c.Namespaces = append(c.Clusters, plan.Cluster), append(c.Namespaces, plan.Namespaces()...)
		rendered, err := renderPart(&next, p.parts, "plan", plan.Anchor(), plan)
		if err != nil {
			return err
		}
		c.Plans = append(c.Plans, rendered)
	}
	c.Clusters, c.Namespaces = choices(c.Clusters), choices(c.Namespaces)
	next.content = c
	*p = next
	return nil
}

// overview is what stands above the findings. The open ones come worst first.
func overview(r *verdict.Report, opened []*verdict.Finding) content {
	const most = 5
	worst, limits := told(opened), sharedLimits(&r.Coverage)
	c := content{
		Checked: checked(r), Limits: limits[:min(most, len(limits))], MoreLimits: limits[min(most, len(limits)):],
		Worst: worst[:min(most, len(worst))], MoreOpen: max(0, len(worst)-most), Suspects: byPlan(suspects(r)), Kinds: kindsFound(r),
	}
	if len(worst) == 1 && len(limits)+len(c.Suspects) == 0 {
		c.Worst = nil // The finding itself comes next.
	}
	return c
}

// newestFirst goes by the last change of state, which stays the same while denials go on.
func newestFirst(a, b *verdict.Finding) int {
	return cmp.Or(b.ResolvedAt.Compare(a.ResolvedAt), b.FirstSeen.Compare(a.FirstSeen))
}

func choices(names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// lag says how far a source is behind.
func lag(s verdict.SourceStatus) string {
	var parts []string
	if s.Lag > 0 && s.Kind == "file" {
		parts = append(parts, humanize.IBytes(uint64(s.Lag)))
	} else if s.Lag > 0 {
		parts = append(parts, count(s.Lag, "message"))
	}
	if s.LagSeconds >= 1 {
		parts = append(parts, roughly(time.Duration(s.LagSeconds*float64(time.Second))))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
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
