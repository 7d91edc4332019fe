package object

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"analyzerd/internal/parse/jscan"
)

// jsonStream reads the values of a JSON dump one at a time, and knows their lines.
type jsonStream struct {
	*json.Decoder
	source io.Reader
	// failed is the source's error, other than its end.
	failed error
	read   int64
	// start is the offset of the value being read.
	start int64
	lines lineCount
	raw   json.RawMessage
}

type lineCount int64

func (c *lineCount) Write(p []byte) (int, error) {
	*c += lineCount(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// Read feeds the decoder in small pieces, so that it holds little beyond the current value.
func (s *jsonStream) Read(p []byte) (int, error) {
	if s.read-s.start > MaxBytes {
		return 0, errTooLarge
	}
	n, err := s.source.Read(p[:min(len(p), 8<<10)])
	s.read += int64(n)
	_, _ = s.lines.Write(p[:n])
	if err != nil && !errors.Is(err, io.EOF) {
		s.failed = err
	}
	return n, err
}

// line is the line that the decoder has reached.
func (s *jsonStream) line() int64 {
	var ahead lineCount
	_, _ = io.Copy(&ahead, s.Buffered())
	return int64(s.lines-ahead) + 1
}

func (s *jsonStream) token() (json.Token, error) {
	s.start = s.InputOffset()
	return s.Token()
}

// value returns the next value, which is valid until the next call.
func (s *jsonStream) value() (item, error) {
	s.start = s.InputOffset()
	if err := s.Decode(&s.raw); err != nil {
		return item{}, err
	}
	return item{json: s.raw, line: s.line() - int64(bytes.Count(s.raw, []byte("\n")))}, nil
}

func (d *dump) readJSON(r io.Reader) error {
	s := &jsonStream{source: r}
	s.Decoder = json.NewDecoder(s)
	for d.failed == nil {
		opening, err := s.token()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case opening == json.Delim('{'):
			err = d.readJSONDocument(s)
		case opening == json.Delim('['):
			err = d.readJSONItems(s)
			d.endList(header{}, err == nil)
		case err == nil:
			err = errMalformed
		}
		if err != nil {
			// Nothing marks the place at which JSON could be taken up again.
			d.hole(s.line(), jsonReason(err, s.failed))
			break
		}
	}
	return s.failed
}

func jsonReason(err, sourceErr error) error {
	switch {
	case errors.Is(err, errTooLarge):
		return errTooLarge
	case sourceErr != nil, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errCut
	}
	return jscan.ErrSyntax
}

// readJSONDocument streams the items of an object that has been opened, and gathers its other members.
func (d *dump) readJSONDocument(s *jsonStream) error {
	document := item{line: s.line()}
	members := map[string]json.RawMessage{}
	isList, err := d.readJSONMembers(s, members)
	document.json, _ = json.Marshal(members) // The members are valid JSON.
	if isList {
		list, headerErr := readHeader(document.json)
		d.endList(list, err == nil && headerErr == nil)
	} else if err == nil {
		d.single(document)
	}
	return err
}

func (d *dump) readJSONMembers(s *jsonStream, members map[string]json.RawMessage) (isList bool, err error) {
	for s.More() {
		token, err := s.token()
		if err != nil {
			return isList, err
		}
		if key, _ := token.(string); key != "items" {
			member, err := s.value()
			if err != nil {
				return isList, err
			}
			if _, wanted := evidence[key]; wanted || key == receiptKey {
				members[key] = bytes.Clone(member.json)
			}
			continue
		}
		switch token, err = s.token(); {
		case token == json.Delim('['):
			isList, err = true, d.readJSONItems(s)
		case token != nil:
			err = errMalformed
		}
		if err != nil {
			return isList, err
		}
	}
	_, err = s.token()
	return isList, err
}

// readJSONItems reads to the end of an array that has been opened.
func (d *dump) readJSONItems(s *jsonStream) error {
	for d.failed == nil && s.More() {
		it, err := s.value()
		if err != nil {
			return err
		}
		d.listed(it)
	}
	_, err := s.token()
	return err
}
