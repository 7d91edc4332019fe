package olm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// groupKey is the key of the one block that stands for all that lacks an OperatorGroup, or has several.
func (n *site) groupKey() event.Ref { return event.Ref{Kind: event.OperatorGroup, Namespace: n.name} }

func aboutGroups(message string) bool {
	return strings.Contains(message, "no operator group found") || strings.Contains(message, "more than one operator group")
}

// groups lists the OperatorGroups that a dump or a watch shows, and says when their number last changed.
func (n *site) groups() (groups []facts.Version, changed event.Time) {
	for _, life := range n.LivesIn(event.OperatorGroup, n.name) {
		if last := life.Last(0, event.AfterLogs-1, facts.Created, facts.Deleted, facts.Gone); last != nil {
			changed = max(changed, last.Time)
		}
		if look := life.Look; look != nil && look.Op == facts.Sighted {
			if version := (facts.Version{Cite: look.Cite, Object: look.Body, Watched: look.Watched}); n.Stands(version) {
				groups, changed = append(groups, version), max(changed, look.Body.Created)
			}
		}
	}
	return groups, changed
}

// groupMended reports whether the namespace has come to have one OperatorGroup since OLM complained.
// One that was there before may select nothing, and OLM does not count such a one.
func (n *site) groupMended(complained event.Time) bool {
	groups, changed := n.groups()
	return len(groups) <= 1 && n.madeSince(complained) || len(groups) == 1 && changed.Add(tolerance.Rounding) > complained
}

// madeSince reports whether the log shows an OperatorGroup made after a time, and not deleted again.
func (n *site) madeSince(t event.Time) bool {
	return slices.ContainsFunc(n.LivesIn(event.OperatorGroup, n.name), func(life *facts.Life) bool {
		last := life.Last(t, event.AfterLogs, facts.Created, facts.Deleted, facts.Gone)
		return last != nil && last.Op == facts.Created
	})
}

// miscount finds the Subscriptions that get nowhere for the number of OperatorGroups.
// Newer versions of OLM then make no plan, and say so only in their own log.
func (n *site) miscount() *installer.Block {
	groups, changed := n.groups()
	block := &installer.Block{Key: n.groupKey(), Cause: verdict.UnmetRequirement, NotBefore: changed}
	var packages, names []string
	for _, sub := range n.subs {
		if status := sub.Object.Subscribed; status.Installed == "" && status.Plan == "" && sub.Object.Created.Known() {
			packages, block.Since = append(packages, cmp.Or(status.Package, sub.Object.Name)), max(block.Since, changed, sub.Object.Created)
			block.Signs = append(block.Signs, installer.SignOf(sub, sub.Object.Created, "was made, and has no plan"))
		}
	}
	for _, group := range groups {
		names = append(names, group.Object.Name)
	}
	switch {
	case len(packages) == 0:
		return nil
	case len(groups) > 1:
		block.Why = fmt.Sprintf("Namespace %s has %d OperatorGroups, %s, and OLM installs only where there is one.", n.name, len(groups), symptom.Series(names))
	case len(groups) == 0 && n.showsNoGroup(block.Signs[0]):
		block.Why = "Namespace " + n.name + " has no OperatorGroup, and OLM installs nothing without one."
	default:
		return nil
	}
	block.What = "The install of " + symptom.Series(packages)
	return block
}

// showsNoGroup reports whether the lack of an OperatorGroup is proven for the time of a Subscription's sighting.
func (n *site) showsNoGroup(sub installer.Sign) bool {
	listing := n.Listing(event.OperatorGroup, n.name)
	return listing != nil && n.Forgotten.Sightings == 0 && !n.madeSince(0) && listing.Watched == sub.Watched &&
		listing.Time >= sub.Time && (!listing.Watched || n.WatchedUntil(sub.Object).Sub(listing.Time) <= tolerance.CacheLag)
}

// joinByGroup makes one block of all that complain of the OperatorGroups.
func (n *site) joinByGroup(blocks []*installer.Block) []*installer.Block {
	var joint *installer.Block
	var others []*installer.Block
	if miscount := n.miscount(); miscount != nil {
		blocks = append(blocks, miscount)
	}
	for _, block := range blocks {
		switch {
		case block.Key != n.groupKey():
			others = append(others, block)
		case joint == nil:
			joint = block
		default:
			joint.What, joint.Signs = "Installing in namespace "+n.name, append(joint.Signs, block.Signs...)
		}
	}
	if joint == nil {
		return others
	}
	joint.Advice = "Give namespace " + n.name + " exactly one OperatorGroup, which selects namespaces that its operators support: " +
		n.get("operatorgroups") + " lists those that it has. OLM then goes on by itself."
	return append(others, joint)
}
