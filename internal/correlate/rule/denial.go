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
	// absences are the explained cases of claimed objects.
	absences []*Absence
	// runs are by user, and misses keeps the searches for a near miss, which runs share.
	runs   map[string][]*evidence.Run
	misses map[string]*rbac.NearMiss
	fights map[*evidence.Recurrence]*evidence.Loss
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
	browses := func(t *facts.Track) bool {
		return t.Key.Group == p.Group && t.Key.Resource == p.Resource && informs(t.Key.Permission)
	}
	switch {
	case p.Verb == "create" && p.Subresource == "", informs(p), slices.Contains(names, ""):
		return nil
	case p.Group == "" && p.Resource == "secrets" && len(names) <= mostSecrets, p.Verb == "impersonate":
		return names
	case len(names) == 1 && !slices.ContainsFunc(d.AllowedTo(r.User), browses):
		return names
	}
	return nil
}

// informs reports whether a request is one of the two that fill a cache.
func informs(p event.Permission) bool { return p.Verb == "list" || p.Verb == "watch" }

// lostRight is the summary of a regression, which ends with how it came about.
func lostRight(how string) func(*verdict.Finding) string {
	return func(f *verdict.Finding) string {
		return fmt.Sprintf("%s lost the right to %s: %s.", symptom.Who(f), symptom.Permissions(f.Permissions), how)
	}
}
