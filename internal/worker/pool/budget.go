package pool

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// minAllowance is enough for most builds.
const minAllowance = 192 << 20

// A Budget is the memory that the workers of one or more pools share. Each worker reserves an
// allowance before it starts, and ends itself if it passes it. Nothing tells beforehand what a
// build will need, so a build starts with a small allowance and is repeated with larger ones.
type Budget struct {
	first, most int64 // allowances
	free        *semaphore.Weighted
	waiting     atomic.Int64

	mu      sync.Mutex
	pools   []*Pool
	workers map[*process]struct{}
}

// NewBudget returns a budget of total bytes, in which that many workers fit with two to spare. None may have more than perWorker.
func NewBudget(total, perWorker int64, workers int) *Budget {
	most := min(total, perWorker)
	first := min(most, max(total/int64(workers+2), minAllowance))
	return &Budget{first: first, most: most, free: semaphore.NewWeighted(total), workers: map[*process]struct{}{}}
}

// larger returns the allowance to try next.
func (b *Budget) larger(allowance int64) int64 { return allowance + min(allowance, b.most-allowance) }

// start waits for the allowance, first come, first served, and starts a worker with it.
func (b *Budget) start(ctx context.Context, allowance int64) (*process, error) {
	if !b.free.TryAcquire(allowance) {
		if err := b.wait(ctx, allowance); err != nil {
			return nil, err
		}
	}
	return b.startReserved(allowance)
}

func (b *Budget) startReserved(allowance int64) (*process, error) {
	proc, err := start(allowance)
	if err != nil {
		b.free.Release(allowance)
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.workers[proc] = struct{}{}
	proc.stopped = func() {
		b.free.Release(allowance)
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.workers, proc)
	}
	return proc, nil
}

func (b *Budget) wait(ctx context.Context, allowance int64) error {
	// From here on no pool keeps a worker idle.
	b.waiting.Add(1)
	defer b.waiting.Add(-1)
	acquired := make(chan error, 1)
	go func() { acquired <- b.free.Acquire(ctx, allowance) }()
	for ticks := time.Tick(patience); ; {
		b.reclaim()
		select {
		case err := <-acquired:
			if err != nil {
				return context.Cause(ctx)
			}
			return nil
		case <-ticks:
		}
	}
}

// reclaim stops the workers that are idle, and those that wait for a slow remote.
func (b *Budget) reclaim() {
	b.mu.Lock()
	pools, workers := b.pools, slices.Collect(maps.Keys(b.workers))
	b.mu.Unlock()
	for _, p := range pools {
		p.stopIdle()
	}
	for _, proc := range workers {
		proc.evictIfStalled()
	}
}
