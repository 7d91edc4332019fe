package olm

import (
	"cmp"
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// Apps lists the CSVs, past and present, that run as a user.
func (s *survey) Apps(user string) []installer.App {
	var apps []installer.App
	for _, csv := range s.csvsOf(user) {
		app := installer.App{Ref: csv, Upgrade: s.successor(csv)}
		app.Replaced = app.Upgrade != nil
		if operator := s.operatorOf(csv); operator != nil {
			if app.Owned = operator.Owned; !app.Replaced && operator.Replaces != "" {
				app.Upgrade = s.upgrade(csvIn(csv.Namespace, operator.Replaces), csv, facts.Cite{})
			}
		}
		apps = append(apps, app)
	}
	return apps
}

func (s *survey) csvsOf(user string) []event.Ref {
	account, isAccount := event.AccountOf(user)
	if !isAccount {
		return nil
	}
	var csvs []event.Ref
	for _, life := range s.LivesIn(event.CSV, account.Namespace) {
		if operator := s.operatorOf(life.Ref); operator != nil && slices.ContainsFunc(operator.Asks, func(a event.Ask) bool { return a.Account == account.Name }) {
			csvs = append(csvs, life.Ref)
		}
	}
	for _, p := range s.plansIn[account.Namespace] {
		for _, c := range p.Claims {
			if c.Ref == account && c.Claimed {
				csvs = append(csvs, c.App)
			}
		}
	}
	if len(csvs) == 0 && len(s.LivesIn(event.CSV, account.Namespace)) > 0 {
		csvs = s.csvsByBindings(user, account.Namespace)
	}
	slices.SortFunc(csvs, facts.CompareRefs)
	return slices.Compact(csvs)
}

// csvsByBindings ties a user to the CSVs that OLM made just before its bindings.
func (s *survey) csvsByBindings(user, namespace string) []event.Ref {
	var csvs []event.Ref
	for _, grant := range s.GrantsOf(user) {
		bound := s.Life(grant.Binding).Last(0, event.AfterLogs, facts.Created)
		if bound == nil || bound.Agent != installerAgent {
			continue
		}
		if csv, found := s.lastMade(namespace, bound.Time.Add(-slowPass), bound.Time, func(_ *facts.Life, c *facts.Change) bool { return c.Agent == installerAgent }); found {
			csvs = append(csvs, csv)
		}
	}
	return csvs
}

// lastMade finds the last fitting CSV that was created in a namespace between two times.
func (s *survey) lastMade(namespace string, from, to event.Time, fits func(*facts.Life, *facts.Change) bool) (csv event.Ref, found bool) {
	for _, life := range s.LivesIn(event.CSV, namespace) {
		if created := life.Last(from, to, facts.Created); created != nil && fits(life, created) {
			csv, from, found = life.Ref, created.Time, true
		}
	}
	return csv, found
}

// upgrade cites the creation of a CSV.
func (s *survey) upgrade(old, csv event.Ref, cite facts.Cite) *installer.Upgrade {
	next, life := &installer.Upgrade{Old: old, New: csv, Terms: &terms}, s.Life(csv)
	next.Cite, next.Text = cite, csv.Name+" arrives to replace "+old.Name
	if newest := life.Newest(); newest.Object != nil && newest.Object.Operator != nil {
		next.Cite, next.Asks = evidence.DatedAt(newest.Cite, newest.Object.Created), func(r *evidence.Run) bool { return asks(newest.Object, r) }
	}
	if created := life.Last(0, event.AfterLogs, facts.Created); created != nil {
		next.Cite, next.User = created.Cite, created.User
	}
	return next
}

func asks(csv *event.Object, r *evidence.Run) bool {
	targets := csv.Operator.Targets
	inTargets := r.Permission.Namespace == csv.Namespace || slices.Contains(targets, r.Permission.Namespace) || slices.Contains(targets, "")
	return slices.ContainsFunc(csv.Operator.Asks, func(a event.Ask) bool {
		return event.AccountUser(csv.Namespace, a.Account) == r.User && (a.Cluster || inTargets) && r.AllowedBy(a.Rules)
	})
}

// declaredSuccessor finds the CSV that says, itself or through its plan, that it replaces old.
func (s *survey) declaredSuccessor(old event.Ref) *installer.Upgrade {
	for _, life := range s.LivesIn(event.CSV, old.Namespace) {
		if life.Document != nil && life.Document.Newest.Object.Operator.Replaces == old.Name {
			return s.upgrade(old, life.Ref, facts.Cite{})
		}
	}
	for _, p := range s.plansIn[old.Namespace] {
		for _, step := range p.status.Steps {
			if step.Kind == event.CSV && step.Claims() && p.status.Replaces[step.Name] == old.Name {
				return s.upgrade(old, csvIn(old.Namespace, step.Name), evidence.DatedAt(p.Cite, p.Start))
			}
		}
	}
	return nil
}

// successor also finds an upgrade in a log without bodies: OLM deletes a CSV
// itself only when a newer one has taken over, while people delete it to uninstall.
func (s *survey) successor(old event.Ref) *installer.Upgrade {
	next, deleted := s.declaredSuccessor(old), s.Life(old).Last(0, event.AfterLogs, facts.Deleted)
	if next != nil || deleted == nil || deleted.Agent != caretakerAgent || s.isCopy(old) {
		return next
	}
	csv, found := s.lastMade(old.Namespace, deleted.Time.Add(-handover), deleted.Time, func(life *facts.Life, created *facts.Change) bool {
		return life.Ref != old && life.Document == nil && created.Agent != caretakerAgent
	})
	if !found {
		return nil
	}
	return s.upgrade(old, csv, facts.Cite{})
}

// isCopy reports whether OLM copied the CSV into a target namespace.
func (s *survey) isCopy(csv event.Ref) bool {
	created := s.Life(csv).Last(0, event.AfterLogs, facts.Created)
	return created != nil && created.Agent == caretakerAgent
}

// Pruning finds the CSV with which a grant went.
func (s *survey) Pruning(r *evidence.Run, loss *evidence.Loss) *installer.Pruning {
	account, _ := event.AccountOf(r.User)
	for _, gone := range loss.Gone {
		if csv := s.tookAlong(gone, account.Namespace); csv.Name != "" {
			return &installer.Pruning{App: csv, Object: gone.Ref, Deleted: gone.Deleted, Upgrade: s.successor(csv)}
		}
	}
	created := s.Life(loss.Binding).Last(0, event.AfterLogs, facts.Created)
	labelsKnown := s.Installers.Labels(loss.Binding) != nil || s.Life(loss.Binding).Newest().Object != nil
	if loss.Gone != nil || labelsKnown || created != nil && !hasAgent(created) {
		return nil
	}
	// OLM's clean-up by label names no binding.
	for _, sweep := range s.SweepsOf(loss.Binding.Kind) {
		csv := cleansUpAfter(sweep)
		madeByOthers := created == nil && s.Life(csv).Last(0, sweep.Time, facts.Created) != nil && s.Store.Coverage.Policy.AccountClusterWrites
		if csv.Name != "" && csv.Namespace == account.Namespace && !sweep.Listed && !madeByOthers && loss.Span().Holds(sweep.Time) {
			return &installer.Pruning{App: csv, Object: loss.Binding, Deleted: &evidence.Moment{Change: sweep.Change, Swept: true}, Upgrade: s.successor(csv)}
		}
	}
	return nil
}

// tookAlong names the CSV whose end an object's absence follows from, if there is one.
func (s *survey) tookAlong(gone *evidence.Absence, namespace string) event.Ref {
	if gone.Deleted != nil && !byCleanup(&gone.Deleted.Change) {
		return event.Ref{}
	}
	var claimed *installer.Claim
	for _, p := range s.plansIn[namespace] {
		for _, c := range p.Claims {
			if c.Ref == gone.Ref && c.Claimed && (claimed == nil || claimed.Plan.Start <= p.Start) {
				claimed = c
			}
		}
	}
	ended := func(csv event.Ref, before, after event.Time) bool {
		return s.Life(csv).Last(before, after, facts.Deleted, facts.Gone) != nil && !s.isCopy(csv)
	}
	switch body := cmp.Or(s.Life(gone.Ref).Newest().Object, &event.Object{}); {
	case claimed != nil && claimed.Retired != nil:
		return claimed.App
	case claimed != nil:
	case body.Labels[ownerLabel] != "":
		csv := csvIn(body.Labels[ownerNamespaceLabel], body.Labels[ownerLabel])
		if s.successor(csv) != nil || ended(csv, gone.Start.Add(-tolerance.Lingering), event.AfterLogs) {
			return csv
		}
	default:
		for _, life := range s.LivesIn(event.CSV, namespace) {
			if ended(life.Ref, gone.Start.Add(-tolerance.Cleanup), gone.Start.Add(tolerance.CacheLag)) {
				return life.Ref
			}
		}
	}
	return event.Ref{}
}
