package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"testing/iotest"
)

// The limits on decompression.
const (
	// MaxLayers is how many times over a file may be compressed.
	MaxLayers = 3
	// MaxRatio is how many times its stored size a file may expand to, once it has passed FreeExpansion
	// or FreeLines. A gigabyte of very short lines would take minutes.
	MaxRatio      = 500
	FreeExpansion = 1 << 30
	FreeLines     = 10_000_000
	// MaxWindow is the most memory that a zstd frame or an xz block may ask for, as in the zstd program.
	MaxWindow = 128 << 20
)

const readSize = 64 << 10

// Decompress takes off every layer of compression that r's content shows; anything else
// passes as it is. A stream that is cut short gives what it holds, then io.ErrUnexpectedEOF.
// Closing the result does not close r.
func Decompress(r io.Reader) (io.ReadCloser, error) {
	guard := &bombGuard{}
	var layers readCloser
	for {
		magic := make([]byte, MagicSize)
		n, err := fill(r, magic)
		if err != nil {
			r = iotest.ErrReader(err)
		}
		r = io.MultiReader(bytes.NewReader(magic[:n]), r)
		switch {
		case !IsCompressed(magic[:n]) && len(layers.closers) == 0:
			return io.NopCloser(r), nil
		case !IsCompressed(magic[:n]):
			guard.content, layers.Reader = r, guard
			return layers, nil
		case len(layers.closers) == 0:
			r = countingReader{r, &guard.stored}
		case len(layers.closers) == MaxLayers:
			return nil, errors.Join(fmt.Errorf("it is compressed more than %d times over", MaxLayers), layers.Close())
		}
		layer, err := openLayer(bufio.NewReaderSize(r, readSize), magic[:n])
		if err != nil {
			return nil, errors.Join(err, layers.Close())
		}
		r, layers.closers = layer, append(layers.closers, layer)
	}
}

var errBomb = fmt.Errorf("it expands to more than %d times its size, as no log does; unpack it first if it is one", MaxRatio)

// bombGuard ends content that is out of all proportion to its stored size.
type bombGuard struct {
	content  io.Reader
	stored   atomic.Int64
	expanded int64
	// lines counts only those that came while the ratio was past its limit.
	lines int
}

func (g *bombGuard) Read(p []byte) (int, error) {
	suspect := g.expanded/MaxRatio > g.stored.Load()
	if suspect && (g.expanded > FreeExpansion || g.lines > FreeLines) {
		return 0, errBomb
	}
	n, err := g.content.Read(p)
	if g.expanded += int64(n); suspect {
		g.lines += bytes.Count(p[:n], []byte("\n"))
	}
	return n, err
}
