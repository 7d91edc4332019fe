package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// A timeline gives each step of the story a column of its own, and writes the time that passed
// above it. On a true scale, marks that are milliseconds apart in a story of hours would be one.
type timeline struct {
	Records []record
	Columns []column
	Lanes   []lane
}

// record is a piece of evidence as the page shows it.
type record struct {
	verdict.Evidence
	// Anchor stays the same while later evidence takes this one's place.
	Anchor string
	Number int
	// Exact is the time to the millisecond, and Short the shortened source.
	Exact, Short string
	Tone         tone
	isCause      bool
}

// column holds records of one lane that belong together.
type column struct {
	records []record
	Clock   string
	// Gap is the time since the column before, and Leap marks a long one.
	Gap  string
	Leap bool
}

type lane struct {
	Title, Detail string
	Cells         []cell
}

// cell runs from its marks to the next ones in its lane. The first cell of a lane may have none.
type cell struct {
	Span    int
	Marks   []record
	Caption string
	// Echo marks what an actor's request did to the object.
	Echo bool
	// Band is the state that lasts from these marks on, if the evidence shows one.
	Band tone
}

type tone string

const (
	neutral tone = "neutral"
	good    tone = "good"
	warn    tone = "warn"
	bad     tone = "bad"
)

var laneOrder = []verdict.Lane{verdict.PlanLane, verdict.WitnessLane, verdict.ObjectLane, verdict.ActorLane, verdict.AllowedLane, verdict.DeniedLane}

var laneTitles = map[verdict.Lane]string{
	verdict.PlanLane: "Plan", verdict.WitnessLane: "Log is complete", verdict.ObjectLane: "Object",
	verdict.ActorLane: "Changed by", verdict.AllowedLane: "Allowed", verdict.DeniedLane: "Denied",
}

func newTimeline(f *verdict.Finding, short shortNames) timeline {
	t := timeline{Records: records(f, short)}
	t.Columns = columns(t.Records, clocks(f.Evidence, time.TimeOnly))
	for _, name := range laneOrder {
		if cells := t.cells(f, name); len(cells) > 0 {
			t.Lanes = append(t.Lanes, lane{Title: laneTitles[name], Detail: laneDetail(f, name), Cells: cells})
		}
	}
	return t
}

func records(f *verdict.Finding, short shortNames) []record {
	list := make([]record, len(f.Evidence))
	exact := clocks(f.Evidence, time.TimeOnly+".000")
	inLane := map[verdict.Lane]int{}
	for i, e := range f.Evidence {
		inLane[e.Lane]++
		r := record{
			Evidence: e, Anchor: fmt.Sprintf("finding-%s-%s-%d", f.ID, e.Lane, inLane[e.Lane]), Number: i + 1,
			Exact: exact[i], Short: short.of(e.Source), Tone: neutral,
			isCause: e.Lane == verdict.ActorLane && !e.Time.IsZero() && e.Time.Equal(f.Cause.Time),
		}
		switch {
		case e.Lane == verdict.AllowedLane:
			r.Tone = good
		case e.Lane == verdict.DeniedLane, r.isCause, e.Lane == verdict.ObjectLane && f.Kind == verdict.LyingPlan && f.State != verdict.Resolved:
			r.Tone = bad
		}
		list[i] = r
	}
	return list
}

func columns(records []record, clock []string) []column {
	const leap = 10 * time.Minute
	var list []column
	for i, r := range records {
		c := column{records: []record{r}, Clock: clock[i]}
		if i > 0 {
			last := &list[len(list)-1]
			if together(last.records[0], r) {
				last.records = append(last.records, r)
				continue
			}
			if before := last.records[0].Time; !r.Time.IsZero() && !before.IsZero() {
				c.Gap, c.Leap = "+"+roughly(r.Time.Sub(before)), r.Time.Sub(before) >= leap
			}
		}
		list = append(list, c)
	}
	return list
}

// together says whether two records are one step of the story: in one lane, of one moment, or
// saying the same, such as "still denied", within a minute.
func together(first, next record) bool {
	lead := func(r record) string { return strings.SplitN(r.Summary, ": ", 2)[0] }
	gap := next.Time.Sub(first.Time).Abs()
	return first.Lane == next.Lane && (gap < time.Millisecond || gap < time.Minute && lead(first) == lead(next))
}

func (c column) lane() verdict.Lane { return c.records[0].Lane }

func (c column) hasCause() bool {
	return slices.ContainsFunc(c.records, func(r record) bool { return r.isCause })
}

// effects says what a cause does to its object.
var effects = map[verdict.CauseType]string{verdict.Deleted: "gone", verdict.Edited: "changed"}

func (t timeline) cells(f *verdict.Finding, name verdict.Lane) []cell {
	cells := []cell{{}}
	for i, c := range t.Columns {
		switch {
		case c.lane() == name:
			caption := abridged(c.records[0].Summary)
			if len(c.records) > 1 {
				caption += ", and " + number(len(c.records)-1) + " more"
			}
			cells = append(cells, cell{Marks: c.records, Caption: caption, Band: band(f, name, t.Columns[i+1:])})
		case name == verdict.ObjectLane && effects[f.Cause.Type] != "" && c.hasCause():
			echo := cell{Marks: c.records[:1], Caption: effects[f.Cause.Type], Echo: true}
			if f.State != verdict.Resolved {
				echo.Band = bad
			}
			cells = append(cells, echo)
		}
		cells[len(cells)-1].Span++
	}
	if len(cells) == 1 {
		return nil
	}
	return slices.DeleteFunc(cells, func(c cell) bool { return c.Span == 0 })
}

// band says what lasts after a mark: a denial while its finding does, an object until it is touched.
func band(f *verdict.Finding, name verdict.Lane, later []column) tone {
	again := slices.ContainsFunc(later, func(c column) bool { return c.lane() == name })
	switch {
	case name == verdict.DeniedLane && (again || f.State != verdict.Resolved):
		return bad
	case name == verdict.ObjectLane && effects[f.Cause.Type] != "" && slices.ContainsFunc(later, column.hasCause):
		return good
	}
	return ""
}

func laneDetail(f *verdict.Finding, name verdict.Lane) string {
	var names []string
	switch name {
	case verdict.PlanLane:
		return f.Plan.Name
	case verdict.ObjectLane:
		for _, o := range f.Objects {
			names = append(names, string(o.Kind))
		}
		slices.Sort(names)
		return cmp.Or(strings.Join(slices.Compact(names), ", "), string(f.Cause.Object.Kind))
	case verdict.ActorLane:
		for _, e := range f.Evidence {
			if user := event.ShortUser(e.User); e.Lane == name && user != "" && !slices.Contains(names, user) {
				names = append(names, user)
			}
		}
		return strings.Join(names, ", ")
	case verdict.AllowedLane, verdict.DeniedLane:
		return cmp.Or(event.ShortUser(f.Subject), f.Pod)
	}
	return ""
}
