package object

import (
	"maps"
	"slices"
	"strings"

	"analyzerd/internal/event"
)

const (
	bootstrapLabel  = "kubernetes.io/bootstrapping"
	systemNamespace = "kube-system"
	// Every API server makes dozens of system: cluster roles and bindings, and six roles
	// and bindings in kube-system. These floors are more than anyone asks for by name.
	leastClusterBootstrap    = 10
	leastNamespacedBootstrap = 4
	// maxNamespaces bounds a census. Further namespaces are not covered.
	maxNamespaces = 50_000
)

// census gathers the signs of what one list covers. kubectl prints the same List for
// all objects, for those with a label and for two that were named, so only objects
// that nobody would have asked for show that nothing was left out.
type census map[event.Kind]*headcount

type headcount struct {
	// namespaces says for each one with an item whether an item is called "default".
	namespaces map[string]bool
	// bootstrap counts the API server's own RBAC, and others the objects that no cluster starts with.
	bootstrap, others int
	clusterAdmin      bool
	// ownGroups names the OperatorGroups that OLM is installed with.
	ownGroups map[string]bool
	all       int64
}

func (c *census) count(o *event.Object) {
	if o == nil {
		return
	}
	if *c == nil {
		*c = census{}
	}
	h := (*c)[o.Kind]
	if h == nil {
		h = &headcount{namespaces: map[string]bool{}, ownGroups: map[string]bool{}}
		(*c)[o.Kind] = h
	}
	h.all++
	if o.Kind == event.OperatorGroup && (o.Name == "global-operators" || o.Name == "olm-operators") {
		h.ownGroups[o.Name] = true
	}
	isDefault := o.Kind == event.ServiceAccount && o.Name == "default"
	if o.Namespace != "" && len(h.namespaces) < maxNamespaces {
		h.namespaces[o.Namespace] = h.namespaces[o.Namespace] || isDefault
	}
	switch {
	case isDefault:
	case o.Labels[bootstrapLabel] == "":
		h.others++
	case o.Name == "cluster-admin":
		h.clusterAdmin = true
	case o.Namespace == systemNamespace, o.Namespace == "" && strings.HasPrefix(o.Name, "system:"):
		h.bootstrap++
	}
}

func (c census) total(kind event.Kind) int64 {
	if h := c[kind]; h != nil {
		return h.all
	}
	return 0
}

// unfiltered reports whether the API server's own RBAC of a kind is there together with
// some that is not, which neither a list of names nor a label's value selects.
func (c census) unfiltered(kind event.Kind) bool {
	h := c[kind]
	switch {
	case h == nil || h.others == 0:
		return false
	case kind == event.ClusterRole || kind == event.ClusterRoleBinding:
		return h.clusterAdmin && h.bootstrap >= leastClusterBootstrap
	}
	return h.bootstrap >= leastNamespacedBootstrap
}

// allGroups reports whether OLM's own two OperatorGroups are there, which lie in different namespaces and share no name.
func (h *headcount) allGroups() bool { return len(h.ownGroups) == 2 && len(h.namespaces) > 1 }

// wholeNamespaces lists the namespaces whose default account is in the list.
func (c census) wholeNamespaces() map[string]bool {
	whole := map[string]bool{}
	// Nothing but the defaults of several namespaces were selected by name.
	if accounts := c[event.ServiceAccount]; accounts != nil && (accounts.others > 0 || len(accounts.namespaces) == 1) {
		for namespace, hasDefault := range accounts.namespaces {
			if hasDefault {
				whole[namespace] = true
			}
		}
	}
	return whole
}

// covered says where the list proves absence. A typed list, as the API server and
// must-gather write it, is taken to hold all of its items' namespaces.
func (c census) covered(typed bool) []event.Listing {
	var everywhere, unfiltered bool
	for kind, h := range c {
		if c.unfiltered(kind) {
			unfiltered = true
			everywhere = everywhere || len(h.namespaces) > 1
		}
	}
	whole := c.wholeNamespaces()

	var listings []event.Listing
	for _, info := range event.Kinds() {
		h := c[info.Kind]
		switch {
		case h == nil:
		case !info.Namespaced && c.unfiltered(info.Kind), info.Namespaced && everywhere, h.allGroups():
			listings = append(listings, event.Listing{Kind: info.Kind})
		case info.Namespaced:
			namespaces := maps.Clone(whole)
			// The absence of a CSV only retires claims, so it needs no sign.
			if typed || unfiltered || info.Kind == event.CSV {
				maps.Copy(namespaces, h.namespaces)
			}
			for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
				listings = append(listings, event.Listing{Kind: info.Kind, Namespace: namespace})
			}
		}
	}
	return listings
}
