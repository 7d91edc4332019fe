package rbac

import (
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/event"
)

// wrongRules finds the account's roles that would allow the requests with one value corrected.
func (q *search) wrongRules() []candidate {
	var found []candidate
	for _, role := range q.editableRoles() {
		if c, ok := q.correctRole(role); ok {
			found = append(found, c)
		}
	}
	return found
}

// editableRoles lists the roles that hold the account's rules where the requests are made.
// An aggregated role stands for its sources, as an edit to it would be undone.
func (q *search) editableRoles() []*event.Object {
	var roles []*event.Object
	for _, binding := range q.own {
		role := q.object(binding.RoleRef)
		if role == nil || isSystem(role) || !q.reachesAll(binding) {
			continue
		}
		sources := []*event.Object{role}
		if gathered := q.set.aggregates[role]; gathered != nil {
			sources = bounded(gathered().sources)
		}
		for _, source := range sources {
			if !isSystem(source) && len(source.Aggregates) == 0 && !slices.Contains(roles, source) {
				roles = append(roles, source)
			}
		}
	}
	return roles
}

// ruleEdit is the correction of one value in a rule.
type ruleEdit struct {
	Difference
	distance  distance
	complaint string
	// result replaces the rule. Where that must be split, the corrected part comes last.
	result []rbacv1.PolicyRule
}

// correctRole makes one correction, in as many rules as repeat the mistake.
func (q *search) correctRole(role *event.Object) (candidate, bool) {
	var best candidate
	found := false
	for i, rule := range role.Rules {
		edit, ok := editFor(rule, q.refused[0])
		if !ok || found && edit.distance >= best.distance {
			continue
		}
		fixed := manifestOf(role)
		if fixed.Rules = q.repeat(edit, role.Rules, i); !q.allowAll(fixed.Rules) {
			continue
		}
		at := q.asGiven(role.Ref)
		edit.Field = fmt.Sprintf("rules[%d].%s", i, edit.Field)
		best, found = candidate{NearMiss{
			Sort: WrongRule, Object: at, Difference: edit.Difference, Apply: []event.Object{fixed},
			Sentence: fmt.Sprintf("%s %s.", at, edit.complaint),
		}, edit.distance}, true
	}
	return best, found
}

// repeat applies an edit to one rule, and its like wherever a further refused request needs it.
func (q *search) repeat(edit ruleEdit, rules []rbacv1.PolicyRule, at int) []rbacv1.PolicyRule {
	rules = slices.Concat(rules[:at], edit.result, rules[at+1:])
	for _, r := range q.refused {
		if Allows(rules, r.Permission, r.Name) {
			continue
		}
		for i, rule := range rules {
			if like, ok := editFor(rule, r); ok && like.Field == edit.Field && like.ShouldBe == edit.ShouldBe {
				rules = slices.Concat(rules[:i], like.result, rules[i+1:])
				break
			}
		}
	}
	return rules
}

func editFor(rule rbacv1.PolicyRule, r Request) (ruleEdit, bool) {
	if r.Path != "" {
		return ruleEdit{}, false
	}
	for _, try := range []func(rbacv1.PolicyRule, Request) (ruleEdit, bool){editResource, editVerb, editGroup, editNames} {
		if edit, ok := try(rule, r); ok && Allows(edit.result[len(edit.result)-1:], r.Permission, r.Name) {
			return edit, true
		}
	}
	return ruleEdit{}, false
}

func resourceOf(r Request) string { return r.Rule().Resources[0] }

func editResource(rule rbacv1.PolicyRule, r Request) (edit ruleEdit, ok bool) {
	rule.Resources, edit, ok = respell("resources", rule.Resources, resourceOf(r))
	edit.result = []rbacv1.PolicyRule{rule}
	return edit, ok
}

func editVerb(rule rbacv1.PolicyRule, r Request) (edit ruleEdit, ok bool) {
	rule.Verbs, edit, ok = respell("verbs", rule.Verbs, r.Verb)
	edit.result = []rbacv1.PolicyRule{rule}
	return edit, ok
}

