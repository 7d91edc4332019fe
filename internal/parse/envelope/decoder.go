// Package envelope takes off what shippers, clouds, container runtimes and kubectl put
// around audit events and pod log lines.
package envelope

import (
	"bytes"
	"cmp"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/audit"
	"analyzerd/internal/parse/jscan"
)

// Kind says what a Record is.
type Kind uint8

const (
	// Audit is an audit event.
	Audit Kind = iota
	// Broken looks like an audit event and cannot be read.
	Broken
	// Text is a log message, or JSON of no known shape.
	Text
	// Loose is a line that is neither JSON nor in an envelope: a bare log line, or debris.
	Loose
)

// Record is what was inside the envelopes.
type Record struct {
	Kind   Kind
	Writer *Writer
	// Time is an audit event's own, or else the envelope's, or 0.
	Time event.Time
	// Request is nil for an audit event that only counts.
	Request *event.Request
	// Text is set for Text and Loose, and valid until the Decoder's next call.
	Text []byte
	// Reason is set for Broken.
	Reason string
}

// Piece is a part of a message that the container runtime split.
type Piece struct {
	Writer *Writer
	Time   event.Time
	Stderr bool
	Text   []byte
	// More says that the message goes on in a later piece.
	More bool
}

// Joiner keeps pieces until their message is whole.
type Joiner interface {
	Join(Piece) (message []byte, whole bool)
}

// maxLayers bounds how deep envelopes, batches and prefixes nest.
const maxLayers = 12

// maxRecords bounds the records of one line or batch, each of which takes more memory than "{}" does.
const maxRecords = 100_000

const (
	tooDeep = "envelopes nested more than 12 deep"
	tooMany = "batch of over 100,000 records"
)

// Decoder unwraps lines. It is for one goroutine at a time, and no result depends on earlier lines.
type Decoder struct {
	Audit audit.Decoder

	joiner   Joiner
	out      []Record
	texts    []byte
	scanners [maxLayers + 1]jscan.Scanner
	writer   *Writer
	// outer is the writer of the line as a whole.
	outer *Writer
}

// layer is what the envelopes so far have said of their content.
type layer struct {
	writer *Writer
	time   event.Time
	depth  int
	// printed says that the runtime's framing is off: the rest is as the container printed it.
	printed bool
	// audit says that an envelope promised an audit event.
	audit bool
	// unzipped says that the content was compressed.
	unzipped bool
}

func (l layer) inner() layer {
	l.depth++
	return l
}

// Line returns the records of a line or a JSON value, which are valid until the next call.
// Without a joiner, a piece that is not its message's last comes back as Text.
func (d *Decoder) Line(line []byte, writer *Writer, joiner Joiner) []Record {
	d.reset(joiner, writer)
	d.line(bytes.TrimPrefix(line, []byte("\ufeff")), layer{writer: writer})
	return d.out
}

// Printed is Line for a message whose last piece never came.
func (d *Decoder) Printed(piece Piece) []Record {
	d.reset(nil, piece.Writer)
	d.line(piece.Text, layer{writer: piece.Writer, time: piece.Time, depth: 1, printed: true})
	return d.out
}

func (d *Decoder) reset(joiner Joiner, writer *Writer) {
	if cap(d.texts) > 1<<20 {
		d.texts = nil
	}
	if cap(d.out) > 1<<14 {
		d.out = nil
	}
	d.joiner, d.outer, d.out, d.texts = joiner, writer, d.out[:0], d.texts[:0]
}

func (d *Decoder) line(line []byte, l layer) {
	for len(line) > 0 && (line[len(line)-1] == '\n' || line[len(line)-1] == '\r') {
		line = line[:len(line)-1]
	}
	if l.depth <= maxLayers && l.writer.MayAudit() {
		if at, request := d.Audit.Native(line); at != 0 {
			d.out = append(d.out, Record{Kind: Audit, Writer: l.writer, Time: at, Request: request})
			return
		}
	}
	trimmed := bytes.TrimSpace(line)
	switch {
	case len(trimmed) == 0 && l.time == 0 && !l.audit:
	case (l.printed || l.depth > maxLayers) && !l.writer.MayAudit():
		d.text(line, l, Text)
	case l.depth > maxLayers:
		d.broken(l, tooDeep)
	case d.values(trimmed, l) || d.prefixed(line, l):
	case l.audit || l.writer.MayAudit() && isEventTail(trimmed) && !hidesEvent(trimmed):
		d.broken(l, "not a whole audit event")
	case l.depth == 0:
		d.text(line, l, Loose)
	default:
		d.text(line, l, Text)
	}
}

