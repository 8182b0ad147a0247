package e2e

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/test/cluster"
	"renderplan.dev/renderplan/test/gittest"
)

// pruningPlan is a Ready plan with deletionPolicy Delete, on a server that asks for a password.
func pruningPlan(t team) (*gittest.Server, *gittest.Repo, *v1alpha1.RenderPlan) {
	t.Helper()
	server, repo := t.shopRepo()
	server.RequireAuth("bot", "password")
	rp := t.plan(repo.URL, func(rp *v1alpha1.RenderPlan) {
		rp.Spec.DeletionPolicy = v1alpha1.DeletionPolicyDelete
		rp.Spec.Source.SecretRef = t.secret("git", map[string][]byte{"username": []byte("bot"), "password": []byte("password")})
	})
	t.wait(rp, cluster.Ready)
	t.equal("finalizers", []string{"renderplan.dev/finalizer"}, rp.Finalizers)
	return server, repo, rp
}

func (t team) delete(rp *v1alpha1.RenderPlan) {
	t.Helper()
	t.must(t.cluster.Client.Delete(t.Context(), rp))
	t.awaitGone(rp)
}

func (t team) awaitGone(rp *v1alpha1.RenderPlan) {
	t.Helper()
	cluster.Eventually(t, func() error {
		var live v1alpha1.RenderPlan
		if err := t.cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(rp), &live); !apierrors.IsNotFound(err) {
			return fmt.Errorf("the plan is still there: %s", readyMessage(&live))
		}
		return nil
	})
}

func deleteOrphan(t team) {
	_, repo, rp := pruningPlan(t)
	t.edit(rp, func() { rp.Spec.DeletionPolicy = v1alpha1.DeletionPolicyOrphan })
	t.wait(rp, cluster.Ready)
	t.equal("finalizers", []string(nil), rp.Finalizers)
	t.delete(rp)
	t.equal("the branch", rp.Status.Output.Commit, repo.Tip("rendered"))
}

func deleteFiles(t team) {
	_, repo, rp := pruningPlan(t)
	theirs := map[string]string{"prod/README.md": "Somebody else's.\n"}
	repo.Commit(t, "rendered", "Explain", theirs)
	t.delete(rp)
	t.equal("the branch's files", theirs, repo.Files(t, "rendered"))
	t.contains(t.events("Published", "Removed"), repo.Tip("rendered"))
}

func deleteSuspended(t team) {
	_, repo, rp := pruningPlan(t)
	t.edit(rp, func() { rp.Spec.Suspend = true })
	t.delete(rp)
	t.equal("the branch", rp.Status.Output.Commit, repo.Tip("rendered"))
}

func deleteWithoutSecret(t team) {
	_, repo, rp := pruningPlan(t)
	t.must(t.cluster.Client.Delete(t.Context(), &corev1.Secret{ObjectMeta: t.meta("git")}))
	t.wait(rp, cluster.Failed(fault.InvalidReference))
	t.delete(rp)
	t.equal("the branch", rp.Status.Output.Commit, repo.Tip("rendered"))
	t.events("Published", "InvalidReference", "Orphaned")
}

func deleteRefused(t team) {
	server, repo, rp := pruningPlan(t)
	server.RequireAuth("bot", "a new password")
	t.must(t.cluster.Client.Delete(t.Context(), rp))
	t.wait(rp, cluster.Failed(fault.AuthenticationFailed))
	t.contains(readyMessage(rp), "set deletionPolicy to Orphan")

	t.edit(rp, func() { rp.Spec.DeletionPolicy = v1alpha1.DeletionPolicyOrphan })
	t.awaitGone(rp)
	t.equal("the branch", rp.Status.Output.Commit, repo.Tip("rendered"))
}
