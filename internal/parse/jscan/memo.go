package jscan

import (
	"bytes"
	"hash/maphash"
	"unsafe"
)

var seed = maphash.MakeSeed()

// Digest has a random seed, so no input can be made to collide. It takes text in one go,
// where maphash.Bytes would take 128 bytes at a time.
func Digest(text []byte) uint64 {
	return maphash.Comparable(seed, unsafe.String(unsafe.SliceData(text), len(text)))
}

// maxKey is the length of the longest text that a Memo remembers.
const maxKey = 1 << 10

// Memo remembers what was made of texts that repeat. Its size is fixed: a new text takes an old one's slot.
type Memo[T any] struct{ slots [1024]Slot[T] }

// Slot is where a Memo keeps one text's value.
type Slot[T any] struct {
	hash  uint64
	key   []byte
	Value T
}

// Find returns the slot for text, and whether it holds text's value.
func (m *Memo[T]) Find(text []byte) (*Slot[T], bool) {
	sum := Digest(text)
	slot := &m.slots[sum%uint64(len(m.slots))]
	// The seed is random, so the digests tell texts apart, and the key need not be fetched from memory.
	if slot.hash == sum && len(text) > 0 && len(slot.key) == len(text) {
		return slot, true
	}
	slot.hash, slot.key = sum, slot.key[:0]
	return slot, false
}

// Recall returns what read makes of the next value, a small object with no other inside it,
// and calls read only for one that it does not remember. Read says whether to remember it.
func (m *Memo[T]) Recall(s *Scanner, read func() (T, bool)) T {
	rest := s.Rest()
	text := rest[:bytes.IndexByte(rest[:min(len(rest), maxKey)], '}')+1]
	slot, known := m.Find(text)
	if known {
		s.pos += len(text)
		return slot.Value
	}
	value, keep := read()
	if keep && s.err == nil && len(s.Rest()) == len(rest)-len(text) {
		slot.Value = value
		slot.Keep(text)
	}
	return value
}

// Starts returns the length of the slot's text if rest starts with it, and 0 if not.
// It lets a caller try the slot that it found last before it looks for the end of a text.
func (s *Slot[T]) Starts(rest []byte) int {
	if s == nil || !bytes.HasPrefix(rest, s.key) {
		return 0
	}
	return len(s.key)
}

// Keep says that the Value of the slot which Find gave for text is now text's.
func (s *Slot[T]) Keep(text []byte) {
	if len(text) <= maxKey {
		s.key = append(s.key[:0], text...)
	}
}
