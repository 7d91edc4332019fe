package files

import (
	"archive/zip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestArchives(t *testing.T) {
	text := numbered(20000)
	members := []string{"./z/plain", text, "a/twice.gz", gz(t, gz(t, text)), "m/tool", "\x7fELF\x00", "b/log.zst", zst(t, text), "c/small", "small\n"}
	for name, c := range map[string]struct {
		stored, inside string
		spooled        bool
	}{
		"tar":           {stored: tarOf(t, members...)},
		"zip":           {stored: zipOf(t, zip.Deflate, members...)},
		"stored zip":    {stored: zipOf(t, zip.Store, members...)},
		"tar.gz":        {stored: gz(t, tarOf(t, members...)), spooled: true},
		"padded tar.gz": {stored: gz(t, tarOf(t, members...)) + strings.Repeat("\x00", 700), spooled: true},
		"tar.zst":       {stored: zst(t, tarOf(t, members...)), spooled: true},
		"zip in tar":    {stored: tarOf(t, "in", zipOf(t, zip.Deflate, members...)), inside: "/in"},
		"tar in zip":    {stored: zipOf(t, zip.Deflate, "in", tarOf(t, members...)), inside: "/in", spooled: true},
		"zip in tar.gz": {stored: gz(t, tarOf(t, "in", zipOf(t, zip.Deflate, members...))), inside: "/in", spooled: true},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, "stdin", c.stored)
			for _, path := range []string{"stdin", "-"} {
				set, at := find(t, Options{Stdin: strings.NewReader(c.stored)}, path), "stdin"+c.inside
				expect(t, set, at+"/a/twice.gz", text, at+"/b/log.zst", text, at+"/c/small", "small\n", at+"/z/plain", text)
				expectProblems(t, set)
				if spooled := set.spool.file != nil; set.Skipped != 1 || spooled != (c.spooled || path == "-") {
					t.Errorf("%s: skipped %d, spooled %t", path, set.Skipped, spooled)
				}
			}
		})
	}
}

func TestMemberNamesStayInsideTheirArchive(t *testing.T) {
	inFolder(t, "in/a.tgz", gz(t, tarOf(t, "../../up", "1\n", "/etc/abs", "2\n")), "in/b.zip", zipOf(t, zip.Store, `..\win\dows`, "3\n"))
	expect(t, find(t, Options{}, "in"), "in/a.tgz/etc/abs", "2\n", "in/a.tgz/up", "1\n", "in/b.zip/win/dows", "3\n")
	if entries, _ := os.ReadDir("."); len(entries) != 1 {
		t.Errorf("something was unpacked: %v", entries)
	}
}

func TestNestingIsLimited(t *testing.T) {
	nested := "deep\n"
	for range MaxDepth {
		nested = tarOf(t, "x", nested)
	}
	inFolder(t, "ok", nested, "deeper", tarOf(t, "x", nested, "y", "rest\n"))
	set := find(t, Options{}, ".")
	expect(t, set, "deeper/y", "rest\n", "ok/x/x/x/x", "deep\n")
	expectProblems(t, set, "deeper/x/x/x/x: archives are nested more than 4 deep")
}

func TestCutArchiveGivesWhatItHolds(t *testing.T) {
	text := numbered(40000)
	whole := tarOf(t, "a", "first\n", "b", text, "c", "lost\n")
	for _, stored := range []string{whole, gz(t, whole)} {
		inFolder(t, "cut", stored[:len(stored)*2/3])
		set := find(t, Options{}, "cut")
		expectProblems(t, set, "cut: it is cut short")
		if len(set.Files) != 2 {
			t.Fatalf("got %d files, want 2", len(set.Files))
		}
		got, err := read(set.Files[1])
		if !errors.Is(err, io.ErrUnexpectedEOF) || len(got) < len(text)/2 || !strings.HasPrefix(text, got) {
			t.Errorf("got %d of %d bytes, %v", len(got), len(text), err)
		}
	}
}

func TestArchiveCutBetweenMembersSaysSo(t *testing.T) {
	whole := tarOf(t, "a", "first\n", "b", "lost\n")
	for _, size := range []int{tarBlock + 100, 2 * tarBlock} {
		for _, stored := range []string{whole[:size], gz(t, whole[:size])} {
			inFolder(t, "cut", stored)
			set := find(t, Options{}, "cut")
			expect(t, set, "cut/a", "first\n")
			expectProblems(t, set, "cut: it is cut short")
		}
	}
}

