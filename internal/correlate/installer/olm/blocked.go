package olm

import (
	"maps"
	"slices"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/event"
	"analyzerd/internal/plain"
)

// site is one namespace, which is what OLM resolves and installs as a whole.
type site struct {
	*survey
	name string
	// subs and csvs hold the objects that are still there, by name.
	subs, csvs []facts.Version
	// seesSubs says that the input speaks of the namespace's Subscriptions, if only of their absence.
	seesSubs bool
	attempts []*attempt
}

// Blocks lists the installs that OLM has given up on, or cannot go on with.
func (s *survey) Blocks() []*installer.Block {
	namespaces := map[string]bool{}
	for _, life := range slices.Concat(s.LivesOf(event.Subscription), s.LivesOf(event.CSV)) {
		if life.Document != nil {
			namespaces[life.Ref.Namespace] = true
		}
	}
	for namespace := range s.plansIn {
		namespaces[namespace] = true
	}
	var blocks []*installer.Block
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		blocks = append(blocks, s.siteOf(namespace).blocks()...)
	}
	return blocks
}

func (s *survey) siteOf(namespace string) *site {
	n := &site{survey: s, name: namespace, seesSubs: s.Listing(event.Subscription, namespace) != nil}
	for _, life := range slices.Concat(s.LivesIn(event.Subscription, namespace), s.LivesIn(event.CSV, namespace)) {
		if life.Document == nil {
			continue
		}
		version := life.Document.Newest
		n.seesSubs = n.seesSubs || version.Object.Subscribed != nil
		switch {
		case !s.Stands(version):
		case version.Object.Subscribed != nil:
			n.subs = append(n.subs, version)
		default:
			n.csvs = append(n.csvs, version)
		}
	}
	n.gatherAttempts()
	return n
}

// blocks goes from the earliest stage of an install to the last. An object that tells of one block begins no other.
func (n *site) blocks() []*installer.Block {
	var blocks []*installer.Block
	told := map[event.Ref]bool{}
	add := func(block *installer.Block) {
		if block == nil {
			return
		}
		blocks = append(blocks, block)
		for _, sign := range block.Signs {
			told[sign.Object] = true
		}
	}
	for _, a := range n.attempts {
		add(n.haltOf(a))
	}
	for _, csv := range n.csvs {
		if !told[csv.Object.Ref] {
			add(n.troubleOf(csv))
		}
	}
	blocks = n.joinByGroup(blocks)
	// Without exactly one OperatorGroup OLM does not resolve, so what a Subscription says of that is old.
	if !slices.ContainsFunc(blocks, func(b *installer.Block) bool { return b.Key == n.groupKey() }) {
		add(n.resolution(blocks))
	}
	return blocks
}

// csv returns a CSV that is still there, with a nil Object if none is known.
func (n *site) csv(name string) facts.Version {
	if i := slices.IndexFunc(n.csvs, func(v facts.Version) bool { return v.Object.Name == name }); i >= 0 {
		return n.csvs[i]
	}
	return facts.Version{}
}

// successorOf returns the CSV that is there to replace another, with a nil Object if there is none.
func (n *site) successorOf(name string) facts.Version {
	if i := slices.IndexFunc(n.csvs, func(v facts.Version) bool { return v.Object.Operator.Replaces == name && v.Object.Name != name }); i >= 0 {
		return n.csvs[i]
	}
	return facts.Version{}
}

// get is a command that shows objects of the namespace.
func (n *site) get(what string) string {
	return "`kubectl get " + what + " " + plain.Word("--namespace="+n.name) + "`"
}

// because reads like " (InstallComponentFailed)".
func because(reason string) string {
	if reason == "" {
		return ""
	}
	return " (" + reason + ")"
}

// conditionOf returns a Subscription's condition of a type if that is true, or nil.
func conditionOf(sub *event.Subscribed, conditionType string) *event.Condition {
	if i := slices.IndexFunc(sub.Conditions, func(c event.Condition) bool { return c.Type == conditionType }); i >= 0 {
		return &sub.Conditions[i]
	}
	return nil
}
