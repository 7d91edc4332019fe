// Package object reads Kubernetes objects from API bodies and from dumps, and trims them to what is evidence.
package object

import (
	"errors"
	"iter"
	"strings"
	"sync"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/jscan"
)

// Past a limit an object is refused, never shortened: a role without its last rules would be false evidence.
const (
	// MaxBytes is the size of the largest object that is read.
	MaxBytes = 16 << 20
	// maxEntries bounds the rules, verbs, subjects, steps and the like of one object, all together.
	maxEntries = 100_000
)

// ErrOtherKind says that a body is a Status, a Table or whatever else was not asked for.
var ErrOtherKind = errors.New("a body of another kind")

var (
	errTooLarge     = errors.New("an object over 16 MiB")
	errTooManyParts = errors.New("an object with over 100,000 rules, subjects or steps")
	errLongText     = errors.New("a name over 1 KiB")
	errMalformed    = errors.New("not shaped like a Kubernetes object")
	errNoName       = errors.New("an object has no name")
)

// Decode reads one object of a kind. The result shares no memory with json.
func Decode(kind event.Kind, json []byte) (*event.Object, error) {
	object, err := decodePlain(kind, json)
	if err == nil && kind.IsRelease() {
		if err := readRelease(object, json); err != nil {
			return nil, err
		}
	}
	return object, err
}

// decodePlain is Decode without the Release.
func decodePlain(kind event.Kind, json []byte) (*event.Object, error) {
	if len(json) > MaxBytes {
		return nil, errTooLarge
	}
	d := newDecoder(json)
	object := d.object(kind)
	if err := d.close(); err != nil {
		return nil, err
	}
	return object, nil
}

// DecodeList reads the objects of a list, such as the answer to a deletecollection.
func DecodeList(kind event.Kind, json []byte) ([]*event.Object, error) {
	d := newDecoder(json)
	var objects []*event.Object
	isList := false
	for key := range d.fields() {
		switch string(key) {
		case "items":
			isList = true
			for range d.items() {
				if object := d.object(kind); d.err == nil {
					objects = append(objects, object)
				}
			}
		case "kind":
			if stated := d.text(); stated != string(kind)+"List" && stated != "List" && !metadataOnly(kind, stated, "List") {
				d.fail(ErrOtherKind)
			}
		}
	}
	if !isList {
		d.fail(ErrOtherKind)
	}
	if err := d.close(); err != nil {
		return nil, err
	}
	return objects, nil
}

// metadataOnly reports whether a body is bare metadata, and that is all the evidence of its kind.
func metadataOnly(kind event.Kind, stated, suffix string) bool {
	return stated == "PartialObjectMetadata"+suffix && (!kind.HasBody() || kind == event.ServiceAccount)
}

