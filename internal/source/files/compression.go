package files

import (
	"bytes"
	"compress/bzip2"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// MagicSize is how many bytes IsCompressed needs.
const MagicSize = 10

// IsCompressed reports whether start is the start of a gzip, zstd, xz or bzip2 stream.
func IsCompressed(start []byte) bool {
	return isGzip(start) || isZstd(start) || isXz(start) || isBzip2(start)
}

func isGzip(start []byte) bool { return bytes.HasPrefix(start, []byte("\x1f\x8b")) }

func isZstd(start []byte) bool {
	skippableFrame := len(start) >= 4 && start[0]&0xf0 == 0x50 && string(start[1:4]) == "\x2a\x4d\x18"
	return skippableFrame || bytes.HasPrefix(start, []byte("\x28\xb5\x2f\xfd"))
}

func isXz(start []byte) bool { return bytes.HasPrefix(start, []byte("\xfd7zXZ\x00")) }

// isBzip2 wants the mark of a block or of the end too, since text can start with "BZh".
func isBzip2(start []byte) bool {
	if len(start) < MagicSize || string(start[:3]) != "BZh" {
		return false
	}
	mark := string(start[4:MagicSize])
	return mark == "1AY&SY" || mark == "\x17rE8P\x90"
}

// openLayer decompresses r, which begins with magic.
func openLayer(r io.Reader, magic []byte) (io.ReadCloser, error) {
	switch {
	case isGzip(magic):
		layer, err := gzip.NewReader(r)
		return io.NopCloser(layer), err // Its Close only repeats what Read has said.
	case isXz(magic):
		layer, err := xz.ReaderConfig{DictCap: MaxWindow}.NewReader(&wholeXz{r: r})
		return io.NopCloser(layer), err
	case isBzip2(magic):
		return io.NopCloser(bzip2.NewReader(r)), nil
	}
	layer, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxWindow))
	if err != nil {
		return nil, err
	}
	return layer.IOReadCloser(), nil
}

// wholeXz fails at the end of a stream without a footer. The library takes a cut between blocks for the end.
type wholeXz struct {
	r io.Reader
	// last is the last two bytes that are no padding.
	last [2]byte
}

func (w *wholeXz) Read(p []byte) (int, error) {
	n, err := w.r.Read(p)
	read := bytes.TrimRight(p[:n], "\x00")
	for _, b := range read[max(0, len(read)-2):] {
		w.last = [2]byte{w.last[1], b}
	}
	if err == io.EOF && string(w.last[:]) != "YZ" {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}
