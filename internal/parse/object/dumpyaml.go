package object

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
)

// yamlDocument cuts one YAML document into its list's items by their indentation,
// so that the YAML library, which reads whole documents, sees one item at a time.
type yamlDocument struct {
	dump *dump
	// rest holds the lines outside the items.
	rest, item yamlText
	rootIndent int
	// itemIndent is the column of the items' dashes, once item has begun.
	itemIndent int
	isList     bool
	// isArray says that the document is nothing but the items.
	isArray bool
	inItems bool
}

// yamlText gathers lines up to MaxBytes.
type yamlText struct {
	text []byte
	// line is the number of the first line, or 0 if there is none.
	line     int64
	tooLarge bool
}

func (t *yamlText) add(number int64, line []byte) {
	if t.line == 0 {
		t.line = number
	}
	if t.tooLarge = t.tooLarge || len(t.text)+len(line) > MaxBytes; !t.tooLarge {
		t.text = append(append(t.text, line...), '\n')
	}
}

// take empties t and returns what it held as JSON.
func (t *yamlText) take() (it item, err error) {
	it.line, err = t.line, errTooLarge
	if !t.tooLarge {
		it.json, err = yamlToJSON(prune(t.text))
	}
	*t = yamlText{text: t.text[:0]}
	return it, err
}

func (d *dump) readYAML(r io.Reader) error {
	in := bufio.NewReaderSize(r, 64<<10)
	document := yamlDocument{dump: d}
	var line []byte
	for number := int64(1); d.failed == nil; number++ {
		var err error
		line, err = readLine(in, line[:0])
		if endsDocument(line) {
			document.end(false)
		} else {
			document.add(number, line)
		}
		if errors.Is(err, io.EOF) {
			document.end(false)
			break
		} else if err != nil {
			document.end(true)
			return err
		}
	}
	return nil
}

// readLine appends a line without its ending. It keeps little more than MaxBytes of it.
func readLine(in *bufio.Reader, line []byte) ([]byte, error) {
	for {
		part, err := in.ReadSlice('\n')
		if len(line) <= MaxBytes {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.TrimRight(line, "\r\n"), err
		}
	}
}

func endsDocument(line []byte) bool {
	if !bytes.HasPrefix(line, []byte("---")) && !bytes.HasPrefix(line, []byte("...")) {
		return false
	}
	return isBlank(bytes.TrimLeft(line[3:], " \t"))
}

// isBlank reports whether a line, less its indentation, is empty or a comment.
func isBlank(content []byte) bool { return len(content) == 0 || content[0] == '#' }

func isEntry(content []byte) bool {
	return len(content) > 0 && content[0] == '-' && (len(content) == 1 || content[1] == ' ')
}

func splitIndent(line []byte) (indent int, content []byte) {
	for indent < len(line) && line[indent] == ' ' {
		indent++
	}
	return indent, line[indent:]
}

func (y *yamlDocument) add(number int64, line []byte) {
	indent, content := splitIndent(line)
	if y.rest.line == 0 && y.dump.chart == "" {
		y.dump.chart = chartOf(line)
	}
	// Only scalars that are no evidence span blank lines.
	if isBlank(content) || y.rest.line == 0 && bytes.HasPrefix(line, []byte("Warning: ")) {
		return
	}
	if y.rest.line == 0 && !y.isList {
		y.rootIndent = indent
		if isEntry(content) {
			y.isList, y.isArray, y.inItems = true, true, true
		}
	}
	if y.inItems {
		switch {
		case y.item.line != 0 && indent > y.itemIndent:
			y.item.add(number, line)
			return
		case isEntry(content) && (y.item.line == 0 || indent == y.itemIndent):
			y.endItem(false)
			y.itemIndent = indent
			line[indent] = ' '
			y.item.add(number, line)
			return
		}
		// What ends the items and is no key of the list was put there by hand.
		key, _ := splitKey(content)
		y.endItem(key == nil || indent != y.rootIndent)
		y.inItems = false
	}
	if key, opens := splitKey(content); opens && indent == y.rootIndent && string(key) == "items" {
		y.isList, y.inItems = true, true
		return
	}
	y.rest.add(number, line)
}

func (y *yamlDocument) endItem(cut bool) {
	if y.item.line == 0 {
		return
	}
	it, err := y.item.take()
	if it.cut = cut; cut {
		y.dump.hole(it.line, errCut)
	}
	if err == nil {
		y.dump.listed(it)
	} else if !cut {
		y.dump.hole(it.line, err)
	}
}

// end closes the document; cut says that the input broke off in it.
func (y *yamlDocument) end(cut bool) {
	defer func() { *y, y.dump.chart = yamlDocument{dump: y.dump, rest: y.rest, item: y.item}, "" }()
	if y.rest.line == 0 && !y.isList {
		return
	}
	hasMetadata := bytes.Contains(y.rest.text, []byte("metadata:"))
	rest, err := y.rest.take()
	var list header
	if err == nil && y.isList {
		list, err = readHeader(rest.json)
	}
	switch {
	case err != nil:
		y.dump.hole(rest.line, err)
	case y.isList:
	case cut:
		y.dump.hole(rest.line, errCut)
	default:
		y.dump.single(rest)
	}
	if y.isList {
		// YAML that is cut short is still YAML: only keys after the items show that all are there.
		closed := strings.HasSuffix(list.kind, "List")
		whole := closed && hasMetadata && !y.inItems && !cut
		y.endItem(cut || !closed && !y.isArray)
		y.dump.endList(list, whole)
	}
}
