package access

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/event"
	"analyzerd/internal/fix"
	"analyzerd/internal/rbac"
	"analyzerd/internal/verdict"
)

// Usage lists the accounts that made a request or are granted something, those of most concern first.
func Usage(v *evidence.View, wanted func(user string) bool) *verdict.Usage {
	usage := &verdict.Usage{Accounts: []verdict.Account{}, Unsafe: append([]string{}, v.UnseenUse()...)}
	users := v.Users()
	objects, _ := v.Standing()
	for _, o := range objects {
		if o.Kind == event.ServiceAccount {
			users = append(users, event.AccountUser(o.Namespace, o.Name))
		}
	}
	for _, user := range slices.Compact(slices.Sorted(slices.Values(users))) {
		if !wanted(user) {
			continue
		}
		if account := accountOf(v, user); len(account.Used)+len(account.Granted) > 0 {
			usage.Accounts = append(usage.Accounts, account)
		}
	}
	slices.SortStableFunc(usage.Accounts, func(a, b verdict.Account) int { return evidence.TrueFirst(len(a.Concerns) > 0, len(b.Concerns) > 0) })
	return usage
}

// everyones reports whether Kubernetes gives a grant to all accounts, as it does discovery.
func everyones(grant *event.Grant) bool {
	return grant != nil && (grant.Group == "system:authenticated" || grant.Group == "system:serviceaccounts") && strings.HasPrefix(grant.Binding.Name, "system:")
}

func accountOf(v *evidence.View, user string) verdict.Account {
	account := verdict.Account{Subject: user, Concerns: []string{}, Used: []verdict.Use{}, Granted: []verdict.Granted{}}
	tracks := v.AllowedTo(user)
	for _, track := range tracks {
		last := track.LastUse()
		use := verdict.Use{Permission: track.Key.Permission, LastUsed: last.Time.UTC(), Source: last.Place.String()}
		use.MoreNames = track.MoreNames
		for _, request := range evidence.RequestsOf(track) {
			if request.Name != "" {
				use.Names = append(use.Names, request.Name)
			}
		}
		account.Used = append(account.Used, use)
	}
	for _, grant := range v.RBAC().Grants(user) {
		if everyones(&grant) {
			continue
		}
		rules, _ := v.RBAC().Rules(grant.Role)
		granted := make([]verdict.Granted, len(rules))
		for i, rule := range rules {
			granted[i] = weigh(grant, rule, account.Used)
		}
		account.Granted, account.Concerns = append(account.Granted, granted...), append(account.Concerns, concerns(grant, rules, account.Used)...)
	}
	account.Needs = needs(v, tracks)
	return account
}

// weigh finds the part of a rule that no use rests on.
func weigh(grant event.Grant, rule rbacv1.PolicyRule, uses []verdict.Use) verdict.Granted {
	granted := verdict.Granted{Binding: grant.Binding, Role: grant.Role, Rule: rule}
	allows := func(rule rbacv1.PolicyRule, use verdict.Use) bool {
		rules := []rbacv1.PolicyRule{rule}
		return rbac.Reaches(grant.Binding, use.Permission) &&
			(rbac.Allows(rules, use.Permission, "") || use.MoreNames && len(rule.ResourceNames) > 0 && rbac.Allows(rules, use.Permission, rule.ResourceNames[0]) ||
				slices.ContainsFunc(use.Names, func(name string) bool { return rbac.Allows(rules, use.Permission, name) }))
	}
	uses = slices.DeleteFunc(slices.Clone(uses), func(use verdict.Use) bool { return !allows(rule, use) })
	for _, use := range uses {
		if use.LastUsed.After(granted.LastUsed) {
			granted.LastUsed = use.LastUsed
		}
	}
	// Taking a rule apart multiplies its lists, which anyone who may write a role can make long.
	const mostParts = 4096
	if parts := len(rule.Verbs) * (len(rule.APIGroups)*len(rule.Resources)*max(1, len(rule.ResourceNames)) + len(rule.NonResourceURLs)); len(uses) == 0 {
		granted.Unused = []rbacv1.PolicyRule{rule}
	} else if granted.Unused = []rbacv1.PolicyRule{}; parts <= mostParts {
		granted.Unused = append(granted.Unused, fix.Merge(slices.DeleteFunc(validation.BreakdownRule(rule), func(part rbacv1.PolicyRule) bool {
			return slices.ContainsFunc(uses, func(use verdict.Use) bool { return allows(part, use) })
		}))...)
	}
	return granted
}

