package olm

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// plan is an InstallPlan, and the examiner of its claims.
type plan struct {
	*installer.Plan
	olm    *survey
	status *event.Plan
}

func startOf(plan *event.Object) event.Time { return cmp.Or(plan.Plan.Started, plan.Created) }

// targetOf names the object of a step: namespaced ones land in the plan's namespace.
func targetOf(step event.Step, namespace string) event.Ref {
	return event.RefIn(step.Group, step.Kind, namespace, step.Name)
}

func (s *survey) newPlan(record *facts.Plan) *plan {
	object := record.Newest.Object
	p := &plan{olm: s, status: object.Plan}
	p.Plan = &installer.Plan{
		Examiner: p, Name: verdict.Plan{Namespace: object.Namespace, Name: object.Name, Installer: terms.ID}, Terms: &terms, Record: record,
		Cite: cmp.Or(record.Milestones[Complete], record.Newest.Cite), Start: startOf(object), Finished: object.Plan.Installed,
	}
	if p.Due = p.Cite.Time; p.Finished > 0 && p.Cite.AuditID.IsZero() {
		p.Due = min(p.Due, p.Finished.Add(lastPass))
	}
	return p
}

// partners pairs the kinds that OLM generates together, under one name.
var partners = map[event.Kind]event.Kind{
	event.Role: event.RoleBinding, event.RoleBinding: event.Role, event.ClusterRole: event.ClusterRoleBinding, event.ClusterRoleBinding: event.ClusterRole,
}

func (p *plan) addClaims() {
	namespace := p.Name.Namespace
	inPlan, ofCSV := make(map[event.Ref]bool, len(p.status.Steps)), map[string]*installer.Claim{}
	for _, step := range p.status.Steps {
		shared := ofCSV[step.CSV]
		if shared == nil {
			csv := csvIn(namespace, step.CSV)
			shared = &installer.Claim{Plan: p.Plan, App: csv, Retired: p.retirement(csv), Labels: map[string]string{
				ownerLabel: csv.Name, ownerKindLabel: string(event.CSV), ownerNamespaceLabel: namespace, managedLabel: "true",
			}}
			ofCSV[step.CSV] = shared
		}
		inPlan[targetOf(step, namespace)] = true
		if user := event.AccountUser(namespace, step.Name); step.Kind == event.ServiceAccount && !slices.Contains(shared.Accounts, user) {
			shared.Accounts = append(shared.Accounts, user)
		}
	}
	for _, step := range p.status.Steps {
		c := *ofCSV[step.CSV]
		c.Ref, c.Says, c.Claimed, c.Fresh = targetOf(step, namespace), step.Status, step.Claims(), step.Status == "Created"
		if partner := event.RefTo(partners[step.Kind], namespace, step.Name); c.Ref.Followed() && inPlan[partner] {
			c.Partner = partner
		} else {
			c.Labels = nil
		}
		p.Claims = append(p.Claims, &c)
	}
}

func (p *plan) Excuse(c *installer.Claim) bool {
	if c.Ref.Kind == event.Subscription && c.Absent() != nil {
		c.Verdict, c.Reason = verdict.Retired, "the Subscription was removed, which stops upgrades and breaks nothing"
		return true
	}
	return c.Proof == nil && p.nameIsPrefix(c)
}

// nameIsPrefix settles a step that may stand for a generateName.
func (p *plan) nameIsPrefix(c *installer.Claim) bool {
	const suffix = 5
	prefix := strings.HasSuffix(c.Ref.Name, "-")
	if c.Generated() && !prefix {
		return false
	}
	for _, life := range p.olm.LivesIn(c.Ref.Kind, c.Ref.Namespace) {
		if life.Ref.Name == "" {
			prefix = prefix || life.First(p.Start, p.Due, facts.Created) != nil
		}
		rest, extends := strings.CutPrefix(life.Ref.Name, c.Ref.Name)
		if extends && len(rest) == suffix && life.First(p.Start, event.AfterLogs, facts.Created, facts.Sighted) != nil &&
			!slices.ContainsFunc(p.Claims, func(step *installer.Claim) bool { return step.Ref == life.Ref }) {
			c.Verdict, c.Reason = verdict.Confirmed, "it was made under the generated name "+life.Ref.Name
			return true
		}
	}
	if prefix {
		c.Reason = "the step's name may be only the start of a generated one"
	}
	return prefix
}

// Rules finds the entry of the CSV from which a role or binding was generated.
func (p *plan) Rules(c *installer.Claim, user string) []rbacv1.PolicyRule {
	operator := p.olm.operatorOf(c.App)
	if operator == nil || !c.Generated() {
		return nil
	}
	asks := slices.DeleteFunc(slices.Clone(operator.Asks), func(a event.Ask) bool { return a.Cluster != (c.Ref.Namespace == "") })
	pairs := p.claims(func(o *installer.Claim) bool { return o.Generated() && o.Ref.Kind == c.Ref.Kind && o.App == c.App })
	if len(pairs) != len(asks) {
		return nil // The bundle ships some of its own.
	}
	if len(pairs) > 1 {
		asks = slices.DeleteFunc(asks, func(a event.Ask) bool { return event.AccountUser(c.App.Namespace, a.Account) != user })
	}
	if len(asks) != 1 {
		return nil
	}
	return asks[0].Rules
}

func (p *plan) claims(keep func(*installer.Claim) bool) []*installer.Claim {
	return slices.DeleteFunc(slices.Clone(p.Claims), func(c *installer.Claim) bool { return !keep(c) })
}
