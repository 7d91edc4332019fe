package rule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
	"analyzerd/internal/verdict"
)

// Denial is the case of a run of denials.
type Denial struct {
	Scene
	Run *evidence.Run
	// Loss is what became of the grant that used to allow it. It is empty if there was none.
	Loss *evidence.Loss
	// Pruning is set where an installer removed that grant along with its app.
	Pruning *installer.Pruning

	*cases
	period evidence.Period
	// latentSince is when the grant was lost, if that was long before the first denial.
	latentSince event.Time
	// fight says that the run is the latest spell of a loss that keeps coming back, and stands for them all.
	fight bool
}

// cases is what one denial's rules may know of the others.
type cases struct {
	// absences are the explained cases of claimed roles and bindings, and serving the same by the accounts that they may be for.
	absences map[event.Ref][]*Absence
	serving  map[string][]*Absence
	// runs are by user, and misses keeps the searches for a near miss, which runs share.
	runs   map[string][]*evidence.Run
	misses map[string]*rbac.NearMiss
	fights map[*evidence.Recurrence]*evidence.Loss
	// browsed holds the resources that each user lists or watches.
	browsed evidence.Memo[string, map[[2]string]bool]
}

func newCases(absences []*Absence, runs []*evidence.Run) *cases {
	all := &cases{
		absences: map[event.Ref][]*Absence{}, serving: map[string][]*Absence{}, runs: map[string][]*evidence.Run{},
		misses: map[string]*rbac.NearMiss{}, fights: map[*evidence.Recurrence]*evidence.Loss{},
	}
	for _, a := range absences {
		if !a.Claim.Ref.Kind.IsRBAC() {
			continue
		}
		all.absences[a.Claim.Ref] = append(all.absences[a.Claim.Ref], a)
		users := a.Claim.Accounts
		if a.explained.Subject != "" {
			users = []string{a.explained.Subject}
		}
		for _, user := range users {
			all.serving[user] = append(all.serving[user], a)
		}
	}
	for _, r := range runs {
		all.runs[r.User] = append(all.runs[r.User], r)
	}
	return all
}

// absencesOf lists the absences of a grant's binding and role.
func (c *cases) absencesOf(grant event.Grant) []*Absence {
	return slices.Concat(c.absences[grant.Binding], c.absences[grant.Role])
}

// newDenial returns nil for the last breaths of a workload that was removed.
func newDenial(scene Scene, r *evidence.Run, all *cases) *Denial {
	d := &Denial{Scene: scene, Run: r, Loss: &evidence.Loss{}, cases: all, period: r.Period}
	removed := scene.Installs.Uninstall(r)
	if r.Track.Key.Lacks == "" {
		removed = evidence.Earliest(removed, scene.AccountRemoval(r))
	}
	if removed != nil && removed.Time.Sub(r.Start) < scene.Grace {
		return nil
	}
	if loss := scene.LossBehind(r); loss != nil {
		d.Loss, d.Pruning = loss, scene.Installs.Pruning(r, loss)
	}
	if d.Pruning == nil && r.Lost.Time == r.Start {
		d.latentSince = scene.LatentSince(r.User, d.Loss, r.Start)
		d.period.Start = cmp.Or(d.latentSince, r.Start)
	}
	if (!r.Lasting || r.Quiet) && d.Pruning == nil {
		if lasted, standing, end := scene.InForce(r, d.Loss, removed, d.period.Start); lasted && standing {
			d.period.Lasting, d.period.End = true, nil
		} else if lasted {
			d.period.Lasting, d.period.End = true, evidence.Earliest(r.End, end)
		}
	}
	if fight := d.fightBehind(r.Recurs); fight != nil && r != r.Recurs.Latest() {
		return nil
	} else if fight != nil {
		d.period, d.latentSince, d.Loss, d.fight = r.Recurs.Period, 0, fight, true
	}
	if d.period.Finish(removed, scene.Grace); d.period.Over() {
		return nil
	}
	return d
}

