package discover

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/distinct"
	"renderplan.dev/renderplan/internal/base/subpath"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/worker"
)

// argoCandidates are the outermost kustomizations, the charts and the loose files that have Applications or ApplicationSets.
func (r *repository) argoCandidates() (all []worker.Candidate) {
	var overlays []string
	loose := map[string][]object{}
	for _, o := range r.objects {
		if follow.ToolOf(o.id) != follow.ArgoCD {
			continue
		}
		r.mentionSources(o)
		if !r.defines(o) {
			continue
		}
		if overlays = append(overlays, r.users(o.file)...); r.includers[o.file] == nil {
			loose[path.Dir(o.file)] = append(loose[path.Dir(o.file)], o)
		}
	}
	for _, dir := range sorted(overlays) {
		all = append(all, r.candidate(argoTarget(dir, nil)))
	}
	for _, dir := range slices.Sorted(maps.Keys(loose)) {
		all = append(all, r.looseCandidates(dir, loose[dir])...)
	}
	for _, c := range r.charts {
		all = append(all, r.chartCandidates(c)...)
	}
	return r.joined(all)
}

func argoTarget(dir string, options *v1alpha1.ArgoCDDirectory) v1alpha1.Target {
	return v1alpha1.Target{Path: dir, ArgoCD: &v1alpha1.ArgoCDTarget{Directory: options}}
}

// specOf returns an Application's spec, or that of a set's template.
func specOf(o object) *yamltext.Node {
	return cmp.Or(o.root.Get("spec", "template", "spec"), o.root.Get("spec"))
}

func sourcesOf(o object) []*yamltext.Node {
	return append([]*yamltext.Node{specOf(o).Get("source")}, specOf(o).Elements("sources")...)
}

// mentionSources takes a repository in which an object names a directory that exists here for this one.
func (r *repository) mentionSources(o object) {
	for _, source := range sourcesOf(o) {
		if dir := local(source.Text("path")); dir != "." && (r.dirs[dir] || r.hasFilledIn(dir, o)) {
			r.mention(source.Text("repoURL"), "")
		}
	}
	for _, generator := range o.root.Elements("spec", "generators") {
		for _, pattern := range slices.Concat(generator.Elements("git", "directories"), generator.Elements("git", "files")) {
			if top, _, _ := strings.Cut(local(pattern.Text("path")), "/"); top != "." && r.dirs[top] {
				r.mention(generator.Text("git", "repoURL"), "")
			}
		}
	}
}

// placeholder finds a parameter in a template of either syntax. Its group is the last word of the parameter's name.
var placeholder = regexp.MustCompile(`\{\{[\s.]*(?:[\w-]+\.)*([\w-]+)\s*\}\}`)

// hasFilledIn reports whether a set's template of a path gives a directory that exists here, with values that its generators spell out.
// Any name would not do, since repositories have directories such as apps/ in common.
func (r *repository) hasFilledIn(template string, set object) bool {
	values := map[string][]string{}
	for _, generator := range set.root.Elements("spec", "generators") {
		generator.Walk(func(n *yamltext.Node) {
			for _, f := range n.Fields {
				if f.Value.IsScalar() {
					values[f.Key.Value] = append(values[f.Key.Value], regexp.QuoteMeta(local(f.Value.Value)))
				}
			}
		})
	}
	fixed, parameters := placeholder.Split(template, -1), placeholder.FindAllStringSubmatch(template, -1)
	expression := regexp.QuoteMeta(fixed[0])
	for i, parameter := range parameters {
		expression += "(?:" + strings.Join(values[parameter[1]], "|") + ")" + regexp.QuoteMeta(fixed[i+1])
	}
	pattern, err := regexp.Compile("^" + expression + "$")
	return err == nil && parameters != nil && slices.ContainsFunc(slices.Collect(maps.Keys(r.dirs)), func(dir string) bool { return dir != "." && pattern.MatchString(dir) })
}

