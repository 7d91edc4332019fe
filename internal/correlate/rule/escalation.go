package rule

import (
	"fmt"
	"strings"

	"k8s.io/component-helpers/auth/rbac/validation"

	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/event"
	"analyzerd/internal/fix"
	"analyzerd/internal/verdict"

	rbacv1 "k8s.io/api/rbac/v1"
)

// escalation explains the write of a role or binding that grants more than its writer holds.
func escalation(d *Denial) *symptom.Symptom {
	const mostPermissions = 500
	r := d.Run
	if r.Refusal.Cause != event.Escalation {
		return nil
	}
	s := d.symptom(verdict.MissingPermission, verdict.Escalation)
	s.Permissions, s.Repair.Grant = nil, nil
	namespace, clusterWide := r.Permission.Namespace, strings.HasPrefix(r.Permission.Resource, "cluster")
	if clusterWide {
		namespace = ""
	}
	for _, rule := range r.Refusal.Lacking {
		for _, one := range validation.BreakdownRule(rule) {
			if len(s.Permissions) < mostPermissions {
				s.Permissions = append(s.Permissions, permissionOf(one, namespace))
			}
		}
	}
	if len(s.Permissions) > 0 && (clusterWide || namespace != "") {
		s.Repair.Grant = []verdict.ScopedRules{{Namespace: namespace, Rules: r.Refusal.Lacking}}
	}
	s.Summary = func(f *verdict.Finding) string {
		summary := fmt.Sprintf("%s write %s that grant more than it holds itself.", symptom.Cannot(f), r.Permission.Resource)
		if len(f.Permissions) == 0 {
			return summary
		}
		return summary + symptom.Tense(f, " It lacks", " It lacked") + " the right to " + symptom.Permissions(f.Permissions) + "."
	}
	s.Advice = func(_ *verdict.Finding, m *fix.Manifest) fix.Advice {
		return fix.Advice{Prevention: authorsToKeep, Now: m.Give("the rules that it tries to hand out") +
			" If it should not hold them, they must come out of the role that it writes, or of the bundle that it installs." +
			" Do not grant escalate or bind instead, which would let it hand out anything."}
	}
	return s
}

// permissionOf reads a rule that holds a single verb and a single resource or path.
func permissionOf(rule rbacv1.PolicyRule, namespace string) event.Permission {
	if len(rule.NonResourceURLs) > 0 {
		return event.Permission{Verb: rule.Verbs[0], Path: rule.NonResourceURLs[0]}
	}
	resource, subresource, _ := strings.Cut(rule.Resources[0], "/")
	return event.Permission{Verb: rule.Verbs[0], Group: rule.APIGroups[0], Resource: resource, Subresource: subresource, Namespace: namespace}
}
