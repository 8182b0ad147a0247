package webhook

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"renderplan.dev/renderplan/api/v1alpha1"
)

// hostOf is the key of a repository's host. No repository has it as its own.
func hostOf(repository string) string {
	host, _, _ := strings.Cut(repository, "/")
	return "host " + host
}

// Keys returns the keys under which Plans.Subscribed must find a plan: its repository's and its host's.
func Keys(rp *v1alpha1.RenderPlan) []string {
	if key := Subscription(rp); key != "" {
		return []string{key, hostOf(key)}
	}
	return nil
}

// maxNeighbours bounds the Secrets that a request can have read by naming only a host.
const maxNeighbours = 32

// fromGroup reports whether d has the token of a plan on the same host. A group's webhook also reports
// repositories that no plan follows, and GitLab disables one that is refused four times in a row.
func (r *Receiver) fromGroup(ctx context.Context, d delivery) bool {
	// shared is the length of the beginning that a Secret's closest plan has in common with the delivery's repository.
	shared := map[types.NamespacedName]int{}
	var secrets []types.NamespacedName
	for _, key := range d.repositories {
		plans, err := r.plans.Subscribed(ctx, hostOf(key))
		if err != nil {
			r.log.Error(err, "cannot list plans")
		}
		for i := range plans {
			secret, own, n := secretOf(&plans[i]), Subscription(&plans[i]), 0
			for n < min(len(key), len(own)) && key[n] == own[n] {
				n++
			}
			if _, known := shared[secret]; !known {
				secrets = append(secrets, secret)
			}
			shared[secret] = max(shared[secret], n)
		}
	}
	slices.SortStableFunc(secrets, func(a, b types.NamespacedName) int { return cmp.Compare(shared[b], shared[a]) })
	return slices.ContainsFunc(secrets[:min(len(secrets), maxNeighbours)], func(secret types.NamespacedName) bool { return r.proves(ctx, secret, d) })
}

func secretOf(rp *v1alpha1.RenderPlan) types.NamespacedName {
	return types.NamespacedName{Namespace: rp.Namespace, Name: rp.Spec.Source.Webhook.SecretRef.Name}
}
