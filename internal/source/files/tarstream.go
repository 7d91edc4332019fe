package files

import (
	"compress/bzip2"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
)

const tarBlock = 512

// errAfterBzip2 is what compress/bzip2 says of bytes that follow a whole stream.
const errAfterBzip2 = bzip2.StructuralError("bad magic value in continuation file")

// tarStream shows what archive/tar keeps quiet about: an archive that breaks off
// between two members, and another that follows its end.
type tarStream struct {
	r io.Reader
	// seeker is r again if it can seek.
	seeker io.Seeker
	// unread is the first block of the next archive.
	unread []byte
	// ranDry says that more was asked for than r held, which the blocks that end an archive prevent.
	ranDry bool
}

func (s *tarStream) Read(p []byte) (int, error) {
	if len(s.unread) > 0 {
		n := copy(p, s.unread)
		s.unread = s.unread[n:]
		return n, nil
	}
	n, err := s.r.Read(p)
	s.ranDry = s.ranDry || n < len(p) && errors.Is(err, io.EOF)
	return n, err
}

// Seek lets archive/tar skip a member. It reads on where this fails.
func (s *tarStream) Seek(offset int64, whence int) (int64, error) {
	if s.seeker == nil {
		return 0, errors.ErrUnsupported
	}
	return s.seeker.Seek(offset, whence)
}

// nextArchive reads up to another archive, or else to the end, where a compressed one has its checksum.
func (s *tarStream) nextArchive() (found bool, err error) {
	block := make([]byte, tarBlock)
	for err == nil {
		var n int
		if n, err = fill(s.r, block); isTar(block[:n]) {
			s.unread = block[:n]
			return true, nil
		}
	}
	// Padding after the checksum, as tar adds on a pipe, is no fault.
	if errors.Is(err, io.EOF) || errors.Is(err, gzip.ErrHeader) || errors.Is(err, errAfterBzip2) {
		return false, nil
	}
	return false, Explain(err)
}
