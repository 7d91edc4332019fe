package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"analyzerd/internal/correlate"
)

const (
	mib = 1 << 20
	// usualMemory is what one cluster may take where nothing says how much there is. It holds the default capacity.
	usualMemory = 256 * mib
	// fixedMemory is what the program and its buffers take.
	fixedMemory = 48 * mib
	leastMemory = 64 * mib
)

// The heaps below which Go is not hurried to collect.
const (
	replayHeap   = 108 * mib
	daemonHeap   = 88 * mib
	consumerHeap = 440 * mib
)

// How far the heap may grow between collections, in percent.
const (
	replayGrowth   = 1000
	consumerGrowth = 300
)

// capacityFor gives 128 MiB half the default, which is what earlier releases stored within that.
func capacityFor(memory int64) int {
	memory = max(memory, leastMemory)
	share := min(float64(memory)/usualMemory, float64(memory-fixedMemory)/(usualMemory-2*fixedMemory))
	return int(share * float64(correlate.Defaults().Capacity))
}

// containerMemory is the container's limit, or 0. One above the usual counts only for the container's
// first process: any other shares it with programs that it knows nothing of.
func containerMemory() int64 {
	limit, err := memlimit.FromCgroup()
	if err != nil || limit > usualMemory && os.Getpid() != 1 {
		return 0
	}
	return int64(limit) //nolint:gosec // No limit is an error.
}

// heapLimit leaves the live heap room to work in, because Go collects without pause once that is above its limit.
// The room shrinks as the process nears its budget, of which an eighth is for what Go does not count.
func heapLimit(live, least, budget int64) int64 {
	roomy := live*7/4 + 16*mib
	if least == replayHeap { // A replay's heap only grows, so collecting it often frees little.
		roomy = max(roomy, min(live*5/2-24*mib, usualMemory))
	}
	if budget > 0 {
		return min(max(least, roomy), budget-max(budget/8, 20*mib))
	}
	usual := max(least, usualMemory*7/8)
	if live > usual*3/4 {
		return live*2 + 16*mib // It cannot be held to the usual, so time counts for more.
	}
	return max(least, min(roomy, usual))
}

// followHeap sets Go's soft memory limit now and after each collection, unless the environment does. The budget may be 0.
func followHeap(least, budget int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		adjustHeap(least, budget, 0)
	}
}

// adjustHeap lets the limit sink slowly, because the next judgement will need what the last one did.
func adjustHeap(least, budget, last int64) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	limit := max(heapLimit(int64(live[0].Value.Uint64()), least, budget), last*9/10)
	debug.SetMemoryLimit(limit)
	runtime.AddCleanup(new([32]byte), func(last int64) { adjustHeap(least, budget, last) }, limit)
}

// collectAfter sets Go's GC percent, unless the environment does. A memory limit still holds.
func collectAfter(growth int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(growth)
	}
}
