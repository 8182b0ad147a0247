package engine

import (
	"context"
	"math"
	"slices"
	"sync"
)

// The shares of Options.MemoryBytes, in percent. The rest is for what the Go runtime does not count.
const (
	workersShare = 60
	parentShare  = 35
	// runsShare is the part of the parent's that runs may reserve. The other part is for
	// the one run outside the budget, the caches, and garbage.
	runsShare = 15
)

const (
	// bytesPerOutputByte is what a run needs to hold, compare and describe its output.
	bytesPerOutputByte = 20
	// minReservation is the reservation of a run before its first build.
	minReservation = 1 << 20
)

func (o Options) share(percent int64) int64 {
	if o.MemoryBytes == 0 {
		return math.MaxInt64
	}
	return o.MemoryBytes / 100 * percent
}

// MemoryBytes is the budget of this process and its workers together.
func (e *Engine) MemoryBytes() int64 { return e.options.MemoryBytes }

// ParentMemory is what the Go runtime of this process should stay under, beside the workers.
func (e *Engine) ParentMemory() int64 { return e.options.share(parentShare) }

func (e *Engine) halfOfRunMemoryFree() bool {
	e.runMemory.mu.Lock()
	defer e.runMemory.mu.Unlock()
	return e.runMemory.exempt == nil && e.runMemory.free >= e.options.share(runsShare)/2
}

// A runBudget makes runs wait while the others' outputs fill the parent's memory. A run learns its
// size build by build, so all could end up waiting for each other. One run at a time is therefore
// exempt, which also lets through a run that is larger than the budget.
type runBudget struct {
	mu      sync.Mutex
	free    int64
	exempt  *reservation
	waiting []*request
}

// A reservation is one run's part of the budget.
type reservation struct {
	budget *runBudget
	bytes  int64
}

type request struct {
	reservation *reservation
	bytes       int64
	granted     chan struct{}
}

// cover waits until the reservation is enough for an output of that size. A nil reservation
// belongs to a run within another run, whose reservation has to do for both.
func (c *reservation) cover(ctx context.Context, outputBytes int64) error {
	if c == nil {
		return nil
	}
	b, q := c.budget, &request{reservation: c, bytes: minReservation + outputBytes*bytesPerOutputByte, granted: make(chan struct{})}
	b.mu.Lock()
	b.waiting = append(b.waiting, q)
	b.grant()
	b.mu.Unlock()
	select {
	case <-q.granted:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// release ends the reservation, and any request that was given up.
func (c *reservation) release() {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.free, c.bytes = b.free+c.bytes, 0
	if b.exempt == c {
		b.exempt = nil
	}
	b.waiting = slices.DeleteFunc(b.waiting, func(q *request) bool { return q.reservation == c })
	b.grant()
}

// grant serves the requests in order, but lets a small one pass a large one.
func (b *runBudget) grant() {
	b.waiting = slices.DeleteFunc(b.waiting, func(q *request) bool {
		switch more := q.bytes - q.reservation.bytes; {
		case more <= 0 || b.exempt == q.reservation:
		case more <= b.free:
			b.free, q.reservation.bytes = b.free-more, q.bytes
		case b.exempt == nil:
			b.exempt = q.reservation
		default:
			return false
		}
		close(q.granted)
		return true
	})
}
