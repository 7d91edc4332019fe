// Package report renders a verdict.Report as text, JSON, Markdown or a web page.
// Every string in a report may come from a log, so no format lets one act as markup.
package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"analyzerd/internal/plain"
	"analyzerd/internal/verdict"
)

// JSON writes a report, or another command's answer, indented and safe to show in a terminal.
func JSON[Document any](w io.Writer, document *Document) error {
	if r, isReport := any(document).(*verdict.Report); isReport {
		return streamJSON(w, r)
	}
	data, err := indented(document, "")
	if err == nil {
		_, err = w.Write(append(data, '\n'))
	}
	return err
}

func indented[Value any](value *Value, prefix string) ([]byte, error) {
	data, err := json.MarshalIndent(value, prefix, "  ")
	return plain.AppendJSON(make([]byte, 0, len(data)+1), data), err
}

// streamJSON writes the long lists one item at a time: copies of the whole would be most of the memory.
func streamJSON(w io.Writer, r *verdict.Report) error {
	frame := *r
	frame.Findings, frame.Claims = []verdict.Finding{}, []verdict.Claim{}
	rest, err := indented(&frame, "")
	out := bufio.NewWriter(w) // It keeps its first error for Flush.
	err = errors.Join(err, fill(out, &rest, "findings", r.Findings), fill(out, &rest, "claims", r.Claims))
	_, _ = out.Write(append(rest, '\n'))
	return errors.Join(err, out.Flush())
}

// fill writes the frame up to one of its empty lists, and then that list's items.
func fill[Item any](out *bufio.Writer, frame *[]byte, name string, items []Item) error {
	opening := []byte("\n  \"" + name + "\": [")
	before, after, _ := bytes.Cut(*frame, opening)
	_, _ = out.Write(slices.Concat(before, opening))
	*frame = after
	for i := range items {
		data, err := indented(&items[i], "    ")
		if err != nil {
			return err
		}
		end := ","
		if i == len(items)-1 {
			end = "\n  "
		}
		_, _ = fmt.Fprintf(out, "\n    %s%s", data, end)
	}
	return nil
}