// decoder is a Scanner that minds types and limits. Like it, it keeps its first error for the end.
type decoder struct {
	scan    jscan.Scanner
	strings jscan.Strings
	rules   jscan.Memo[countedRule]
	// ruleLists holds recent lists by the digest of their text.
	ruleLists [512]ruleList
	ruleRoom  [mostShared]rbacv1.PolicyRule
	entries   int
	err       error
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func newDecoder(json []byte) *decoder {
	d := decoders.Get().(*decoder)
	d.scan.Reset(json)
	d.entries, d.err = 0, nil
	return d
}

func (d *decoder) close() error {
	err := d.scan.End()
	if err == nil {
		err = d.err
	}
	d.scan.Reset(nil)
	decoders.Put(d)
	return err
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// expect fails unless the next value is null or starts with first.
func (d *decoder) expect(first byte) {
	if next := d.scan.Peek(); next != first && next != 'n' {
		d.fail(errMalformed)
	}
}

func (d *decoder) fields() iter.Seq[[]byte] {
	d.expect('{')
	return d.scan.Fields()
}

func (d *decoder) items() iter.Seq[int] {
	d.expect('[')
	return d.scan.Items()
}

// admit counts an entry, and reports whether it is worth keeping.
func (d *decoder) admit() bool {
	if d.entries++; d.entries > maxEntries {
		d.fail(errTooManyParts)
	}
	return d.err == nil
}

func (d *decoder) keep(text []byte) string {
	if len(text) > jscan.MaxString {
		d.fail(errLongText)
	}
	return d.strings.Of(text)
}

func (d *decoder) text() string {
	d.expect('"')
	return d.keep(d.scan.Text())
}

func (d *decoder) is(want string) bool { return string(d.scan.Text()) == want }

func (d *decoder) time() event.Time {
	var t time.Time
	if text := d.scan.Text(); len(text) == 0 || t.UnmarshalText(text) != nil || !event.At(t).Known() {
		return 0
	}
	return event.At(t)
}

// listOf reads an array with read, which says whether to keep each entry.
func listOf[T any](d *decoder, read func(*decoder) (T, bool)) []T {
	var buffer [16]T
	return append([]T(nil), appendList(buffer[:0], d, read)...)
}

func appendList[T any](list []T, d *decoder, read func(*decoder) (T, bool)) []T {
	for range d.items() {
		if entry, wanted := read(d); wanted && d.admit() {
			list = append(list, entry)
		}
	}
	return list
}

func (d *decoder) texts() []string {
	return listOf(d, func(d *decoder) (string, bool) { return d.text(), true })
}

func (d *decoder) labels() map[string]string {
	var labels map[string]string
	for key := range d.fields() {
		if name, value := d.keep(key), d.text(); d.admit() {
			if labels == nil {
				labels = map[string]string{}
			}
			labels[name] = value
		}
	}
	return labels
}

func (d *decoder) object(kind event.Kind) *event.Object {
	o := &event.Object{Ref: event.Ref{Kind: kind}}
	switch kind {
	case event.InstallPlan:
		o.Plan = &event.Plan{}
	case event.CSV:
		o.Operator = &event.Operator{}
	case event.Subscription:
		o.Subscribed = &event.Subscribed{}
	}
	workload := kind.IsWorkload()
	for key := range d.fields() {
		if workload {
			d.workloadField(o, key)
		}
		switch string(key) {
		case "kind":
			if stated := d.text(); stated != "" && stated != string(kind) && !metadataOnly(kind, stated, "") {
				d.fail(ErrOtherKind)
			}
		case "metadata":
			d.metadata(o)
		case "spec":
			d.olmSpec(o)
		case "status":
			d.olmStatus(o)
		default:
			if kind.IsRBAC() {
				d.rbacField(o, key)
			}
		}
	}
	if o.Name == "" {
		d.fail(errNoName)
	}
	o.Ref = event.RefTo(kind, o.Namespace, o.Name)
	markByLabels(o)
	for i, owner := range o.Owners {
		o.Owners[i] = event.RefIn(owner.Group, owner.Kind, o.Namespace, owner.Name)
	}
	if o.RoleRef.Kind == event.Role {
		o.RoleRef.Namespace = o.Namespace
	}
	if o.Operator != nil && o.Operator.Copied {
		*o.Operator = event.Operator{Copied: true}
	}
	return o
}

func (d *decoder) metadata(o *event.Object) {
	for key := range d.fields() {
		switch string(key) {
		case "name":
			o.Name = d.text()
		case "namespace":
			o.Namespace = d.text()
		case "uid":
			o.UID = d.text()
		case "resourceVersion":
			o.Version = uint64(max(0, d.scan.Int()))
		case "creationTimestamp":
			o.Created = d.time()
		case "deletionTimestamp":
			o.Deleting = d.time()
		case "ownerReferences":
			d.owners(o)
		case "managedFields":
			if o.Kind.IsRBAC() {
				o.Written = d.lastWrite()
			}
		case "annotations":
			if o.Operator != nil {
				d.operatorTargets(o.Operator)
			} else if o.Kind.IsRBAC() {
				d.markIn(o)
			}
		case "labels":
			if o.Kind.IsRBAC() {
				o.Labels = d.labels()
			} else if o.Operator != nil {
				for label := range d.fields() {
					o.Operator.Copied = o.Operator.Copied || string(label) == copiedLabel
				}
			}
		}
	}
}

// owners leaves the namespaces to its caller, since the object's own may come later.
func (d *decoder) owners(o *event.Object) {
	o.OwnerCSVs, o.Owners = nil, nil
	for range d.items() {
		switch owner := d.reference(); {
		case !d.admit():
		case owner.Kind == event.CSV:
			o.OwnerCSVs = append(o.OwnerCSVs, owner.Name)
		case owner.Kind == "" || owner.Name == "":
		case o.Kind.IsRBAC() || o.Kind == event.ServiceAccount:
			o.Owners = append(o.Owners, owner)
		}
	}
}

// reference reads an ownerReference, which has an apiVersion, or a step's resource, which has a group.
func (d *decoder) reference() (ref event.Ref) {
	for key := range d.fields() {
		switch string(key) {
		case "apiVersion":
			if group, _, ok := strings.Cut(d.text(), "/"); ok {
				ref.Group = group
			}
		case "group":
			ref.Group = d.text()
		case "kind":
			ref.Kind = event.Kind(d.text())
		case "name":
			ref.Name = d.text()
		}
	}
	return ref
}

// lastWrite returns the newest time in managedFields.
func (d *decoder) lastWrite() (newest event.Time) {
	for range d.scan.Items() {
		for key := range d.scan.Fields() {
			if string(key) == "time" {
				newest = max(newest, d.time())
			}
		}
	}
	return newest
}
