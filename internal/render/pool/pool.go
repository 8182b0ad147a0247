// Package pool runs builds in persistent worker processes. kustomize has global
// state, takes no context and can crash or exhaust memory, and only a process
// boundary contains all of that.
package pool

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"renderplan.dev/renderplan/internal/render"
)

const (
	// idleLife is how long an unused worker keeps its memory.
	idleLife = 30 * time.Second
	// patience is how long a run waits behind other runs before it gets a worker beyond the pool's size.
	patience = 2 * time.Second
)

// A Pool shares workers between runs.
type Pool struct {
	// slots admits builds first come, first served. A run asks for one slot per
	// build, so runs take turns whatever their sizes.
	slots    chan struct{}
	restarts atomic.Int64

	mu     sync.Mutex
	idle   []*process
	closed bool
}

// New returns a pool of the given size. Workers start when they are needed.
func New(size int) *Pool { return &Pool{slots: make(chan struct{}, size)} }

// Size is the number of builds that one run may have under way.
func (p *Pool) Size() int { return cap(p.slots) }

// Restarts counts the workers that died, were killed or could build nothing more.
func (p *Pool) Restarts() int { return int(p.restarts.Load()) }

// Prestart has a worker get ready while the caller fetches, unless there is one.
func (p *Pool) Prestart() {
	if len(p.slots) > 0 {
		return
	}
	if worker, err := p.take(); err == nil {
		p.put(worker)
	}
}

// Close stops the idle workers. A busy one stops with its build's context.
func (p *Pool) Close() {
	p.mu.Lock()
	idle := p.idle
	p.idle, p.closed = nil, true
	p.mu.Unlock()
	for _, worker := range idle {
		worker.retire.Stop()
		worker.stop()
	}
}

// A Lane is one run's access to the pool.
type Lane struct {
	pool *Pool
	// spare lets the run go on while slow builds of other runs hold every slot.
	spare   chan struct{}
	starved atomic.Bool
}

// Lane returns a lane for a new run.
func (p *Pool) Lane() *Lane { return &Lane{pool: p, spare: make(chan struct{}, 1)} }

// Build waits for a worker and has it build the job from files.
func (l *Lane) Build(ctx context.Context, job render.Job, files Files) (render.Result, error) {
	slot, err := l.enter(ctx)
	if err != nil {
		return render.Result{}, err
	}
	defer func() { <-slot }()
	result, err := l.pool.attempt(ctx, l.pool.take, job, files)
	if errors.Is(err, errKilled) || err == nil && result.NeedsFresh {
		result, err = l.pool.attempt(ctx, start, job, files)
	}
	if err != nil {
		return render.Result{}, err
	}
	return result.Result, result.Err.fromWire(job.Dir)
}

func (l *Lane) enter(ctx context.Context) (chan struct{}, error) {
	timer := time.NewTimer(patience)
	defer timer.Stop()
	for {
		var spare chan struct{}
		if l.starved.Load() {
			spare = l.spare
		}
		select {
		case l.pool.slots <- struct{}{}:
			l.starved.Store(false)
			return l.pool.slots, nil
		case spare <- struct{}{}:
			return spare, nil
		case <-timer.C:
			l.starved.Store(true)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (p *Pool) attempt(ctx context.Context, get func() (*process, error), job render.Job, files Files) (*done, error) {
	worker, err := get()
	if err != nil {
		return nil, err
	}
	result, err := worker.run(ctx, job, files)
	switch {
	case err != nil:
		p.restarts.Add(1)
	case result.Spent:
		p.restarts.Add(1)
		worker.stop()
	default:
		p.put(worker)
	}
	return result, err
}

func (p *Pool) take() (*process, error) {
	p.mu.Lock()
	if len(p.idle) == 0 {
		p.mu.Unlock()
		return start()
	}
	defer p.mu.Unlock()
	worker := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	worker.retire.Stop()
	return worker, nil
}

func (p *Pool) put(worker *process) {
	p.mu.Lock()
	keep := !p.closed && len(p.idle) <= p.Size()
	if keep {
		p.idle = append(p.idle, worker)
		worker.retire = time.AfterFunc(idleLife, func() { p.expire(worker) })
	}
	p.mu.Unlock()
	if !keep {
		worker.stop()
	}
}

func (p *Pool) expire(worker *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(p.idle, worker); i >= 0 {
		p.idle = slices.Delete(p.idle, i, i+1)
		worker.stop()
	}
}
