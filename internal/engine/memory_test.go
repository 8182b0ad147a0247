package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
)

func TestRunsWaitForMemoryInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const large = 10 << 20
		const total = 2*large*bytesPerOutputByte + 10*minReservation
		budget := &runBudget{free: total}
		var mu sync.Mutex
		var admitted []string
		runs := map[string]*reservation{}
		ask := func(ctx context.Context, name string, size int64) {
			if runs[name] == nil {
				runs[name] = &reservation{budget: budget}
			}
			run := runs[name]
			go func() {
				if err := run.cover(ctx, size); errors.Is(err, context.Canceled) {
					name += " cancelled"
				}
				mu.Lock()
				defer mu.Unlock()
				admitted = append(admitted, name)
			}()
			synctest.Wait()
		}
		want := func(names ...string) {
			t.Helper()
			synctest.Wait()
			if !slices.Equal(admitted, names) {
				t.Errorf("admitted %q, want %q", admitted, names)
			}
			admitted = nil
		}

		ctx, cancel := context.WithCancel(t.Context())
		ask(t.Context(), "a", large)
		ask(t.Context(), "b", large)
		ask(t.Context(), "exempt", large)
		ask(ctx, "c", large)
		ask(t.Context(), "d", large)
		ask(t.Context(), "huge", 100*large)
		ask(t.Context(), "small", 1000)
		want("a", "b", "exempt", "small")

		ask(t.Context(), "exempt", 5*large)
		want("exempt")
		cancel()
		runs["c"].release()
		want("c cancelled")
		runs["a"].release()
		want("d")
		runs["exempt"].release()
		want("huge")
		for _, run := range runs {
			run.release()
		}
		if budget.free != total || budget.exempt != nil {
			t.Errorf("%d bytes are still reserved", total-budget.free)
		}
	})
}
