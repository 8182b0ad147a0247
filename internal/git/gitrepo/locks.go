package gitrepo

import (
	"context"
	"sync"
)

// locks are mutexes by name that obey a context, serve in order, and take no memory while free.
type locks struct {
	mu     sync.Mutex
	byName map[string]*queue
}

type queue struct {
	turn    chan struct{}
	members int
}

func (l *locks) lock(ctx context.Context, name string) (unlock func(), err error) {
	l.mu.Lock()
	q := l.byName[name]
	if q == nil {
		if l.byName == nil {
			l.byName = map[string]*queue{}
		}
		q = &queue{turn: make(chan struct{}, 1)}
		l.byName[name] = q
	}
	q.members++
	l.mu.Unlock()

	quit := func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if q.members--; q.members == 0 {
			delete(l.byName, name)
		}
	}
	select {
	case q.turn <- struct{}{}:
		return func() { <-q.turn; quit() }, nil
	case <-ctx.Done():
		quit()
		return nil, ctx.Err()
	}
}
