package argocd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/internal/base/distinct"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/subpath"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/helm"
)

type application struct {
	*step
	name string
	// qualifier comes before the name in the build environment, outside Argo CD's own namespace.
	qualifier string
	spec      spec
	sources   []source
	// charts has what the charts of each source were rendered for.
	charts []*helm.Cluster

	// without names the programs that the build went without, and encrypted the files that they would decrypt. pluginID is the last kustomize plugin.
	without, encrypted []string
	pluginID           manifest.ID
}

// A sourceBuild is the work on one of an Application's sources.
type sourceBuild struct {
	*application
	source
	files vfs.FS
	// root is the repository and dir the source's path in it. Both are empty for a remote chart.
	root, dir string
	// written is the source in the Application, and overrides are the files that changed it. Only blame needs them.
	written   *yamltext.Node
	overrides []string
	// unknown is a variable of the build environment that was used, and whose value is not known.
	unknown string
}

// build gives the step the objects of every source.
func (a *application) build() error {
	err := a.buildSources()
	if a.without != nil {
		return a.finishPreview(err)
	}
	return err
}

func (a *application) buildSources() error {
	for _, src := range a.sources {
		if err := src.check(); err != nil {
			return err
		}
	}
	var objects []*manifest.Object
	for i, src := range a.sources {
		if len(a.spec.Sources) > 0 && src.Path == "" && src.Chart == "" && src.Plugin == nil {
			continue
		}
		b := &sourceBuild{application: a, source: src, files: a.Files, written: a.writtenSource(i)}
		built, err := b.objects()
		if b.unknown != "" {
			return follow.Cannot("it uses $%s, which changes with every commit of its source", b.unknown)
		}
		if errors.Is(err, helm.ErrNeedsPlugin) {
			return follow.Cannot("%v", err)
		}
		if err != nil && len(a.spec.Sources) > 0 {
			err = fmt.Errorf("sources[%d]: %w", i, err)
		}
		if err != nil {
			return err
		}
		objects = append(objects, built...)
	}
	if len(objects) > a.Limits.Objects {
		return fault.New(fault.LimitExceeded, "it has more than %d objects (--max-objects)", a.Limits.Objects)
	}
	a.out.Objects, a.out.Namespace = a.lastCopies(objects), a.spec.Destination.Namespace
	a.noteClusters()
	a.noteAPIs()
	// Only these objects depend on the cluster, whose lookup would tie every directory to every cluster Secret.
	if len(a.out.Unpublished)+len(a.out.Unfollowed) == 0 && !slices.ContainsFunc(objects, func(o *manifest.Object) bool { return follow.ToolOf(o.ID()) != "" }) {
		return nil
	}
	other, err := a.inOtherCluster()
	if a.out.OtherCluster = other; other {
		a.out.Unpublished, a.out.Unfollowed = nil, nil
	}
	return err
}

// lastCopies keeps the last of the objects that have one identity, as Argo CD does.
func (a *application) lastCopies(objects []*manifest.Object) []*manifest.Object {
	var kept []*manifest.Object
	positions := map[manifest.ID]int{}
	for _, o := range objects {
		id := o.ID()
		id.Version, id.Namespace = "", cmp.Or(id.Namespace, a.spec.Destination.Namespace)
		if namespaced, known := id.Namespaced(); known && !namespaced {
			id.Namespace = ""
		}
		if at, repeated := positions[id]; repeated && !id.Generated {
			if !yamltext.Equal(kept[at].Root, o.Root) {
				a.warn("%s is defined more than once; the last definition is used, as by Argo CD", o.ID())
				a.noteDroppedRoot(kept[at])
			}
			kept[at] = o
			continue
		}
		positions[id], kept = len(kept), append(kept, o)
	}
	return kept
}

// noteDroppedRoot reports a definition in the entry that a later one replaces. It is most likely the root of another cluster.
func (a *application) noteDroppedRoot(o *manifest.Object) {
	id := o.ID()
	if id.Namespace = cmp.Or(id.Namespace, a.spec.Destination.Namespace); a.Object == nil && follow.ToolOf(id) == follow.ArgoCD {
		a.out.Unfollowed = distinct.Append(a.out.Unfollowed, follow.Unfollowed{ID: id,
			Reason: "the entry defines it more than once, and only the last is followed: give each root a target of its own, with argocd.directory.include"})
	}
}

