package cli

import (
	"os"
	"runtime/debug"
	"runtime/metrics"

	"analyzerd/internal/correlate"
)

// The soft memory limits grow with the state, because Go collects without pause
// once the live heap is above its limit. They leave room for what Go does not count.

// fleetMemory keeps a daemon of many clusters within 512 MiB.
const fleetMemory = 440 << 20

// daemonMemory keeps a daemon of one cluster within 128 MiB, and one of three within 256 MiB.
func daemonMemory(clusters int) int64 {
	return min(fleetMemory, (24+64*int64(max(1, clusters)))<<20)
}

// replayMemory keeps a replay within 128 MiB while its state is small, and leaves a larger one room to work in.
func replayMemory(live int64) int64 { return max(108<<20, live*7/4+16<<20) }

// limitReplay follows the state's size. It is cheap enough for each batch of events.
func limitReplay() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	limitMemory(replayMemory(int64(live[0].Value.Uint64())))
}

// How far the heap may grow between collections, in percent.
const (
	replayGrowth   = 1000
	consumerGrowth = 300
)

// scaled returns a memory limit that has grown with --capacity.
func (a *analysisFlags) scaled(limit int64) int64 {
	return int64(float64(limit) * max(1, float64(a.Capacity)/float64(correlate.Defaults().Capacity)))
}

// limitMemory sets Go's soft memory limit, unless the environment does. Setting it again is cheap.
func limitMemory(bytes int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(bytes)
	}
}

// collectAfter sets Go's GC percent, unless the environment does. A memory limit still holds.
func collectAfter(growth int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(growth)
	}
}
