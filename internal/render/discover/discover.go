package discover

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/base/subpath"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/worker"
)

// Repository suggests Flux's and Argo CD's entry directories as targets. Without any it
// suggests the kustomizations that no other includes, and without those the charts.
func Repository(files vfs.FS, limits limit.Limits) (*worker.Discovery, error) {
	r := &repository{files: files, limits: limits}
	if err := r.scan(".", ""); err != nil {
		return nil, err
	}
	found := &worker.Discovery{Landmarks: r.landmarks}
	flux, argo := r.fluxEntries(found), r.argoEntries(found)
	// A cluster that Flux syncs may hold Applications too. One directory can be only one entry.
	argo = slices.DeleteFunc(argo, func(dir string) bool { return withinAny(dir, flux) })
	r.addFluxTargets(found, flux)
	if dir, options := r.commonParent(argo); options != nil {
		r.addTargets(found, []string{dir}, v1alpha1.Target{ArgoCD: &v1alpha1.ArgoCDTarget{Directory: options}})
	} else {
		r.addTargets(found, argo, v1alpha1.Target{ArgoCD: &v1alpha1.ArgoCDTarget{}})
	}
	if found.Targets == nil {
		r.addTargets(found, r.overlays(), v1alpha1.Target{})
	}
	if found.Targets == nil {
		r.addTargets(found, r.charts, v1alpha1.Target{Helm: &v1alpha1.HelmTarget{}})
	}
	return found, nil
}

// argoEntries are the places of the Applications and ApplicationSets that no other one's path leads to.
func (r *repository) argoEntries(found *worker.Discovery) []string {
	var paths []string
	for _, o := range r.objects {
		spec := o.root.Get("spec")
		if o.id.Kind == follow.ApplicationSet && spec != nil {
			if usesClusters(spec.Get("generators")) {
				found.ClusterGenerators++
			}
			spec = spec.Get("template", "spec")
		}
		for _, source := range append([]*yamltext.Node{spec.Get("source")}, spec.Elements("sources")...) {
			if dir := local(source.Text("path")); follow.ToolOf(o.id) == follow.ArgoCD && dir != "." && r.hasDir(dir) {
				note(found, source.Text("repoURL"), "")
				if !subpath.Within(o.file, dir) {
					paths = append(paths, dir)
				}
			}
		}
	}
	return r.roots(paths, func(o object) bool { return follow.ToolOf(o.id) == follow.ArgoCD })
}

// commonParent makes one recursive entry of several plain directories, if they look like parts of one installation:
// they lie in one directory below the top, which holds only plain files, and no name is in them twice.
func (r *repository) commonParent(dirs []string) (string, *v1alpha1.ArgoCDDirectory) {
	if len(dirs) < 2 {
		return "", nil
	}
	parent := dirs[0]
	for slices.ContainsFunc(dirs, func(dir string) bool { return !subpath.Within(dir, parent) }) {
		parent = path.Dir(parent)
	}
	inside := func(name string) bool { return subpath.Within(name, parent) }
	if parent == "." || slices.ContainsFunc(r.charts, inside) || slices.ContainsFunc(r.kustomizations, func(k kustomization) bool { return inside(k.dir) }) {
		return "", nil
	}
	options, seen := &v1alpha1.ArgoCDDirectory{Recurse: true}, map[manifest.ID]bool{}
	for _, o := range r.objects {
		if !inside(o.file) {
			continue
		}
		if seen[o.id] {
			return "", nil
		}
		seen[o.id] = true
		// The object that syncs this directory often lies in it, and excludes itself.
		exclude := cmp.Or(o.root.Get("spec", "template", "spec"), o.root.Get("spec")).Text("source", "directory", "exclude")
		if itself, _ := path.Match(exclude, strings.TrimPrefix(o.file, parent+"/")); itself {
			options.Exclude = exclude
		}
	}
	return parent, options
}

func usesClusters(generators *yamltext.Node) bool {
	return slices.ContainsFunc(generators.Elements(), func(g *yamltext.Node) bool {
		return g.Get("clusters") != nil || usesClusters(g.Get("matrix", "generators")) || usesClusters(g.Get("merge", "generators"))
	})
}

