package appset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// A Cluster is what a cluster's Secret says of it, without its credentials.
type Cluster struct {
	Name, Server, Project string
	Labels, Annotations   map[string]string
}

// The cluster that Argo CD runs in needs no Secret.
const (
	localName   = "in-cluster"
	LocalServer = "https://kubernetes.default.svc"
)

// SecretTypeLabel has the value "cluster" on a Secret that registers one.
const SecretTypeLabel = "argocd.argoproj.io/secret-type"

func (e expansion) clusters(g generator) ([]object, error) {
	selector, err := metav1.LabelSelectorAsSelector(&g.Selector)
	if err != nil {
		return nil, fmt.Errorf("selector: %w", err)
	}
	clusters, err := e.Clusters()
	if err != nil {
		return nil, err
	}
	var all []object
	addLocal := selector.Empty()
	for _, c := range slices.SortedFunc(slices.Values(clusters), func(a, b Cluster) int { return cmp.Compare(a.Name, b.Name) }) {
		// The maps are copied, since a merge writes into them.
		c.Labels, c.Annotations = labels.Merge(c.Labels, labels.Set{SecretTypeLabel: "cluster"}), maps.Clone(c.Annotations)
		if selector.Matches(labels.Set(c.Labels)) {
			all = append(all, e.clusterParams(c))
			addLocal = addLocal && c.Server != LocalServer
		}
	}
	if addLocal {
		all = append(all, object{"name": localName, "nameNormalized": localName, "server": LocalServer, "project": ""})
	}
	for _, params := range all {
		if err := e.addValues(params, g.Values); err != nil {
			return nil, err
		}
	}
	if g.FlatList {
		return []object{{"clusters": all}}, nil
	}
	return all, nil
}

func (e expansion) clusterParams(c Cluster) object {
	metadata := object{"labels": c.Labels}
	if len(c.Annotations) > 0 {
		metadata["annotations"] = c.Annotations
	}
	params := object{"name": c.Name, "nameNormalized": normalize(c.Name), "server": c.Server, "project": c.Project, "metadata": metadata}
	if e.goTemplate {
		return params
	}
	return flatten(params)
}
