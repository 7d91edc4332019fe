package report

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// A group is a part of the report. It is a finding's state, except that silenced ones stand apart.
type group string

const (
	open     = group(verdict.Open)
	latent   = group(verdict.Latent)
	pending  = group(verdict.Pending)
	silenced = group("silenced")
	resolved = group(verdict.Resolved)
)

var groups = []group{open, latent, pending, silenced, resolved}

var groupTitles = map[group]string{
	open:     "Open",
	latent:   "Latent: lost, but not yet refused",
	pending:  "Pending: seen, but not yet lasting",
	silenced: "Silenced",
	resolved: "Resolved",
}

func groupOf(f *verdict.Finding) group {
	if f.Silenced != nil && f.State != verdict.Resolved {
		return silenced
	}
	return group(f.State)
}

func grouped(r *verdict.Report) map[group][]*verdict.Finding {
	byGroup := map[group][]*verdict.Finding{}
	for i := range r.Findings {
		f := &r.Findings[i]
		byGroup[groupOf(f)] = append(byGroup[groupOf(f)], f)
	}
	return byGroup
}

func readNothing(c *verdict.Coverage) bool { return c.AuditEvents+c.LogLines+c.Objects == 0 }

// about names whom a finding concerns.
func about(f *verdict.Finding) string {
	switch {
	case f.Subject != "":
		return event.ShortUser(f.Subject)
	case f.Pod != "":
		return "pod " + f.Pod
	case f.Plan != verdict.Plan{}:
		return "plan " + f.Plan.String()
	}
	return cmp.Or(f.Namespace, "unknown account")
}

var generatedSuffix = regexp.MustCompile(`(-[[:alnum:]]{6})[[:alnum:]]{24,}`)

// abridged cuts the hash that ends the names which OLM generates, where a row must stay short.
func abridged(text string) string { return generatedSuffix.ReplaceAllString(text, "$1…") }

// lifetime says when a finding held.
func lifetime(f *verdict.Finding) string {
	switch {
	case f.FirstSeen.IsZero():
		return ""
	case f.DumpOnly && f.ResolvedAt.IsZero():
		return "as of the dump"
	case f.DumpOnly:
		return "until " + moment(f.ResolvedAt)
	case !f.ResolvedAt.IsZero():
		return span(f.FirstSeen, f.ResolvedAt)
	}
	return "since " + moment(f.FirstSeen)
}

func silence(s *verdict.Silence) string {
	text := "Silenced"
	if s.Acknowledged {
		text = "Acknowledged"
	}
	if s.By != "" {
		text += " by " + s.By
	}
	if !s.Expires.IsZero() {
		text += " until " + moment(s.Expires)
	}
	return text + ": " + s.Reason
}

// lacking lists permissions with the verbs of one target together: "list, watch nodes".
func lacking(permissions []event.Permission) []string {
	var targets []event.Permission
	verbs := map[event.Permission][]string{}
	for _, p := range permissions {
		verb := p.Verb
		p.Verb = ""
		if verbs[p] == nil {
			targets = append(targets, p)
		}
		verbs[p] = append(verbs[p], verb)
	}
	lines := make([]string, len(targets))
	for i, p := range targets {
		p.Verb = strings.Join(verbs[p], ", ")
		lines[i] = p.String()
	}
	return lines
}

func lostRules(f *verdict.Finding) []string { return ruleLines(f.LostRules) }

// ruleLines puts each rule on a line: "get, list on pods, services".
func ruleLines(rules []rbacv1.PolicyRule) []string {
	var lines []string
	for _, rule := range rules {
		line := strings.Join(rule.Verbs, ", ") + " on " + strings.Join(slices.Concat(rule.Resources, rule.NonResourceURLs), ", ")
		if len(rule.ResourceNames) > 0 {
			line += " named " + strings.Join(rule.ResourceNames, ", ")
		}
		if slices.ContainsFunc(rule.APIGroups, func(g string) bool { return g != "" }) {
			names := slices.Clone(rule.APIGroups)
			for i, name := range names {
				names[i] = cmp.Or(name, "core")
			}
			line += " (" + strings.Join(names, ", ") + ")"
		}
		lines = append(lines, line)
	}
	return lines
}

// A fact is a labelled list in a finding's description.
type fact struct {
	Label  string
	Values []string
}

func facts(f *verdict.Finding) []fact {
	var plans, objects []string
	if f.Plan != (verdict.Plan{}) {
		plans = []string{f.Plan.String()}
	}
	for _, o := range f.Objects {
		objects = append(objects, o.String())
	}
	lacks := "Lacks"
	if f.State == verdict.Resolved {
		lacks = "Lacked"
	}
	var was, shouldBe []string
	if m := f.Mistake; m.Field != "" {
		was, shouldBe = []string{m.Field + ": " + m.Was}, []string{m.Field + ": " + m.ShouldBe}
	}
	all := []fact{{"Plan", plans}, {plural(len(objects), "Object"), objects}, {"Says", was}, {"Should say", shouldBe}, {"Lost rules", lostRules(f)}, {lacks, lacking(f.Permissions)}}
	return slices.DeleteFunc(all, func(f fact) bool { return len(f.Values) == 0 })
}

// checked says in a few sentences what was read and judged.
func checked(r *verdict.Report) []string {
	c := &r.Coverage
	if readNothing(c) {
		return nil
	}
	var read, skipped []string
	add := func(list *[]string, n int64, noun, rest string) {
		if n > 0 {
			*list = append(*list, count(n, noun)+rest)
		}
	}
	add(&read, c.AuditEvents, "audit event", "")
	add(&read, c.LogLines, "pod log line", "")
	add(&read, c.Objects, "Kubernetes object", "")
	sentence := "Read " + english.WordSeries(read, "and") + " from " + count(len(c.Sources), "source")
	if first, last := sourceSpan(c.Sources); !first.IsZero() {
		sentence += ", " + span(first, last)
	}
	var sentences []string
	if len(r.Claims) > 0 {
		sentences = append(sentences, claimTotals(r.Claims))
	}
	sentences = append(sentences, sentence+".")

	add(&skipped, c.Unreadable, "unreadable record", "")
	add(&skipped, c.SkippedFiles, "file", " with no log or object in "+english.PluralWord(int(c.SkippedFiles), "it", "them"))
	add(&skipped, c.OtherRefusals, "refusal", " unrelated to any workload's RBAC")
	if len(skipped) > 0 {
		sentences = append(sentences, "Set aside "+english.WordSeries(skipped, "and")+".")
	}
	return sentences
}

// sourceSpan is the time that the audit logs cover or, with none, that all sources do.
func sourceSpan(sources []verdict.Source) (first, last time.Time) {
	audited := slices.ContainsFunc(sources, func(s verdict.Source) bool { return s.Content == event.AuditLog && !s.First.IsZero() })
	for _, s := range sources {
		if s.First.IsZero() || audited && s.Content != event.AuditLog {
			continue
		}
		if first.IsZero() || s.First.Before(first) {
			first = s.First
		}
		if s.Last.After(last) {
			last = s.Last
		}
	}
	return first, last
}

func inCluster(name string) string {
	if name == "" {
		return ""
	}
	return " in cluster " + name
}

func mapped[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
