package argocd

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/sensitive"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/argocd/appset"
)

// A cluster Secret is passed between builds as an object of this kind, which has none of its credentials.
const (
	clusterGroup = "argocd.renderplan.dev"
	clusterKind  = "Cluster"
)

// noteClusters reports the cluster Secrets among the step's objects, and those that only the cluster can read.
func (a *application) noteClusters() {
	for _, o := range a.out.Objects {
		id := o.ID()
		id.Namespace = cmp.Or(id.Namespace, a.out.Namespace)
		isCluster := func(keys ...string) bool {
			return o.Root.Get(keys...).Text("metadata", "labels", appset.SecretTypeLabel) == "cluster"
		}
		// A SealedSecret and an ExternalSecret have templates of their Secrets.
		readable := id.IsSecret() && !sensitive.Encrypted(o.Root)
		registersCluster := id.IsSecret() && isCluster() || isCluster("spec", "template") || isCluster("spec", "target", "template")
		switch {
		case !registersCluster:
		case a.target.Namespace != "" && a.target.Namespace != id.Namespace, a.Skips(a.out.Namespace, o):
		case readable:
			a.out.Unpublished = append(a.out.Unpublished, clusterOf(id, o.Root))
		case !slices.ContainsFunc(a.target.Clusters, func(c v1alpha1.ArgoCDCluster) bool { return c.Name == id.Name }):
			a.out.Unfollowed = append(a.out.Unfollowed, follow.Unfollowed{ID: id,
				Reason: "it registers a cluster that the generators cannot see: list the cluster in argocd.clusters, and skip this object if its name differs"})
		}
	}
}

func clusterOf(id manifest.ID, secret *yamltext.Node) *manifest.Object {
	object := func(pairs ...string) *yamltext.Node {
		n := &yamltext.Node{Kind: yamltext.Map}
		for pair := range slices.Chunk(pairs, 2) {
			n.Set(pair[0], yamltext.NewString(pair[1]))
		}
		return n
	}
	value := func(key string) string {
		decoded, _ := base64.StdEncoding.DecodeString(secret.Text("data", key))
		return cmp.Or(secret.Text("stringData", key), string(decoded))
	}
	cluster := object("name", value("name"), "server", value("server"), "project", value("project"))
	for _, key := range []string{"labels", "annotations"} {
		cluster.Set(key, object())
		for _, f := range cmp.Or(secret.Get("metadata", key), object()).Fields {
			// kubectl's annotation is a copy of the whole Secret.
			if f.Key.Value != corev1.LastAppliedConfigAnnotation {
				cluster.Get(key).Set(f.Key.Value, yamltext.NewString(f.Value.Value))
			}
		}
	}
	root := object("apiVersion", clusterGroup+"/v1", "kind", clusterKind)
	root.Set("metadata", object("name", id.Name, "namespace", id.Namespace))
	root.Set("spec", cluster)
	return &manifest.Object{Root: root}
}

// clusters returns the plan's clusters, and those of the tree's Secrets that have other names.
func (s *step) clusters() ([]appset.Cluster, error) {
	var all []appset.Cluster
	for _, c := range s.target.Clusters {
		all = append(all, appset.Cluster{Name: c.Name, Server: c.Server, Project: c.Project, Labels: c.Labels, Annotations: c.Annotations})
	}
	found, err := s.Lookup(follow.Query{Group: clusterGroup, Kind: clusterKind})
	if err != nil {
		return nil, err
	}
	for _, o := range found {
		var c appset.Cluster
		if err := json.Unmarshal(cmp.Or(o.Root.Get("spec"), &yamltext.Node{}).JSON(), &c); err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(all, func(known appset.Cluster) bool { return known.Name == c.Name }) {
			all = append(all, c)
		}
	}
	return all, nil
}

// destination returns the plan's entry for the cluster that the Application syncs to, if it has one.
func (a *application) destination() v1alpha1.ArgoCDCluster {
	to := a.spec.Destination
	for _, c := range a.target.Clusters {
		if c.Name == to.Name || strings.TrimSuffix(c.Server, "/") == strings.TrimSuffix(to.Server, "/") {
			return c
		}
	}
	return v1alpha1.ArgoCDCluster{Server: to.Server}
}

// inOtherCluster reports whether the Application is known to sync to another cluster than the one that Argo CD runs in.
func (a *application) inOtherCluster() (bool, error) {
	to := a.destination()
	if name := a.spec.Destination.Name; to.Server == "" && name != "" {
		clusters, err := a.clusters()
		if err != nil {
			return false, err
		}
		if at := slices.IndexFunc(clusters, func(c appset.Cluster) bool { return c.Name == name }); at >= 0 {
			to.Server = clusters[at].Server
		}
	}
	return !to.InCluster && to.Server != "" && strings.TrimSuffix(to.Server, "/") != appset.LocalServer, nil
}
