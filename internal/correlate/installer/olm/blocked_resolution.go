package olm

import (
	"cmp"
	"slices"
	"strings"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// What OLM's resolver says of a namespace. It gives each to all Subscriptions there, and takes all away when it succeeds.
const (
	resolutionFailed = "ResolutionFailed"
	unpackFailed     = "BundleUnpackFailed"
	unpacking        = "BundleUnpacking"
)

// resolverSays returns the resolver's last word on a Subscription, or nil. A new condition is put last, and a failure leaves earlier ones in place.
func resolverSays(sub *event.Subscribed) *event.Condition {
	if failed := conditionOf(sub, unpackFailed); failed != nil && conditionOf(sub, resolutionFailed) == nil {
		return failed
	}
	for i, c := range slices.Backward(sub.Conditions) {
		if c.Type == resolutionFailed || c.Type == unpackFailed || c.Type == unpacking {
			return &sub.Conditions[i]
		}
	}
	return nil
}

// resolution finds the block of a namespace for which OLM cannot make a plan.
func (n *site) resolution(others []*installer.Block) *installer.Block {
	block := &installer.Block{Key: event.Ref{Kind: event.Subscription, Namespace: n.name}, Cause: verdict.Unresolved}
	var failure *event.Condition
	var newest event.Time
	settled := true
	for _, sub := range n.subs {
		status := sub.Object.Subscribed
		says := resolverSays(status)
		// These conditions have no time, but the status is no older than they are.
		if says == nil || says.Type == unpacking || n.resolvedSince(cmp.Or(says.Since, status.Updated)) || n.Rewritten(sub, 0) {
			continue
		}
		if failure == nil || status.Updated > newest {
			failure, newest = says, status.Updated
		}
		settled = settled && status.Installed != "" && status.Installed == status.Current
		block.Since = max(block.Since, cmp.Or(says.Since, status.Updated))
		block.Signs = append(block.Signs, installer.SignOf(sub, cmp.Or(says.Since, status.Updated), "says "+says.Type+because(says.Reason)))
	}
	if failure == nil || n.resolverRests() || followsFrom(failure, others) {
		return nil
	}
	block.What, block.Why = "The Subscriptions of namespace "+n.name, terms.Quote(failure.Message)
	if len(block.Signs) == 1 {
		block.What = "Subscription " + n.name + "/" + block.Signs[0].Object.Name
	}
	block.Advice = n.remedyForResolution(failure) + " Until then OLM installs and upgrades nothing in this namespace."
	switch {
	case failure.Type == unpackFailed:
		block.Cause, block.What = verdict.Failed, "Unpacking a bundle for namespace "+n.name
	case failure.Reason == "ErrorPreventedResolution":
		// A catalog that is starting does this to every namespace, also where nothing waits to be installed.
		block.Patience, block.Passing = podStart, settled
	}
	return block
}

// resolverRests reports whether every Subscription waits for its plan. OLM then does not resolve, and so takes no old failure back.
func (n *site) resolverRests() bool {
	return !slices.ContainsFunc(n.subs, func(v facts.Version) bool {
		return v.Object.Subscribed.Plan == "" || v.Object.Subscribed.State != "UpgradePending"
	})
}

// resolvedSince reports whether OLM made a plan after a time, which it does only for a namespace that resolves.
func (n *site) resolvedSince(t event.Time) bool {
	return t.Known() && slices.ContainsFunc(n.attempts, func(a *attempt) bool { return a.version.Object.Plan != nil && a.created > t })
}

// followsFrom reports whether the resolver stumbles over a CSV that is blocked itself.
func followsFrom(failure *event.Condition, blocks []*installer.Block) bool {
	words := strings.FieldsFunc(failure.Message, func(r rune) bool { return strings.ContainsRune(` ,/:"`, r) })
	return slices.ContainsFunc(blocks, func(b *installer.Block) bool {
		return slices.ContainsFunc(b.Signs, func(sign installer.Sign) bool {
			return sign.Object.Kind == event.CSV && slices.Contains(words, sign.Object.Name)
		})
	})
}

func (n *site) remedyForResolution(failure *event.Condition) string {
	switch says := func(words string) bool { return strings.Contains(failure.Message, words) }; {
	case failure.Reason == "BundleUnpackFailed":
		return unpackRemedy
	case failure.Type == unpackFailed:
		return remedyFor(failure.Message)
	case failure.Reason == "ErrorPreventedResolution":
		return "Check the catalogs and their pods, with `kubectl get catalogsources -A -o yaml`: one that does not answer stops OLM, even if no Subscription here uses it."
	case says("no operators found"):
		return "Correct the package, channel, startingCSV or catalog of the Subscription that the message names. " + n.get("packagemanifests") + " lists what the catalogs offer."
	case says("is not referenced by a subscription"):
		return "Delete the CSV that the message says no Subscription refers to, so that OLM can install it anew. Its operator stops meanwhile; CRDs and custom resources stay."
	}
	return "Add a catalog that offers what the message says is required, or remove one of the Subscriptions that conflict."
}