func respell(field string, values []string, meant string) ([]string, ruleEdit, bool) {
	// A value with a wildcard is no misspelling, and may allow more than its replacement.
	i := slices.IndexFunc(values, func(value string) bool { return !strings.Contains(value, "*") && misspells(value, meant) })
	if i < 0 {
		return values, ruleEdit{}, false
	}
	return slices.Concat(values[:i], []string{meant}, values[i+1:]), ruleEdit{
		Difference: Difference{field, values[i], meant},
		complaint:  fmt.Sprintf("has %q among its %s, where it should have %q", values[i], field, meant),
	}, true
}

// editGroup moves only the refused resource, so that its neighbours in the rule neither gain nor lose.
func editGroup(rule rbacv1.PolicyRule, r Request) (ruleEdit, bool) {
	resource := resourceOf(r)
	unrelated := func(group string) bool { return group == rbacv1.APIGroupAll || !standsFor(group, r.Group, r.Resource) }
	if len(rule.APIGroups) == 0 || !slices.Contains(rule.Resources, resource) || slices.ContainsFunc(rule.APIGroups, unrelated) {
		return ruleEdit{}, false
	}
	moved, rest := rule, rule
	moved.Resources = []string{resource}
	// An older cluster or client may still use the former group.
	moved.APIGroups = append(without(rule.APIGroups, func(group string) bool { return cannotServe(group, r.Resource) }), r.Group)
	rest.Resources = without(rule.Resources, func(other string) bool { return other == resource })
	edit := ruleEdit{
		Difference: Difference{"apiGroups", strings.Join(rule.APIGroups, ", "), r.Group},
		complaint:  fmt.Sprintf("allows %s in API group %s, but the account asks in %q", resource, quoted(rule.APIGroups), r.Group),
		result:     []rbacv1.PolicyRule{rest, moved},
	}
	if len(rest.Resources) == 0 {
		edit.result = edit.result[1:]
	}
	return edit, true
}

// privilegeVerbs lend what the named object may do, so a limit on their names is the rule's very point.
var privilegeVerbs = []string{"approve", "attest", "bind", "escalate", "impersonate", "sign", "use"}

// editNames keeps the names that are there, which may be in use, and adds to the refused resource alone.
func editNames(rule rbacv1.PolicyRule, r Request) (ruleEdit, bool) {
	if len(rule.ResourceNames) == 0 || !Allows([]rbacv1.PolicyRule{rule}, r.Permission, rule.ResourceNames[0]) {
		return ruleEdit{}, false
	}
	edit := ruleEdit{Difference: Difference{"resourceNames", strings.Join(rule.ResourceNames, ", "), r.Name}, distance: mismatch}
	added := r.Rule()
	if r.Name == "" {
		// To lift the limit from a list would give far more than the rule was meant to.
		edit.complaint = fmt.Sprintf("limits create on %s by resourceNames, which a create never matches", resourceOf(r))
		edit.result = []rbacv1.PolicyRule{rule, added}
		// A subresource's create does have a name, which the caller then did not know.
		return edit, r.Verb == "create" && r.Subresource == "" && slices.Contains(rule.Verbs, "create")
	}
	isTypo := slices.ContainsFunc(rule.ResourceNames, func(name string) bool { return misspells(name, r.Name) })
	if slices.Contains(privilegeVerbs, r.Verb) && !isTypo {
		return ruleEdit{}, false
	}
	edit.complaint = fmt.Sprintf("allows only the %s named %s, but the account asks for %q", resourceOf(r), quoted(rule.ResourceNames), r.Name)
	added.Verbs, added.ResourceNames = rule.Verbs, []string{r.Name}
	edit.result = []rbacv1.PolicyRule{rule, added}
	if slices.Equal(rule.Resources, added.Resources) && slices.Equal(rule.APIGroups, added.APIGroups) {
		added.ResourceNames = slices.Concat(rule.ResourceNames, added.ResourceNames)
		edit.result = []rbacv1.PolicyRule{added}
	}
	return edit, true
}

func without(values []string, drop func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(values), drop)
}

func quoted(values []string) string { return `"` + strings.Join(values, `", "`) + `"` }
