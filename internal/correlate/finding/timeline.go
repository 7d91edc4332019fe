package finding

import (
	"cmp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// evidence gathers what the symptoms cite. Of many denials, a few in full and the first for each resource stand for all.
func (e *episode) evidence() []verdict.Evidence {
	const mostRuns, mostTargets, mostObjects = 3, 8, 12
	var all []verdict.Evidence
	runs, objects, targets := 0, 0, map[string]bool{}
	for _, s := range e.symptoms {
		if s.Latent {
			if runs++; runs <= mostRuns {
				all = append(all, s.Allowed...)
			}
		} else if s.Run == nil {
			if objects++; objects > mostObjects {
				continue
			}
		} else if target := s.Run.Permission.Target(); runs >= mostRuns {
			if !targets[target] && len(targets) < mostTargets {
				targets[target], all = true, append(all, s.Run.Evidence(s.End != nil)[0])
			}
			continue
		} else {
			runs, targets[target] = runs+1, true
			all = slices.Concat(all, s.Allowed, s.Run.Evidence(s.End != nil))
		}
		all = append(all, s.Evidence...)
		if s.End != nil && s.End.Text != "" && (s.Run == nil || e.end != nil) {
			lane := verdict.ObjectLane
			if s.Run != nil && s.End.User == s.Run.User {
				lane = verdict.AllowedLane
			}
			all = append(all, s.End.In(lane))
		}
	}
	return Timeline(all)
}

// Timeline orders evidence by time, puts what has none last, and drops what is said twice.
func Timeline(all []verdict.Evidence) []verdict.Evidence {
	slices.SortFunc(all, func(a, b verdict.Evidence) int {
		return cmp.Or(evidence.TrueFirst(!a.Time.IsZero(), !b.Time.IsZero()), a.Time.Compare(b.Time),
			evidence.TrueFirst(a.Lane == verdict.PlanLane, b.Lane == verdict.PlanLane), cmp.Compare(a.Summary, b.Summary), cmp.Compare(a.Source, b.Source))
	})
	return slices.Compact(all)
}

// chainOf lays out the way from the account to the rule, and marks where it breaks.
func chainOf(f *verdict.Finding, grant event.Grant) []verdict.Link {
	aboutAccount := f.Kind == verdict.StaleOwner || f.Kind == verdict.RejectedToken
	if len(f.Permissions) == 0 && grant == (event.Grant{}) && !aboutAccount {
		return []verdict.Link{}
	}
	account, isAccount := event.AccountOf(f.Subject)
	chain := []verdict.Link{{Kind: string(event.ServiceAccount), Name: event.ShortUser(f.Subject), Broken: slices.Contains(f.Objects, account)}}
	if !isAccount && f.Subject != "" {
		chain[0].Kind = rbacv1.UserKind
	}
	if aboutAccount {
		return chain
	}
	fallback := event.Grant{Binding: event.Ref{Kind: event.ClusterRoleBinding}, Role: event.Ref{Kind: event.ClusterRole}}
	if len(f.Permissions) > 0 && f.Permissions[0].Namespace != "" {
		fallback = event.Grant{Binding: event.Ref{Kind: event.RoleBinding}, Role: event.Ref{Kind: event.Role}}
	}
	broken := chain[0].Broken
	for _, ref := range [...]event.Ref{cmp.Or(grant.Binding, fallback.Binding), cmp.Or(grant.Role, fallback.Role)} {
		link := verdict.Link{Kind: string(ref.Kind), Name: ref.Name}
		link.Broken = slices.Contains(f.Objects, ref) && (f.Cause.Type != verdict.Edited || ref.Kind.IsBinding()) || grant == event.Grant{}
		broken = broken || link.Broken
		chain = append(chain, link)
	}
	rule := verdict.Link{Kind: "Rule", Broken: !broken}
	if len(f.Permissions) > 0 {
		rule.Name = symptom.Permissions(f.Permissions)
	}
	if rule.Name == "" && !rule.Broken {
		return chain
	}
	return append(chain, rule)
}