func TestJoinedArchivesAreAllRead(t *testing.T) {
	first, second := tarOf(t, "a", "first\n")+strings.Repeat("\x00", 3*tarBlock), tarOf(t, "b", "second\n", "c", "third\n")
	for _, stored := range []string{first + second, gz(t, first) + gz(t, second)} {
		inFolder(t, "stdin", stored)
		for _, path := range []string{"stdin", "-"} {
			set := find(t, Options{Stdin: strings.NewReader(stored)}, path)
			expect(t, set, "stdin/a", "first\n", "stdin/b", "second\n", "stdin/c", "third\n")
			expectProblems(t, set)
		}
	}
}

func TestAuditLogInAForeignFormatIsNamed(t *testing.T) {
	const rar = "Rar!\x1a\x07\x00"
	inFolder(t, "audit/cp-2/audit.log.1.rar", rar, "audit/cp-2/messages.rar", rar)
	set := find(t, Options{}, "audit")
	expectProblems(t, set, filepath.FromSlash("audit/cp-2/audit.log.1.rar")+": RAR is not a format that analyzerd reads; unpack it first")
	if set.Skipped != 1 {
		t.Errorf("skipped %d files, want 1", set.Skipped)
	}
}

func TestDamagedArchivesAreNamed(t *testing.T) {
	zipped, packed := zipOf(t, zip.Deflate, "a", "a\n"), []byte(gz(t, tarOf(t, "a", "a\n")))
	packed[len(packed)-6]++
	inFolder(t, "cut.zip", zipped[:len(zipped)-10], "sum.tgz", string(packed), "sos.tar.xz", "\xfd7zXZ\x00\x00")
	expectProblems(t, find(t, Options{}, "cut.zip", "sum.tgz", "sos.tar.xz"),
		"cut.zip: the zip file is cut short or damaged: it has no table of contents",
		"sos.tar.xz: it is cut short",
		"sum.tgz: gzip: invalid checksum")
}

func TestZipChecksumIsChecked(t *testing.T) {
	zipped := []byte(zipOf(t, zip.Deflate, "a", "a\n"))
	const checksumAt = 16
	zipped[strings.Index(string(zipped), "PK\x01\x02")+checksumAt]++
	inFolder(t, "a.zip", string(zipped))
	if _, err := read(find(t, Options{}, "a.zip").Files[0]); !errors.Is(err, errChecksum) {
		t.Errorf("got %v", err)
	}
}

func TestSpoolIsCapped(t *testing.T) {
	inFolder(t, "a.tgz", gz(t, tarOf(t, "big", numbered(100000))))
	_, err := Find(t.Context(), []string{"a.tgz"}, Options{Want: wantText, MaxSpool: 1 << 20})
	if !errors.Is(err, ErrSpool) || !strings.HasPrefix(err.Error(), "a.tgz/big: ") || !strings.Contains(err.Error(), "1 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestFilesAreLimited(t *testing.T) {
	inFolder(t, "a.tar", tarOf(t, "a", "a\n", "b", "b\n"))
	for looked, want := range map[int]error{MaxFiles - 3: nil, MaxFiles - 2: errTooManyFiles} {
		f := &finder{ctx: t.Context(), Options: Options{Want: wantText, Meter: new(Meter)}, set: new(Set), seen: map[fileID]struct{}{}, looked: looked}
		if err := f.arguments([]string{"a.tar"}); !errors.Is(err, want) {
			t.Errorf("an archive of two after %d files gives %v", looked, err)
		}
	}
}

func TestMeterReachesItsTotal(t *testing.T) {
	text := numbered(20000)
	inFolder(t, "a", text, "b.gz", gz(t, text), "c.tgz", gz(t, tarOf(t, "c", text)))
	var meter Meter
	expect(t, find(t, Options{Meter: &meter}, "."), "a", text, "b.gz", text, "c.tgz/c", text)
	if done, total := meter.Done.Load(), meter.Total.Load(); done != total || total < int64(len(text)) {
		t.Errorf("%d of %d bytes", done, total)
	}
}

func FuzzFind(f *testing.F) {
	members := []string{"a", "a\n", "a.gz", gz(f, "a\n"), "b", zst(f, "b\n")}
	for _, seed := range []string{tarOf(f, members...), gz(f, tarOf(f, members...)), zipOf(f, zip.Deflate, members...), zipOf(f, zip.Store, "t", tarOf(f, members...))} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, stored string) {
		for _, file := range find(t, Options{Stdin: strings.NewReader(stored)}, "-").Files {
			if !strings.HasPrefix(file.Name+"/", "stdin/") || strings.Contains(file.Name+"/", "/../") {
				t.Errorf("%q lies outside its archive", file.Name)
			}
			if content, err := file.Open(); err == nil {
				_, _ = io.CopyN(io.Discard, content, 1<<20) // Any error will do; a panic will not.
				must(t, content.Close())
			}
		}
	})
}
