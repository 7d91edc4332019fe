package audit

import (
	"cmp"
	"strings"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/jscan"
	"analyzerd/internal/parse/object"
)

// addWrite adds what the URI and the bodies of a write say. Kind is empty unless such objects are followed.
func (d *Decoder) addWrite(request *event.Request, r *Record, kind event.Kind) {
	request.DryRun = r.parameter("dryRun") != "" || strings.HasPrefix(request.Verb, "delete") && d.asksDryRun(r.RequestBody)
	stored := request.Succeeded() && !request.DryRun
	if request.Verb == "deletecollection" {
		request.Collection = d.collection(r, kind, stored)
		return
	}
	if kind == "" || !stored || request.Subresource != "" && request.Subresource != "status" {
		return
	}
	switch {
	case !kind.HasBody():
	case r.ResponseBody != nil:
		// A delete may answer with a Status. Without a body the request is evidence still.
		request.Object, _ = object.Decode(kind, r.ResponseBody)
	case r.RequestBody != nil && (request.Verb == "create" || request.Verb == "update"):
		request.Object = sentObject(request, kind, r.RequestBody)
	}
	if request.Name == "" && request.Verb == "create" {
		request.Name = d.nameIn(r.ResponseBody)
	}
}

// addRead keeps the role or binding with which a get was answered.
func addRead(request *event.Request, r *Record, kind event.Kind) {
	if request.Succeeded() && request.Name != "" && request.Subresource == "" {
		// A Table or bare metadata is refused: it would pass for a role without rules.
		request.Object, _ = object.Decode(kind, r.ResponseBody)
	}
}

// sentObject stands in for the stored object, less what the API server would have set or ignored.
func sentObject(request *event.Request, kind event.Kind, body []byte) *event.Object {
	decoded, err := object.Decode(kind, body)
	if err != nil || decoded.Release != nil {
		return nil
	}
	sent := *decoded
	sent.Ref = event.RefTo(kind, request.Namespace, cmp.Or(request.Name, sent.Name))
	if sent.Name == "" {
		return nil
	}
	if sent.RoleRef.Kind == event.Role {
		sent.RoleRef.Namespace = sent.Namespace
	}
	for i, owner := range sent.Owners {
		sent.Owners[i] = event.RefIn(owner.Group, owner.Kind, sent.Namespace, owner.Name)
	}
	sent.Version, sent.Written = 0, 0
	if request.Verb == "create" {
		// A restored backup sends its old identity and status along.
		sent.UID, sent.Created, sent.Deleting = "", 0, 0
		if sent.Plan != nil {
			sent.Plan = &event.Plan{}
		}
		if sub := sent.Subscribed; sub != nil {
			sent.Subscribed = &event.Subscribed{Package: sub.Package}
		}
		if csv := sent.Operator; csv != nil {
			sent.Operator = &event.Operator{Copied: csv.Copied, Replaces: csv.Replaces, Asks: csv.Asks, Owned: csv.Owned}
		}
	}
	return &sent
}

// collection returns nil if the record cannot show what was deleted: an empty selector would mean all.
func (d *Decoder) collection(r *Record, kind event.Kind, stored bool) *event.Collection {
	c := new(event.Collection)
	if stored && kind.HasBody() && r.ResponseBody != nil {
		deleted, err := object.DecodeList(kind, r.ResponseBody)
		if err == nil {
			c.Deleted, c.Listed = deleted, true
		}
	}
	labels, fields := r.parameter("labelSelector"), r.parameter("fieldSelector")
	if len(r.URI) > 0 && len(labels) <= jscan.MaxString && len(fields) <= jscan.MaxString {
		c.LabelSelector, c.FieldSelector = d.Strings.Of([]byte(labels)), d.Strings.Of([]byte(fields))
	} else if !c.Listed {
		return nil
	}
	return c
}

// asksDryRun reads DeleteOptions.
func (d *Decoder) asksDryRun(options []byte) (dry bool) {
	s := &d.scanner
	s.Reset(options)
	for key := range s.Fields() {
		if string(key) == "dryRun" {
			for range s.Items() {
				dry = true
			}
		}
	}
	return dry
}

func (d *Decoder) nameIn(body []byte) string {
	s := &d.scanner
	s.Reset(body)
	for key := range s.Fields() {
		if string(key) == "metadata" {
			return d.Strings.Of(s.Field("name"))
		}
	}
	return ""
}

// blockingOwner returns the type of the owners whose deletion a body asks to block.
// With several types the record does not show which one was refused.
func (d *Decoder) blockingOwner(body []byte) *event.OwnerType {
	var found *event.OwnerType
	s := &d.scanner
	s.Reset(body)
	for key := range s.Fields() {
		if string(key) != "metadata" {
			continue
		}
		for key := range s.Fields() {
			if string(key) != "ownerReferences" {
				continue
			}
			for range s.Items() {
				owner, blocks := d.ownerReference(s)
				if blocks && found != nil && *found != owner {
					return nil
				} else if blocks {
					found = &owner
				}
			}
		}
	}
	return found
}

func (d *Decoder) ownerReference(s *jscan.Scanner) (owner event.OwnerType, blocks bool) {
	for key := range s.Fields() {
		switch string(key) {
		case "apiVersion":
			if group, _, ok := strings.Cut(d.Strings.Of(s.Text()), "/"); ok {
				owner.Group = group
			}
		case "kind":
			owner.Kind = d.Strings.Of(s.Text())
		case "blockOwnerDeletion":
			blocks = s.Bool()
		}
	}
	return owner, blocks && owner.Kind != ""
}
