package object

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"analyzerd/internal/event"
)

// Manifest is what a file asks to be applied.
type Manifest struct {
	// Objects are those of the followed kinds, and Documents counts those of any kind.
	Objects   []*event.Object
	Documents int
	// Placed counts the objects that stated no namespace, and were given the default one.
	Placed int

	namespace string
	// lenient passes over what is only a mistake in a file that is yet to be applied.
	lenient bool
}

// ReadManifest reads YAML or JSON as kubectl would apply it. The first thing that cannot be read is an error, with its line.
func ReadManifest(r io.Reader, defaultNamespace string) (*Manifest, error) {
	m := &Manifest{namespace: defaultNamespace}
	return m, m.read(r)
}

func (m *Manifest) read(r io.Reader) error {
	return (&dump{manifest: m, sink: func(e event.Event) error {
		if e.Hole != nil {
			return fmt.Errorf("line %d: %s", e.Place.Line, e.Hole.Reason)
		}
		return nil
	}}).read(r)
}

var (
	errUntyped    = errors.New("an object lacks its kind or apiVersion")
	errOtherRBAC  = errors.New("a role or binding is read only with the apiVersion rbac.authorization.k8s.io/v1")
	errUnrendered = errors.New("render this first, with `kubectl kustomize` or `oc process`")
	errUnbound    = errors.New("a binding lacks its roleRef")
)

func (d *dump) note(h header, it item) {
	if string(it.json) == "null" {
		return
	}
	d.manifest.Documents++
	info, ok := followed(h.apiVersion, h.kind)
	switch group, _, grouped := strings.Cut(h.apiVersion, "/"); {
	case d.manifest.lenient:
	case h.kind == "" || h.apiVersion == "":
		d.hole(it.line, errUntyped)
	case event.Kind(h.kind).IsRBAC() && (!grouped || group == "authorization.openshift.io"):
		d.hole(it.line, errOtherRBAC)
	case group == "kustomize.config.k8s.io", h.kind == "Template" && (!grouped || group == "template.openshift.io"):
		d.hole(it.line, errUnrendered)
	}
	if !ok {
		return
	}
	object, err := decodePlain(info.Kind, it.json)
	if err == nil && info.Kind.IsBinding() && object.RoleRef.Name == "" {
		err = errUnbound
	}
	if err != nil {
		d.hole(it.line, err)
		return
	}
	if info.Namespaced && object.Namespace == "" {
		object.Place(d.manifest.namespace)
		d.manifest.Placed++
	}
	d.manifest.Objects = append(d.manifest.Objects, object)
}
