package parse

import "analyzerd/internal/event"

// BareRefusals counts the lines that tell of a 401 or 403 and name neither an account nor a request.
type BareRefusals struct {
	Lines int64
	First event.Place
}

// Add counts more lines.
func (b *BareRefusals) Add(more BareRefusals) {
	if b.Lines == 0 {
		b.First = more.First
	}
	b.Lines += more.Lines
}

// bareRefusals leaves out those of a log that names an account elsewhere: they are mostly the same refusals again.
func (s *Stream) bareRefusals() BareRefusals {
	if s.namesAccount {
		return BareRefusals{}
	}
	return s.bare
}
