package replay

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"
)

func TestTheYearOfKlogLines(t *testing.T) {
	type file struct{ saved, text string }
	klog := func(day string) string { return "E" + day + " 10:00:00.000000 1 a.go:1] unknown (get pods)\n" }
	dated := func(day string) string { return day + "T10:00:00Z started\n" + day + "T10:00:01Z ready\n" }
	for name, c := range map[string]struct {
		files []file
		want  []string
	}{
		"alone":                {[]file{{"2026-11-02", klog("0309")}}, []string{"2026-03-09"}},
		"beside a dated log":   {[]file{{"2026-11-02", klog("0309")}, {"2026-11-02", dated("2023-03-09")}}, []string{"2023-03-09"}},
		"before its own dates": {[]file{{"2026-11-02", klog("0309") + dated("2023-03-09")}}, []string{"2023-03-09"}},
		"files without a time": {[]file{{"1980-01-01", klog("1231")}, {"1980-01-01", dated("2023-01-01")}}, []string{"2022-12-31"}},
		"one copied later":     {[]file{{"2023-03-09", klog("0309")}, {"2026-11-02", klog("0309")}}, []string{"2026-03-09", "2026-03-09"}},
		"past the file's day":  {[]file{{"2026-03-10", klog("0309") + klog("0320") + klog("0321")}}, []string{"2026-03-09", "2026-03-20", "2026-03-21"}},
		"an old pod's":         {[]file{{"2026-11-02", klog("0105") + klog("1101")}, {"2026-11-02", dated("2026-11-01")}}, []string{"2026-01-05", "2026-11-01"}},
		"beside an old pod's":  {[]file{{"2026-11-02", klog("1101")}, {"2026-11-02", dated("2024-06-01") + dated("2026-11-01")}}, []string{"2026-11-01"}},
	} {
		dir := t.TempDir()
		for i, f := range c.files {
			path := filepath.Join(dir, strconv.Itoa(i))
			saved, err := time.Parse(time.DateOnly, f.saved)
			must(t, err, os.WriteFile(path, []byte(f.text), 0o600), os.Chtimes(path, saved, saved))
		}
		events, _ := readAll(t, Input{Paths: []string{dir}})
		var got []string
		for _, e := range events {
			if e.Logged != nil {
				got = append(got, e.Time.UTC().Format(time.DateOnly))
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
