package object

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
	"sync"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"analyzerd/internal/event"
)

const (
	// maxWaiting bounds the items without a kind that wait for their list's, which comes last.
	maxWaiting = 64 << 20
	// maxHoles bounds the broken items that are located one by one; the rest share a Hole.
	maxHoles = 100

	unplacedLimit = "Some objects state no namespace, so they are manifests, and nothing shows where or whether they were applied. " +
		"`analyzerd collect DIR` dumps what the cluster holds."
)

var (
	errCut     = errors.New("the dump is cut short")
	errNoKind  = errors.New("an item has no kind")
	errTooMany = errors.New("over 64 MiB of items without a kind")

	// YAML may follow kubectl's warnings.
	dumpStart = regexp.MustCompile(`\A\s*(?:#.*\n\s*|Warning: .*\n\s*|---\s+)*(?:- +)?(?:apiVersion|kind|items|metadata|aggregationRule):\s` +
		`|\A[\s\[]*\{\s*"(?:apiVersion|kind|items|metadata|aggregationRule)"\s*:`)
	// A log's records may have a kind too, but have no metadata or items.
	objectKey = regexp.MustCompile(`\b(?:metadata|items|data|binaryData)"?\s*:`)
	// A Status is an answer to be searched for refusals. This pattern takes milliseconds to compile.
	statusStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\A(?s:.{0,1000}?)\bkind"?: ?"?Status\b`) })
)

// LooksLikeDump reports whether the start of a file is that of Kubernetes objects.
func LooksLikeDump(head []byte) bool {
	return dumpStart.Match(head) && objectKey.Match(head) && !statusStart().Match(head) && !bytes.Contains(head, []byte(`"audit.k8s.io/v1`))
}

// ReadDump streams YAML or JSON objects, lists and arrays to emit: a Sighting for each
// object of a followed kind, a Listing for whatever the dump plainly covers, and a Tally
// if there was any Sighting. Each event is a copy of origin, whose Time is the dump's.
//
// What cannot be read becomes a Hole. The error is r's or emit's.
func ReadDump(r io.Reader, origin event.Event, emit func(event.Event) error) error {
	return (&dump{origin: origin, sink: emit}).read(r)
}

func (d *dump) read(r io.Reader) error {
	in := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), 64<<10)
	head, err := in.Peek(in.Size())
	rest := io.Reader(in)
	if err != nil {
		// Peek has taken the error, which must still follow the bytes before it.
		rest = io.MultiReader(bytes.NewReader(head), iotest.ErrReader(err))
	}
	if head = bytes.TrimSpace(head); bytes.HasPrefix(head, []byte("{")) || bytes.HasPrefix(head, []byte("[")) {
		err = d.readJSON(rest)
	} else {
		err = d.readYAML(rest)
	}
	d.finish(err == nil)
	return errors.Join(err, d.failed)
}

// dump turns the documents and items of one file into events.
type dump struct {
	origin event.Event
	sink   func(event.Event) error
	// manifest is set where the file says what is to be, and not what is.
	manifest *Manifest
	// failed is the sink's first error.
	failed error

	sighted, holes int64
	listings       []event.Listing
	// unplaced says that an object lacks its namespace. The file is then no dump, and proves no absence.
	unplaced bool

	records Records
	// chart is the name of the chart that the document being read was rendered from, and rendered what such documents list.
	chart    string
	rendered *event.Object

	// The list being read.
	census       census
	waiting      []item
	waitingBytes int
}

// item is one object as JSON, and the line on which it starts.
type item struct {
	json []byte
	line int64
	// cut says that the end of the item may be missing.
	cut bool
}

// header is what a document says of itself.
type header struct {
	apiVersion, kind string
	// paged says that the list goes on in another answer.
	paged bool
	// receipt is set in a list that `analyzerd collect` wrote.
	receipt *receipt
}

func readHeader(document []byte) (h header, err error) {
	d := newDecoder(document)
	for key := range d.fields() {
		switch string(key) {
		case "apiVersion":
			h.apiVersion = d.text()
		case "kind":
			h.kind = d.text()
		case receiptKey:
			h.receipt = d.receipt()
		case "metadata":
			for key := range d.fields() {
				h.paged = h.paged || string(key) == "continue" && !d.is("")
			}
		}
	}
	return h, d.close()
}

// followed tells a followed kind from one of the same name in another group.
func followed(apiVersion, kind string) (event.KindInfo, bool) {
	info, ok := event.Kind(kind).Info()
	group, _, grouped := strings.Cut(apiVersion, "/")
	if !grouped {
		group = ""
	}
	return info, ok && (apiVersion == "" || group == info.Group)
}