// roots returns the outermost directories from which a build gives the chosen objects, but for those that paths lead to.
func (r *repository) roots(paths []string, chosen func(object) bool) []string {
	var dirs []string
	for _, o := range r.objects {
		if !chosen(o) {
			continue
		}
		owners := r.owners(o.file)
		if !withinAny(o.file, paths) && !slices.ContainsFunc(owners, func(dir string) bool { return withinAny(dir, paths) }) {
			dirs = append(dirs, owners...)
		}
	}
	return sorted(dirs)
}

// owners are the chart that holds a file, or the outermost kustomizations that include it, or else its directory.
func (r *repository) owners(file string) []string {
	for _, chart := range r.charts {
		if subpath.Within(file, chart) {
			return []string{chart}
		}
	}
	var outermost []string
	for reached, i := []string{file}, 0; i < len(reached); i++ {
		included := false
		for _, k := range r.kustomizations {
			if slices.Contains(k.includes, reached[i]) {
				if included = true; !slices.Contains(reached, k.dir) {
					reached = append(reached, k.dir)
				}
			}
		}
		if !included && i > 0 {
			outermost = append(outermost, reached[i])
		}
	}
	if outermost == nil {
		return []string{path.Dir(file)}
	}
	return outermost
}

// overlays are the kustomizations that no other includes, and all of those in a directory named overlays, where one environment may build on another.
func (r *repository) overlays() []string {
	included := map[string]bool{}
	for _, k := range r.kustomizations {
		for _, name := range k.includes {
			included[name] = true
		}
	}
	var dirs []string
	for _, k := range r.kustomizations {
		if !k.component && (!included[k.dir] || path.Base(path.Dir(k.dir)) == "overlays" && path.Base(k.dir) != "base") {
			dirs = append(dirs, k.dir)
		}
	}
	return sorted(dirs)
}

// addTargets adds an entry like the given one for each directory.
func (r *repository) addTargets(found *worker.Discovery, dirs []string, like v1alpha1.Target) {
	for _, dir := range dirs {
		r.addTarget(found, dir, dirs, like, func(string) bool { return true })
	}
}

// addTarget adds the entry for one of dirs, or a glob if its siblings are all among them and can share its settings.
func (r *repository) addTarget(found *worker.Discovery, dir string, dirs []string, target v1alpha1.Target, shares func(sibling string) bool) {
	holdsOthers := func(dir string) bool {
		return slices.ContainsFunc(dirs, func(other string) bool { return other != dir && subpath.Within(other, dir) })
	}
	siblings := r.subdirectories(path.Dir(dir))
	switch target.Path = dir; {
	case dir == "." || holdsOthers(dir):
		// Output directories must not nest.
		target.Into = path.Join(dir, "_top")
	case len(siblings) > 1 && !slices.ContainsFunc(siblings, func(s string) bool { return !slices.Contains(dirs, s) || holdsOthers(s) || !shares(s) }):
		target.Path = path.Join(path.Dir(dir), "*")
	}
	if !slices.ContainsFunc(found.Targets, func(t v1alpha1.Target) bool { return t.Path == target.Path }) {
		found.Targets = append(found.Targets, target)
	}
}

func (r *repository) subdirectories(dir string) []string {
	names, _ := r.files.ReadDir(path.Join(vfs.Source, dir)) // the scan has read it
	var dirs []string
	for _, name := range names {
		if r.hasDir(path.Join(dir, name)) {
			dirs = append(dirs, path.Join(dir, name))
		}
	}
	return dirs
}

// note records a URL of the repository itself, and the branch that is synced from it.
func note(found *worker.Discovery, url, branch string) {
	parsed, err := giturl.Parse(url)
	if err != nil || strings.ContainsAny(url, "{$") {
		return
	}
	if !slices.ContainsFunc(found.URLs, func(known string) bool { return giturl.Same(known, url) }) {
		found.URLs = append(found.URLs, parsed.String())
	}
	found.Branch = cmp.Or(found.Branch, branch)
}

// local turns an object's path into one that is relative to the repository.
func local(name string) string { return path.Clean("./" + name) }

func withinAny(name string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return subpath.Within(name, dir) })
}

func sorted(dirs []string) []string { return slices.Compact(slices.Sorted(slices.Values(dirs))) }
