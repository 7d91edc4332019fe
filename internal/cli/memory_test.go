package cli

import (
	"runtime/debug"
	"testing"

	"github.com/spf13/pflag"
)

func TestTheHeapLimitFollowsTheStateWithinTheBudget(t *testing.T) {
	for _, c := range []struct{ live, budget, want int64 }{
		{0, 0, 108}, {50, 0, 108}, {80, 0, 176}, {140, 0, 224}, {1000, 0, 2016},
		{0, 100, 80}, {140, 256, 224}, {400, 256, 224}, {400, 1024, 716},
	} {
		if got := heapLimit(c.live*mib, replayHeap, c.budget*mib) / mib; got != c.want {
			t.Errorf("%+v: the limit is %d MiB", c, got)
		}
	}
}

func TestTheBudgetSizesTheTablesUnlessTheCapacityIsGiven(t *testing.T) {
	for _, c := range []struct {
		args                   []string
		capacity, uses, shared int
	}{
		{[]string{"--memory-mib=256"}, 32000, 5, 32000},
		{[]string{"--memory-mib=128"}, 16000, 5, 16000},
		{[]string{"--memory-mib=64"}, 3200, 5, 3200},
		{[]string{"--memory-mib=1024"}, 128000, 5, 128000},
		{[]string{"--memory-mib=1088", "--capacity=500"}, 500, 1, 0},
	} {
		var a analysisFlags
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		a.register(flags)
		if err := flags.Parse(c.args); err != nil {
			t.Fatal(err)
		}
		if o := a.options(); o.Capacity != c.capacity || o.Uses != c.uses || o.Shared != c.shared {
			t.Errorf("%v gives %+v", c.args, o)
		}
	}
}

func TestTheEnvironmentWins(t *testing.T) {
	const usersLimit, usersGrowth = 3 << 30, 50
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(usersLimit))
	defer debug.SetGCPercent(debug.SetGCPercent(usersGrowth))
	t.Setenv("GOMEMLIMIT", "3GiB")
	t.Setenv("GOGC", "50")
	followHeap(replayHeap, 0)
	collectAfter(replayGrowth)
	if limit, growth := debug.SetMemoryLimit(usersLimit), debug.SetGCPercent(usersGrowth); limit != usersLimit || growth != usersGrowth {
		t.Errorf("the limit is %d and the growth %d", limit, growth)
	}
}
