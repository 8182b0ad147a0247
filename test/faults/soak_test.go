//go:build linux

package faults

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/test/cluster"
	"renderplan.dev/renderplan/test/gittest"
)

// A usage is what a controller holds between two runs.
type usage struct {
	Goroutines, Descriptors, Workers int
	// HeapKiB is half of the collector's goal, which follows the live heap and ignores garbage.
	HeapKiB, ResidentKiB, LargestWorkerKiB, CacheKiB int
}

func measure(t *testing.T, c *cluster.Controller) usage {
	t.Helper()
	metrics := c.Metrics(t)
	u := usage{
		Goroutines: int(metrics["go_goroutines"]), Descriptors: int(metrics["process_open_fds"]),
		HeapKiB: int(metrics["go_memstats_next_gc_bytes"]) / 2 >> 10, ResidentKiB: int(metrics["process_resident_memory_bytes"]) >> 10,
	}
	if min(u.Goroutines, u.Descriptors, u.HeapKiB, u.ResidentKiB) == 0 {
		t.Fatalf("a metric is missing: %+v", u)
	}
	for _, worker := range workers(t, c.PID) {
		u.Workers++
		u.LargestWorkerKiB = max(u.LargestWorkerKiB, worker.ResidentMemory()>>10)
	}
	var cached int
	for _, content := range cacheFiles(t, c.CacheDir) {
		cached += len(content)
	}
	u.CacheKiB = cached >> 10
	return u
}

// cutOnce cuts the next request of a step, since it is the paths of errors that tend to leak.
func (w *wire) cutOnce(target step) (struck *atomic.Bool) {
	struck = new(atomic.Bool)
	w.meddle(func(at step, out http.ResponseWriter, r *http.Request, server http.Handler) {
		if at == target && !struck.Swap(true) {
			gittest.Cut.Serve(out, r, server)
		}
		server.ServeHTTP(out, r)
	})
	return struck
}

func TestSoakLeaksNothing(t *testing.T) {
	t.Parallel()
	// The cache is much smaller than what the runs write, so they keep evicting.
	const plans, cacheKiB = 4, 48
	sh, s, random := newShard(t), newScene(t), seeded(t)
	controller := sh.start(t, fmt.Sprintf("--cache-size=%dKi", cacheKiB))
	all := []*v1alpha1.RenderPlan{s.settle(sh, withRegistry)}
	for len(all) < plans {
		all = append(all, s.apply(sh, uniqueName()))
		s.wantRendered(all[len(all)-1], s.source.Tip("main"))
	}
	first := measure(t, controller)

	var samples []usage
	for round := range scale(60, 1000) / plans {
		var struck *atomic.Bool
		if steps := []step{list, fetch, pushList, push, readManifest, download}; round%3 == 0 {
			struck = s.cutOnce(steps[random.IntN(len(steps))])
		}
		commit := s.advance()
		for _, rp := range all {
			s.announce(rp)
		}
		for _, rp := range all {
			shared.Wait(t, rp, cluster.Rendered(commit))
		}
		if struck != nil && !struck.Load() {
			t.Fatalf("round %d met no fault", round)
		}
		samples = append(samples, measure(t, controller))
	}
	for _, rp := range all {
		s.wantHistory(rp.Name, upTo(s.version)...)
	}
	t.Logf("%d runs published and %d failed\nat first: %+v", runs(t, controller, "published"), runs(t, controller, "failed"), first)
	wantSteadyMemory(t, samples)

	// Idle connections close after some seconds. The margins are well below one for each run.
	cluster.Eventually(t, func() error {
		now := measure(t, controller)
		if now.Goroutines > first.Goroutines+8 || now.Descriptors > first.Descriptors+8 || now.Workers > 3 || now.CacheKiB > cacheKiB {
			return fmt.Errorf("the controller holds %+v", now)
		}
		t.Logf("at rest: %+v", now)
		return nil
	})
}

// wantSteadyMemory compares the last third of the samples with the second. The first is for warming up.
func wantSteadyMemory(t *testing.T, samples []usage) {
	t.Helper()
	third := len(samples) / 3
	for _, m := range []struct {
		name      string
		of        func(usage) int
		marginKiB int
	}{
		{"live heap", func(u usage) int { return u.HeapKiB }, 4 << 10},
		{"resident memory", func(u usage) int { return u.ResidentKiB }, 24 << 10},
		// A worker's cache of parsed files is bounded, but is still filling after 1,000 runs.
		{"largest worker", func(u usage) int { return u.LargestWorkerKiB }, 32 << 10},
	} {
		var values []int
		for _, sample := range samples {
			values = append(values, m.of(sample))
		}
		early, late := median(values[third:2*third]), median(values[2*third:])
		t.Logf("%s: %d KiB, then %d KiB", m.name, early, late)
		if late > early+m.marginKiB {
			t.Errorf("%s keeps growing: %v", m.name, values)
		}
	}
}

func median(values []int) int { return slices.Sorted(slices.Values(values))[len(values)/2] }
