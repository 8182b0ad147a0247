package worker

import (
	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/vfs"
)

// Discover is the Kind of a job that builds nothing, and gives Result.Discovery for the whole repository.
const Discover vfs.DirKind = "discover"

// A Discovery is what a repository's files suggest for a plan.
type Discovery struct {
	Targets []v1alpha1.Target
	// URLs are those by which the manifests seem to name the repository itself, and Branch is the one that Flux syncs.
	URLs   []string
	Branch string
	// Landmarks are the kustomizations, the charts and the files with Flux's or Argo CD's objects: what a plan should reach.
	Landmarks []string
	// ClusterGenerators counts the ApplicationSets that make an Application for each registered cluster.
	ClusterGenerators int
}
