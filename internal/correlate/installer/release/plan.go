package release

import (
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
	"analyzerd/internal/verdict"
)

// plan is one document of a release.
type plan struct {
	*installer.Plan
	survey  *survey
	release *Release
	parts   map[event.Ref]event.Part
	// known says that the parts are all there are, with their rules.
	known bool
}

// addPlans lets the newest installed document claim. What only the one before it lists is retired.
func (s *survey) addPlans(r *Release) {
	if r.Says.Elsewhere || r.Owner.Object != nil && r.Owner.Object.Release.Elsewhere {
		s.limits = append(s.limits, fmt.Sprintf("What %s installs in other clusters was not checked.", s.Words.Name))
		for _, record := range r.documents {
			s.idle(record, 0)
		}
		return
	}
	plans := make([]*plan, len(r.documents))
	for i, record := range r.documents {
		plans[i] = s.newPlan(r, record)
		s.plans = append(s.plans, plans[i].Plan)
	}
	current := slices.IndexFunc(plans, func(p *plan) bool { return says(p.Record).State != event.Attempted })
	for i, p := range plans {
		p.addRevisions(plans[i+1:])
		if current >= 0 && i > current {
			p.Spent = plans[i-1].Start
		}
	}
	if current < 0 {
		return
	}
	p := plans[current]
	if says(p.Record).State == event.Superseded {
		s.limits = append(s.limits, fmt.Sprintf("The present revision of %s %s is not in this input, so its claims were not checked.", s.Words.Plan, r.Name))
		return
	}
	if unread := says(p.Record).Unread; unread != "" {
		s.limits = append(s.limits, fmt.Sprintf("The claims of %s %s were not checked: %s.", s.Words.Plan, r.Name, unread))
	}
	// A command that names a revision must not undo later ones.
	if !s.overtaken(r, r.Says.Number) {
		p.Heal = s.Heal(r)
	}
	p.claimAll(plans[:current], plans[current+1:])
	if current+1 < len(plans) && p.known {
		plans[current+1].retireInto(p)
	}
}

func (s *survey) newPlan(r *Release, record *facts.Plan) *plan {
	pass, document := passOf(record), says(record)
	p := &plan{survey: s, release: r, parts: map[event.Ref]event.Part{}, known: document.Unread == ""}
	p.Plan = &installer.Plan{
		Examiner: p, Name: r.Name, Terms: &s.Words, Record: record, Cite: record.Newest.Cite,
		Start: pass.Started, Due: max(pass.Started, pass.Finished).Add(tolerance.Rounding), Finished: pass.Finished,
		Unnamed: record.Ref().Kind == event.Manifest,
	}
	parts := slices.Clip(document.Parts)
	for _, ref := range document.Pieces {
		if piece := s.pieces[ref]; piece != nil && piece.Unread == "" {
			parts = append(parts, piece.Parts...)
		} else if p.known = false; document.State == event.Installed {
			s.limits = append(s.limits, fmt.Sprintf("Some claims of %s %s were not checked: the Secrets that hold them are lacking or unreadable. Add the output of %s.", s.Words.Plan, r.Name, s.Words.Dump))
		}
	}
	for _, part := range parts {
		p.parts[part.Ref] = part
	}
	return p
}

func (p *plan) refs() []event.Ref { return slices.SortedFunc(maps.Keys(p.parts), facts.CompareRefs) }

func (p *plan) lists(ref event.Ref) bool { return p.parts[ref].Name != "" }

func (p *plan) accounts() (users []string) {
	for _, ref := range p.refs() {
		if ref.Kind == event.ServiceAccount {
			users = append(users, event.AccountUser(ref.Namespace, ref.Name))
		}
	}
	return users
}

func (p *plan) claim(ref event.Ref, accounts []string) *installer.Claim {
	part := p.parts[ref]
	c := &installer.Claim{Plan: p.Plan, Ref: ref, Says: part.Says, Claimed: true, Fresh: true, App: p.Record.Ref(), Accounts: accounts, Meant: part.Body}
	p.Claims = append(p.Claims, c)
	return c
}

