package fix

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/event"
)

// documentOf writes an object as kubectl would. A YAML encoder would be half the cost of a large judgement.
func documentOf(o event.Object) string {
	var d yamlText
	if len(o.Aggregates) > 0 {
		d.WriteString("aggregationRule:\n  clusterRoleSelectors:\n")
	}
	for _, selector := range o.Aggregates {
		d.item("  ", func(d *yamlText) {
			d.heading("matchExpressions", len(selector.MatchExpressions))
			for _, e := range selector.MatchExpressions {
				d.item("", func(d *yamlText) {
					d.field("", "key", e.Key).field("", "operator", string(e.Operator)).list("values", e.Values)
				})
			}
			d.labels("", "matchLabels", selector.MatchLabels)
		})
	}
	version := rbacv1.GroupName + "/v1"
	if o.Kind == event.ServiceAccount {
		version = "v1"
	}
	d.field("", "apiVersion", version).field("", "kind", string(o.Kind)).heading("metadata", 1)
	d.labels("  ", "labels", o.Labels).field("  ", "name", o.Name).field("  ", "namespace", o.Namespace)
	switch {
	case o.Kind.IsBinding():
		d.heading("roleRef", 1).field("  ", "apiGroup", rbacv1.GroupName).field("  ", "kind", string(o.RoleRef.Kind)).field("  ", "name", o.RoleRef.Name)
		d.heading("subjects", len(o.Subjects))
		for _, s := range o.Subjects {
			d.item("", func(d *yamlText) {
				d.field("", "apiGroup", s.APIGroup).field("", "kind", s.Kind).field("", "name", s.Name).field("", "namespace", s.Namespace)
			})
		}
	case len(o.Aggregates) == 0: // Otherwise the aggregation controller writes the rules.
		d.heading("rules", len(o.Rules))
		for _, r := range o.Rules {
			d.item("", func(d *yamlText) {
				d.list("apiGroups", r.APIGroups).list("nonResourceURLs", r.NonResourceURLs).list("resourceNames", r.ResourceNames)
				d.list("resources", r.Resources).list("verbs", r.Verbs)
			})
		}
	}
	return d.String()
}

// yamlText leaves out what is empty.
type yamlText struct{ strings.Builder }

func (d *yamlText) line(parts ...string) {
	for _, part := range parts {
		d.WriteString(part)
	}
	d.WriteByte('\n')
}

func (d *yamlText) heading(key string, entries int) *yamlText {
	if entries > 0 {
		d.line(key, ":")
	}
	return d
}

func (d *yamlText) field(indent, key, value string) *yamlText {
	if value != "" {
		d.line(indent, key, ": ", scalar(value))
	}
	return d
}

func (d *yamlText) list(key string, values []string) *yamlText {
	d.heading(key, len(values))
	for _, value := range values {
		d.line("- ", scalar(value))
	}
	return d
}

func (d *yamlText) labels(indent, key string, labels map[string]string) *yamlText {
	d.heading(indent+key, len(labels))
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		d.line(indent, "  ", scalar(name), ": ", scalar(labels[name]))
	}
	return d
}

func (d *yamlText) item(indent string, write func(*yamlText)) {
	var item yamlText
	if write(&item); item.Len() == 0 {
		item.line("{}")
	}
	lead := "- "
	for line := range strings.Lines(item.String()) {
		d.line(indent, lead, line[:len(line)-1])
		lead = "  "
	}
}

var notStrings = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}

// scalar quotes all but plain words. Each of Go's escapes means the same in YAML.
func scalar(text string) string {
	isLetter := func(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }
	special := func(r rune) bool { return !isLetter(r) && (r < '-' || r > ':') && r != '@' && r != '_' }
	switch {
	case text == "*":
		return "'*'"
	case text == "", !isLetter(rune(text[0])), strings.ContainsFunc(text, special), strings.HasSuffix(text, ":"),
		slices.ContainsFunc(notStrings, func(word string) bool { return strings.EqualFold(word, text) }):
		return strconv.Quote(strings.ToValidUTF8(text, "\uFFFD"))
	}
	return text
}
