package discover

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/subpath"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/worker"
)

// fluxEntries takes what Flux's bootstrap or its operator has recorded. Where there is neither, it takes the places
// of the objects that no Kustomization's path leads to, and the paths that seem to be a root's.
func (r *repository) fluxEntries(found *worker.Discovery) []string {
	entries := slices.Clone(r.bootstrapped)
	var paths, likely []string
	for _, o := range r.objects {
		switch dir, from := r.synced(o); {
		case dir == "":
		case o.id.Kind != follow.Kustomization:
			// A values file may be one of several, for one cluster among others.
			if o.id.Kind != "" {
				entries = append(entries, dir)
			} else if dir != "." {
				likely = append(likely, dir)
			}
			branch, isBranch := strings.CutPrefix(o.sync().Text("ref"), "refs/heads/")
			if !isBranch {
				branch = ""
			}
			note(found, o.sync().Text("url"), branch)
		case dir != "." || from.Name == follow.BootstrapName:
			if paths = append(paths, dir); o.id.Name == follow.BootstrapName && subpath.Within(o.file, dir) {
				entries = append(entries, dir)
			}
		}
	}
	r.noteGitRepository(found, follow.BootstrapName)
	if len(entries) > 0 {
		return sorted(entries)
	}
	// Beside Kustomizations, a HelmRelease that none leads to is one that was switched off.
	selfApplied := r.selfApplied(paths)
	entries = slices.Concat(r.roots(paths, func(o object) bool { return o.id.Kind == follow.Kustomization }), likely, slices.Collect(maps.Keys(selfApplied)))
	if entries = sorted(entries); entries == nil {
		entries = r.roots(paths, func(o object) bool { return follow.ToolOf(o.id) == follow.Flux })
	}
	// So is a Kustomization outside the directory in which a repository keeps its clusters.
	if inClusters := slices.DeleteFunc(slices.Clone(entries), func(dir string) bool { return !strings.Contains("/"+dir, "/clusters/") }); len(inClusters) > 0 {
		entries = sorted(append(inClusters, likely...))
	}
	for _, entry := range entries {
		if source, ok := selfApplied[entry]; ok {
			r.noteGitRepository(found, source)
		}
	}
	// Flux reads a directory that has no kustomization recursively.
	return slices.DeleteFunc(slices.Clone(entries), func(dir string) bool {
		return slices.ContainsFunc(entries, func(above string) bool {
			return above != "." && above != dir && subpath.Within(dir, above) && !r.hasKustomization(above)
		})
	})
}

// selfApplied returns, by path, the source of each Kustomization that applies itself and whose path no other leads to.
func (r *repository) selfApplied(paths []string) map[string]string {
	sources := map[string]string{}
	for _, o := range r.objects {
		if o.id.Kind != follow.Kustomization {
			continue
		}
		dir, from := r.synced(o)
		own := slices.Index(paths, dir)
		if own < 0 || !subpath.Within(o.file, dir) || withinAny(dir, slices.Concat(paths[:own], paths[own+1:])) {
			continue
		}
		if !slices.ContainsFunc(r.owners(o.file), func(owner string) bool { return !subpath.Within(owner, dir) }) && r.reads(dir, o.file) {
			sources[dir] = from.Name
		}
	}
	return sources
}

// reads reports whether Flux's build of dir gets to a file in it.
func (r *repository) reads(dir, file string) bool {
	return !r.hasKustomization(dir) || slices.ContainsFunc(r.kustomizations, func(k kustomization) bool { return slices.Contains(k.includes, file) })
}

func (r *repository) noteGitRepository(found *worker.Discovery, name string) {
	for _, o := range r.objects {
		if o.id.Kind == "GitRepository" && o.id.Name == name {
			note(found, o.root.Text("spec", "url"), o.root.Text("spec", "ref", "branch"))
		}
	}
}

// sync returns the Flux Operator's settings, from a FluxInstance or from the values of its chart.
func (o object) sync() *yamltext.Node {
	switch o.id.Kind {
	case "FluxInstance":
		return o.root.Get("spec", "sync")
	case follow.HelmRelease:
		return o.root.Get("spec", "values", "instance", "sync")
	default:
		return o.root.Get("instance", "sync")
	}
}

// synced returns the directory of the repository that a Kustomization or the operator's settings seem to name, or "",
// and their source. The operator's artifact may be pushed from a directory above o, if the path fits only there.
func (r *repository) synced(o object) (dir string, from v1alpha1.FluxOwnSource) {
	spec, byOperator := o.root.Get("spec"), true
	switch sync := o.sync(); {
	case o.id.Kind == follow.Kustomization:
		dir, from.Kind, from.Name = spec.Text("path"), spec.Text("sourceRef", "kind"), spec.Text("sourceRef", "name")
		byOperator = from.Name == follow.BootstrapName
	case sync.Text("url") != "":
		dir, from.Kind = sync.Text("path"), cmp.Or(sync.Text("kind"), "GitRepository")
		from.Name = cmp.Or(sync.Text("name"), spec.Text("targetNamespace"), o.id.Namespace, follow.BootstrapName)
	default:
		return "", from
	}
	if dir = local(dir); r.hasDir(dir) {
		return dir, from
	}
	for top := path.Dir(o.file); byOperator && from.Kind == "OCIRepository" && top != "."; top = path.Dir(top) {
		if from.Path = top; r.hasDir(path.Join(top, dir)) {
			return path.Join(top, dir), from
		}
	}
	return "", v1alpha1.FluxOwnSource{}
}

// ownSource returns the source of an entry that a plan has to name, or the zero one. One that the tree defines is left to its URL.
func (r *repository) ownSource(entry string) v1alpha1.FluxOwnSource {
	for _, o := range r.objects {
		if o.sync() == nil && !subpath.Within(o.file, entry) {
			continue
		}
		dir, from := r.synced(o)
		needed := o.sync() != nil && dir == entry && from.Name != follow.BootstrapName && from.Kind != "Bucket" ||
			from.Path != "" && (dir == entry || subpath.Within(o.file, entry))
		if needed && !slices.ContainsFunc(r.objects, func(s object) bool { return s.id.Kind == from.Kind && s.id.Name == from.Name }) {
			return from
		}
	}
	return v1alpha1.FluxOwnSource{}
}

// addFluxTargets lets entries share a glob only if they have the same source.
func (r *repository) addFluxTargets(found *worker.Discovery, entries []string) {
	sources := map[string]v1alpha1.FluxOwnSource{}
	for _, entry := range entries {
		sources[entry] = r.ownSource(entry)
	}
	for _, entry := range entries {
		own, flux := sources[entry], &v1alpha1.FluxTarget{}
		if own.Name != "" {
			flux.OwnSources = []v1alpha1.FluxOwnSource{own}
		}
		r.addTarget(found, entry, entries, v1alpha1.Target{Flux: flux}, func(sibling string) bool { return sources[sibling] == own })
	}
}