// claimAll takes the attempts that have followed this revision, and the revisions before it.
func (p *plan) claimAll(attempts, earlier []*plan) {
	s, accounts := p.survey, p.accounts()
	for _, ref := range p.refs() {
		c := p.claim(ref, accounts)
		for _, before := range earlier {
			if !before.lists(ref) || says(before.Record).State == event.Attempted {
				break
			}
			c.Since = before.Start
		}
		c.Retired = p.release.removed
		for _, next := range attempts {
			if c.Retired == nil && !next.lists(ref) {
				c.Retired = next.leftOut()
			}
		}
	}
	if !p.Unnamed {
		for _, user := range accounts {
			s.apps[user] = append(s.apps[user], installer.App{Ref: p.Record.Ref()})
		}
	}
}

func (p *plan) retireInto(next *plan) {
	for _, ref := range p.refs() {
		if !next.lists(ref) {
			p.claim(ref, nil).Retired = next.leftOut()
		}
	}
}

func (p *plan) leftOut() *evidence.Remark {
	return &evidence.Remark{Cite: evidence.DatedAt(p.Cite, p.Start), Text: "revision " + passOf(p.Record).Revision + " does not list it"}
}

// addRevisions pairs each pass with the one before, which is in this document or in the last that was installed.
func (p *plan) addRevisions(earlier []*plan) {
	s, passes := p.survey, says(p.Record).Passes
	var before *plan
	if i := slices.IndexFunc(earlier, func(e *plan) bool { return says(e.Record).State != event.Attempted }); i >= 0 && len(passes) == 1 {
		before, passes = earlier[i], []event.Pass{passes[0], passOf(earlier[i].Record)}
	}
	for i := 0; i+1 < len(passes); i++ {
		pass, previous := passes[i], passes[i+1]
		if pass.Revision == previous.Revision {
			continue
		}
		revision := &installer.Revision{
			Plan: p.Plan, Name: "revision " + pass.Revision, Previous: "revision " + previous.Revision,
			Pass:    facts.Span{First: pass.Started, Last: max(pass.Started, pass.Finished).Add(tolerance.Rounding)},
			Attempt: says(p.Record).State == event.Attempted,
		}
		if r := p.release; i == 0 && says(p.Record) == r.Says && r.removed == nil && !s.overtaken(r, r.Says.Number) {
			revision.Undo = s.Undo(r, previous.Revision)
		}
		if before != nil {
			revision.Name, revision.Previous = revision.Name+p.packaged(), revision.Previous+before.packaged()
			revision.Gives, revision.Gave = p.gives(), before.gives()
			// A record says when its run began, and is written again when the next one supersedes it.
			revision.Pass.Last = pass.Started.Add(tolerance.Rollout)
		}
		revision.Remark = evidence.Remark{Cite: evidence.DatedAt(p.Cite, pass.Started), Text: fmt.Sprintf("%s %s goes from %s to %s", s.Words.Plan, p.Name.Name, revision.Previous, revision.Name)}
		p.Revisions = append(p.Revisions, revision)
	}
}

func (p *plan) packaged() string {
	if name := says(p.Record).Package; name != "" {
		return " (" + name + ")"
	}
	return ""
}

// gives asks the plan's own bindings, and their roles as it or else the cluster has them. It is nil if its parts are not known.
func (p *plan) gives() func(*evidence.Run) bool {
	if !p.known {
		return nil
	}
	return func(r *evidence.Run) bool {
		for _, part := range p.parts {
			if part.Body == nil || !rbac.Reaches(part.Ref, r.Permission) {
				continue
			}
			if _, named := rbac.Names(part.Body, r.User); named && r.AllowedBy(p.rulesOf(part.Body.RoleRef)) {
				return true
			}
		}
		return false
	}
}

func (p *plan) rulesOf(role event.Ref) []rbacv1.PolicyRule {
	if body := p.parts[role].Body; body != nil && len(body.Aggregates) == 0 {
		return body.Rules
	}
	return p.survey.RulesOf(role)
}

// Rules returns those of a claimed role, or of a claimed binding's role, where the document has them.
func (p *plan) Rules(c *installer.Claim, _ string) []rbacv1.PolicyRule {
	body := c.Meant
	if body != nil && c.Ref.Kind.IsBinding() {
		body = p.parts[body.RoleRef].Body
	}
	if body == nil {
		return nil
	}
	return body.Rules
}

// Review adds nothing: a status is a claim, and never a sighting.
func (p *plan) Review() {}

