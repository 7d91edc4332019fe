package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz/lzma"
)

// salvage turns a fault of its reader into a plain end, so that all before it is used.
type salvage struct {
	r io.Reader
	// fault is why the content ended early, or nil.
	fault error
}

func (s *salvage) Read(p []byte) (int, error) {
	if s.fault != nil {
		return 0, io.EOF
	}
	n, err := s.r.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		s.fault, err = err, io.EOF
	}
	return n, err
}

var (
	errCutShort   = errors.New("it is cut short")
	errWideWindow = fmt.Errorf("its compression window is over %d MiB; unpack it first", MaxWindow>>20)
)

// Explain puts a fault in reading into words for users.
func Explain(err error) error {
	_, wideXz := errors.AsType[*lzma.ErrDictSize](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errCutShort
	case wideXz, errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return errWideWindow
	}
	return err
}

type readCloser struct {
	io.Reader
	closers []io.Closer
}

func (r readCloser) Close() (err error) {
	for _, closer := range r.closers {
		err = errors.Join(err, closer.Close())
	}
	return err
}

type countingReader struct {
	r     io.Reader
	count *atomic.Int64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.count.Add(int64(n))
	return n, err
}

type cancellableReader struct {
	ctx context.Context
	r   io.Reader
}

func (c cancellableReader) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}
