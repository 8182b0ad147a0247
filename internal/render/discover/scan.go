// Package discover reads a whole repository and suggests the targets of a plan, for `renderplan init`.
package discover

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/follow"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// A repository is what a scan found. Its paths are relative to the root, and its lists are in their order.
type repository struct {
	files  vfs.FS
	limits limit.Limits

	kustomizations []kustomization
	charts         []string
	objects        []object
	// bootstrapped are the directories that hold flux-system/gotk-sync.yaml.
	bootstrapped []string
	landmarks    []string
}

type kustomization struct {
	dir       string
	component bool
	// includes are the files and directories that it lists.
	includes []string
}

// An object is one of Flux's or Argo CD's. root is nil for one in a chart's template.
// id is zero for a values file of the Flux Operator's chart.
type object struct {
	file string
	id   manifest.ID
	root *yamltext.Node
}

var (
	ofInterest          = regexp.MustCompile(`fluxcd\.(io|controlplane\.io)/|argoproj\.io/`)
	operatorValues      = regexp.MustCompile(`(?m)^instance:`)
	applicationTemplate = regexp.MustCompile(`(?m)^kind: *["']?Application(Set)?["']?\s*$`)
)

// scan passes over what it cannot read: the trial run that follows names any fault that matters.
func (r *repository) scan(dir, chart string) error {
	names, err := r.files.ReadDir(path.Join(vfs.Source, dir))
	if err != nil {
		return err
	}
	if chart == "" && slices.Contains(names, "Chart.yaml") {
		chart, r.charts, r.landmarks = dir, append(r.charts, dir), append(r.landmarks, path.Join(dir, "Chart.yaml"))
	}
	for _, name := range names {
		file := path.Join(dir, name)
		info, err := r.files.Stat(path.Join(vfs.Source, file))
		switch {
		case err != nil || strings.HasPrefix(name, ".") || name == "node_modules":
		case info.Dir && info.Path == path.Join(vfs.Source, file):
			if err := r.scan(file, chart); err != nil {
				return err
			}
		case !info.Dir && (vfs.IsKustomization(name) || path.Ext(name) == ".yaml" || path.Ext(name) == ".yml"):
			r.read(file, chart)
		}
	}
	return nil
}

func (r *repository) read(file, chart string) {
	text, err := r.files.ReadFile(path.Join(vfs.Source, file))
	if err != nil {
		return
	}
	if dir, ok := strings.CutSuffix("/"+file, "/flux-system/gotk-sync.yaml"); ok {
		r.bootstrapped = append(r.bootstrapped, path.Clean("."+dir))
	}
	if chart != "" && strings.HasPrefix(file, path.Join(chart, "templates")+"/") {
		if applicationTemplate.Match(text) && strings.Contains(string(text), "argoproj.io/") {
			r.objects = append(r.objects, object{file: file, id: manifest.ID{Group: "argoproj.io", Kind: follow.Application, Name: file}})
		}
		return
	}
	if !vfs.IsKustomization(file) && !ofInterest.Match(text) && !operatorValues.Match(text) {
		return
	}
	roots, _ := yamltext.Parse(text, r.limits)
	isLandmark := false
	for _, root := range manifest.Flatten(roots) {
		switch id := manifest.IDOf(root); {
		case ofInterest.MatchString(id.Group + "/"):
			r.objects = append(r.objects, object{file: file, id: id, root: root})
			isLandmark = isLandmark || follow.ToolOf(id) != ""
		case root.Get("instance", "sync") != nil:
			r.objects = append(r.objects, object{file: file, root: root})
		case vfs.IsKustomization(file):
			r.addKustomization(path.Dir(file), root)
			isLandmark = true
		}
	}
	if isLandmark {
		r.landmarks = append(r.landmarks, file)
	}
}

func (r *repository) addKustomization(dir string, root *yamltext.Node) {
	k := kustomization{dir: dir, component: root.Text("kind") == "Component"}
	for _, key := range []string{"resources", "bases", "components", "generators", "transformers", "validators"} {
		for _, item := range root.Elements(key) {
			k.includes = append(k.includes, path.Join(dir, item.Value))
		}
	}
	r.kustomizations = append(r.kustomizations, k)
}

func (r *repository) hasKustomization(dir string) bool {
	return slices.ContainsFunc(r.kustomizations, func(k kustomization) bool { return k.dir == dir })
}

func (r *repository) hasDir(dir string) bool {
	if strings.HasPrefix(dir, "..") {
		return false
	}
	info, err := r.files.Stat(path.Join(vfs.Source, dir))
	return err == nil && info.Dir
}
