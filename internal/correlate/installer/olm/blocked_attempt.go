package olm

import (
	"cmp"
	"slices"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// attempt is an InstallPlan, as it shows itself or as a Subscription tells of it.
type attempt struct {
	*event.Plan
	ref event.Ref
	// version is the plan's, or else that Subscription's.
	version facts.Version
	created event.Time
	stands  bool
	csvs    []string
}

func (a *attempt) name() verdict.Plan {
	return verdict.Plan{Namespace: a.ref.Namespace, Name: a.ref.Name, Installer: terms.ID}
}

func (a *attempt) installs(csv string) bool { return slices.Contains(a.csvs, csv) }

// unfinished reports whether OLM has yet to carry the plan out, or is at it.
func (a *attempt) unfinished() bool { return a.stands && a.Phase != "Complete" && a.Phase != "Failed" }

func (n *site) gatherAttempts() {
	for _, p := range n.plansIn[n.name] {
		version := p.Record.Newest
		a := &attempt{Plan: p.status, ref: version.Object.Ref, version: version, created: version.Object.Created, stands: n.Stands(version)}
		a.csvs = slices.Clone(a.CSVs)
		for _, step := range a.Steps {
			if step.Kind == event.CSV {
				a.csvs = append(a.csvs, step.Name)
			}
		}
		a.csvs = slices.Compact(slices.Sorted(slices.Values(a.csvs)))
		n.attempts = append(n.attempts, a)
	}
	for _, sub := range n.subs {
		n.hearOf(sub)
	}
}

// hearOf takes a Subscription's word for a plan that the input does not show, neither there nor gone.
func (n *site) hearOf(sub facts.Version) {
	status := sub.Object.Subscribed
	ref := event.Ref{Kind: event.InstallPlan, Namespace: n.name, Name: status.Plan}
	if i := slices.IndexFunc(n.attempts, func(a *attempt) bool { return a.ref == ref }); i >= 0 {
		if a := n.attempts[i]; a.version.Object.Subscribed != nil && status.Current != "" && !a.installs(status.Current) {
			a.csvs = append(a.csvs, status.Current)
		}
		return
	}
	a := &attempt{Plan: &event.Plan{}, ref: ref, version: sub}
	if a.Halt = conditionOf(status, "InstallPlanFailed"); a.Halt != nil {
		a.Phase = "Failed"
	} else if a.Halt = conditionOf(status, "InstallPlanPending"); a.Halt != nil {
		a.Phase = a.Halt.Reason
	}
	if a.Halt == nil || ref.Name == "" {
		return
	}
	a.csvs = []string{cmp.Or(status.Current, status.Package, sub.Object.Name)}
	a.created = cmp.Or(a.Halt.Since, status.Updated)
	a.stands = n.Listing(event.InstallPlan, n.name) == nil && n.Life(ref).Last(0, event.AfterLogs, facts.Deleted, facts.Gone) == nil && !n.Rewritten(sub, 0)
	n.attempts = append(n.attempts, a)
}

// attemptAt returns the newest plan that installs a CSV, or nil.
func (n *site) attemptAt(csv string) *attempt {
	var newest *attempt
	for _, a := range n.attempts {
		if a.installs(csv) && (newest == nil || a.created > newest.created) {
			newest = a
		}
	}
	return newest
}

// waitingOn lists the Subscriptions whose newest plan this is.
func (n *site) waitingOn(a *attempt) []facts.Version {
	return slices.DeleteFunc(slices.Clone(n.subs), func(v facts.Version) bool {
		sub := v.Object.Subscribed
		return sub.Plan != a.ref.Name && (sub.Plan != "" || !a.installs(sub.Current))
	})
}

// outstanding lists the CSVs that still depend on a plan that did not finish. OLM keeps such a plan long after they have ceased to.
func (n *site) outstanding(a *attempt) []string {
	waiting := len(n.waitingOn(a)) > 0
	if n.seesSubs && !waiting {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(a.csvs), func(csv string) bool {
		return n.gotOn(csv) || n.attemptedAgain(a, csv) || !waiting && n.abandoned(a, csv)
	})
}

// gotOn reports whether a CSV passed its requirements all the same, or has a successor.
func (n *site) gotOn(name string) bool {
	if csv := n.csv(name).Object; csv != nil && csv.Operator.Phase != "" && !waiting(csv.Operator) {
		return true
	}
	return n.successorOf(name).Object != nil
}

// attemptedAgain reports whether another plan has taken a CSV over. Times are whole seconds, and of two plans of one second a complete one counts.
func (n *site) attemptedAgain(a *attempt, csv string) bool {
	return slices.ContainsFunc(n.attempts, func(b *attempt) bool {
		later := b.created > a.created || b.created == a.created && b.Phase == "Complete"
		return b != a && later && (b.installs(csv) || slices.ContainsFunc(b.csvs, func(next string) bool { return b.Replaces[next] == csv }))
	})
}

// abandoned tells, without Subscriptions, that nothing waits for a CSV any more.
func (n *site) abandoned(a *attempt, csv string) bool {
	if n.csv(csv).Object != nil {
		return false
	}
	made := slices.ContainsFunc(a.Steps, func(step event.Step) bool { return step.Kind == event.CSV && step.Name == csv && step.Claims() })
	ref := csvIn(n.name, csv)
	if made && (n.Listing(event.CSV, n.name) != nil || n.Removal(ref, a.created, a.created) != nil) {
		return true
	}
	// A later plan holds all that is wanted and has no CSV yet. Of one that has, another version shares its objects.
	return slices.ContainsFunc(n.attempts, func(b *attempt) bool {
		return b.created > a.created && (!made || slices.ContainsFunc(b.Steps, func(step event.Step) bool { return a.stepFor(step.Kind, step.Name) != nil }))
	})
}

func (a *attempt) stepFor(kind event.Kind, name string) *event.Step {
	if i := slices.IndexFunc(a.Steps, func(step event.Step) bool { return step.Kind == kind && step.Name == name }); i >= 0 {
		return &a.Steps[i]
	}
	return nil
}
