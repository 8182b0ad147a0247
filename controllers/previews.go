package controllers

import (
	"context"
	"sync"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/jitter"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/engine"
	"renderplan.dev/renderplan/internal/plan"
	"renderplan.dev/renderplan/internal/publish/preview"
)

// previewRetry is the longest wait after a pass that could not even list the source.
const previewRetry = 30 * time.Second

// A previewer reports on the pull requests of plans' sources. It has a queue of
// its own and writes no status, so that no publication waits for it.
type previewer struct {
	runs      *reconciler
	engine    *engine.Previewer
	scheduler *scheduler

	mu    sync.Mutex
	plans map[types.NamespacedName]*previewState
}

// previewState is what one plan's passes leave to the next.
type previewState struct {
	uid     types.UID
	tracker preview.Tracker
	// requested and forced are the annotations that were last acted on.
	requested, forced string
	failure           string
}

// Reconcile makes one pass over a plan's open pull requests. A failure is reported as an event.
func (p *previewer) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	rp := &v1alpha1.RenderPlan{}
	err := p.runs.client.Get(ctx, req.NamespacedName, rp)
	if client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	// A plan that is gone has left rp empty.
	if rp.Spec.Source.PullRequests == nil || rp.Spec.Suspend || !rp.DeletionTimestamp.IsZero() {
		p.forget(req.NamespacedName)
		return ctrl.Result{}, nil
	}

	state := p.stateOf(req.NamespacedName, rp)
	requested := rp.Annotations[meta.ReconcileRequestAnnotation]
	outcome, err := p.preview(ctx, rp, state, requested != state.requested)
	if interrupted(ctx) {
		p.forget(req.NamespacedName) // The tracker has taken the interruption for failures.
		return ctrl.Result{}, nil
	}
	p.runs.metrics.observePreviews(rp, outcome, err)
	p.announce(ctx, rp, state, err)

	next := jitter.JitteredIntervalDuration(rp.GetRequeueAfter())
	if !outcome.Due.IsZero() {
		next, state.requested = min(next, max(time.Until(outcome.Due), time.Second)), requested
	} else if fault.ReasonOf(err).Recovery() == fault.Retry {
		next = min(next, previewRetry)
	}
	return ctrl.Result{RequeueAfter: next}, nil
}

func (p *previewer) preview(ctx context.Context, rp *v1alpha1.RenderPlan, state *previewState, requested bool) (_ preview.Outcome, err error) {
	defer fault.Recover(&err)
	ticket := p.scheduler.enter(rp.Namespace, hostsOf(&rp.Spec))
	defer ticket.leave()
	if err := ticket.wait(ctx); err != nil {
		return preview.Outcome{}, err
	}
	resolved, err := plan.ForPreviews(ctx, rp, inputs{p.runs.live, rp.Namespace})
	if err != nil {
		return preview.Outcome{}, err
	}
	return p.engine.Update(ctx, resolved, engine.Run{Approve: rp.Annotations[v1alpha1.ApproveAnnotation]}, &state.tracker, requested)
}

// stateOf starts afresh for a new plan of the same name, and after a forced run.
func (p *previewer) stateOf(name types.NamespacedName, rp *v1alpha1.RenderPlan) *previewState {
	p.mu.Lock()
	defer p.mu.Unlock()
	forced := rp.Annotations[meta.ForceRequestAnnotation]
	if state := p.plans[name]; state == nil || state.uid != rp.UID || state.forced != forced {
		p.plans[name] = &previewState{uid: rp.UID, forced: forced}
	}
	return p.plans[name]
}

func (p *previewer) forget(name types.NamespacedName) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.plans, name)
	p.runs.metrics.previewsReady.DeleteLabelValues(name.Namespace, name.Name)
}

// announce is silent about a pass that ends as the last one did.
func (p *previewer) announce(ctx context.Context, rp *v1alpha1.RenderPlan, state *previewState, err error) {
	last := state.failure
	if state.failure = ""; err != nil {
		state.failure = failureMessage(err)
	}
	switch {
	case state.failure == last:
	case err != nil:
		p.runs.emit(ctx, rp, notice{corev1.EventTypeWarning, reasonPreviewFailed, state.failure}, engine.Report{})
	default:
		p.runs.emit(ctx, rp, notice{corev1.EventTypeNormal, reasonPreviewRecovered, "The previews of all pull requests are up to date"}, engine.Report{})
	}
}
