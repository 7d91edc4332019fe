package object

import (
	"cmp"
	"slices"
	"strings"

	"analyzerd/internal/event"
)

const skipReconcile = "argocd.argoproj.io/skip-reconcile"

var argoResource = shape{"group": nil, "kind": nil, "namespace": nil, "name": nil, "status": nil, "hook": nil, "requiresPruning": nil}

type argoEntry struct{ Group, Kind, Namespace, Name, Status, Hook, RequiresPruning scalar }

// argoRevision is that of one source, or those of several.
type argoRevision struct {
	Revision  scalar
	Revisions []scalar
}

func (a argoRevision) String() string {
	text := a.Revision
	for _, more := range a.Revisions {
		text += "+" + more
	}
	return strings.TrimPrefix(text.revision(), "+")
}

type argoDocument struct {
	Metadata releaseMeta
	Spec     struct {
		Destination struct{ Server, Name scalar }
		SyncPolicy  struct {
			Automated *struct{ Enabled, SelfHeal scalar }
		}
	}
	Status struct {
		ReconciledAt scalar
		Conditions   releaseConditions
		Resources    []argoEntry
		Sync         struct {
			argoRevision
			Status scalar
		}
		History []struct {
			argoRevision
			DeployStartedAt, DeployedAt scalar
		}
		OperationState struct {
			Phase, Message, FinishedAt scalar
			SyncResult                 struct{ Resources []argoEntry }
		}
	}
}

func application(o *event.Object, d *argoDocument) {
	r, status, operation, to := o.Release, &d.Status, &d.Status.OperationState, d.Spec.Destination
	r.Of, r.State = event.Mark{Installer: event.ArgoCD, Namespace: o.Namespace, Name: o.Name}, event.Installed
	r.Elsewhere = to.Name != "in-cluster" && !strings.HasPrefix(string(to.Server), "https://kubernetes.default.svc")
	r.Suspended, r.Updated = d.Metadata.Annotations[skipReconcile].holds(), max(status.ReconciledAt.time(), operation.FinishedAt.time())
	if automated := d.Spec.SyncPolicy.Automated; automated != nil {
		r.Heals = automated.SelfHeal.holds() && automated.Enabled != "false"
	}
	for _, entry := range slices.Backward(status.History) {
		r.Passes = append(r.Passes, event.Pass{Revision: entry.String(), Started: cmp.Or(entry.DeployStartedAt, entry.DeployedAt).time(), Finished: entry.DeployedAt.time()})
	}
	r.Retrying = operation.Phase == "Running" || operation.Phase == "Terminating"
	failed := operation.Phase == "Failed" || operation.Phase == "Error"
	synced := len(r.Passes) > 0 && r.Passes[0].Revision == status.Sync.String()
	if r.Changing = r.Retrying || !synced; len(r.Passes) == 0 {
		r.Passes = []event.Pass{{Revision: status.Sync.String(), Started: cmp.Or(r.Updated, o.Created), Finished: cmp.Or(r.Updated, o.Created)}}
	}
	// A sync's result gives cluster-scoped objects a namespace too.
	refOf := func(e argoEntry) event.Ref {
		return event.RefIn(string(e.Group), event.Kind(e.Kind), string(e.Namespace), string(e.Name))
	}
	results := map[event.Ref]scalar{}
	for _, result := range operation.SyncResult.Resources {
		results[refOf(result)] = result.Status
	}
	// Only a self-heal's result leaves objects out. What a whole sync's lacks is new, as after a change of the Application's own values.
	partial := slices.ContainsFunc(status.Resources, func(e argoEntry) bool { return e.Status == "Synced" && results[refOf(e)] == "" })
	for _, e := range status.Resources {
		applied := results[refOf(e)] == "Synced" || synced && !failed && !r.Retrying && partial
		if !e.Hook.holds() && !e.RequiresPruning.holds() && (e.Status == "Synced" || applied) {
			addPart(r, string(e.Group), event.Kind(e.Kind), string(e.Namespace), string(e.Name), event.Part{Says: "synced", Inferred: e.Status != "Synced" && results[refOf(e)] != "Synced"})
		}
	}
	switch broken := cmp.Or(status.Conditions.get("InvalidSpecError"), status.Conditions.get("ComparisonError")); {
	case r.Suspended:
	case broken.Type != "":
		broken.Reason = broken.Type
		fail(r, broken)
	case failed && status.Sync.Status != "Synced":
		fail(r, releaseCondition{Reason: "Sync" + operation.Phase, Message: operation.Message, LastTransitionTime: operation.FinishedAt})
	}
}