// symptom is what the rules about denials share. Its repair gives what is refused.
func (d *Denial) symptom(kind verdict.Kind, cause verdict.CauseType) *symptom.Symptom {
	r, key := d.Run, d.Run.Track.Key
	s := &symptom.Symptom{Period: d.period, Run: r, Subject: r.User, Anchor: r.User, Permissions: []event.Permission{r.Permission}}
	s.Key, s.Cause.Type = symptom.Key{Kind: kind, Subject: r.User}, cause
	s.Member = fmt.Sprintf("%s%s: %s %s", key.User, key.Pod, key.Permission, key.Name+string(key.Lacks))
	if d.period.End == nil && d.period.Lasting && d.Contradicts(r) {
		s.Limits = append(s.Limits, "The roles and bindings in this input allow a request that the log shows refused. They are of another time or cluster, "+
			"or another authorizer refuses it, so the log is trusted. Collect them again.")
	}
	if r.User == "" {
		s.Key.Pod, s.Anchor = r.Refusal.Pod, "pod "+r.Refusal.Pod.String()
	}
	if key.Lacks != "" {
		s.Permissions = nil
	} else if !r.Refusal.ScopeUnknown {
		s.Repair.Grant = grantOf(r.Permission, d.namesToGrant())
	}
	for _, app := range d.Installs.Apps(r.User) {
		s.Rests = append(s.Rests, app.Ref)
	}
	return s
}

// regression is the symptom of a grant that was lost.
func (d *Denial) regression(cause verdict.CauseType) *symptom.Symptom {
	s := d.symptom(verdict.RBACRegression, cause)
	s.Grant, s.Allowed = d.Loss.Grant, lastAllowed(d.Loss.LastUse, d.Loss.Track)
	if d.latentSince > 0 {
		// It is the finding that was latent until now.
		s.Origin = grantMember(s.Subject, s.Grant)
	}
	return s
}

func lastAllowed(use *facts.Mark, track *facts.Track) []verdict.Evidence {
	if use == nil {
		return nil
	}
	remark := evidence.Remark{Cite: use.Cite, User: track.Key.User, Text: "last allowed: " + track.Key.String()}
	if use.Grant != nil {
		remark.Text += ", through " + use.Grant.Binding.String()
	}
	return []verdict.Evidence{remark.In(verdict.AllowedLane)}
}

// grantOf allows one request, or nothing where the request is incomplete or would become a wildcard.
func grantOf(p event.Permission, names []string) []verdict.ScopedRules {
	rule := p.Rule()
	if p.Resource+p.Path == "" || strings.Contains(p.Verb+p.Group+p.Resource+p.Subresource+p.Path, "*") {
		return nil
	}
	if rule.ResourceNames = names; p.Verb == "list" {
		rule.Verbs = []string{"list", "watch"} // An informer asks for its watch only once its list succeeds.
	}
	return []verdict.ScopedRules{{Namespace: p.Namespace, Rules: []rbacv1.PolicyRule{rule}}}
}

// namesToGrant lists the objects to which a fix is limited: a few Secrets, or the one object
// of a program that does not look for others. A limit on any other would fail at the next object.
func (d *Denial) namesToGrant() []string {
	const mostSecrets = 8
	r, p := d.Run, d.Run.Permission
	var names []string
	for _, mark := range slices.Concat(r.Track.Denied, r.Track.Logged) {
		names = append(names, mark.Name)
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	switch {
	case p.Verb == "create" && p.Subresource == "", informs(p), slices.Contains(names, ""):
		return nil
	case p.Group == "" && p.Resource == "secrets" && len(names) <= mostSecrets, p.Verb == "impersonate":
		return names
	case len(names) == 1 && !d.browses(r.User, p):
		return names
	}
	return nil
}

func (d *Denial) browses(user string, p event.Permission) bool {
	return d.browsed.Of(user, func() map[[2]string]bool {
		resources := map[[2]string]bool{}
		for _, t := range d.AllowedTo(user) {
			if informs(t.Key.Permission) {
				resources[[2]string{t.Key.Group, t.Key.Resource}] = true
			}
		}
		return resources
	})[[2]string{p.Group, p.Resource}]
}

// informs reports whether a request is one of the two that fill a cache.
func informs(p event.Permission) bool { return p.Verb == "list" || p.Verb == "watch" }

// lostRight is the summary of a regression, which ends with how it came about.
func lostRight(how string) func(*verdict.Finding) string {
	return func(f *verdict.Finding) string {
		return fmt.Sprintf("%s lost the right to %s: %s.", symptom.Who(f), symptom.Permissions(f.Permissions), how)
	}
}
