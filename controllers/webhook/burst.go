package webhook

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// burstTime counts from the first push, so that steady pushes cannot put a run off.
const burstTime = time.Second

// A burst collects the plans that pushes in quick succession concern, each once.
type burst struct {
	begun chan struct{}
	mu    sync.Mutex
	plans map[types.NamespacedName]bool
}

func newBurst() *burst {
	return &burst{begun: make(chan struct{}, 1), plans: map[types.NamespacedName]bool{}}
}

func (b *burst) add(plan types.NamespacedName) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.plans) == 0 {
		select {
		case b.begun <- struct{}{}:
		default:
		}
	}
	b.plans[plan] = true
}

// wait returns true when a burst is over, and false when ctx is.
func (b *burst) wait(ctx context.Context) bool {
	select {
	case <-b.begun:
	case <-ctx.Done():
		return false
	}
	select {
	case <-time.After(burstTime):
		return true
	case <-ctx.Done():
		return false
	}
}

func (b *burst) take() []types.NamespacedName {
	b.mu.Lock()
	defer b.mu.Unlock()
	plans := slices.Collect(maps.Keys(b.plans))
	clear(b.plans)
	return plans
}
