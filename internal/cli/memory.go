package cli

import (
	"os"
	"runtime/debug"

	"analyzerd/internal/correlate"
)

// The soft memory limits grow with the clusters, because Go collects without pause
// once the live heap is above its limit. They leave room for what Go does not count.

// fleetMemory keeps a daemon of many clusters within 512 MiB.
const fleetMemory = 440 << 20

// daemonMemory keeps a daemon of one cluster within 128 MiB, and one of three within 256 MiB.
func daemonMemory(clusters int) int64 {
	return min(fleetMemory, (24+64*int64(max(1, clusters)))<<20)
}

// replayMemory keeps a replay of one cluster within 256 MiB.
func replayMemory(clusters int) int64 { return (100 + 100*int64(max(1, clusters))) << 20 }

// How far the heap may grow between collections, in percent. Reading makes much garbage beside a small
// state, so more than Go's 100 saves time. A replay's is what keeps a log of 1 GiB within 128 MiB.
const (
	replayGrowth   = 200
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
