package argocd

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/base/subpath"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

const (
	// pathsAnnotation makes Argo CD pass over the commits that change none of the listed paths.
	pathsAnnotation = "argocd.argoproj.io/manifest-generate-paths"
	// imagesAnnotation is Image Updater's, which works only on Helm and kustomize sources.
	imagesAnnotation = "argocd-image-updater.argoproj.io/image-list"
)

var sourceKey = regexp.MustCompile(`\bsource(s|Hydrator)?["']?\s*:`)

// An output is where Argo CD finds the entry's `into`.
type output struct{ url, revision, dir string }

func (s *step) output() (output, error) {
	out, url := s.Settings.Follow.Output, s.target.Repoint.RepoURL
	toOCI := strings.HasPrefix(url, "oci://") || url == "" && out.GitBranch == ""
	switch {
	case toOCI && out.OCIURL != "":
		tag := "latest"
		if len(out.OCITags) > 0 {
			tag = out.OCITags[0]
		}
		return output{url: cmp.Or(url, out.OCIURL), revision: tag, dir: s.Into}, nil
	case !toOCI && out.GitBranch != "":
		return output{url: cmp.Or(url, out.GitURL), revision: out.GitBranch, dir: path.Join(out.GitPath, s.Into)}, nil
	default:
		return output{}, fault.New(fault.InvalidPlan, "argocd.repoint needs output.git, or output.oci for a repoURL that starts with oci://")
	}
}

// repointed returns an Application, or a template of one, that syncs dir of the output and has no other source.
func (o output) repointed(app *yamltext.Node, dir string) *yamltext.Node {
	app = app.Clone()
	spec := app.Get("spec")
	if spec == nil {
		return app
	}
	// `sources` stays a list, so that the edit replaces it whoever applied it before.
	to := spec.Get("source")
	if list := spec.Get("sources"); list != nil && len(list.Items) > 0 {
		to = &yamltext.Node{Kind: yamltext.Map}
		list.Items = []*yamltext.Node{to}
		spec.Delete("source")
	} else if to == nil || to.Kind != yamltext.Map {
		to = &yamltext.Node{Kind: yamltext.Map}
		spec.Set("source", to)
	}
	spec.Delete("sourceHydrator")
	fields := [][2]string{{"repoURL", o.url}, {"targetRevision", o.revision}, {"path", dir}}
	to.Fields = slices.DeleteFunc(to.Fields, func(f yamltext.Field) bool {
		return !slices.ContainsFunc(fields, func(kept [2]string) bool { return kept[0] == f.Key.Value })
	})
	for _, f := range fields {
		// The old value's comment goes with it.
		to.Set(f[0], yamltext.NewString(f[1]))
	}
	if annotations := app.Get("metadata", "annotations"); annotations.Get(pathsAnnotation) != nil {
		annotations.Set(pathsAnnotation, yamltext.NewString("."))
	}
	return app
}

func (o output) dirOf(namespace, name string) string {
	// The name may be a template, which must not be cleaned as a path is.
	return path.Join(o.dir, follow.Dir(manifest.ID{Group: "argoproj.io", Kind: follow.Application, Namespace: namespace})) + "/" + name
}

// refuseOutput stops an Application that was repointed in the source, whose render would then be made from itself.
func (s *step) refuseOutput(app *application) error {
	if s.target.Repoint == nil {
		return nil
	}
	to, err := s.output()
	if err != nil {
		return err
	}
	for _, src := range app.sources {
		if src.TargetRevision == to.revision && (src.RepoURL == to.url || giturl.Same(src.RepoURL, to.url)) && src.Path != "" && subpath.Within(path.Clean(src.Path), to.dir) {
			return fault.New(fault.InvalidTarget, "it syncs this plan's output: in the source, keep it pointed at the source, since renderplan repoints the published copy")
		}
	}
	return nil
}

func (s *step) repointApplication(app *application) error {
	to, err := s.output()
	if err != nil {
		return err
	}
	dir := to.dirOf(s.Lead.ID.Namespace, s.Lead.ID.Name)
	if s.out.Entry {
		dir = path.Join(to.dir, follow.EntryDir)
	}
	s.out.Repointed = &manifest.Object{Root: to.repointed(s.Object.Root, dir)}
	if s.Object.Root.Get("metadata", "annotations", imagesAnnotation) != nil {
		s.warn("Image Updater does not update an Application that syncs plain manifests, so under repoint its images stay as they are: skip the Application, or update them another way")
	}
	return s.checkProject(cmp.Or(app.spec.Project, "default"), to.url)
}

