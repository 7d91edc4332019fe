package release

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// run is a stretch in which the log shows the installer at work for one plan.
type run struct {
	facts.Span
	namespace, name string
	// revision is 0 for an uninstall, and user is empty where the installer acts on what someone else wrote.
	revision    int
	user, agent string
}

var recordName = regexp.MustCompile(`^sh\.helm\.release\.v1\.(.+)\.v(\d+)$`)

// findRuns goes by names alone, so it needs neither bodies nor a dump.
func (s *survey) findRuns() (runs []run) {
	for _, kind := range s.Kinds {
		for _, life := range s.LivesOf(kind) {
			if deleted := life.Last(0, event.AfterLogs, facts.Deleted); deleted != nil {
				runs = append(runs, run{Span: facts.Span{First: deleted.Time.Add(-tolerance.ClockSkew), Last: deleted.Time.Add(tolerance.Cleanup)}, namespace: life.Ref.Namespace, name: life.Ref.Name})
			}
		}
	}
	if !s.Records {
		return runs
	}
	for _, life := range slices.Concat(s.LivesOf(event.Secret), s.LivesOf(event.ConfigMap)) {
		if found := recordName.FindStringSubmatch(life.Ref.Name); found != nil {
			revision, _ := strconv.Atoi(found[2]) // A number that overflows is no revision.
			runs = append(runs, s.runsOf(life, found[1], revision)...)
		}
	}
	return runs
}

// runsOf reads a record's writes: its create opens a run and an update closes it, and an uninstall ends with its deletion.
func (s *survey) runsOf(life *facts.Life, name string, revision int) (runs []run) {
	next := life.Ref
	next.Name = fmt.Sprintf("sh.helm.release.v1.%s.v%d", name, revision+1)
	until := event.AfterLogs
	if created := life.Last(0, until, facts.Created); created != nil {
		if following := s.Life(next).First(created.Time, until, facts.Created); following != nil {
			until = following.Time
		}
		open := run{facts.Span{First: created.Time, Last: min(until, created.Time.Add(tolerance.Rollout))}, life.Ref.Namespace, name, revision, created.User, created.Agent}
		if closed := life.First(open.First, open.Last, facts.Edited); closed != nil {
			open.Last = closed.Time
		}
		runs = append(runs, open)
	}
	// Old records are deleted to make room, while a later one stands.
	if deleted := life.Last(0, until, facts.Deleted); deleted != nil && s.Life(next) == nil {
		span := facts.Span{First: deleted.Time.Add(-tolerance.CacheLag), Last: deleted.Time}
		if marked := life.Last(deleted.Time.Add(-tolerance.Lingering), deleted.Time, facts.Edited); marked != nil && (len(runs) == 0 || marked.Time > runs[0].Last) {
			span.First = marked.Time
		}
		runs = append(runs, run{span, life.Ref.Namespace, name, 0, deleted.User, deleted.Agent})
	} else if end := life.Last(0, event.AfterLogs, facts.Edited); end != nil && s.Life(next) == nil {
		// One that keeps the history ends with a second update.
		if marked := life.Last(end.Time.Add(-tolerance.Lingering), end.Time-1, facts.Edited); marked != nil && (len(runs) == 0 || marked.Time > runs[0].Last) {
			runs = append(runs, run{facts.Span{First: marked.Time, Last: end.Time}, life.Ref.Namespace, name, 0, end.User, end.Agent})
		}
	}
	return runs
}

func (s *survey) runsAround(c *facts.Change) []run {
	return slices.DeleteFunc(slices.Clone(s.runs()), func(r run) bool {
		return !r.Holds(c.Time) || r.user != "" && r.user != c.User && !s.deputies[c.User] || r.revision == 0 && c.Op != facts.Deleted
	})
}

// Wrote goes by the user agent, which any program can state. So it only adds to a user's name, and excuses, but never accuses.
// With a deputy's token, OLM v1 states none of its own.
func (s *survey) Wrote(c *facts.Change) bool {
	if s.Agents[c.Agent] != "" || s.deputies[c.User] && c.Agent == "Go-http-client" {
		return true
	}
	return s.Embedded && slices.ContainsFunc(s.embedders()[c.Agent], func(r run) bool { return r.user == c.User && r.Holds(c.Time) })
}

// findEmbedders lists the runs of programs that have the installer built in, as Terraform has Helm, by their user agent.
func (s *survey) findEmbedders() map[string][]run {
	byAgent := map[string][]run{}
	for _, r := range s.runs() {
		// kubectl writes a record only to restore or to delete it, and OLM v1 is an installer of its own.
		if r.user != "" && r.agent != "kubectl" && r.agent != "operator-controller" && s.Agents[r.agent] == "" {
			byAgent[r.agent] = append(byAgent[r.agent], r)
		}
	}
	return byAgent
}

// Signature reads like "ci-bot, with Helm, for release cart, revision 3". It names a run only where no other can be meant.
func (s *survey) Signature(c *facts.Change) string {
	text := cmp.Or(event.ShortUser(c.User), "an unnamed user") + " (" + cmp.Or(s.Agents[c.Agent], s.Words.Name)
	if runs := s.runsAround(c); len(runs) == 1 && runs[0].revision > 0 {
		text += fmt.Sprintf(", %s %s, revision %d", s.Words.Plan, runs[0].name, runs[0].revision)
	} else if len(runs) == 1 && runs[0].user != "" {
		text += fmt.Sprintf(", uninstalling %s %s", s.Words.Plan, runs[0].name)
	}
	return text + ")"
}

// forAnother names the other plan for which a deletion was made, where its own was not at work; else "".
func (s *survey) forAnother(own *Release, c *facts.Change) (name string) {
	for _, r := range s.runsAround(c) {
		if own.is(r) {
			return ""
		}
		name = r.name
	}
	return name
}

func (r *Release) is(at run) bool {
	return at.name == r.Name.Name && at.namespace == r.documents[0].Ref().Namespace
}

// writtenSince reports whether the log shows a release being written after a time.
func (s *survey) writtenSince(own *Release, t event.Time) bool {
	return s.Life(own.documents[0].Ref()).Last(t, event.AfterLogs, facts.Edited, facts.StatusWritten, facts.Deleted) != nil ||
		slices.ContainsFunc(s.runs(), func(r run) bool { return own.is(r) && r.Last > t })
}

// overtaken reports whether the log shows a later revision than one that a dump has.
func (s *survey) overtaken(r *Release, number int) bool {
	return number > 0 && slices.ContainsFunc(s.runs(), func(later run) bool { return r.is(later) && later.revision > number })
}