// looseCandidates makes one of a directory's files that no kustomization lists. Files that define one name are each another cluster's.
func (r *repository) looseCandidates(dir string, objects []object) (all []worker.Candidate) {
	var apart, together []string
	for _, o := range objects {
		if slices.ContainsFunc(objects, func(other object) bool { return other.id == o.id && other.file != o.file }) {
			apart = distinct.Append(apart, o.file)
		}
	}
	for _, o := range objects {
		if !slices.Contains(apart, o.file) {
			together = distinct.Append(together, o.file)
		}
	}
	only := func(files ...string) worker.Candidate {
		names := make([]string, len(files))
		for i, file := range files {
			names[i] = strings.ReplaceAll(glob.QuoteMeta(path.Base(file)), ",", `\,`)
		}
		include := strings.Join(names, ",")
		if len(files) > 1 {
			include = "{" + include + "}"
		}
		c := r.candidate(argoTarget(dir, &v1alpha1.ArgoCDDirectory{Include: include}), files...)
		if len(files) == 1 {
			c.Variant = path.Base(files[0])
		}
		return c
	}
	for _, file := range apart {
		all = append(all, only(file))
	}
	switch {
	case together == nil:
	case apart != nil || dir == "." || !r.isPlain(dir):
		all = append(all, only(together...))
	default:
		all = append(all, r.candidate(argoTarget(dir, nil), together...))
	}
	return all
}

func (r *repository) isPlain(dir string) bool {
	return r.overlays[dir] == nil && !slices.ContainsFunc(r.charts, func(c *chart) bool { return c.dir == dir })
}

var repoURL = regexp.MustCompile(`repoURL: *["']?([^\s"']+)`)

// chartCandidates has one for each of a chart's further values files, or else one for its own values.
func (r *repository) chartCandidates(c *chart) (all []worker.Candidate) {
	if c.applications == nil {
		return nil
	}
	for _, file := range append([]string{path.Join(c.dir, "values.yaml")}, c.applications...) {
		if text := r.noteNames(file); len(r.found.Names[file]) > 0 {
			for _, match := range repoURL.FindAllSubmatch(text, -1) {
				r.mention(string(match[1]), "")
			}
		}
	}
	variants := c.values
	if variants == nil {
		variants = []string{""}
	}
	for _, values := range variants {
		target, files := argoTarget(c.dir, nil), append([]string{path.Join(c.dir, "values.yaml")}, c.applications...)
		if values != "" {
			target.Helm, files = &v1alpha1.HelmTarget{ValuesFiles: []string{values}}, append(files, path.Join(c.dir, values))
		}
		candidate := r.candidate(target, files...)
		candidate.Variant, candidate.Marks, candidate.Chart = values, []string{path.Join(c.dir, cmp.Or(values, "Chart.yaml"))}, true
		all = append(all, candidate)
	}
	return all
}

// joined makes one recursive entry of several outermost candidates, if they look like parts of one installation: they
// lie in one directory below the top, which holds only plain files, none syncs its own part, and no name is in them twice.
func (r *repository) joined(all []worker.Candidate) []worker.Candidate {
	parts := r.found.Outermost(all)
	if len(parts) < 2 {
		return all
	}
	parent := parts[0].Target.Path
	for slices.ContainsFunc(parts, func(c worker.Candidate) bool { return !subpath.Within(c.Target.Path, parent) }) {
		parent = path.Dir(parent)
	}
	for dir := range r.dirs {
		if parent == "." || subpath.Within(dir, parent) && !r.isPlain(dir) {
			return all
		}
	}
	options, seen := &v1alpha1.ArgoCDDirectory{Recurse: true}, map[manifest.ID]bool{}
	var files []string
	for _, o := range r.objects {
		if !subpath.Within(o.file, parent) || follow.ToolOf(o.id) != follow.ArgoCD {
			continue
		}
		source := specOf(o).Get("source")
		if dir := local(source.Text("path")); seen[o.id] || dir != parent && dir == path.Dir(o.file) {
			return all
		}
		seen[o.id], files = true, distinct.Append(files, o.file)
		// The object that syncs this directory often lies in it, and excludes itself.
		exclude := source.Text("directory", "exclude")
		if itself, _ := path.Match(exclude, strings.TrimPrefix(o.file, parent+"/")); itself {
			options.Exclude = exclude
		}
	}
	// What one part leads to would be applied twice.
	inside := func(c worker.Candidate) bool { return subpath.Within(c.Target.Path, parent) }
	if rest := slices.DeleteFunc(slices.Clone(all), inside); len(rest)+len(parts) == len(all) {
		return append(rest, r.candidate(argoTarget(parent, options), files...))
	}
	return all
}
