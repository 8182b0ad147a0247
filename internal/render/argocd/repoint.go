package argocd

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/base/subpath"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/argocd/appset"
)

// maxSetBytes leaves room under the 256 KiB of an object's annotations, one of which gets a copy of the set when it is applied.
const maxSetBytes = 240 << 10

var sourceKey = regexp.MustCompile(`\bsource(s|Hydrator)?["']?\s*:`)

// An output is where Argo CD finds the entry's `into`.
type output struct{ url, revision, dir string }

func (s *step) output() (output, error) {
	at, err := s.Settings.Follow.ArgoCDOutput(s.Into)
	return output{url: at.URL, revision: at.Revision, dir: at.Dir}, err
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
	if annotations := app.Get("metadata", "annotations"); annotations.Get(follow.PathsAnnotation) != nil {
		annotations.Set(follow.PathsAnnotation, yamltext.NewString("."))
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
	return app.judgeSyncing(to)
}

// repointSet gives the set's templates a path that is built from their name, and lists in the place of its git generators.
// It generates the Applications again, and keeps the set's source unless each has changed in its source alone.
func (s *step) repointSet(in appset.Inputs) error {
	to, err := s.output()
	if err != nil {
		return err
	}
	if err := s.judgeSet(); err != nil || len(s.out.Syncing.Keeps) > 0 {
		return err
	}
	namespace := s.Lead.ID.Namespace
	var want []*yamltext.Node
	for _, app := range s.out.Generated {
		if s.Skips(namespace, app) {
			s.out.Keep(follow.Obstacle{Why: fmt.Sprintf("it generates %s, which is skipped", app.ID()), Remedy: "skip the whole set, or none of its Applications"})
			return nil
		}
		want = append(want, to.repointed(app.Root, to.dirOf(namespace, app.ID().Name)))
	}
	set, err := appset.WithoutGit(s.Object.Root, in)
	if why, ok := errors.AsType[appset.NeedsGit](err); ok {
		s.out.Keep(follow.Obstacle{Field: "spec.generators", Why: "a git generator would see what is not published yet, and no list can take its place: " + string(why),
			Remedy: "let the git generator stand without the clusters generator's parameters, or skip the set"})
		return nil
	} else if err != nil {
		return err
	}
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
			s.out.Keep(follow.Obstacle{Why: "it generates no Application that shows what its templatePatch sets", Remedy: "list its clusters in argocd.clusters"})
			return nil
		}
		set.Get("spec").Delete("templatePatch")
	}
	switch got, err := appset.Generate(set, in); {
	case err != nil || !slices.EqualFunc(got, want, yamltext.Equal):
		s.out.Keep(follow.Obstacle{Why: "its Applications would change in more than their source",
			Remedy: "let templatePatch set either the source or other fields but not both, and let no template mix `source` with `sources`"})
	case len(set.JSON()) > maxSetBytes:
		s.out.Keep(follow.Obstacle{Field: "spec.generators", Why: "with lists in the place of its git generators it would be too large to apply", Remedy: "split the set"})
	default:
		s.out.Repointed = &manifest.Object{Root: set}
	}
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