func concerns(grant event.Grant, rules []rbacv1.PolicyRule, uses []verdict.Use) (found []string) {
	if slices.ContainsFunc(rules, func(r rbacv1.PolicyRule) bool {
		return slices.Contains(slices.Concat(r.Verbs, r.APIGroups, r.Resources), "*")
	}) {
		found = append(found, fmt.Sprintf("%s has wildcards, and %s gives it.", grant.Role, grant.Binding))
	}
	var used []rbacv1.PolicyRule
	for _, use := range uses {
		if !rbac.Reaches(grant.Binding, use.Permission) {
			continue
		}
		// The API server asks for these two within a write of RBAC, and logs neither.
		if used = append(used, use.Rule()); use.Group == event.RBACGroup && !use.Reads() {
			used = append(used, rbacv1.PolicyRule{Verbs: []string{"escalate", "bind"}, APIGroups: []string{event.RBACGroup}, Resources: []string{"roles"}})
		}
	}
	usedPowers := rbac.Powers(used)
	if unused := slices.DeleteFunc(rbac.Powers(rules), func(power string) bool { return slices.Contains(usedPowers, power) }); len(unused) > 0 {
		found = append(found, fmt.Sprintf("It did not use %s, which %s gives.", english.WordSeries(unused, "or"), grant.Binding))
	}
	return found
}

// needs gives the smallest rules that allow all of the tracks' requests again.
func needs(v *evidence.View, tracks []*facts.Track) []verdict.ScopedRules {
	byNamespace := map[string][]rbacv1.PolicyRule{}
	for _, track := range tracks {
		p, last := track.Key.Permission, track.LastUse()
		// A request may name "*" as its resource, which in a rule would be all of them.
		if everyones(last.Grant) || p.Resource+p.Path == "" || strings.Contains(p.Verb+p.Group+p.Resource+p.Subresource+p.Path, "*") {
			continue
		}
		// No Role can be made in a namespace that is gone.
		if life := v.Life(event.Ref{Kind: event.Namespace, Name: p.Namespace}); isGone(life) {
			continue
		}
		rule, requests := p.Rule(), evidence.RequestsOf(track)
		// Most objects' names change from day to day, so only what is named now, or is dangerous, stays named.
		anyObject, _ := v.RBAC().Decide(rbac.Request{User: track.Key.User, Permission: p})
		if (track.MoreNames && anyObject == rbac.Denied) || p.Verb == "impersonate" {
			scope := p.Namespace
			if p.Verb == "impersonate" {
				scope = ""
			}
			// What it has now stays, since the log does not show all of it that was used.
			if byNamespace[scope] = append(byNamespace[scope], rulesLike(v.RBAC(), track)...); track.MoreNames && anyObject == rbac.Denied {
				continue
			}
		}
		if requests[0].Name != "" && !track.MoreNames && (anyObject == rbac.Denied || rbac.Powers([]rbacv1.PolicyRule{rule}) != nil) {
			for _, request := range requests {
				rule.ResourceNames = append(rule.ResourceNames, request.Name)
			}
		}
		// An informer lists before it watches, perhaps before the log began.
		if list := requests[0]; p.Verb == "watch" {
			list.Verb = "list"
			if answer, _ := v.RBAC().Decide(list); answer != rbac.Denied {
				rule.Verbs = []string{"list", "watch"}
			}
		}
		byNamespace[p.Namespace] = append(byNamespace[p.Namespace], rule)
	}
	scoped := []verdict.ScopedRules{}
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		rules := byNamespace[namespace]
		if namespace != "" {
			_, rules = validation.Covers(byNamespace[""], rules)
		}
		if len(rules) > 0 {
			scoped = append(scoped, verdict.ScopedRules{Namespace: namespace, Rules: fix.Merge(rules)})
		}
	}
	return scoped
}

func isGone(life *facts.Life) bool {
	last := life.Last(0, event.AfterLogs, facts.Created, facts.Sighted, facts.Deleted, facts.Gone)
	return last != nil && last.Op.Ends()
}
