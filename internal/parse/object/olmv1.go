package object

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"analyzerd/internal/event"
)

const (
	extensionLabel = "olm.operatorframework.io/owner-name"
	// RevisionLabel is on the Secrets that hold a revision's objects.
	RevisionLabel = "olm.operatorframework.io/revision-name"
)

type extensionDocument struct {
	Metadata releaseMeta
	Spec     struct {
		LifecycleState, Revision, Namespace scalar
		ServiceAccount                      struct{ Name scalar }
		Phases                              []struct {
			Objects []struct {
				Object json.RawMessage
				Ref    struct{ Namespace, Name scalar }
			}
		}
	}
	Status struct{ Conditions releaseConditions }
}

func extension(o *event.Object, d *extensionDocument) {
	r, progress := o.Release, d.Status.Conditions.get("Progressing")
	r.Of, r.Owns, r.Heals = event.Mark{Installer: event.OLMv1, Name: o.Name}, true, true
	if name := d.Spec.ServiceAccount.Name; name != "" {
		r.Account = event.AccountUser(d.Spec.Namespace.name(), name.name())
	}
	if (progress.Reason == "Retrying" || progress.Reason == "Blocked") && progress.ObservedGeneration == d.Metadata.Generation {
		fail(r, progress)
	}
}

func extensionRevision(o *event.Object, d *extensionDocument) {
	r, succeeded := o.Release, d.Status.Conditions.get("Succeeded")
	r.Of, r.Number, r.Heals = event.Mark{Installer: event.OLMv1, Name: cmp.Or(d.Metadata.Labels[extensionLabel].name(), o.Name)}, d.Spec.Revision.number(), true
	r.Package, r.Updated = d.Metadata.Annotations[bundleLabel].name(), cmp.Or(succeeded.LastTransitionTime.time(), o.Created)
	r.Passes = []event.Pass{{Revision: d.Spec.Revision.name(), Started: o.Created, Finished: r.Updated}}
	switch {
	case d.Spec.LifecycleState == "Archived":
		r.State = event.Superseded
	case succeeded.Status.holds():
		r.State = event.Installed
	default:
		r.State = event.Attempted
	}
	for _, phase := range d.Spec.Phases {
		for _, entry := range phase.Objects {
			if piece := event.RefTo(event.Secret, entry.Ref.Namespace.name(), entry.Ref.Name.name()); piece.Name == "" {
				addEmbedded(r, entry.Object)
			} else if !slices.Contains(r.Pieces, piece) {
				r.Pieces = append(r.Pieces, piece)
			}
		}
	}
}

// addEmbedded adds an object that a revision holds as JSON. Of an installer's own document it reads just the name, which ends any nesting.
func addEmbedded(r *event.Release, text []byte) {
	h, err := readHeader(text)
	info, isFollowed := followed(h.apiVersion, h.kind)
	if err == nil && isFollowed {
		var o *event.Object
		if o, err = decodePlain(info.Kind, text); err == nil {
			addObject(r, o, "rolled out")
		}
	}
	if err != nil {
		r.Unread = "one of its objects is malformed"
	}
}

// readPiece reads a Secret that holds objects of a revision, each under a key.
func readPiece(r *event.Release, s *recordDocument) {
	r.Of.Installer, r.State = event.OLMv1, event.Piece
	room := int64(maxUnpacked)
	for _, key := range slices.Sorted(maps.Keys(s.Data)) {
		text, err := unpack(s.bytes(key), room)
		if room -= int64(len(text)); err != nil {
			r.Parts, r.Unread = nil, err.Error()
			return
		}
		addEmbedded(r, text)
	}
}
