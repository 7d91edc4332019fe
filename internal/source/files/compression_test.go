package files

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"
)

// bzipped is "a\n". Go has no writer of bzip2.
const bzipped = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x63\x3e\xd6\xe2\x00\x00\x00\xc1\x00\x00\x10\x20\x00\x20\x00\x21\x00\x82\xb1\x77\x24\x53\x85\x09\x06\x33\xed\x6e\x20"

func xzOf(t testing.TB, text string) string {
	var out bytes.Buffer
	w, err := xz.WriterConfig{DictCap: 1 << 20}.NewWriter(&out)
	must(t, err)
	must(t, write(w, text), w.Close())
	return out.String()
}

func TestXzAndBzip2(t *testing.T) {
	for stored, want := range map[string]string{
		bzipped: "a\n", bzipped + bzipped: "a\na\n", gz(t, bzipped): "a\n", "BZh9 is no magic\n": "BZh9 is no magic\n",
		xzOf(t, ""): "", xzOf(t, "a\n") + xzOf(t, "b\n"): "a\nb\n",
	} {
		if got, err := decompress(stored); got != want || err != nil {
			t.Errorf("%q gives %q, %v", stored, got, err)
		}
	}
}

func TestXzArchiveAndTwins(t *testing.T) {
	long := numbered(40000)
	inFolder(t, "d/a.tar.xz", xzOf(t, tarOf(t, "long", long, "b.bz2", bzipped)), "d/log", "a\n", "d/log.bz2", bzipped, "d/log.xz", xzOf(t, "a\n"))
	set := find(t, Options{}, "d")
	expect(t, set, "d/a.tar.xz/b.bz2", "a\n", "d/a.tar.xz/long", long, "d/log", "a\n")
	expectProblems(t, set)
}

func TestBzip2BlockLongerThanTheUsualLook(t *testing.T) {
	set := find(t, Options{}, "testdata/long-block.tar.bz2")
	if expectProblems(t, set); len(set.Files) != 2 {
		t.Errorf("found %d members, want 2", len(set.Files))
	}
}

func TestPaddingAfterAnArchiveIsNoFault(t *testing.T) {
	stored, err := os.ReadFile("testdata/long-block.tar.bz2")
	must(t, err)
	padding := strings.Repeat("\x00", 700)
	inFolder(t, "a.tar.bz2", string(stored)+padding, "a.tar.xz", xzOf(t, tarOf(t, "a", "a\n"))+padding)
	expectProblems(t, find(t, Options{}, "a.tar.bz2", "a.tar.xz"))
}

func TestCutXzIsNeverTakenForWhole(t *testing.T) {
	text := numbered(40000)
	stored := xzOf(t, text)
	got, err := decompress(stored[:len(stored)*2/3])
	if !errors.Is(err, io.ErrUnexpectedEOF) || len(got) < len(text)/2 || !strings.HasPrefix(text, got) {
		t.Errorf("got %d of %d bytes, %v", len(got), len(text), err)
	}
	for _, short := range []string{xzOf(t, numbered(5)), bzipped} {
		for end := MagicSize; end < len(short); end++ {
			if got, err := decompress(short[:end]); err == nil {
				t.Errorf("%d of %d bytes give %q and no error", end, len(short), got)
			}
		}
	}
}

func TestXzWindowIsLimited(t *testing.T) {
	stored := []byte(xzOf(t, "a"))
	// The block's header follows the stream's. Its fifth byte is the window, and its last four are a checksum.
	header := stored[12:24]
	header[4] = 32
	sum := crc32.ChecksumIEEE(header[:8])
	copy(header[8:], []byte{byte(sum), byte(sum >> 8), byte(sum >> 16), byte(sum >> 24)})
	if _, err := decompress(string(stored)); !errors.Is(Explain(err), errWideWindow) {
		t.Errorf("a window of 256 MiB gives %v", err)
	}
}

func FuzzDecompress(f *testing.F) {
	f.Add(bzipped)
	f.Add(xzOf(f, "a\n"))
	f.Fuzz(func(t *testing.T, stored string) {
		if got, err := decompress(stored); !IsCompressed([]byte(stored)) && (got != stored || err != nil) {
			t.Errorf("plain text gives %q, %v", got, err)
		}
	})
}
