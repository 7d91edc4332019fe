package rule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/event"
	"analyzerd/internal/fix"
	"analyzerd/internal/verdict"
)

const ownerUnknown = "The audit log does not show which kind of owner blockOwnerDeletion was set for. Add the operator's pod log: `kubectl logs --timestamps -n NAMESPACE POD`."

// lacking is the symptom of a request that RBAC allowed, and admission refused for want of another permission.
func (d *Denial) lacking(cause verdict.CauseType, p event.Permission) *symptom.Symptom {
	s := d.symptom(verdict.MissingPermission, cause)
	if s.Permissions, s.Repair.Grant = []event.Permission{p}, nil; d.Run.Audited {
		s.Repair.Grant = grantOf(p, nil)
	}
	return s
}

// ownerDelete explains a change of an object's owner by someone who may not delete it.
func ownerDelete(d *Denial) *symptom.Symptom {
	refused := d.Run.Permission
	if d.Run.Refusal.Cause != event.OwnerDelete {
		return nil
	}
	s := d.lacking(verdict.OwnerDelete, event.Permission{Verb: "delete", Group: refused.Group, Resource: refused.Resource, Namespace: refused.Namespace})
	s.Summary = func(f *verdict.Finding) string {
		return fmt.Sprintf("%s set an owner on %s: that takes the right to %s.", symptom.Cannot(f), refused.Target(), symptom.Permissions(f.Permissions))
	}
	s.Advice = func(f *verdict.Finding, m *fix.Manifest) fix.Advice {
		return fix.Advice{Prevention: authorsToKeep, Now: m.Give("the right to "+symptom.Permissions(f.Permissions)) +
			" The API server asks that of whoever changes an object's owner. The operator's author should add the rule, or set the owner when the object is created."}
	}
	return s
}

// ownerFinalizers explains blockOwnerDeletion set by someone who may not update the owner's finalizers.
func ownerFinalizers(d *Denial) *symptom.Symptom {
	if d.Run.Refusal.Cause != event.OwnerFinalizers {
		return nil
	}
	needs := event.Permission{Verb: "update", Subresource: "finalizers", Namespace: d.Run.Permission.Namespace}
	if owner := d.Run.Refusal.Owner; owner != nil {
		if needs.Group, needs.Resource = owner.Group, d.resourceOf(*owner); d.clusterScoped(needs) {
			needs.Namespace = ""
		}
	}
	s := d.lacking(verdict.OwnerFinalizers, needs)
	if needs.Resource == "" {
		s.Limits = []string{ownerUnknown}
	}
	s.Summary = func(f *verdict.Finding) string {
		which := ", and this input does not show the owner's kind"
		if known := knownOwners(f); len(known) > 0 {
			which = ": " + strings.TrimPrefix(symptom.Permissions(known), "update ")
		}
		return fmt.Sprintf("%s set blockOwnerDeletion on its %s. For that it needs the right to update the owner's finalizers%s.", symptom.Cannot(f), d.Run.Permission.Target(), which)
	}
	s.Advice = adviseFinalizers
	return s
}

func knownOwners(f *verdict.Finding) []event.Permission {
	return slices.DeleteFunc(slices.Clone(f.Permissions), func(p event.Permission) bool { return p.Resource == "" })
}

func adviseFinalizers(f *verdict.Finding, m *fix.Manifest) fix.Advice {
	const marker = "`// +kubebuilder:rbac:groups=%s,resources=%s/finalizers,verbs=update`"
	var owners, markers []string
	for _, p := range knownOwners(f) {
		owners, markers = append(owners, p.Target()), append(markers, fmt.Sprintf(marker, cmp.Or(p.Group, `""`), p.Resource))
	}
	now := m.Give("update on the owner's finalizers, "+symptom.Series(owners)) + " The lasting fix is the operator author's: " + symptom.Series(markers) + "."
	if owners == nil {
		now = fmt.Sprintf("Give %s update on the finalizers of the owner, not of the refused object. This input does not show the owner's kind; "+
			"it is usually the operator's custom resource, which the pod's log names. The lasting fix is its author's: "+marker+".", fix.Holder(f), "GROUP", "RESOURCE")
	}
	return fix.Advice{Now: now, Prevention: authorsToKeep}
}

// resourceOf finds the resource of an owner's kind: a CRD chooses its own plural.
func (d *Denial) resourceOf(owner event.OwnerType) string {
	if owner.Resource != "" || owner.Kind == "" {
		return owner.Resource
	}
	for _, app := range d.Installs.Apps(d.Run.User) {
		for _, owned := range app.Owned {
			if owned.Kind == owner.Kind && owned.Group == owner.Group && owned.Resource != "" {
				return owned.Resource
			}
		}
	}
	usual, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: owner.Kind})
	singular := strings.ToLower(owner.Kind)
	for _, resource := range [...]string{usual.Resource, singular + "s", singular + "es", singular} {
		if slices.ContainsFunc(d.AllowedTo(d.Run.User), func(t *facts.Track) bool { return t.Key.Group == owner.Group && t.Key.Resource == resource }) {
			return resource
		}
	}
	return usual.Resource
}

// clusterScoped reports whether the user's own requests show objects of the resource outside any namespace.
func (d *Denial) clusterScoped(p event.Permission) bool {
	return slices.ContainsFunc(d.AllowedTo(d.Run.User), func(t *facts.Track) bool {
		return t.Key.Group == p.Group && t.Key.Resource == p.Resource && t.Key.Namespace == "" && !informs(t.Key.Permission)
	})
}
