package rule

import (
	"fmt"
	"slices"
	"strings"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/event"
	"analyzerd/internal/fix"
	"analyzerd/internal/verdict"
)

// missingRole takes the API server's word that a role is not found, where no dump shows the binding.
func missingRole(d *Denial) *symptom.Symptom {
	r := d.Run
	// Every cluster has the system: roles, so the server that misses them is still starting.
	isSystem := func(role event.Ref) bool { return strings.HasPrefix(role.Name, "system:") }
	roles := slices.DeleteFunc(slices.Clone(r.Refusal.Missing), func(role event.Ref) bool { return isSystem(role) || d.missedByStrangers(role) })
	if r.User == "" || !neverHad(r) || len(roles) != 1 || d.wasDeleted(roles[0]) {
		return nil
	}
	role := roles[0]
	if slices.ContainsFunc(d.RBAC().Grants(r.User), func(grant event.Grant) bool { return grant.Role == role }) {
		return nil // The search for a near miss has seen more than the message.
	}
	s := d.symptom(verdict.MissingPermission, verdict.MissingRole)
	s.Key.Object, s.Lost, s.Grant.Role, s.Repair = role, roles, role, verdict.Repair{}
	s.Limits = append(s.Limits, "The API server says that a role is not found, but not which binding refers to it. Add the output of "+evidence.DumpCommand+".")
	s.Cite(verdict.ObjectLane, &evidence.Remark{Cite: r.Latest.Cite, Text: "the API server says that " + role.String() + " is not found"})
	s.Summary = func(f *verdict.Finding) string {
		return fmt.Sprintf("A binding of the account refers to %s, which the API server does not find. %s %s.", role, symptom.Cannot(f), symptom.Permissions(f.Permissions))
	}
	s.Advice = func(*verdict.Finding, *fix.Manifest) fix.Advice {
		const prevention = "Install the role along with its binding, under the name that the binding has for it."
		return fix.Advice{Now: "Find the binding in the output of `kubectl get clusterrolebindings,rolebindings -A -o wide`, " +
			"and correct its roleRef or install the role. With a dump of the RBAC, there would be a manifest.", Prevention: prevention}
	}
	return s
}

// missedByStrangers reports whether accounts of other namespaces hear of the role too, so that its binding is to everyone.
func (d *Denial) missedByStrangers(role event.Ref) bool {
	own, _ := event.AccountOf(d.Run.User)
	for user, runs := range d.runs {
		if other, _ := event.AccountOf(user); other.Namespace != own.Namespace && slices.Contains(runs[0].Refusal.Missing, role) {
			return true
		}
	}
	return false
}
