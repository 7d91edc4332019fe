package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing/iotest"
)

const (
	// storedHeadSize is enough for the first block of a zstd stream, and for any gzip or xz head.
	storedHeadSize = 160 << 10
	// bzip2HeadSize is enough for the first block of bzip2, which gives nothing before its end.
	bzip2HeadSize = 1 << 20
)

type lookBuffers struct {
	stored  [storedHeadSize]byte
	content [HeadSize]byte
}

// look decides from the start of stored, which holds the file's bytes, whether the file
// is an archive to search, one to keep or one to pass over.
func (f *finder) look(file *File, stored io.Reader, depth int) error {
	if err := f.ctx.Err(); err != nil {
		return err
	}
	if f.looked++; f.looked > MaxFiles {
		return errTooManyFiles
	}
	if f.buffers[depth] == nil {
		f.buffers[depth] = new(lookBuffers)
	}
	file.meter = f.Meter
	n, readErr := fill(stored, f.buffers[depth].stored[:])
	start := f.buffers[depth].stored[:n]
	if readErr == nil && isBzip2(start) {
		more := make([]byte, bzip2HeadSize-n)
		n, readErr = fill(stored, more)
		start = slices.Concat(start, more[:n])
	}
	switch {
	case file.pipe != nil && readErr == nil:
		file.pipe = io.MultiReader(bytes.NewReader(slices.Clone(start)), stored)
		stored = file.pipe
	case file.pipe != nil: // A terminal would wait again after its end.
		file.pipe = io.MultiReader(bytes.NewReader(slices.Clone(start)), iotest.ErrReader(readErr))
		stored = file.pipe
	case readErr == nil:
		stored = io.MultiReader(bytes.NewReader(start), stored)
	default:
		stored = io.MultiReader(bytes.NewReader(start), iotest.ErrReader(readErr))
	}

	head, headErr := contentHead(start, f.buffers[depth].content[:])
	if readErr == nil && errors.Is(headErr, io.ErrUnexpectedEOF) {
		headErr = nil // Only our own look at it ends here.
	}
	if readErr != nil && !errors.Is(readErr, io.EOF) {
		headErr = readErr
	}
	switch {
	case isTar(head) || isZip(head):
		if depth == MaxDepth {
			return fmt.Errorf("archives are nested more than %d deep", MaxDepth)
		}
		return f.archive(file, stored, isZip(head), IsCompressed(start), depth)
	case foreignFormat(head) != "":
		return f.foreign(file, head)
	case !f.Want(file, head):
		if headErr != nil {
			return Explain(headErr)
		}
		f.set.Skipped++
		return nil
	case file.pipe == nil && !file.stored.exists():
		var err error
		if file.stored, err = f.set.spool.add(stored, !IsCompressed(start)); err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	f.set.Files = append(f.set.Files, file)
	return nil
}

// contentHead decompresses start into buffer as far as either goes.
func contentHead(start, buffer []byte) ([]byte, error) {
	if !IsCompressed(start) {
		return start[:min(len(start), len(buffer))], nil
	}
	content, err := Decompress(bytes.NewReader(start))
	if err != nil {
		return nil, err
	}
	defer content.Close()
	n, err := fill(content, buffer)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return buffer[:n], err
}

// fill is io.ReadFull that keeps a plain end apart from an unexpected one.
func fill(r io.Reader, buffer []byte) (n int, err error) {
	for n < len(buffer) && err == nil {
		var more int
		more, err = r.Read(buffer[n:])
		n += more
	}
	return n, err
}

// foreign says what to do with a file that the user named, and passes over others. But what
// may be an API server's log must be known to be missing, or the other logs would seem complete.
func (f *finder) foreign(file *File, head []byte) error {
	if file.Named || strings.Contains(strings.ToLower(filepath.Base(file.Name)), "audit") {
		return fmt.Errorf("%s is not a format that analyzerd reads; unpack it first", foreignFormat(head))
	}
	f.set.Skipped++
	return nil
}

func foreignFormat(head []byte) string {
	for _, format := range [...]struct{ magic, name string }{
		{"7z\xbc\xaf\x27\x1c", "7-Zip"}, {"Rar!\x1a\x07", "RAR"}, {"\x04\x22\x4d\x18", "LZ4"},
	} {
		if bytes.HasPrefix(head, []byte(format.magic)) {
			return format.name
		}
	}
	return ""
}
