package controllers

import (
	"context"
	"errors"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

var errSuperseded = errors.New("the plan was changed or deleted")

// A cancellable reconciler has its context cancelled when the plan's spec changes or the plan is deleted.
type cancellable struct {
	inner reconcile.Reconciler

	mu     sync.Mutex
	active map[types.NamespacedName]context.CancelCauseFunc
}

func newCancellable(inner reconcile.Reconciler) *cancellable {
	return &cancellable{inner: inner, active: map[types.NamespacedName]context.CancelCauseFunc{}}
}

// Reconcile can be cancelled from before the plan is read, so it misses no later change.
func (c *cancellable) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	c.mu.Lock()
	c.active[req.NamespacedName] = cancel
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.active, req.NamespacedName)
	}()
	result, err := c.inner.Reconcile(ctx, req)
	if superseded(ctx) {
		return ctrl.Result{}, nil
	}
	return result, err
}

// planEvents passes the events that ask for a run. It cancels as a predicate, because
// that is called before the plan is queued: a run always follows a cancelled one.
func (c *cancellable) planEvents() predicate.Funcs {
	return predicate.Funcs{
		UpdateFunc: func(e event.UpdateEvent) bool {
			if specChanged(e) {
				c.cancel(e.ObjectNew)
			}
			return asksForRun(e)
		},
		DeleteFunc: func(e event.DeleteEvent) bool {
			c.cancel(e.Object)
			return true
		},
	}
}

func (c *cancellable) cancel(plan client.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel := c.active[client.ObjectKeyFromObject(plan)]; cancel != nil {
		cancel(errSuperseded)
	}
}

// specChanged is also true for the deletion of a plan that has a finalizer, which
// raises its generation. The UID differs when a watch has missed a deletion.
func specChanged(e event.UpdateEvent) bool {
	return e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() || e.ObjectOld.GetUID() != e.ObjectNew.GetUID()
}

func superseded(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errSuperseded) }

// interrupted means that a run's failure is not the plan's: the plan has changed, or the controller is stopping.
func interrupted(ctx context.Context) bool { return ctx.Err() != nil }
