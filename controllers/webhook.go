package controllers

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/controllers/webhook"
)

const subscriptionIndex = "subscription"

// receiveWebhooks serves webhooks on every replica and for the plans of every
// shard, so that one Service can stand before them all.
func (r *reconciler) receiveWebhooks(ctx context.Context, mgr ctrl.Manager, address string, namespaces map[string]cache.Config) error {
	if address == off || address == "" {
		return nil
	}
	plans, err := r.unshardedCache(mgr, namespaces)
	if err != nil {
		return err
	}
	err = plans.IndexField(ctx, &v1alpha1.RenderPlan{}, subscriptionIndex, func(object client.Object) []string {
		return webhook.Keys(object.(*v1alpha1.RenderPlan))
	})
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("--webhook-bind-address: %w", err)
	}
	receiver := webhook.NewReceiver(subscribers{plans, r.live, r.client}, mgr.GetLogger().WithName("webhook"))
	return mgr.Add(webhookServer{receiver, listener})
}

func (r *reconciler) unshardedCache(mgr ctrl.Manager, namespaces map[string]cache.Config) (cache.Cache, error) {
	if r.shard.Empty() {
		return mgr.GetCache(), nil
	}
	plans, err := cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
		DefaultNamespaces: namespaces, DefaultTransform: trimForCache,
	})
	if err != nil {
		return nil, err
	}
	return plans, mgr.Add(earlyCache{plans})
}

// earlyCache has the manager fill a cache before it starts anything that reads it.
type earlyCache struct{ cache.Cache }

func (c earlyCache) GetCache() cache.Cache { return c.Cache }

type webhookServer struct {
	receiver *webhook.Receiver
	listener net.Listener
}

func (s webhookServer) Start(ctx context.Context) error { return s.receiver.Serve(ctx, s.listener) }

func (webhookServer) NeedLeaderElection() bool { return false }

// subscribers implements webhook.Plans.
type subscribers struct {
	cached, live client.Reader
	writer       client.Writer
}

func (s subscribers) Subscribed(ctx context.Context, key string) ([]v1alpha1.RenderPlan, error) {
	var plans v1alpha1.RenderPlanList
	err := s.cached.List(ctx, &plans, client.MatchingFields{subscriptionIndex: key}, client.UnsafeDisableDeepCopy)
	return plans.Items, err
}

func (s subscribers) Secret(ctx context.Context, name types.NamespacedName) (map[string][]byte, error) {
	data, _, err := inputs{s.live, name.Namespace}.Secret(ctx, name.Name)
	return data, err
}

// Request goes through the API server, since another process may be the one that runs the plan.
func (s subscribers) Request(ctx context.Context, plan types.NamespacedName) error {
	rp := &v1alpha1.RenderPlan{ObjectMeta: metav1.ObjectMeta{Namespace: plan.Namespace, Name: plan.Name}}
	patch := client.MergeFrom(rp.DeepCopy())
	rp.Annotations = map[string]string{meta.ReconcileRequestAnnotation: time.Now().UTC().Format(time.RFC3339Nano)}
	return client.IgnoreNotFound(s.writer.Patch(ctx, rp, patch))
}
