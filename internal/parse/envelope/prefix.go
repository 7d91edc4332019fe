package envelope

import (
	"bytes"

	"analyzerd/internal/parse/audit"
)

// prefixed reads a line that starts with a time, a pod or a node, and reports whether it does.
func (d *Decoder) prefixed(line []byte, l layer) bool {
	end := bytes.IndexByte(line[:min(len(line), 512)], ' ')
	if end <= 0 {
		return false
	}
	word, rest := line[:end], line[end+1:]
	if at := audit.ParseTime(word); at != 0 {
		l = l.inner()
		l.time = at
		d.timed(rest, l)
		return true
	}
	if pod, container, ok := kubectlPrefix(word); ok && !l.printed {
		d.line(rest, d.within(l, &names{pod: pod, container: container}, 0))
		return true
	}
	// `oc adm node-logs` puts the node first when it reads several, and `aws logs tail` the stream.
	if bytes.HasPrefix(rest, []byte(`{"`)) && isHostName(word) && l.writer.MayAudit() && LooksLikeAudit(rest) {
		d.line(rest, d.within(l, &names{node: word}, 0))
		return true
	}
	return false
}

// timed reads what follows the time in a CRI line, a legacy audit event, a CloudWatch
// export or the output of `kubectl logs --timestamps`.
func (d *Decoder) timed(rest []byte, l layer) {
	if piece, ok := criPiece(rest); ok && !l.printed {
		d.piece(piece, l)
		return
	}
	fields, isLegacy := bytes.CutPrefix(rest, []byte("AUDIT: id="))
	if !isLegacy || !l.writer.MayAudit() {
		l.printed = true
		d.line(rest, l)
		return
	}
	if record, ok := audit.Legacy(fields); !ok {
		d.broken(l, "legacy audit event cut short")
	} else if record.Complete() {
		d.event(&record, l)
	}
}

// criPiece reads "stdout F message", where P instead of F says that more follows.
func criPiece(text []byte) (Piece, bool) {
	const head = len("stdout F")
	if len(text) < head || text[7] != 'F' && text[7] != 'P' || len(text) > head && text[head] != ' ' {
		return Piece{}, false
	}
	stderr := string(text[:7]) == "stderr "
	return Piece{Stderr: stderr, More: text[7] == 'P', Text: text[min(head+1, len(text)):]}, stderr || string(text[:7]) == "stdout "
}

func (d *Decoder) piece(piece Piece, l layer) {
	l.printed = true
	piece.Writer, piece.Time = l.writer, l.time
	switch {
	case d.joiner != nil:
		if message, whole := d.joiner.Join(piece); whole {
			d.line(message, l)
		}
	case piece.More:
		d.text(piece.Text, l, Text)
	default:
		d.line(piece.Text, l)
	}
}

// kubectlPrefix reads the "[pod/NAME/CONTAINER]" of `kubectl logs --prefix`.
func kubectlPrefix(word []byte) (pod, container []byte, ok bool) {
	rest, opened := bytes.CutPrefix(word, []byte("[pod/"))
	rest, closed := bytes.CutSuffix(rest, []byte("]"))
	pod, container, ok = bytes.Cut(rest, []byte("/"))
	return pod, container, ok && opened && closed && len(pod) > 0
}

func isHostName(word []byte) bool {
	for _, c := range word {
		if c-'a' >= 26 && c-'0' >= 10 && c != '-' && c != '.' {
			return false
		}
	}
	return true
}
