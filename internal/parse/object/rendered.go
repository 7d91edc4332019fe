package object

import (
	"bytes"

	"analyzerd/internal/event"
)

// chartOf reads the comment that Helm puts before each document of a manifest; "" for any other line.
func chartOf(line []byte) string {
	path, found := bytes.CutPrefix(line, []byte("# Source: "))
	chart, _, nested := bytes.Cut(path, []byte("/"))
	if !found || !nested || !bytes.Contains(path, []byte("/templates/")) && !bytes.Contains(path, []byte("/crds/")) {
		return ""
	}
	return scalar(chart).name()
}

// noteRendered takes an object of `helm get manifest` or `helm template`. Those name no release, so the chart's name stands for it.
func (d *dump) noteRendered(o *event.Object, line int64) {
	if d.rendered == nil {
		d.rendered = &event.Object{Ref: event.Ref{Kind: event.Manifest, Name: d.chart}, Release: &event.Release{Of: event.Mark{Installer: event.Helm, Name: d.chart}, State: event.Installed}}
	}
	addObject(d.rendered.Release, o, "rendered")
	info, _ := o.Kind.Info()
	if d.unplaced = d.unplaced || info.Namespaced && o.Namespace == ""; o.Kind.IsRBAC() || o.Kind == event.ServiceAccount {
		d.emit(line, event.Event{Sighting: &event.Sighting{Object: o, Rendered: true}})
	}
	d.sighted++
}
