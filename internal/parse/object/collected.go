package object

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strings"

	"analyzerd/internal/event"
)

// receiptKey is the member that ends each list of `analyzerd collect`.
const receiptKey = "analyzerdCollected"

// receipt says what was asked for, which kubectl's lists do not. It is a stored format.
type receipt struct {
	// Items counts all objects of the kind in the cluster. A list that was filtered since has fewer.
	Items int64 `json:"items"`
	// Refused says that the account was not allowed to list them.
	Refused bool `json:"refused,omitempty"`
}

// ListWriter writes the objects of one kind as a JSON list, one a line, so that a report can cite each.
// Errors of writing are left to the writer's Flush.
type ListWriter struct {
	out              *bufio.Writer
	apiVersion, kind json.RawMessage
	items            int64
}

// NewListWriter begins a list, which End or Refuse must close.
func NewListWriter(out *bufio.Writer, apiVersion string, kind event.Kind) *ListWriter {
	w := &ListWriter{out: out, apiVersion: quote(apiVersion), kind: quote(string(kind))}
	_, _ = fmt.Fprintf(out, `{"apiVersion":%s,"kind":%s,"items":[`, w.apiVersion, quote(string(kind)+"List"))
	return w
}

// Add writes the fields of an object that are safe to share.
func (w *ListWriter) Add(object json.RawMessage) error {
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil || members == nil {
		return errMalformed
	}
	// The API server leaves these out of a list's items.
	members["apiVersion"], members["kind"] = w.apiVersion, w.kind
	line, err := keepMembers(members, shareable)
	if err != nil {
		return err
	}
	return w.write(line)
}

func (w *ListWriter) write(line []byte) error {
	if w.items++; w.items > 1 {
		_ = w.out.WriteByte(',')
	}
	_, err := fmt.Fprintf(w.out, "\n%s", line)
	return err
}

// trimmedVersion marks an installer's document that is written as it was read, since any of its own fields may hold a value. It is a stored format.
const trimmedVersion = "analyzerd/v1"

type trimmed struct {
	APIVersion string        `json:"apiVersion"`
	Kind       string        `json:"kind"`
	Object     *event.Object `json:"object"`
}

// AddTrimmed writes an object that has a Release.
func (w *ListWriter) AddTrimmed(o *event.Object) error {
	line, err := json.Marshal(trimmed{trimmedVersion, "Release", o})
	if err != nil {
		return err
	}
	return w.write(line)
}

func (d *dump) sightTrimmed(it item) *event.Object {
	var t trimmed
	if json.Unmarshal(it.json, &t) != nil || t.Object == nil || t.Object.Release == nil || t.Object.Name == "" {
		d.hole(it.line, errMalformed)
		return nil
	}
	d.sighted++
	d.emit(it.line, event.Event{Sighting: &event.Sighting{Object: t.Object}})
	if !t.Object.Kind.IsRelease() {
		return nil
	}
	return t.Object
}

// End closes a list that holds every object of its kind, and returns how many those are.
func (w *ListWriter) End() int64 {
	w.close(receipt{Items: w.items})
	return w.items
}

// Refuse closes a list that the account was not allowed to read.
func (w *ListWriter) Refuse() { w.close(receipt{Items: w.items, Refused: true}) }

func (w *ListWriter) close(r receipt) {
	text, _ := json.Marshal(r) // It holds a number and a flag.
	_, _ = fmt.Fprintf(w.out, "\n],%q:%s}\n", receiptKey, text)
}

func quote(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // Any string can be written.
	return quoted
}

func (d *decoder) receipt() *receipt {
	var r receipt
	if json.Unmarshal(d.scan.Raw(), &r) != nil {
		return nil
	}
	return &r
}

// redeem takes a receipt's word for what its list covers.
func (d *dump) redeem(list header) {
	kind := strings.TrimSuffix(list.kind, "List")
	info, isFollowed := followed(list.apiVersion, kind)
	switch {
	case list.receipt.Refused:
		d.emit(0, event.Event{Notice: &event.Notice{Key: "collect/" + kind, Kind: info.Kind, Text: fmt.Sprintf(
			"`analyzerd collect` was not allowed to list each %s, so its dump shows nothing of them. Collect again with an account that may.", kind)}})
	case isFollowed && list.receipt.Items == d.census.total(info.Kind):
		d.listings = append(d.listings, event.Listing{Kind: info.Kind})
	}
}