// values reads a line of JSON objects, bare or in an array, and reports whether it was one.
func (d *Decoder) values(line []byte, l layer) bool {
	rest := SkipSeparators(line)
	if len(rest) == 0 || rest[0] != '{' {
		return false
	}
	before := len(d.out)
	for len(rest) > 0 {
		after, known, err := d.object(rest, l)
		switch {
		case err != nil && l.writer.MayAudit() && (l.audit || known || LooksLikeAudit(rest)):
			d.broken(l, err.Error())
			return true
		case err != nil && len(d.out) == before:
			return false
		case err != nil:
			d.text(rest, l, Loose)
			return true
		case !known && l.audit:
			d.broken(l, "not a whole audit event")
		case !known:
			// Words after it make the object a part of a message.
			if next := SkipSeparators(after); len(next) > 0 && (next[0] != '{' || len(d.out) >= maxRecords-1) {
				after = nil
			}
			d.text(rest[:len(rest)-len(after)], l, Text)
		}
		rest = SkipSeparators(after)
	}
	return true
}

// SkipSeparators drops what stands between the objects of arrays. Treating brackets as
// mere separators lets an array of any size be read one element at a time.
func SkipSeparators(text []byte) []byte {
	for len(text) > 0 {
		switch text[0] {
		case ' ', '\t', '\r', '\n', ',', '[', ']':
			text = text[1:]
		default:
			return text
		}
	}
	return nil
}

// LooksLikeAudit reports whether text that cannot be parsed was meant to hold an audit event.
func LooksLikeAudit(text []byte) bool {
	text = text[:min(len(text), 64<<10)]
	for _, mark := range []string{`"auditID`, `"audit.k8s.io/v1`, `"AuditId"`, `"authorization.k8s.io/decision`, `"io.k8s.`} {
		if bytes.Contains(text, []byte(mark)) {
			return true
		}
	}
	return false
}

// isEventTail recognises an event without its start, as `tail -c` and `split` leave it.
func isEventTail(text []byte) bool {
	return bytes.HasSuffix(text, []byte("}")) && bytes.Contains(text, []byte(`"stageTimestamp":"`))
}

// hidesEvent recognises an event in a CSV row, behind grep's file name or in JSON of no known shape.
func hidesEvent(text []byte) bool {
	return bytes.Contains(text, []byte("requestURI")) && bytes.Contains(text, []byte("auditID")) && bytes.Contains(text, []byte("stageTimestamp"))
}

func (d *Decoder) event(record *audit.Record, l layer) {
	if record.Time() == 0 {
		record.Staged = l.time
	}
	if record.Time() == 0 {
		d.broken(l, "audit event without a time in RFC 3339")
		return
	}
	d.add(Record{Kind: Audit, Writer: l.writer, Time: record.Time(), Request: d.Audit.Request(record)})
}

// add keeps a record. One Broken stands for all that are past maxRecords.
func (d *Decoder) add(record Record) {
	switch {
	case len(d.out) < maxRecords:
		d.out = append(d.out, record)
	case d.out[len(d.out)-1].Reason != tooMany && d.outer.MayAudit():
		d.out = append(d.out, Record{Kind: Broken, Writer: d.outer, Reason: tooMany})
	}
}

func (d *Decoder) broken(l layer, reason string) {
	d.add(Record{Kind: Broken, Writer: l.writer, Reason: reason})
}

func (d *Decoder) text(text []byte, l layer, kind Kind) {
	// Taken for a pod's log, such an export would seem to have been analyzed.
	if l.writer.MayAudit() && hidesEvent(text) {
		d.broken(l, "audit event in an unknown wrapping; export the bare events, one a line")
		return
	}
	if l.depth > 0 {
		// The text may be in a scanner that the batch's next record uses again.
		d.texts = append(d.texts, text...)
		text = d.texts[len(d.texts)-len(text):]
	}
	d.add(Record{Kind: kind, Writer: l.writer, Time: l.time, Text: text})
}

// names are what an envelope says of the writer.
type names struct{ cluster, node, log, namespace, pod, container []byte }

// within returns the layer inside an envelope. Nothing that a pod printed renames the pod.
func (d *Decoder) within(l layer, n *names, at event.Time) layer {
	l = l.inner()
	l.time = cmp.Or(at, l.time)
	if l.writer.Hosted || !l.writer.MayAudit() {
		return l
	}
	of := d.Audit.Strings.Of
	writer := *l.writer
	writer.Cluster = cmp.Or(of(n.cluster), writer.Cluster)
	if len(n.node)+len(n.log) > 0 {
		writer.Node = ServerOn(cmp.Or(of(n.node), writer.Node), cmp.Or(of(n.log), writer.Node))
	}
	if len(n.pod)+len(n.namespace) > 0 {
		writer = writer.In(event.Pod{Namespace: of(n.namespace), Name: of(n.pod)}, of(n.container))
	}
	l.audit = l.audit && writer.MayAudit()
	if writer != *l.writer {
		if d.writer == nil || writer != *d.writer {
			d.writer = new(writer)
		}
		l.writer = d.writer
	}
	return l
}
