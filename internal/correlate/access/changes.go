package access

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/fix"
	"analyzerd/internal/verdict"
)

// Changes lists the writes to RBAC and ServiceAccounts within a span.
func Changes(v *evidence.View, span facts.Span) []verdict.Change {
	byObject := map[event.Ref][]*facts.Entry{}
	for _, entry := range v.Journal() {
		byObject[entry.Ref] = append(byObject[entry.Ref], entry)
	}
	changes := []verdict.Change{}
	for _, entries := range byObject {
		slices.SortFunc(entries, func(a, b *facts.Entry) int { return a.Compare(b.Cite) })
		entries = slices.CompactFunc(entries, func(a, b *facts.Entry) bool { return !a.Watched && a.Time == b.Time && a.AuditID.Equal(b.AuditID) })
		for _, entry := range merged(entries) {
			if span.Holds(entry.Time) {
				changes = append(changes, changeOf(v, entry))
			}
		}
	}
	slices.SortFunc(changes, func(a, b verdict.Change) int {
		return cmp.Or(a.Time.Compare(b.Time), facts.CompareRefs(a.Object, b.Object))
	})
	return changes
}

// merged makes one entry of a write and of a watch's news of it, where it can be of no other write.
func merged(entries []*facts.Entry) []*facts.Entry {
	var writes, news, all []*facts.Entry
	for _, entry := range entries {
		if entry.Watched {
			news = append(news, entry)
		} else {
			writes = append(writes, new(*entry))
		}
	}
	for _, seen := range news {
		from, _ := slices.BinarySearchFunc(writes, seen.Time.Add(-tolerance.CacheLag), func(w *facts.Entry, t event.Time) int { return cmp.Compare(w.Time, t) })
		var causes []*facts.Entry
		for _, write := range writes[from:] {
			if write.Time.Sub(seen.Time) > tolerance.ClockSkew {
				break
			}
			if sameVersion := write.Body == nil || seen.Body == nil || write.Body.Version == seen.Body.Version; sameVersion && write.Op == opOf(seen) {
				causes = append(causes, write)
			}
		}
		if len(causes) == 1 {
			causes[0].Before, causes[0].Body = seen.Before, seen.Body
		} else {
			all = append(all, seen)
		}
	}
	return append(all, writes...)
}

func opOf(entry *facts.Entry) facts.Op {
	switch {
	case !entry.Watched:
		return entry.Op
	case entry.Op == facts.Gone:
		return facts.Deleted
	case entry.Before == nil:
		return facts.Created
	}
	return facts.Edited
}

func changeOf(v *evidence.View, entry *facts.Entry) verdict.Change {
	op := opOf(entry)
	change := verdict.Change{
		Time: entry.Time.UTC(), Action: string(op), Object: entry.Ref, Actor: entry.User, Impersonator: entry.Impersonator, Agent: entry.Agent,
		UsedBy: usersOf(v, entry), Source: entry.Place.String(), AuditID: entry.AuditID.String(),
	}
	before, after, nothing := entry.Before, cmp.Or(entry.Body, v.DumpedAfter(entry.Ref, &entry.Change)), &event.Object{}
	switch op {
	case facts.Created:
		before = nothing
	case facts.Deleted:
		before, after = cmp.Or(entry.Body, before), nothing
	}
	if change.Compared = before != nil && after != nil && op != facts.Attempted; change.Compared {
		change.Gained, change.Lost = beyond(after, before), beyond(before, after)
	}
	return change
}

// beyond returns what one version holds and another does not.
func beyond(has, other *event.Object) (c verdict.Contents) {
	if _, rules := validation.Covers(other.Rules, has.Rules); len(rules) > 0 {
		c.Rules = fix.Merge(rules)
	}
	known := map[rbacv1.Subject]bool{}
	for _, subject := range other.Subjects {
		known[subject] = true
	}
	for _, subject := range has.Subjects {
		if !known[subject] {
			c.Subjects = append(c.Subjects, subject)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(has.Labels)) {
		if value, there := other.Labels[key]; has.Kind == event.ClusterRole && (!there || value != has.Labels[key]) {
			c.Labels = append(c.Labels, key+"="+has.Labels[key])
		}
	}
	for _, selector := range has.Aggregates {
		if !slices.ContainsFunc(other.Aggregates, func(s metav1.LabelSelector) bool { return reflect.DeepEqual(s, selector) }) {
			c.Selectors = append(c.Selectors, metav1.FormatLabelSelector(&selector))
		}
	}
	if has.RoleRef != other.RoleRef {
		c.Role = has.RoleRef
	}
	return c
}

// usersOf lists who had relied on an object by the time of a write.
func usersOf(v *evidence.View, entry *facts.Entry) []string {
	users, tracks := []string{}, v.AllowedBy(entry.Ref)
	if entry.Ref.Kind == event.ServiceAccount {
		tracks = slices.Values(v.AllowedTo(event.AccountUser(entry.Ref.Namespace, entry.Ref.Name)))
	}
	for track := range tracks {
		// Tracks are ordered by user.
		if opOf(entry) == facts.Created || len(users) > 0 && users[len(users)-1] == track.Key.User {
			continue
		}
		use := facts.LastBefore(track.Allowed, entry.Time)
		if use != nil && (entry.Ref.Kind == event.ServiceAccount || use.Grant != nil && (use.Grant.Binding == entry.Ref || use.Grant.Role == entry.Ref)) {
			users = append(users, track.Key.User)
		}
	}
	return users
}
