package cluster

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
)

// Poll repeats try until it returns nil. If that does not happen, the error holds try's last.
func Poll(ctx context.Context, try func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		err := try()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case time.Now().After(deadline):
			return fmt.Errorf("still after %s: %w", patience, err)
		}
	}
}

// Eventually is Poll for a test.
func Eventually(t testing.TB, try func() error) {
	t.Helper()
	must(t, Poll(t.Context(), try))
}

// A State is something to wait for.
type State func(*v1alpha1.RenderPlan) bool

// Ready is a plan whose current spec has been published, and that is not running.
func Ready(rp *v1alpha1.RenderPlan) bool {
	return rp.Status.ObservedGeneration == rp.Generation &&
		apimeta.IsStatusConditionTrue(rp.Status.Conditions, meta.ReadyCondition) &&
		apimeta.FindStatusCondition(rp.Status.Conditions, meta.ReconcilingCondition) == nil
}

// Rendered is a Ready plan whose source is commit.
func Rendered(commit string) State {
	return func(rp *v1alpha1.RenderPlan) bool {
		return Ready(rp) && strings.HasSuffix(rp.Status.SourceRevision, ":"+commit)
	}
}

// Failed is a plan whose current spec has failed for the reason.
func Failed(reason fault.Reason) State {
	return func(rp *v1alpha1.RenderPlan) bool {
		ready := apimeta.FindStatusCondition(rp.Status.Conditions, meta.ReadyCondition)
		return rp.Status.ObservedGeneration == rp.Generation &&
			ready != nil && ready.Status == metav1.ConditionFalse && ready.Reason == string(reason)
	}
}

// Await reads the plan into rp until it is in the state.
func (c *Cluster) Await(ctx context.Context, rp *v1alpha1.RenderPlan, state State) error {
	return Poll(ctx, func() error {
		var live v1alpha1.RenderPlan
		if err := c.Client.Get(ctx, client.ObjectKeyFromObject(rp), &live); err != nil {
			return err
		}
		if *rp = live; state(rp) {
			return nil
		}
		status, _ := yaml.Marshal(rp.Status)
		return fmt.Errorf("generation %d of the plan %s has the status\n%s", rp.Generation, rp.Name, status)
	})
}

// Wait is Await for a test.
func (c *Cluster) Wait(t testing.TB, rp *v1alpha1.RenderPlan, state State) {
	t.Helper()
	must(t, c.Await(t.Context(), rp, state))
}

// Annotate sets an annotation on the server's copy of a plan.
func (c *Cluster) Annotate(ctx context.Context, rp *v1alpha1.RenderPlan, key, value string) error {
	patch := client.MergeFrom(rp.DeepCopy())
	metav1.SetMetaDataAnnotation(&rp.ObjectMeta, key, value)
	return c.Client.Patch(ctx, rp, patch)
}

// Request asks for a run now, and reads the plan into rp until that run has ended.
func (c *Cluster) Request(ctx context.Context, rp *v1alpha1.RenderPlan) error {
	now := time.Now().UTC().Format(time.RFC3339Nano)
	if err := c.Annotate(ctx, rp, meta.ReconcileRequestAnnotation, now); err != nil {
		return err
	}
	return c.Await(ctx, rp, func(rp *v1alpha1.RenderPlan) bool { return rp.Status.LastHandledReconcileAt == now })
}