// checkProject warns if the tree has the Application's project, and that does not permit the output.
func (s *step) checkProject(name, url string) error {
	projects, err := s.Lookup(follow.Query{Group: "argoproj.io", Kind: "AppProject", Namespace: s.target.Namespace, Name: name})
	if err != nil || len(projects) == 0 {
		return err
	}
	bare := func(url string) string { return strings.TrimSuffix(strings.ToLower(url), ".git") }
	permitted, denied := false, false
	for _, item := range projects[0].Root.Elements("spec", "sourceRepos") {
		pattern, denies := strings.CutPrefix(item.Value, "!")
		compiled, err := glob.Compile(bare(pattern), '/')
		matches := pattern == "*" || giturl.Same(pattern, url) || err == nil && compiled.Match(bare(url))
		permitted, denied = permitted || matches != denies, denied || matches && denies
	}
	if !permitted || denied {
		s.warn("the AppProject %s does not permit %s, so Argo CD would refuse the repointed Application: add it to sourceRepos", name, url)
	}
	return nil
}

// repointSet gives the set's templates a path that is built from their name. It generates the
// Applications again, and keeps the set's source unless each has changed in its source alone.
func (s *step) repointSet(generate func(*yamltext.Node) ([]*yamltext.Node, error)) error {
	to, err := s.output()
	if err != nil {
		return err
	}
	if ignored := s.Object.Root.Get("spec", "ignoreApplicationDifferences"); ignored != nil && bytes.Contains(ignored.JSON(), []byte("source")) {
		s.warn("it keeps its source, because ignoreApplicationDifferences would leave a part of the old source in its Applications")
		return nil
	}
	namespace := s.Lead.ID.Namespace
	var want []*yamltext.Node
	for _, app := range s.out.Generated {
		if s.Rules.Skips(namespace, app) {
			s.warn("it keeps its source, because it generates %s, which is skipped", app.ID())
			return nil
		}
		want = append(want, to.repointed(app.Root, to.dirOf(namespace, app.ID().Name)))
	}
	set := s.Object.Root.Clone()
	if template := set.Get("spec", "template"); template != nil {
		name := template.Text("metadata", "name")
		*template = *to.repointed(template, to.dirOf(namespace, name))
		for _, generator := range set.Elements("spec", "generators") {
			for _, kind := range generator.Fields {
				repointOverride(to, kind.Value.Get("template"), template, namespace)
			}
		}
	}
	// A templatePatch that can set the source must go. For a cluster that the plan
	// does not know, it might name the old chart, whose values the template has lost.
	if sourceKey.MatchString(set.Text("spec", "templatePatch")) {
		if len(want) == 0 {
			s.warn("it keeps its source, because it generates no Application that shows what its templatePatch sets")
			return nil
		}
		set.Get("spec").Delete("templatePatch")
	}
	if got, err := generate(set); err == nil && slices.EqualFunc(got, want, yamltext.Equal) {
		s.out.Repointed = &manifest.Object{Root: set}
		return nil
	}
	s.warn("it keeps its source, because its Applications would change in more than their source: " +
		"let templatePatch set either the source or other fields but not both, and let no template mix `source` with `sources`")
	return nil
}

// repointOverride edits a generator's own template. It needs a source only if it has its own name.
func repointOverride(to output, own, shared *yamltext.Node, namespace string) {
	if own == nil || own.Kind != yamltext.Map {
		return
	}
	if own.Get("spec") == nil {
		own.Set("spec", &yamltext.Node{Kind: yamltext.Map})
	}
	spec := own.Get("spec")
	for _, key := range []string{"source", "sources", "sourceHydrator"} {
		spec.Delete(key)
	}
	if name := own.Text("metadata", "name"); name != "" {
		if list := shared.Get("spec", "sources"); list != nil {
			spec.Set("sources", list.Clone())
		}
		*own = *to.repointed(own, to.dirOf(namespace, name))
	}
}
