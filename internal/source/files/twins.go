package files

import (
	"bytes"
	"cmp"
	"io"
	"path"
	"slices"
	"strings"
	"sync/atomic"
)

// dropTwins keeps one of a log and its compressed copy. The API server and kubelet leave
// both while they compress a rotated log, and so does `gunzip -k`.
func (f *finder) dropTwins() {
	dropped := map[*File]bool{}
	for _, packed := range f.set.Files {
		if plain := f.plainTwin(packed.Name); plain != nil && packed.pipe == nil && !dropped[plain] {
			dropped[f.containedTwin(plain, packed)] = true
		}
	}
	// A copy that has only just been begun holds too little to be wanted.
	f.set.Problems = slices.DeleteFunc(f.set.Problems, func(p Problem) bool {
		begun := p.Err == errCutShort && f.plainTwin(p.Name) != nil //nolint:errorlint // Never wrapped here.
		if begun {
			f.set.Troubled--
		}
		return begun
	})
	f.set.Files = slices.DeleteFunc(f.set.Files, func(file *File) bool { return dropped[file] })
}

func (f *finder) plainTwin(name string) *File {
	suffix := path.Ext(name)
	if !slices.Contains([]string{".gz", ".zst", ".xz", ".bz2", ".tmp"}, suffix) {
		return nil
	}
	at, found := slices.BinarySearchFunc(f.set.Files, strings.TrimSuffix(name, suffix), func(file *File, name string) int {
		return cmp.Compare(file.Name, name)
	})
	if !found || f.set.Files[at].pipe != nil {
		return nil
	}
	return f.set.Files[at]
}

// containedTwin returns the file whose content is the start of the other's, or nil if
// they differ: audit.log.gz may as well be the log before audit.log.
func (f *finder) containedTwin(plain, packed *File) *File {
	var readers [2]io.Reader
	for i, file := range []*File{plain, packed} {
		content, err := file.open(new(atomic.Int64))
		if err != nil {
			return nil // Whoever reads it will say so.
		}
		defer content.Close()
		readers[i] = cancellableReader{f.ctx, content}
	}
	a, b := f.buffers[0].stored[:HeadSize], f.buffers[0].content[:]
	for {
		inPlain, _ := fill(readers[0], a)
		inPacked, _ := fill(readers[1], b)
		switch shared := min(inPlain, inPacked); {
		case !bytes.Equal(a[:shared], b[:shared]):
			return nil
		case inPlain < inPacked:
			return plain
		case inPacked < len(b):
			return packed
		}
	}
}
