package cli

import (
	"runtime/debug"
	"testing"
)

func TestMemoryLimitsGrowWithTheClusters(t *testing.T) {
	for _, c := range []struct {
		clusters       int
		daemon, replay int64
	}{{0, 88, 200}, {1, 88, 200}, {3, 216, 400}, {100, 440, 10100}} {
		if daemon, replay := daemonMemory(c.clusters)>>20, replayMemory(c.clusters)>>20; daemon != c.daemon || replay != c.replay {
			t.Errorf("%d clusters get %d and %d MiB, want %d and %d", c.clusters, daemon, replay, c.daemon, c.replay)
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
