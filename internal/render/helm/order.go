package helm

import (
	"cmp"
	"slices"

	"renderplan.dev/renderplan/internal/manifest"
)

// kindOrder is kustomize's default order, with "" for every other kind. Published files are in this order, so it must not change.
var kindOrder = []string{
	"Namespace", "ResourceQuota", "StorageClass", "CustomResourceDefinition", "ServiceAccount", "PodSecurityPolicy",
	"Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding", "ConfigMap", "Secret", "Endpoints", "Service", "LimitRange",
	"PriorityClass", "PersistentVolume", "PersistentVolumeClaim", "Deployment", "StatefulSet", "CronJob", "PodDisruptionBudget",
	"", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
}

// Sort orders objects as kustomize prints them. Those with one generateName stay in Helm's order.
func Sort(objects []*manifest.Object) {
	type key struct {
		rank        int
		kind, names string
	}
	keys := make(map[*manifest.Object]key, len(objects))
	for _, o := range objects {
		id := o.ID()
		rank := slices.Index(kindOrder, id.Kind)
		if rank < 0 {
			rank = slices.Index(kindOrder, "")
		}
		kind := cmp.Or(id.Group, "~G") + "_" + id.Version + "_" + id.Kind
		if id.Group == "" && id.Kind == "Namespace" {
			kind = "" // before a custom kind of that name
		}
		keys[o] = key{rank, kind, cmp.Or(id.Namespace, "~X") + "|" + id.Name}
	}
	slices.SortStableFunc(objects, func(x, y *manifest.Object) int {
		a, b := keys[x], keys[y]
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.kind, b.kind), cmp.Compare(a.names, b.names))
	})
}