// Excuse drops the absences that are, or may be, the plan's own doing.
func (p *plan) Excuse(c *installer.Claim) bool {
	last := c.Absent()
	c.Absences = slices.DeleteFunc(c.Absences, func(a *evidence.Absence) bool { return p.mayHavePruned(c, a) })
	if last == nil || c.Absent() == last {
		return false
	}
	switch c.Reason = "it is gone, and its " + p.Terms.Plan + " may have been changed since this was written"; {
	case c.Retired != nil:
		c.Verdict, c.Reason, c.User = verdict.Retired, c.Retired.Text, c.Retired.User
	case last.Deleted != nil:
		c.Reason, c.User = p.survey.Describe(last.Deleted)+", for a revision that this input may not show", last.Deleted.User
	}
	return true
}

// mayHavePruned tells the plan's own deletions from those that its installer made for another plan.
func (p *plan) mayHavePruned(c *installer.Claim, a *evidence.Absence) bool {
	s, document := p.survey, says(p.Record)
	switch {
	case p.Unnamed:
		// Nothing says that a manifest is still wanted, or was ever applied, unless its account goes on asking.
		return a.Deleted == nil || s.Wrote(&a.Deleted.Change) || !s.MissedSince(c.Ref, a.Start.Add(s.Grace))
	case a.Deleted != nil && !s.Wrote(&a.Deleted.Change) && !evidence.Carries(&a.Deleted.Change):
		return false
	case c.Retired != nil:
		return a.Back == nil
	case a.Deleted == nil:
		return document.Changing
	case a.Start <= p.Due:
		return s.forAnother(p.release, &a.Deleted.Change) == "" || a.Back != nil
	case s.forAnother(p.release, &a.Deleted.Change) != "":
		return false
	}
	outdated := !p.Record.Newest.Watched && document.Updated < a.Start.Add(tolerance.ClockSkew) && s.writtenSince(p.release, max(document.Updated.Add(tolerance.CacheLag), a.Start.Add(-tolerance.Lingering)))
	return document.Changing || outdated
}

// Wanted needs a watch of the document to have outlasted the absence's start: an uninstall may have gone unseen.
func (p *plan) Wanted(_ *installer.Claim, a *evidence.Absence) bool {
	ref := p.Record.Ref()
	watched := max(p.survey.WatchedUntil(ref), p.survey.WatchedUntil(event.Ref{Kind: event.RecordsIn(ref.Kind)}))
	return !p.Record.Newest.Watched || watched >= a.Start || p.survey.AnyClock().Sub(watched) <= tolerance.CacheLag
}

// Witness takes a first install whose document's create, other objects' creates and closing write are all in a log without a hole.
func (p *plan) Witness(c *installer.Claim) (*installer.Witness, string) {
	s, document := p.survey, says(p.Record)
	life := s.Life(p.Record.Ref())
	opening := life.Last(0, p.Due.Add(tolerance.ClockSkew), facts.Created)
	if opening == nil || document.Number > 1 || len(document.Passes) > 1 || p.parts[c.Ref].Inferred || document.Changing {
		return nil, "the audit log does not hold a first install of it"
	}
	var creates []evidence.Suspect
	for _, other := range p.Claims {
		if create := s.Life(other.Ref).First(opening.Time, p.Due.Add(tolerance.Cleanup), facts.Created); create != nil && other != c && s.Wrote(create) {
			creates = append(creates, evidence.Suspect{Moment: evidence.Moment{Change: *create}, Ref: other.Ref})
		}
	}
	if len(creates) == 0 {
		return nil, "the audit log does not hold the install"
	}
	slices.SortFunc(creates, func(a, b evidence.Suspect) int { return a.Compare(b.Cite) })
	// A document is written while its objects are, so only its last write surely follows them all.
	closing := life.Last(creates[len(creates)-1].Time, event.AfterLogs, facts.Edited, facts.StatusWritten)
	if closing == nil || closing.Time < document.Updated {
		return nil, "the audit log does not hold the end of the install"
	}
	if why := s.Gap(facts.Span{First: opening.Time, Last: closing.Time.Add(tolerance.Propagation)}, closing.Node); why != "" {
		return nil, "during the install, " + why
	}
	return &installer.Witness{Creates: creates, Closing: closing}, ""
}
