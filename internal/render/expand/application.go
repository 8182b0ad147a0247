package expand

import "cmp"

// ForCluster makes the kustomizations' charts render as kustomize renders them for
// a cluster with these capabilities. What is empty stays as the Options have it.
func (f *FS) ForCluster(kubeVersion string, apiVersions []string) {
	f.opts.KubeVersion, f.opts.SetNamespace = cmp.Or(kubeVersion, f.opts.KubeVersion), false
	if len(apiVersions) > 0 {
		f.opts.APIVersions = apiVersions
	}
}

// Base returns the directory to build for the kustomization in dir of a repository that is mounted
// at root. It has the limits of a remote base, and so reads nothing of the plan's own repository.
func (f *FS) Base(repository, ref, root, dir string) (_ string, err error) {
	key := [2]string{"", dir}
	if _, ok := f.resolved[key]; !ok {
		f.resolved[key], err = f.open(&checkout{root: root, entry: dir, remote: &gitURL{repo: repository, ref: ref}}, "", link{written: repository})
	}
	return f.resolved[key], err
}
