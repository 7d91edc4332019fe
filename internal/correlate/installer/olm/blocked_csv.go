package olm

import (
	"cmp"
	"slices"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// The reasons of a CSV's phase that are named more than once.
const (
	requirementsNotMet = "RequirementsNotMet"
	checkFailed        = "InstallCheckFailed"
	componentFailed    = "InstallComponentFailed"
)

// troubleOf finds the block of a CSV. Where its successor has one too, that tells the story.
func (n *site) troubleOf(csv facts.Version) *installer.Block {
	if next := n.successorOf(csv.Object.Name); next.Object != nil && (!waiting(next.Object.Operator) || n.ownTrouble(next) != nil) {
		return nil
	}
	return n.ownTrouble(csv)
}

func (n *site) ownTrouble(csv facts.Version) *installer.Block {
	operator := csv.Object.Operator
	why, over := complaint(operator)
	if why == nil || n.Rewritten(csv, operator.Updated) {
		return nil
	}
	block := &installer.Block{
		Key: csv.Object.Ref, Cause: verdict.Failed, What: "The install of " + csv.Object.Name, Why: terms.Quote(why.Message),
		Since: why.Since, Passing: over, Signs: []installer.Sign{phaseSign(csv)},
	}
	if over {
		block.Signs[0] = installer.SignOf(csv, why.Since, "was Failed"+because(why.Reason)+", and OLM tries again")
	}
	if a := n.attemptAt(csv.Object.Name); a != nil {
		block.Plan = a.name()
	}
	switch why.Reason {
	case requirementsNotMet:
		return n.unmetBlock(csv, block)
	case "NoOperatorGroup", "TooManyOperatorGroups":
		if block.Key, block.Cause = n.groupKey(), verdict.UnmetRequirement; n.groupMended(why.Since) {
			return nil
		}
	case "UnsupportedOperatorGroup", "NoTargetNamespaces":
		block.Cause = verdict.UnmetRequirement
		block.Advice = "Make the OperatorGroup select namespaces that the CSV's installModes support, or install the operator in a namespace of its own. " +
			n.get("operatorgroups -o yaml") + " shows it."
	case "InterOperatorGroupOwnerConflict", "OwnerConflict":
		block.Advice = "Remove one of the two operators that provide the same API, or let their OperatorGroups select different namespaces. `kubectl get csv -A` lists them."
	case checkFailed, "ComponentUnhealthy", "APIServiceInstallFailed", "APIServiceResourceIssue":
		if why.Reason != checkFailed {
			block.Passing, block.Patience = true, podStart // This is also what a restart of the operator's pod looks like.
		}
		block.Accounts, block.Needs = n.runsAs(csv)
		block.Advice = "Find out why the operator's pods do not become ready, with " + n.get("deployments,pods,events") + " and their logs. OLM goes on by itself once they do."
	case componentFailed:
		block.Advice = remedyFor(why.Message) + " OLM keeps trying, and then goes on by itself."
	default:
		block.Advice = remedyFor(why.Message) + " If the CSV stays Failed, delete it and its Subscription, then create the Subscription again."
	}
	return block
}

// complaint returns why a CSV does not come up, or nil. OLM takes a failed one through Pending, InstallReady
// and Installing again and again, so a failure counts until it is past it; over says that it is trying.
func complaint(operator *event.Operator) (why *event.Condition, over bool) {
	if operator.Why != nil && (operator.Phase == "Failed" || operator.Why.Reason == requirementsNotMet) {
		return operator.Why, false
	}
	retrying := operator.Phase == "Pending" || operator.Phase == "InstallReady"
	switch setback := operator.Setback; {
	case setback == nil:
	case setback.Reason == componentFailed && retrying, setback.Reason == checkFailed && (retrying || operator.Phase == "Installing"):
		return setback, true
	}
	return nil, false
}

func phaseSign(csv facts.Version) installer.Sign {
	operator := csv.Object.Operator
	why := cmp.Or(operator.Why, &event.Condition{})
	return installer.SignOf(csv, why.Since, "is "+operator.Phase+because(why.Reason))
}

// runsAs lists a CSV's accounts, and the objects that its plans made for it.
func (n *site) runsAs(csv facts.Version) (users []string, objects []event.Ref) {
	for _, ask := range csv.Object.Operator.Asks {
		users = append(users, event.AccountUser(n.name, ask.Account))
	}
	for _, p := range n.plansIn[n.name] {
		for _, c := range p.Claims {
			if c.App == csv.Object.Ref {
				users, objects = append(users, c.Accounts...), append(objects, c.Ref)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(users))), objects
}
