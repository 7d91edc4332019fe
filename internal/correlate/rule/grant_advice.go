package rule

import (
	"slices"
	"strings"

	"analyzerd/internal/event"
	"analyzerd/internal/fix"
	"analyzerd/internal/verdict"
)

const (
	keepGrant     = "If the permission was given by hand, put it with the rest of the cluster's configuration, so that it is not lost."
	authorsToKeep = "If the permission was given by hand, ask the operator's author to add it to the operator's own RBAC."
)

// grantAdvice asks for what a subject lacks, and ends with a caveat.
func grantAdvice(caveat string) fix.Adviser {
	return func(f *verdict.Finding, m *fix.Manifest) fix.Advice {
		now := m.Give("what it lacks") + " " + caveat
		if scrapes(f) {
			now = m.Give("the right to find and scrape its targets") + " Scrape rights are the cluster admin's to give, not the operator author's."
		} else if slices.ContainsFunc(f.Permissions, asksEverywhere) {
			now = "Check whether its watch scope widened by mistake, and if so restore that: cluster-wide access is dangerous. Otherwise " + fix.Continued(now)
		}
		return fix.Advice{Now: now, Prevention: keepGrant}
	}
}

// asksEverywhere reports a cluster-wide watch of what lives in namespaces, which is often a widened scope that was not seen widening.
func asksEverywhere(p event.Permission) bool {
	info, _ := event.KindOf(p.Group, p.Resource)
	return info.Namespaced && p.Namespace == "" && informs(p)
}

// scrapes reports whether a monitoring system is refused its service discovery or a metrics endpoint.
func scrapes(f *verdict.Finding) bool {
	account, _ := event.AccountOf(f.Subject)
	discovered, elsewhere := map[string]bool{}, true
	for _, p := range f.Permissions {
		switch {
		case !p.Reads():
			return false
		case strings.HasPrefix(p.Path, "/metrics"), p.Subresource == "metrics":
			return true
		case !slices.Contains([]string{"endpoints", "endpointslices", "services", "pods", "nodes", "ingresses"}, p.Resource):
			return false
		}
		discovered[p.Resource], elsewhere = true, elsewhere && p.Namespace != account.Namespace
	}
	endpoints := (discovered["endpoints"] || discovered["endpointslices"]) && discovered["services"] && discovered["pods"]
	return endpoints && elsewhere || strings.Contains(account.Name, "prometheus")
}
