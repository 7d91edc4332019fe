package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/event"
	"analyzerd/internal/fix"
	"analyzerd/internal/plain"
	"analyzerd/internal/verdict"
)

// judgedBy says how long a log an answer rests on.
func judgedBy(b *verdict.Basis) string {
	if b.From.IsZero() {
		return "There is no audit log in this input."
	}
	return fmt.Sprintf("Judged by %s of audit log, %s. What runs more seldom than that, or only at a program's start, may not be in it.", roughly(b.To.Sub(b.From)), span(b.From, b.To))
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.UTC().Format(time.DateTime)
}

// CheckSheet lays out what a change would take away.
func CheckSheet(c *verdict.Check) *Sheet {
	s := &Sheet{Headline: "This change takes away nothing that is in use.", Basis: judgedBy(&c.Basis), Limits: slices.Concat(c.Undecided, c.Coverage.Limits)}
	if len(c.Losses) > 0 {
		s.Headline = "This change would break " + count(len(c.Losses), "account") + "."
	} else if len(c.Undecided) > 0 {
		s.Headline = "This input cannot tell whether the change is safe."
	}
	short := newShortNames(c.Coverage.Sources)
	for _, loss := range c.Losses {
		part := Part{Heading: event.ShortUser(loss.Subject), Sentences: []string{loss.Summary}, Columns: []string{"Permission", "Last used", "Source"}}
		for i, p := range loss.Permissions[:min(len(loss.Permissions), len(loss.Evidence))] {
			part.Rows = append(part.Rows, []string{p.String(), stamp(loss.Evidence[i].Time), short.of(loss.Evidence[i].Source)})
		}
		s.Parts = append(s.Parts, part)
	}
	return s
}

// UsageSheet lays out each account's grants beside its use.
func UsageSheet(u *verdict.Usage) *Sheet {
	s := &Sheet{Title: "Usage", Basis: judgedBy(&u.Basis), Limits: slices.Concat(u.Unsafe, u.Coverage.Limits)}
	concerning := 0
	for i := range u.Accounts {
		a := &u.Accounts[i]
		if len(a.Concerns) > 0 {
			concerning++
		}
		granted := Part{Heading: event.ShortUser(a.Subject), Sentences: a.Concerns, Columns: []string{"Granted", "Last used", "Unused", "Through"}}
		for _, g := range a.Granted {
			unused := cmp.Or(strings.Join(ruleLines(g.Unused), "; "), "none")
			if g.LastUsed.IsZero() {
				unused = "all"
			}
			granted.Rows = append(granted.Rows, []string{ruleLines([]rbacv1.PolicyRule{g.Rule})[0], stamp(g.LastUsed), unused, abridged(g.Binding.String())})
		}
		used := Part{Columns: []string{"Used", "Last used", "Objects"}}
		for _, use := range a.Used {
			used.Rows = append(used.Rows, []string{use.String(), stamp(use.LastUsed), strings.Join(use.Names, ", ")})
		}
		s.Parts = append(s.Parts, granted, used)
	}
	s.Headline = fmt.Sprintf("%s, %s with wildcards or unused dangerous rights.", count(len(u.Accounts), "account"), number(concerning))
	return s
}

// UsageYAML writes the smallest roles that cover what each account was seen to use.
func UsageYAML(w io.Writer, u *verdict.Usage) error {
	var b strings.Builder
	b.WriteString("# The smallest roles that cover what was seen.\n# " + judgedBy(&u.Basis) +
		"\n# Admission asks for more, which no log shows: to set an ownerReference, and to hand rules on in a role or binding.\n")
	for _, a := range u.Accounts {
		if len(a.Needs) > 0 {
			b.WriteString("---\n# " + plain.Line(a.Subject) + "\n" + fix.Roles(a.Subject, a.Needs))
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// ChangesSheet lays out the writes to RBAC and ServiceAccounts.
func ChangesSheet(c *verdict.Changes) *Sheet {
	part := Part{Columns: []string{"Time", "Change", "By", "Used by", "Effect"}}
	for i := range c.Changes {
		change := &c.Changes[i]
		by := cmp.Or(event.ShortUser(change.Actor), "unknown")
		if change.Impersonator != "" {
			by = event.ShortUser(change.Impersonator) + " as " + by
		}
		if change.Agent != "" {
			by += " (" + change.Agent + ")"
		}
		object := abridged(change.Object.String())
		if change.Object.Name == "" {
			object += "…"
		}
		part.Rows = append(part.Rows, []string{stamp(change.Time), change.Action + " " + object, by, few(mapped(change.UsedBy, event.ShortUser), 3, ", "), effect(change)})
	}
	basis := "There is no audit log in this input."
	if !c.From.IsZero() {
		basis = "The audit log covers " + span(c.From, c.To) + "."
	}
	return &Sheet{Title: "Changes", Headline: count(len(c.Changes), "change") + " to RBAC and ServiceAccounts.", Parts: []Part{part}, Basis: basis, Limits: c.Coverage.Limits}
}

func effect(c *verdict.Change) string {
	if c.Object.Kind == event.ServiceAccount {
		return ""
	} else if !c.Compared {
		return "not shown"
	}
	var parts []string
	for i, contents := range [...]verdict.Contents{c.Lost, c.Gained} {
		items := ruleLines(contents.Rules)
		if contents.Role.Name != "" {
			items = append(items, abridged(contents.Role.String()))
		}
		for _, s := range contents.Subjects {
			items = append(items, event.Ref{Kind: event.Kind(s.Kind), Namespace: s.Namespace, Name: s.Name}.String())
		}
		items = slices.Concat(items, mapped(contents.Selectors, func(s string) string { return "the roles with " + s }), mapped(contents.Labels, func(l string) string { return "label " + l }))
		if len(items) > 0 {
			parts = append(parts, [...]string{"lost ", "gained "}[i]+few(items, 3, "; "))
		}
	}
	return cmp.Or(strings.Join(parts, "; "), "none")
}

func few(items []string, most int, separator string) string {
	if len(items) > most+1 {
		items = append(items[:most:most], "and "+number(len(items)-most)+" more")
	}
	return strings.Join(items, separator)
}