func (d *dump) emit(line int64, e event.Event) {
	e.Cluster, e.Node, e.Time, e.Place = d.origin.Cluster, d.origin.Node, d.origin.Time, d.origin.Place
	if !e.Place.IsOffset {
		e.Place.Line = line
	}
	if d.failed == nil {
		d.failed = d.sink(e)
	}
}

// hole reports an unreadable item. No error of this package quotes its input.
func (d *dump) hole(line int64, err error) {
	if d.holes++; d.holes <= maxHoles {
		d.emit(line, event.Event{Hole: &event.Hole{Content: event.Dump, Unreadable: 1, Reason: err.Error()}})
	}
}

// single takes a document that is no list. It covers nothing.
func (d *dump) single(it item) {
	h, err := readHeader(it.json)
	if err != nil {
		d.hole(it.line, err)
		return
	}
	if h.kind == "" && d.manifest == nil {
		h.kind = string(kindByFields(it.json))
	}
	d.sight(h, it)
}

// listed takes an item of the current list.
func (d *dump) listed(it item) {
	switch h, err := readHeader(it.json); {
	case err != nil:
		d.hole(it.line, err)
	case h.kind != "":
		d.census.count(d.sight(h, it))
	case d.waitingBytes > maxWaiting:
		d.hole(it.line, errTooMany)
	default:
		const overhead = 64
		d.waitingBytes += len(it.json) + overhead
		it.json = bytes.Clone(it.json)
		d.waiting = append(d.waiting, it)
	}
}

// endList closes the current list; whole says that its end was seen.
func (d *dump) endList(list header, whole bool) {
	itemKind, isList := strings.CutSuffix(list.kind, "List")
	typed := isList && itemKind != ""
	for _, it := range d.waiting {
		if typed {
			d.census.count(d.sight(header{apiVersion: list.apiVersion, kind: itemKind}, it))
		} else if kind := kindByFields(it.json); kind != "" {
			h, _ := readHeader(it.json) // It was read before the item was put to wait.
			d.census.count(d.sight(header{apiVersion: h.apiVersion, kind: string(kind)}, it))
		} else {
			d.hole(it.line, errNoKind)
		}
	}
	switch {
	case !whole || list.paged:
	case list.receipt != nil:
		d.redeem(list)
	default:
		d.listings = append(d.listings, d.census.covered(typed)...)
	}
	d.census, d.waiting, d.waitingBytes = census{}, nil, 0
}

// sight emits and returns the item's object, or nil if it is broken or not followed.
func (d *dump) sight(h header, it item) *event.Object {
	if d.manifest != nil {
		d.note(h, it)
		return nil
	}
	if h.apiVersion == trimmedVersion {
		return d.sightTrimmed(it)
	}
	info, ok := followed(h.apiVersion, h.kind)
	if !ok {
		return nil
	}
	object, err := Decode(info.Kind, it.json)
	switch {
	case it.cut && (err != nil || !bearsCutting(object)):
		return nil
	case err != nil:
		d.hole(it.line, err)
		return nil
	case d.chart != "":
		d.noteRendered(object, it.line)
		return nil
	case info.Namespaced && object.Namespace == "":
		d.unplaced = true
		// RBAC can show a mistake wherever it went. Of other objects, where they are is the evidence.
		if !info.Kind.IsRBAC() && info.Kind != event.ServiceAccount {
			return nil
		}
	}
	d.sighted++
	records, isRecord := d.records.Read(object, it.json)
	for _, record := range records {
		d.emit(it.line, event.Event{Sighting: &event.Sighting{Object: record}})
	}
	if isRecord {
		return nil // Records are asked for by label, so their list shows no other Secret absent.
	}
	d.emit(it.line, event.Event{Sighting: &event.Sighting{Object: object}})
	return object
}

// bearsCutting reports whether the start of an object says nothing false. A plan only loses
// claims, and a CSV's phase follows its spec; a role would seem to have lost rules.
func bearsCutting(o *event.Object) bool {
	return o.Plan != nil || o.Operator != nil && o.Operator.Phase != ""
}

func (d *dump) finish(whole bool) {
	if d.holes > maxHoles {
		d.emit(0, event.Event{Hole: &event.Hole{Content: event.Dump, Unreadable: d.holes - maxHoles, Reason: "more broken items"}})
	}
	if d.rendered != nil {
		d.emit(0, event.Event{Sighting: &event.Sighting{Object: d.rendered}})
	}
	if d.unplaced {
		d.emit(0, event.Event{Notice: &event.Notice{Key: "unplaced", Text: unplacedLimit}})
	}
	if whole && d.holes == 0 && !d.unplaced {
		for _, listing := range d.listings {
			listing.Since = d.origin.Time
			d.emit(0, event.Event{Listing: &listing})
		}
	}
	if d.sighted > 0 {
		d.emit(0, event.Event{Tally: &event.Tally{Content: event.Dump, Records: d.sighted}})
	}
}
