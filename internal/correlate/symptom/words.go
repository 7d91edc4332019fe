package symptom

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"analyzerd/internal/event"
	"analyzerd/internal/plain"
	"analyzerd/internal/verdict"
)

// Who starts a sentence about a finding's subject.
func Who(f *verdict.Finding) string {
	switch {
	case f.Subject != "":
		return event.ShortUser(f.Subject)
	case f.Pod != "":
		return "Pod " + f.Pod
	}
	return "A workload that the log does not name"
}

// Cannot reads like "shop/api cannot", in the finding's tense.
func Cannot(f *verdict.Finding) string { return Who(f) + Tense(f, " cannot", " could not") }

// Tense picks the past for a resolved finding.
func Tense(f *verdict.Finding, present, past string) string {
	if f.State == verdict.Resolved {
		return past
	}
	return present
}

// Number picks the words for one object or for several.
func Number(objects []event.Ref, one, many string) string {
	if len(objects) > 1 {
		return many
	}
	return one
}

// Kinds reads like "ClusterRole and ClusterRoleBinding", or "2 Role objects". It takes them sorted.
func Kinds(objects []event.Ref) string {
	var parts []string
	for i := 0; i < len(objects); {
		kind, count := objects[i].Kind, 0
		for ; i < len(objects) && objects[i].Kind == kind; i++ {
			count++
		}
		if count == 1 {
			parts = append(parts, string(kind))
		} else {
			parts = append(parts, fmt.Sprintf("%d %s objects", count, kind))
		}
	}
	return english.WordSeries(parts, "and")
}

// Series names the first few of the distinct words.
func Series(words []string) string {
	const most = 4
	if words = slices.Compact(slices.Sorted(slices.Values(words))); len(words) > most {
		words = append(words[:most-1], fmt.Sprintf("%d more", len(words)-most+1))
	}
	return english.WordSeries(words, "and")
}

// Permissions reads like "list/watch pods and services in shop, or get /metrics". It takes them sorted.
func Permissions(permissions []event.Permission) string {
	type phrase struct {
		verbs, namespace string
		targets          []string
	}
	var phrases []*phrase
	for i := 0; i < len(permissions); {
		merged, verbs := permissions[i], []string(nil)
		for ; i < len(permissions); i++ {
			if merged.Verb = permissions[i].Verb; merged != permissions[i] {
				break
			}
			verbs = append(verbs, cmp.Or(merged.Verb, "use"))
		}
		next := &phrase{verbs: strings.Join(verbs, "/"), namespace: merged.Namespace}
		if at := slices.IndexFunc(phrases, func(p *phrase) bool { return p.verbs == next.verbs && p.namespace == next.namespace }); at >= 0 {
			next = phrases[at]
		} else {
			phrases = append(phrases, next)
		}
		if len(phrases) > 2 {
			return fmt.Sprintf("make %d kinds of request, such as %s", len(permissions), permissions[0])
		}
		next.targets = append(next.targets, merged.Target())
	}
	parts := make([]string, len(phrases))
	for i, p := range phrases {
		if parts[i] = p.verbs + " " + Series(p.targets); p.namespace != "" {
			parts[i] += " in " + p.namespace
		}
	}
	return strings.Join(parts, ", or ")
}

// GetCommand asks the cluster for one object. The kind leads, so no name can pass for a flag.
func GetCommand(ref event.Ref) string {
	command := "kubectl get " + plain.Word(strings.ToLower(string(ref.Kind))+"/"+ref.Name)
	if ref.Namespace != "" {
		command += " " + plain.Word("--namespace="+ref.Namespace)
	}
	return command
}
