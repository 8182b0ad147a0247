//go:build linux

package faults

import (
	"syscall"
	"testing"

	"github.com/fluxcd/pkg/runtime/leaderelection"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/test/cluster"
)

// A handover is a leader whose push of version 2 is held, and a standby. The source is at version 3.
type handover struct {
	*scene
	shard           shard
	plan            *v1alpha1.RenderPlan
	leader, standby *cluster.Controller
	push            *gate
	newest          string
}

func newHandover(t *testing.T) handover {
	t.Helper()
	// The lease outlasts every wait, so that a busy machine ends no term.
	election := []string{"--leader-elect", "--leader-election-lease-duration=10m", "--leader-election-renew-deadline=9m", "--leader-election-retry-period=250ms"}
	h := handover{shard: newShard(t), scene: newScene(t)}
	h.leader = h.shard.start(t, election...)
	h.plan = h.settle(h.shard)
	h.standby = h.shard.start(t, election...)

	h.push = h.hold(aboutToPush)
	h.advance()
	h.announce(h.plan)
	h.push.await(t)
	h.newest = h.advance()
	if n := runs(t, h.standby, anyResult...); n > 0 {
		t.Fatalf("the standby has made %d runs", n)
	}
	return h
}

func (h handover) expireLease() {
	h.t.Helper()
	name := leaderelection.GenerateID("renderplan-controller", "shard="+string(h.shard))
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.SystemNamespace, Name: name}}
	must(h.t, shared.Client.Patch(h.t.Context(), lease, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"leaseDurationSeconds":1}}`))))
}

// finish waits for the standby's render, and only then lets the old leader's push reach Git.
func (h handover) finish() {
	h.t.Helper()
	h.wantRendered(h.plan, h.newest)
	if n := runs(h.t, h.standby, "published"); n != 1 {
		h.t.Errorf("the standby has published %d times", n)
	}
	h.push.open()
	await(h.t, "Git to answer the old leader's push", h.push.answered.Load)
	h.wantHistory(shop, 1, 3)
}

func TestLeaderHandedOverMidRun(t *testing.T) {
	t.Parallel()
	t.Run("terminated", func(t *testing.T) {
		h := newHandover(t)
		must(t, h.leader.Stop())
		h.finish()
	})
	t.Run("killed", func(t *testing.T) {
		h := newHandover(t)
		h.leader.Kill()
		h.expireLease()
		h.finish()
	})
	t.Run("frozen, and woken as if it still led", func(t *testing.T) {
		h := newHandover(t)
		wake := func() { _ = syscall.Kill(h.leader.PID, syscall.SIGCONT) }
		defer wake()
		must(t, syscall.Kill(h.leader.PID, syscall.SIGSTOP))
		h.expireLease()
		h.finish()

		wake()
		await(t, "the old leader's run to end", func() bool { return runs(t, h.leader, anyResult...) > 1 })
		must(t, h.leader.Stop())
		h.wantRendered(h.plan, h.newest)
		h.wantHistory(shop, 1, 3)
	})
}
