package olm

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// unmetBlock fills in the block of a CSV that lacks something, or returns nil if nothing is known to be lacking still.
func (n *site) unmetBlock(csv facts.Version, block *installer.Block) *installer.Block {
	const mostNamed = 4
	operator := csv.Object.Operator
	if a := n.attemptAt(csv.Object.Name); a != nil {
		// OLM makes the CSV first, and then what it requires.
		if block.NotBefore = a.Installed; a.unfinished() {
			return nil
		}
	}
	lacking := slices.DeleteFunc(slices.Clone(operator.Unmet), func(u event.Unmet) bool { return n.metSince(csv, u) })
	if len(lacking) == 0 {
		return nil
	}
	var named, advice []string
	for i, u := range lacking {
		if i < mostNamed {
			named = append(named, string(u.Kind)+" "+u.Name+": “"+cmp.Or(u.Message, u.Status)+"”")
		} else if i == mostNamed {
			named = append(named, "and more")
		}
		if remedy := remedyForUnmet(u); !slices.Contains(advice, remedy) {
			advice = append(advice, remedy)
		}
		if block.Needs = append(block.Needs, event.RefTo(u.Kind, n.name, u.Name)); u.Kind == event.ServiceAccount {
			users, objects := n.runsAs(csv)
			block.Accounts = slices.Concat(block.Accounts, users, []string{event.AccountUser(n.name, u.Name)})
			block.Needs = append(block.Needs, slices.DeleteFunc(objects, func(ref event.Ref) bool { return !ref.Kind.IsRBAC() })...)
		}
	}
	block.Cause, block.Why = verdict.UnmetRequirement, "OLM lists as unmet "+strings.Join(named, "; ")+"."
	block.Advice = strings.Join(advice, " ") + " OLM then goes on by itself."
	return block
}

// metSince reports whether an entry of requirementStatus may be out of date. OLM writes the list
// only along with a new phase, reason or message, so it stays as it was at the first check.
func (n *site) metSince(csv facts.Version, u event.Unmet) bool {
	updated := csv.Object.Operator.Updated
	if u.Status == "DeploymentFound" {
		return true // It is OLM's word for an API of the CSV's own that is in order.
	}
	for _, a := range n.attempts {
		step := a.stepFor(u.Kind, u.Name)
		provides := step != nil && (step.Claims() || a.unfinished()) || u.Kind == event.ServiceAccount && a.installs(csv.Object.Name) && a.Phase == "Complete"
		if provides && (a.Installed == 0 || a.Installed >= updated) {
			return true
		}
	}
	ref := event.RefTo(u.Kind, n.name, u.Name)
	switch life := n.Life(ref); {
	case u.Absent && u.Message != "CRD version not served":
		last := life.Last(0, event.AfterLogs, facts.Created, facts.Conflicted, facts.Touched, facts.Sighted, facts.Deleted, facts.Gone)
		exists := last != nil && !last.Op.Ends()
		return exists && (last.Op == facts.Sighted || last.Time >= updated) || n.provided(u)
	case u.OtherOwner:
		account := life.Newest().Object
		return account != nil && (len(account.OwnerCSVs) == 0 || slices.Contains(account.OwnerCSVs, csv.Object.Name))
	case u.ClusterRules || u.NamespacedRules:
		return n.boundSince(event.AccountUser(n.name, u.Name), updated) || n.holdsAsks(csv.Object.Operator, u.Name)
	}
	return false
}

// provided reports whether a CRD belongs to an operator that runs, which it could not without it.
func (n *site) provided(u event.Unmet) bool {
	return u.Kind == event.CRD && slices.ContainsFunc(n.LivesOf(event.CSV), func(life *facts.Life) bool {
		operator := n.operatorOf(life.Ref)
		return operator != nil && operator.Phase == "Succeeded" && n.Stands(life.Newest()) &&
			slices.ContainsFunc(operator.Owned, func(t event.OwnerType) bool { return t.Resource+"."+t.Group == u.Name })
	})
}

// boundSince reports whether one of a user's bindings, or its role, was written at or after a time.
func (n *site) boundSince(user string, t event.Time) bool {
	written := func(object *event.Object) bool { return object != nil && max(object.Created, object.Written) >= t }
	return slices.ContainsFunc(n.BindingsOf(user), func(life *facts.Life) bool {
		binding := life.Newest().Object
		return written(binding) || binding != nil && written(n.Life(binding.RoleRef).Newest().Object)
	})
}

// holdsAsks reports whether the known roles and bindings give an account all that a CSV asks for it.
func (n *site) holdsAsks(operator *event.Operator, account string) bool {
	var everywhere, here []rbacv1.PolicyRule
	for _, life := range n.BindingsOf(event.AccountUser(n.name, account)) {
		switch binding := life.Newest(); {
		case !n.Stands(binding):
		case life.Ref.Namespace == "":
			everywhere = append(everywhere, n.RulesOf(binding.Object.RoleRef)...)
		case life.Ref.Namespace == n.name:
			here = append(here, n.RulesOf(binding.Object.RoleRef)...)
		}
	}
	return len(everywhere)+len(here) > 0 && !slices.ContainsFunc(operator.Asks, func(ask event.Ask) bool {
		held := everywhere
		if !ask.Cluster {
			held = slices.Concat(everywhere, here)
		}
		covered, _ := validation.Covers(held, ask.Rules)
		return ask.Account == account && !covered
	})
}

func remedyForUnmet(u event.Unmet) string {
	switch {
	case u.Kind == event.CSV:
		return "Choose a version of the operator whose minKubeVersion this cluster meets, or upgrade the cluster."
	case u.Kind != event.ServiceAccount:
		return "Install what provides the API that it lacks, in the version that the CSV asks for: most often that is another operator."
	case u.OtherOwner:
		return "Find the other CSV among the ServiceAccount's ownerReferences: two operators cannot share one account."
	}
	return "Give it the ServiceAccount and the rules that its CSV lists. OLM makes those only when it carries out an InstallPlan, so installing it anew through a Subscription does that."
}
