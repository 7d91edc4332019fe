package recordings

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"analyzerd/internal/correlate"
	"analyzerd/internal/event"
	"analyzerd/internal/fleet"
	"analyzerd/internal/parse"
	"analyzerd/internal/verdict"
)

func recordings(t *testing.T) []string {
	folders, err := filepath.Glob(root + "/*/audit")
	check(t, err)
	for i, folder := range folders {
		folders[i] = filepath.Base(filepath.Dir(folder))
	}
	if len(folders) == 0 {
		t.Fatal("no recording found")
	}
	if testing.Short() {
		return slices.DeleteFunc(folders, func(name string) bool { return !strings.HasPrefix(name, "lying") })
	}
	return folders
}

// Each disturbance returns the files into which the log is written.
var disturbances = map[string]func(*rand.Rand, []line) [][]line{
	"repeated": func(random *rand.Rand, lines []line) [][]line {
		var repeated []line
		for batch := range slices.Chunk(lines, 1+random.IntN(50)) {
			if repeated = append(repeated, batch...); random.IntN(2) == 0 {
				repeated = append(repeated, batch...)
			}
		}
		return [][]line{repeated}
	},
	"up to a minute late": func(random *rand.Rand, lines []line) [][]line {
		late := slices.Clone(lines)
		for i := range late {
			late[i].Time = late[i].Time.Add(time.Duration(random.Int64N(int64(time.Minute))))
		}
		slices.SortFunc(late, func(a, b line) int { return a.Time.Compare(b.Time) })
		return [][]line{late}
	},
	"rotated": func(random *rand.Rand, lines []line) [][]line {
		files := slices.Collect(slices.Chunk(lines, 100+random.IntN(500)))
		random.Shuffle(len(files), func(a, b int) { files[a], files[b] = files[b], files[a] })
		return files
	},
	"dealt out": func(random *rand.Rand, lines []line) [][]line {
		files := make([][]line, 3)
		for _, l := range lines {
			to := random.IntN(len(files))
			files[to] = append(files[to], l)
		}
		return files
	},
}

func TestRepeatingReorderingAndSplittingChangeNoFinding(t *testing.T) {
	for seed, name := range recordings(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lines, others := material(t, name+"/audit", name+"/objects")
			if seed%2 == 1 && !strings.HasPrefix(name, "lying") {
				others = nil
			}
			replayFiles := func(files [][]line) verdict.Report {
				folder := t.TempDir()
				for i, file := range files {
					write(t, filepath.Join(folder, fmt.Sprint("part-", i)), file)
				}
				report, _ := replay(t, append(others, folder)...)
				return report
			}
			want := replayFiles([][]line{lines})
			for how, disturb := range disturbances {
				got := replayFiles(disturb(rand.New(rand.NewPCG(uint64(seed), 1)), lines))
				if diff := cmp.Diff(want.Findings, got.Findings, cmpopts.IgnoreFields(verdict.Evidence{}, "Source")) + cmp.Diff(want.Claims, got.Claims); diff != "" {
					t.Errorf("%s:\n%s", how, diff)
				}
			}
		})
	}
}

// parsed is a recording as events, so that it can be cut in many ways quickly.
type parsed struct {
	lines  []line
	events [][]event.Event
	dumps  map[string][]event.Event
}

func parseRecording(t *testing.T, name string) *parsed {
	lines, dumps := material(t, name+"/audit", name+"/objects")
	p := &parsed{lines: lines, dumps: map[string][]event.Event{}}
	stream := parse.NewStream(parse.Origin{Source: "audit.log"}, parse.Options{})
	for _, l := range lines {
		p.events = append(p.events, stream.Feed(l.text, nil))
	}
	for _, path := range dumps {
		file, err := os.Open(path)
		check(t, err)
		_, err = parse.Read(t.Context(), file, parse.Origin{Source: path, AsOf: event.AfterLogs}, parse.Options{}, func(events []event.Event) error {
			p.dumps[filepath.Base(path)] = append(p.dumps[filepath.Base(path)], events...)
			return nil
		})
		check(t, err)
		check(t, file.Close())
	}
	return p
}

// without judges the recording with the log between two times cut out.
func (p *parsed) without(from, to time.Time, dumps []string) verdict.Report {
	f := fleet.New(fleet.Options{Options: correlate.Defaults()})
	for _, dump := range dumps {
		f.Apply(p.dumps[dump])
	}
	for i, l := range p.lines {
		if l.Time.Before(from) || l.Time.After(to) {
			f.Apply(p.events[i])
		}
	}
	return f.Report(correlate.Conditions{})
}

// eachCut cuts the start, the end and ten seconds out at seeded times a second or so apart.
func (p *parsed) eachCut(seed uint64, judge func(cut string, report verdict.Report)) {
	random := rand.New(rand.NewPCG(seed, 2))
	selections := [][]string{{"installplans.yaml", "csvs.yaml", "rbac.yaml"}, {"installplans.yaml", "rbac.yaml"}, {"installplans.yaml", "csvs.yaml"}, {"rbac.yaml"}, nil}
	first := slices.MinFunc(p.lines, func(a, b line) int { return a.Time.Compare(b.Time) }).Time
	last := slices.MaxFunc(p.lines, func(a, b line) int { return a.Time.Compare(b.Time) }).Time
	for at := first; at.Before(last); at = at.Add(time.Duration(random.Int64N(int64(2 * time.Second)))) {
		for _, cut := range [][2]time.Time{{first, at}, {at, last}, {at, at.Add(10 * time.Second)}} {
			dumps := selections[random.IntN(len(selections))]
			judge(fmt.Sprint(cut[0].Format(time.StampMicro), " to ", cut[1].Format(time.StampMicro), " with ", dumps), p.without(cut[0], cut[1], dumps))
		}
	}
}

func TestNoCutMakesATruthfulPlanALiar(t *testing.T) {
	for seed, name := range recordings(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lies := 0
			parseRecording(t, name).eachCut(uint64(seed), func(cut string, report verdict.Report) {
				for _, f := range report.Findings {
					if f.Kind == verdict.LyingPlan {
						lies++
					}
					if f.Kind == verdict.LyingPlan && !strings.HasPrefix(name, "lying") || f.State != verdict.Pending && strings.HasPrefix(name, "healthy") {
						t.Errorf("without %s: %s %s: %s", cut, f.State, f.Kind, f.Summary)
					}
				}
			})
			if strings.HasPrefix(name, "lying") && lies == 0 {
				t.Error("no cut leaves the real lie provable, so this test could not fail")
			}
		})
	}
}
