package render

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"renderplan.dev/renderplan/internal/worker"
)

// headroom is how much a worker allocates between two collections, until its live heap is twice that.
// Builds make much garbage and keep little, so that Go's own rule would collect many times in each.
const headroom = 48 << 20

// gcPercent gives a small heap the headroom, and lets a large one grow by half.
func gcPercent(live uint64) int {
	const leastLive = 4 << 20 // Go's own minimum, which it scales by the percentage too
	return int(max(50, 100*headroom/max(live, leastLive)))
}

// watch ends the process when it passes its memory limit or loses its parent in
// mid-build. kustomize takes no context, so nothing gentler would stop it. It also paces the collector.
func watch(memoryLimit *atomic.Int64) {
	startedBy, percent := os.Getppid(), 0
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/gc/heap/live:bytes"}}
	for range time.Tick(25 * time.Millisecond) {
		metrics.Read(samples)
		used := samples[0].Value.Uint64() - samples[1].Value.Uint64()
		if limit := memoryLimit.Load(); limit > 0 && used > uint64(limit) {
			os.Exit(worker.ExitMemory)
		}
		if os.Getppid() != startedBy {
			os.Exit(0)
		}
		if next := gcPercent(samples[2].Value.Uint64()); next != percent {
			percent = next
			debug.SetGCPercent(percent)
		}
	}
}
