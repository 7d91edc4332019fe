package object

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"analyzerd/internal/event"
)

type fluxDocument struct {
	Metadata releaseMeta
	Spec     struct {
		Suspend, ReleaseName, TargetNamespace scalar
		// Values are read only to keep them out of what is quoted.
		Values         json.RawMessage
		KubeConfig     *struct{}
		DriftDetection struct{ Mode scalar }
	}
	Status struct {
		ObservedGeneration, LastAppliedRevision, LastAttemptedRevision scalar
		Conditions                                                     releaseConditions
		Inventory                                                      struct{ Entries []struct{ ID scalar } }
		History                                                        []fluxSnapshot
	}
}

// fluxSnapshot is an entry of a Kustomization's history or, with a name, of a HelmRelease's.
type fluxSnapshot struct {
	FirstReconciled, LastReconciled, LastReconciledStatus, Name, Namespace scalar
	Metadata                                                               struct{ Revision scalar }
}

func fluxStatus(r *event.Release, d *fluxDocument) {
	ready := d.Status.Conditions.get("Ready")
	r.Suspended, r.Elsewhere, r.Updated = d.Spec.Suspend.holds(), d.Spec.KubeConfig != nil, ready.LastTransitionTime.time()
	stale := ready.ObservedGeneration != "" && ready.ObservedGeneration != d.Metadata.Generation
	if r.Retrying = ready.Status == "Unknown"; ready.Status == "False" && !stale && !r.Suspended {
		fail(r, ready, valuesOf(d.Spec.Values, nil)...)
	}
}

func kustomization(o *event.Object, d *fluxDocument) {
	r, status := o.Release, &d.Status
	r.Of, r.State, r.Heals = event.Mark{Installer: event.Flux, Namespace: o.Namespace, Name: o.Name}, event.Installed, true
	fluxStatus(r, d)
	r.Changing = status.LastAttemptedRevision != status.LastAppliedRevision || !r.Suspended && status.ObservedGeneration != d.Metadata.Generation
	for _, entry := range status.Inventory.Entries {
		// It is NAMESPACE_NAME_GROUP_KIND, where the name may hold underscores, and two stand for a colon in RBAC.
		words := strings.Split(string(entry.ID), "_")
		if n := len(words); n >= 4 {
			name, kind := strings.Join(words[1:n-2], "_"), event.Kind(words[n-1])
			if kind.IsRBAC() {
				name = strings.ReplaceAll(name, "__", ":")
			}
			addPart(r, words[n-2], kind, words[0], name, event.Part{Says: "applied"})
		}
	}
	applied := slices.DeleteFunc(status.History, func(s fluxSnapshot) bool { return s.LastReconciledStatus != "ReconciliationSucceeded" })
	for i, snapshot := range applied {
		pass := event.Pass{Revision: snapshot.Metadata.Revision.revision(), Started: o.Created, Finished: snapshot.FirstReconciled.time()}
		if i+1 < len(applied) {
			pass.Started = applied[i+1].LastReconciled.time()
		}
		// Going back to an earlier revision brings its old entry to the front.
		if pass.Finished < pass.Started {
			pass.Finished = snapshot.LastReconciled.time()
		}
		r.Passes = append(r.Passes, pass)
	}
	if len(r.Passes) == 0 || r.Passes[0].Revision != status.LastAppliedRevision.revision() {
		// Without a history, all that is known is that everything was there by the last pass.
		last := cmp.Or(r.Updated, o.Created)
		r.Passes = []event.Pass{{Revision: status.LastAppliedRevision.revision(), Started: last, Finished: last}}
	}
}

func helmRelease(o *event.Object, d *fluxDocument) {
	r, name := o.Release, o.Name
	if d.Spec.TargetNamespace != "" {
		name = d.Spec.TargetNamespace.name() + "-" + name
	}
	r.Of = event.Mark{Installer: event.Helm, Namespace: cmp.Or(d.Spec.TargetNamespace.name(), o.Namespace), Name: cmp.Or(d.Spec.ReleaseName.name(), name)}
	if history := d.Status.History; len(history) > 0 {
		r.Of.Namespace, r.Of.Name = history[0].Namespace.name(), history[0].Name.name()
	}
	r.Owns, r.Heals = true, d.Spec.DriftDetection.Mode == "enabled"
	fluxStatus(r, d)
}
