package controllers

import (
	"context"
	"errors"

	"github.com/fluxcd/pkg/apis/meta"
	fluxcontroller "github.com/fluxcd/pkg/runtime/controller"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/plan"
)

// referenceIndex finds plans by what they name, as "Secret/NAME" or "ConfigMap/NAME".
const referenceIndex = "references"

// maxDuePlans is how many plans can be running or waiting in a scheduler, each on a
// goroutine of controller-runtime. Any more wait in its queue, where turns are not fair.
const maxDuePlans = 2048

// watch has a plan run, and its previews updated, when it, or a Secret or ConfigMap that it names, changes.
func (r *reconciler) watch(ctx context.Context, mgr ctrl.Manager, previews *previewer, opts Options) error {
	if err := mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.RenderPlan{}, referenceIndex, references); err != nil {
		return err
	}
	changed := builder.WithPredicates(predicate.ResourceVersionChangedPredicate{})
	queue := func(name string, reconciler reconcile.Reconciler) error {
		runs := newCancellable(reconciler)
		return ctrl.NewControllerManagedBy(mgr).Named(name).
			For(&v1alpha1.RenderPlan{}, builder.WithPredicates(runs.planEvents())).
			WatchesMetadata(&corev1.Secret{}, r.plansThatName("Secret"), changed).
			WatchesMetadata(&corev1.ConfigMap{}, r.plansThatName("ConfigMap"), changed).
			WithOptions(controller.Options{MaxConcurrentReconciles: maxDuePlans, RateLimiter: fluxcontroller.GetRateLimiter(opts.retry)}).
			Complete(runs)
	}
	return errors.Join(queue("renderplan", r), queue("preview", previews))
}

// asksForRun is false for our own writes.
func asksForRun(e event.UpdateEvent) bool {
	before, after := e.ObjectOld, e.ObjectNew
	for _, key := range []string{meta.ReconcileRequestAnnotation, meta.ForceRequestAnnotation, v1alpha1.ApproveAnnotation} {
		if value := after.GetAnnotations()[key]; value != "" && value != before.GetAnnotations()[key] {
			return true
		}
	}
	return specChanged(e)
}

func references(object client.Object) (keys []string) {
	secrets, configMaps := plan.References(object.(*v1alpha1.RenderPlan))
	for _, name := range secrets {
		keys = append(keys, "Secret/"+name)
	}
	for _, name := range configMaps {
		keys = append(keys, "ConfigMap/"+name)
	}
	return keys
}

func (r *reconciler) plansThatName(kind string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []ctrl.Request {
		var plans v1alpha1.RenderPlanList
		err := r.client.List(ctx, &plans, client.InNamespace(object.GetNamespace()),
			client.MatchingFields{referenceIndex: kind + "/" + object.GetName()}, client.UnsafeDisableDeepCopy)
		if err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "cannot list the plans that name an object", "kind", kind, "name", object.GetName())
		}
		requests := make([]ctrl.Request, len(plans.Items))
		for i := range plans.Items {
			requests[i].NamespacedName = client.ObjectKeyFromObject(&plans.Items[i])
		}
		return requests
	})
}

// trimForCache keeps only the identity of a Secret or ConfigMap: `kubectl apply`
// copies a Secret's data into an annotation.
func trimForCache(object any) (any, error) {
	switch o := object.(type) {
	case *metav1.PartialObjectMetadata:
		o.ObjectMeta = metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name, UID: o.UID, ResourceVersion: o.ResourceVersion}
	case *v1alpha1.RenderPlan:
		o.ManagedFields = nil
	}
	return object, nil
}
