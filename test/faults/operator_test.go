//go:build linux

package faults

import (
	"context"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/test/cluster"
)

// A shard keeps one test's controllers to that test's plans.
type shard string

func newShard(t *testing.T) shard {
	t.Helper()
	needCluster(t)
	return shard(uniqueName())
}

func (sh shard) options(args ...string) cluster.ControllerOptions {
	return cluster.ControllerOptions{Args: append([]string{
		"--watch-label-selector=shard=" + string(sh), "--min-retry-delay=200ms", "--max-retry-delay=1s", "--workers=2",
	}, args...)}
}

func (sh shard) start(t *testing.T, args ...string) *cluster.Controller {
	t.Helper()
	return shared.Controller(t, sh.options(args...))
}

// create puts an object in the scene's namespace until the test ends.
func (s *scene) create(object client.Object) {
	s.t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}
	must(s.t, client.IgnoreAlreadyExists(shared.Client.Create(s.t.Context(), namespace)))
	object.SetNamespace(s.namespace)
	must(s.t, shared.Client.Create(s.t.Context(), object))
	s.t.Cleanup(func() { must(s.t, shared.Client.Delete(context.Background(), object)) })
}

// apply gives a shard a plan.
func (s *scene) apply(sh shard, name string, options ...option) *v1alpha1.RenderPlan {
	s.t.Helper()
	rp := s.plan(name, options...)
	rp.Labels = map[string]string{"shard": string(sh)}
	s.create(rp)
	return rp
}

// shop is the name of the plan in tests that have only one.
const shop = "shop"

// settle brings a new plan to Ready at a first version, beside someone else's files.
func (s *scene) settle(sh shard, options ...option) *v1alpha1.RenderPlan {
	s.t.Helper()
	commit := s.advance()
	s.intrude(shop)
	rp := s.apply(sh, shop, options...)
	s.wantRendered(rp, commit)
	return rp
}

// announce starts a run as a webhook does. Tests use it for news of a commit, never to help a recovery.
func (s *scene) announce(rp *v1alpha1.RenderPlan) {
	s.t.Helper()
	must(s.t, shared.Annotate(s.t.Context(), rp, meta.ReconcileRequestAnnotation, uniqueName()))
}

// wantRendered waits until the plan is Ready at a source commit, and checks that its status is true.
func (s *scene) wantRendered(rp *v1alpha1.RenderPlan, commit string) {
	s.t.Helper()
	shared.Wait(s.t, rp, cluster.Rendered(commit))
	if !s.holds(rp.Name, s.versions[commit]) {
		s.t.Fatalf("%s is Ready, but the branch does not hold version %d", rp.Name, s.versions[commit])
	}
	if rp.Spec.Output.OCI == nil {
		return
	}
	if tagged := s.registry.tagged(); len(tagged) == 0 || s.versionOf(revisionOf(tagged[len(tagged)-1])) != s.versions[commit] {
		s.t.Fatalf("%s is Ready, but the registry does not hold version %d", rp.Name, s.versions[commit])
	}
}

// wantFailure waits until the plan has failed for the reason, with a message that has all the phrases.
func (s *scene) wantFailure(rp *v1alpha1.RenderPlan, reason fault.Reason, phrases ...string) {
	s.t.Helper()
	shared.Wait(s.t, rp, func(rp *v1alpha1.RenderPlan) bool {
		found := cluster.Failed(reason)(rp)
		for _, phrase := range phrases {
			found = found && strings.Contains(message(rp), phrase)
		}
		return found
	})
	s.t.Logf("%s: %s", reason, message(rp))
}

func message(rp *v1alpha1.RenderPlan) string {
	return apimeta.FindStatusCondition(rp.Status.Conditions, meta.ReadyCondition).Message
}

// runs counts the runs that a controller has ended with any of the results.
func runs(t *testing.T, c *cluster.Controller, results ...string) (total int) {
	t.Helper()
	metrics := c.Metrics(t)
	for _, result := range results {
		total += int(metrics[`renderplan_runs_total{result="`+result+`"}`])
	}
	return total
}

var anyResult = []string{"published", "unchanged", "idle", "failed"}
