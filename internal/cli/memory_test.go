package cli

import (
	"runtime/debug"
	"testing"
)

func TestMemoryLimitsGrowWithTheState(t *testing.T) {
	for clusters, want := range map[int]int64{0: 88, 1: 88, 3: 216, 100: 440} {
		if got := daemonMemory(clusters) >> 20; got != want {
			t.Errorf("a daemon of %d clusters gets %d MiB, want %d", clusters, got, want)
		}
	}
	for live, want := range map[int64]int64{0: 108, 50: 108, 120: 226, 1000: 1766} {
		if got := replayMemory(live<<20) >> 20; got != want {
			t.Errorf("a replay that holds %d MiB gets %d, want %d", live, got, want)
		}
	}
}

func TestTheEnvironmentWins(t *testing.T) {
	const usersLimit, ourLimit, usersGrowth, ourGrowth = 3 << 30, 2 << 30, 50, 150
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(usersLimit))
	defer debug.SetGCPercent(debug.SetGCPercent(usersGrowth))
	for _, c := range []struct {
		gomemlimit, gogc string
		limit            int64
		growth           int
	}{{"", "", ourLimit, ourGrowth}, {"3GiB", "", usersLimit, ourGrowth}, {"", "50", ourLimit, usersGrowth}} {
		t.Setenv("GOMEMLIMIT", c.gomemlimit)
		t.Setenv("GOGC", c.gogc)
		limitMemory(ourLimit)
		collectAfter(ourGrowth)
		if limit, growth := debug.SetMemoryLimit(usersLimit), debug.SetGCPercent(usersGrowth); limit != c.limit || growth != c.growth {
			t.Errorf("%+v: the limit is %d and the growth %d", c, limit, growth)
		}
	}
}
