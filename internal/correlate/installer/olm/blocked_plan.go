package olm

import (
	"cmp"
	"strings"

	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// startOver ends the advice for what OLM has given up on.
const startOver = "OLM does not try again by itself: delete the Subscription and, if it was made, the CSV that did not come up, " +
	"then create the Subscription again. CRDs and custom resources stay."

// haltOf finds the block of a plan that failed, or that OLM tries in vain to carry out.
func (n *site) haltOf(a *attempt) *installer.Block {
	halt := *cmp.Or(a.Halt, &event.Condition{})
	block := &installer.Block{Key: a.ref, Cause: verdict.UnmetRequirement, Plan: a.name(), Since: halt.Since}
	message, state := cmp.Or(halt.Message, a.Message), "waits"
	switch {
	case !a.stands, a.Phase != "Failed" && n.Rewritten(a.version, 0):
		return nil
	case a.Phase == "Failed":
		block.Cause, block.Final, state = verdict.Failed, true, "is Failed"
		block.Advice = remedyFor(message) + " " + startOver
	case a.Phase != "Installing":
		return nil
	case aboutGroups(halt.Message):
		if block.Key = n.groupKey(); n.groupMended(halt.Since) {
			return nil
		}
	case strings.HasPrefix(halt.Message, "please make sure the service account exists"):
		block.Needs, block.Advice = n.accountIn(halt.Message), "Create the ServiceAccount that the OperatorGroup names, or correct its serviceAccountName. OLM then goes on by itself."
	case refused(a.Message):
		message, block.Since = a.Message, a.Started
		block.Advice = remedyFor(message) + " OLM keeps trying, and then goes on by itself."
	default:
		return nil
	}
	csvs := n.outstanding(a)
	if len(csvs) == 0 {
		return nil
	}
	block.What, block.Why = "The install of "+symptom.Series(csvs), terms.Quote(message)
	if a.version.Object.Plan != nil {
		block.Signs = append(block.Signs, installer.SignOf(a.version, block.Since, state+because(halt.Reason)))
	}
	for _, sub := range n.waitingOn(a) {
		told := cmp.Or(conditionOf(sub.Object.Subscribed, "InstallPlanFailed"), conditionOf(sub.Object.Subscribed, "InstallPlanPending"), &event.Condition{})
		block.Signs = append(block.Signs, installer.SignOf(sub, told.Since, "has the plan "+a.ref.Name+", which "+state))
	}
	for _, name := range csvs {
		if csv := n.csv(name); csv.Object != nil && csv.Object.Operator.Why != nil {
			block.Signs = append(block.Signs, phaseSign(csv))
		}
	}
	return block
}

// refused reports whether a plan's message tells of a 403. OLM tries those again for ever, and any other error for a minute.
func refused(message string) bool {
	forbidden := strings.Contains(message, "is forbidden") || strings.Contains(message, "denied the request")
	return forbidden && strings.HasPrefix(message, "retrying execution") && !strings.Contains(message, "being terminated")
}

// accountIn finds the account in a message that ends "sa=NAME operatorgroup=NAMESPACE/NAME".
func (n *site) accountIn(message string) []event.Ref {
	_, rest, _ := strings.Cut(message, " sa=")
	if name, _, found := strings.Cut(rest, " "); found {
		return []event.Ref{{Kind: event.ServiceAccount, Namespace: n.name, Name: name}}
	}
	return nil
}

const unpackRemedy = "Check that the cluster can pull the bundle's image. Then delete its failed unpack Job, and the ConfigMap of the same name, in the catalog's namespace."

// remedies go by words of OLM's or the API server's. They only choose the advice, never whether there is a finding.
var remedies = []struct{ words, advice string }{
	{"stored version", "Migrate the custom resources to a version that the new CRD keeps, and take the old one out of the CRD's status.storedVersions."},
	{"error validating existing CRs", "Correct the custom resources that do not fit the new CRD's schema."},
	{"exceeded quota", "Raise the ResourceQuota that the message names, or make room in it."},
	{"attempting to grant", "Give the account that installs the rules which the bundle hands out, once a cluster admin has reviewed them."},
	{"is forbidden: User", "Give the account that installs the permission which the message names, once a cluster admin has reviewed it."},
	{"webhook", "Check the admission webhook that the message names: it refused the object, or did not answer."},
	{"undle unpacking failed", unpackRemedy},
	{"not found on the cluster", "Install the API that the message names, or choose a version of the operator that fits this cluster."},
	{"is invalid", "Tell the operator's author that the API server refuses this object, and choose another version of the operator or of OLM."},
}

func remedyFor(message string) string {
	for _, remedy := range remedies {
		if strings.Contains(message, remedy.words) {
			return remedy.advice
		}
	}
	return "Remove the cause that OLM names."
}
