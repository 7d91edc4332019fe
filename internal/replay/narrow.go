package replay

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// Bound is one end of a stretch of time. It is a flag's value; the zero Bound is open.
type Bound struct {
	text string
	// at and span are a moment and the day that it starts, if only a date was given.
	at   time.Time
	span time.Duration
	// back, if at is zero, counts from the newest event.
	back time.Duration
}

const day = 24 * time.Hour

func (b *Bound) String() string { return b.text }

// Type names the value in --help.
func (b *Bound) Type() string { return "TIME" }

// Set reads RFC 3339, a date or time in UTC, or a duration such as 90m or 2d.
func (b *Bound) Set(text string) error {
	*b = Bound{text: text}
	if at, err := time.Parse(time.DateOnly, text); err == nil {
		b.at, b.span = at, day-time.Nanosecond
		return nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			b.at = at
			return nil
		}
	}
	if days, rest, found := strings.Cut(text, "d"); found {
		if n, err := strconv.ParseUint(days, 10, 16); err == nil {
			b.back, text = time.Duration(n)*day, "0s"+rest
		}
	}
	back, err := time.ParseDuration(text)
	if b.back += back; err != nil || b.back < 0 {
		return errors.New("give a time like 2026-03-04T10:00:00Z, a date like 2026-03-04, or a duration like 90m or 2d")
	}
	return nil
}

// Narrowing picks the part of a report that was asked for. The verdicts stay those of the whole input.
type Narrowing struct {
	Since, Until Bound
	Namespaces   []string
}

// Check rejects what would hide every finding: a name that no namespace can have, and a
// stretch of time that ends before it starts.
func (n *Narrowing) Check() error {
	for _, namespace := range n.Namespaces {
		if validation.IsDNS1123Label(namespace) != nil {
			return fmt.Errorf("--namespace %q: a namespace's name has only lower-case letters, digits and dashes", namespace)
		}
	}
	// Bounds of different sorts can be compared only once the newest event is known.
	if n.Since.at.IsZero() != n.Until.at.IsZero() {
		return nil
	}
	if since, until := n.Window(time.Unix(0, 0)); !since.IsZero() && !until.IsZero() && until.Before(since) {
		return errors.New("--until is before --since")
	}
	return nil
}

// Window returns the bounds, zero where open. Durations are open too if newest is zero.
func (n *Narrowing) Window(newest time.Time) (since, until time.Time) {
	resolve := func(b *Bound) time.Time {
		if b.text != "" && b.at.IsZero() && !newest.IsZero() {
			return newest.Add(-b.back)
		}
		return b.at
	}
	return resolve(&n.Since), resolve(&n.Until).Add(n.Until.span)
}

// Apply narrows the report and returns how many findings it left out.
func (n *Narrowing) Apply(report *verdict.Report) int {
	var newest time.Time
	for _, cluster := range report.Coverage.Clusters {
		if cluster.Clock.After(newest) {
			newest = cluster.Clock
		}
	}
	since, until := n.Window(newest)
	all := len(report.Findings)
	report.Findings = slices.DeleteFunc(report.Findings, func(f verdict.Finding) bool {
		return !lasted(&f, since, until) || !n.concerns(&f)
	})
	type clusterPlan struct {
		cluster string
		plan    verdict.Plan
	}
	shown := map[clusterPlan]bool{}
	for _, f := range report.Findings {
		shown[clusterPlan{f.Cluster, f.Plan}] = true
	}
	report.Claims = slices.DeleteFunc(report.Claims, func(c verdict.Claim) bool {
		return !n.wants(c.Plan.Namespace) && !n.wants(c.Object.Namespace) && !shown[clusterPlan{c.Cluster, c.Plan}]
	})
	return all - len(report.Findings)
}

// lasted reports whether the finding stood at any time between the bounds. An open one
// still stands, and what has no time cannot be ruled out.
func lasted(f *verdict.Finding, since, until time.Time) bool {
	end := f.LastSeen
	if f.State == verdict.Resolved && f.ResolvedAt.After(end) {
		end = f.ResolvedAt
	}
	endedBefore := f.State != verdict.Open && f.State != verdict.Latent && !end.IsZero() && end.Before(since)
	return !endedBefore && (until.IsZero() || !f.FirstSeen.After(until))
}

func (n *Narrowing) wants(namespace string) bool {
	return len(n.Namespaces) == 0 || namespace != "" && slices.Contains(n.Namespaces, namespace)
}

func (n *Narrowing) concerns(f *verdict.Finding) bool {
	return len(n.Namespaces) == 0 || slices.ContainsFunc(f.Namespaces(), n.wants)
}

// Accounts tells the users of the namespaces, and among those the named ones: as NAME, NAMESPACE/NAME or a user name.
func (n *Narrowing) Accounts(names []string) func(user string) bool {
	return func(user string) bool {
		account, _ := event.AccountOf(user)
		return (len(n.Namespaces) == 0 || slices.Contains(n.Namespaces, account.Namespace)) &&
			(len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return name == user || name == event.ShortUser(user) || name == account.Name }))
	}
}

// Changes keeps those of objects in the namespaces, and of objects that name or serve an account there.
func (n *Narrowing) Changes(changes *verdict.Changes) *verdict.Changes {
	names := func(s rbacv1.Subject) bool { return slices.Contains(n.Namespaces, s.Namespace) }
	changes.Changes = slices.DeleteFunc(changes.Changes, func(c verdict.Change) bool {
		return len(n.Namespaces) > 0 && !slices.Contains(n.Namespaces, c.Object.Namespace) && !slices.ContainsFunc(c.UsedBy, n.Accounts(nil)) &&
			!slices.ContainsFunc(slices.Concat(c.Gained.Subjects, c.Lost.Subjects), names)
	})
	return changes
}
