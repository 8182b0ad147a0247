package expand

import (
	"cmp"

	"renderplan.dev/renderplan/internal/base/vfs"
)

// ForCluster makes the kustomizations' charts render as kustomize renders them for
// a cluster with these capabilities. What is empty stays as the Options have it.
func (f *FS) ForCluster(kubeVersion string, apiVersions []string) {
	f.opts.KubeVersion, f.opts.SetNamespace = cmp.Or(kubeVersion, f.opts.KubeVersion), false
	if len(apiVersions) > 0 {
		f.opts.APIVersions = apiVersions
	}
}

// Base returns the directory to build for a kustomization in another repository.
// It has the limits of a remote base, and so reads nothing of the plan's own.
func (f *FS) Base(repository, ref, dir string) (string, error) {
	key := [2]string{"", repository}
	if _, ok := f.resolved[key]; !ok {
		entry, err := f.scopeOf(vfs.Source).clone(repository, gitURL{repo: repository, ref: ref, dir: dir})
		if err != nil {
			return "", err
		}
		f.resolved[key] = join(vfs.Source, entry)
	}
	return f.resolved[key], nil
}