func (b *sourceBuild) objects() ([]*manifest.Object, error) {
	isChart := b.Chart != ""
	if !isChart && b.isOCI() {
		var err error
		if isChart, err = b.openArtifact(); err != nil {
			return nil, err
		}
	}
	if isChart {
		return b.remoteChart()
	}
	if err := b.locate(); err != nil {
		return nil, err
	}
	if err := b.readOverrides(); err != nil {
		return nil, err
	}
	if err := b.check(); err != nil {
		return nil, err
	}
	if b.dropPlugin(); b.tools == (tools{}) {
		if err := b.detect(); err != nil {
			return nil, err
		}
	}
	switch {
	case b.Helm != nil && b.isOCI():
		return nil, follow.Cannot("its source is a chart's directory in an OCI artifact, and not a chart's archive")
	case b.Helm != nil:
		return b.chart()
	case b.Kustomize != nil:
		return b.kustomization()
	default:
		return b.directory()
	}
}

// locate finds the source's directory.
func (b *sourceBuild) locate() (err error) {
	if b.Object == nil {
		b.root = vfs.Source
	} else if !b.isOCI() {
		if _, notVersion := semver.NewVersion(b.TargetRevision); b.TagPrefix != "" && notVersion != nil {
			return follow.Cannot("it has a tagPrefix, and its targetRevision is not one version")
		}
		if b.root, err = b.open(b.RepoURL, b.TagPrefix+b.TargetRevision); err != nil {
			return err
		}
	}
	dir := path.Join(b.root, b.Path)
	if !subpath.Within(dir, b.root) || path.IsAbs(b.Path) {
		return fault.New(fault.InvalidTarget, "the path %s must be relative, and lie in the repository", b.Path)
	}
	info, err := b.files.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Dir {
		if b.root != vfs.Source {
			return fault.New(fault.InvalidTarget, "its repository has no directory %s at %s", b.Path, cmp.Or(b.TargetRevision, "HEAD"))
		}
		return fault.New(fault.InvalidTarget, "the repository has no directory %s", b.Path)
	}
	b.dir = info.Path
	return err
}

func (a *application) overrideNames() []string {
	return []string{".argocd-source.yaml", ".argocd-source-" + a.qualifier + a.name + ".yaml"}
}

// readOverrides merges the files that Image Updater writes into the tools' options.
func (b *sourceBuild) readOverrides() error {
	for _, name := range b.overrideNames() {
		name = path.Join(b.dir, name)
		text, err := b.files.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			b.overrides, err = append(b.overrides, name), b.override(text)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (b *sourceBuild) override(text []byte) error {
	if _, err := yamltext.Parse(text, b.Limits); fault.ReasonOf(err) == fault.LimitExceeded {
		return err
	}
	patch, err := yaml.YAMLToJSON(text)
	if err != nil || string(patch) == "null" {
		return err
	}
	merged, err := json.Marshal(b.tools)
	if err == nil {
		merged, err = jsonpatch.MergePatch(merged, patch)
	}
	if err != nil {
		return err
	}
	// As in Argo CD, the result is read over the options, so a null removes nothing.
	return explainType("", json.Unmarshal(merged, &b.tools))
}

// detect chooses the tool by the directory's files. Of two that point to one, the later name decides.
func (b *sourceBuild) detect() error {
	names, err := b.files.ReadDir(b.dir)
	for _, name := range slices.Backward(names) {
		switch {
		case strings.HasSuffix(name, "Chart.yaml"):
			b.Helm = &helmOptions{}
		case vfs.IsKustomization(name):
			b.Kustomize = &kustomizeOptions{}
		default:
			continue
		}
		return nil
	}
	return err
}

// substitute fills in Argo CD's build environment. Any other variable is empty, and $$ is a dollar sign.
func (b *sourceBuild) substitute(text string) string {
	return os.Expand(text, func(name string) string {
		switch name {
		case "$":
			return name
		case "ARGOCD_APP_NAME":
			return b.qualifier + b.name
		case "ARGOCD_APP_NAMESPACE":
			return b.spec.Destination.Namespace
		case "ARGOCD_APP_PROJECT_NAME":
			return cmp.Or(b.spec.Project, "default")
		case "ARGOCD_APP_SOURCE_REPO_URL":
			return b.RepoURL
		case "ARGOCD_APP_SOURCE_PATH":
			return b.Path
		case "ARGOCD_APP_SOURCE_TARGET_REVISION":
			return b.TargetRevision
		case "ARGOCD_APP_REVISION", "ARGOCD_APP_REVISION_SHORT", "ARGOCD_APP_REVISION_SHORT_8":
			b.unknown = name
		}
		return ""
	})
}

// resolve finds a file that the source names: from its directory, or with a leading slash from the repository's root.
func resolve(root, dir, name string) (string, error) {
	if path.IsAbs(name) {
		dir = root
	}
	resolved := path.Join(dir, name)
	if !subpath.Within(resolved, root) {
		return "", fmt.Errorf("%s lies outside the repository", name)
	}
	return resolved, nil
}
