package kustomize

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/glob"
	"renderplan.dev/renderplan/internal/base/subpath"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/restyle"
	"renderplan.dev/renderplan/internal/render/skipmarker"
	"renderplan.dev/renderplan/internal/render/sourceignore"
)

var manifestExtensions = []string{".yaml", ".yml", ".json"}

// BuildPlain reads the manifests in and below dir, in the order of their paths, and then builds
// the kustomizations below it. exclude holds globs, relative to the repository, of what to leave out.
func BuildPlain(fsys vfs.FS, dir string, opts Options, exclude ...string) (Result, error) {
	p := plain{reader: newReader(fsys, opts), dir: dir, locations: map[manifest.ID]string{}}
	p.ignore = sourceignore.New(func(name string) ([]byte, error) { return fsys.ReadFile(path.Join(vfs.Source, name)) }, "")
	for _, text := range exclude {
		pattern, err := glob.Parse(text)
		if err != nil {
			return Result{}, failure(err)
		}
		p.exclude = append(p.exclude, pattern)
	}
	if err := p.build(); err != nil {
		return Result{}, failure(err)
	}
	return Result{Objects: p.objects, Warnings: slices.Concat(p.ignore.Warnings, p.warnings.list)}, nil
}

type plain struct {
	reader
	dir     string
	exclude []glob.Pattern
	ignore  *sourceignore.Rules
	// locations holds where each object is written.
	locations map[manifest.ID]string
	objects   []*manifest.Object
}

func (p *plain) build() error {
	top, err := p.directory(p.dir)
	if err != nil {
		return err
	}
	resources, err := Scan{FS: p.fsys, Manifest: isManifestName, Excludes: p.excludes, Ignores: p.ignores}.Resources(p.dir)
	if err != nil {
		return err
	}
	var nested []string
	for _, resource := range resources {
		if resource.Dir {
			nested = append(nested, resource.Path)
		} else if err := p.readManifests(resource.Path); err != nil {
			return err
		}
	}
	if len(nested) > 0 {
		return p.buildNested(top.Path, nested)
	}
	if len(p.objects) == 0 {
		return fault.New(fault.InvalidTarget,
			"%s holds no manifest in a .yaml, .yml or .json file, but for what `exclude`, .sourceignore or Argo CD's skip marker leaves out", p.dir)
	}
	return nil
}

func isManifestName(name string) bool {
	return name != ".sops.yaml" && slices.Contains(manifestExtensions, strings.ToLower(path.Ext(name)))
}

func inRepository(name string) string { return strings.TrimPrefix(name, vfs.Source+"/") }

func (p *plain) excludes(name string) bool {
	return slices.ContainsFunc(p.exclude, func(pattern glob.Pattern) bool {
		_, matches := pattern.Match(inRepository(name))
		return matches
	})
}

func (p *plain) ignores(name string) (bool, error) {
	return p.ignore.Ignores(inRepository(name), false)
}

func (p *plain) readManifests(file string) error {
	raw, err := p.fsys.ReadFile(file)
	if err != nil {
		return err
	}
	// Text that cannot be decoded gets its error below.
	if clean, err := cleanText(raw); err == nil && (skipmarker.In(clean) || isOtherJSON(file, clean)) {
		return nil
	}
	text, err := p.read(file, manifestText)
	if err != nil {
		return err
	}
	docs, err := expandLists(sources(text, file, 0), &p.warnings)
	if err != nil {
		return err
	}
	for _, doc := range docs {
		if err := p.add(doc); err != nil {
			return err
		}
	}
	if p.opts.Observer != nil {
		p.opts.Observer.Parsed(file, text.served, p.objects[len(p.objects)-len(docs):])
	}
	return nil
}

// isOtherJSON tells a JSON file that belongs to another tool, such as renovate.json, from a manifest,
// even a broken one. A manifest has two or more of a manifest's own fields.
func isOtherJSON(file string, text []byte) bool {
	if !strings.EqualFold(path.Ext(file), ".json") {
		return false
	}
	isManifest := func(has func(key string) bool) bool {
		return len(slices.DeleteFunc([]string{"apiVersion", "kind", "metadata", "items"}, func(key string) bool { return !has(key) })) >= 2
	}
	root, err := yamltext.FromJSON(text)
	if err != nil || !json.Valid(text) {
		return !isManifest(func(key string) bool { return strings.Contains(string(text), key) })
	}
	return !slices.ContainsFunc(append(root.Items, root), func(n *yamltext.Node) bool {
		return isManifest(func(key string) bool { return n.Get(key) != nil })
	})
}

func (p *plain) add(doc restyle.Source) error {
	id := manifest.IDOf(doc.Root)
	switch {
	case id.Version == "":
		return errorAt(doc, doc.Root, "this %s is not a complete manifest: missing apiVersion", id.Kind)
	case id.Name == "":
		return errorAt(doc, doc.Root, "this %s is not a complete manifest: missing metadata.name", id.Kind)
	case p.locations[id] != "" && !id.Generated:
		return errorAt(doc, doc.Root, "%s is a duplicate of the one at %s: remove one", id, p.locations[id])
	case len(p.objects) >= p.opts.Limits.Objects:
		return tooManyObjects(p.dir, p.opts.Limits.Objects)
	}
	p.locations[id] = fmt.Sprintf("%s:%d", doc.File, doc.Root.Style.Line)
	root := doc.Root.Clone()
	ambiguities, err := restyle.Apply(root, doc, nil)
	if err != nil {
		return errorAt(doc, doc.Root, "%w", err)
	}
	p.warnings.ambiguous(id, ambiguities)
	p.warnings.unsafeBreaks(id, root, "")
	p.objects = append(p.objects, &manifest.Object{Root: root})
	return nil
}

// buildNested builds the kustomizations below top in one run of kustomize, since one of them may change its global state.
func (p *plain) buildNested(top string, dirs []string) error {
	for i, dir := range dirs {
		dirs[i] = vfs.Relative(top, dir)
	}
	text, err := json.Marshal(map[string][]string{"resources": dirs})
	if err != nil {
		return err
	}
	opts := p.opts
	opts.Edit = func(name string, text []byte) ([]byte, error) {
		if err := p.checkWanted(top, name); err != nil || p.opts.Edit == nil {
			return text, err
		}
		return p.opts.Edit(name, text)
	}
	built, err := Build(vfs.WithFile(p.fsys, path.Join(top, vfs.KustomizationNames[0]), text), top, opts)
	if err != nil {
		return err
	}
	for _, o := range built.Objects {
		if location := p.locations[o.ID()]; location != "" {
			return fmt.Errorf("%s: %s is also built by a kustomization below %s: remove one, or list the file under `exclude`", location, o.ID(), p.dir)
		}
	}
	if p.objects = append(p.objects, built.Objects...); len(p.objects) > p.opts.Limits.Objects {
		return tooManyObjects(p.dir, p.opts.Limits.Objects)
	}
	for _, warning := range built.Warnings {
		p.warnings.add("%s", warning)
	}
	return nil
}

// checkWanted objects to a file that is switched off, and that a kustomization reads nevertheless. Flux would not find
// one that is ignored. One that is excluded gets only a warning, since `exclude` is also the way to read a base just once.
func (p *plain) checkWanted(top, name string) error {
	if !subpath.Within(name, top) {
		return nil
	}
	if p.excludes(name) {
		p.warnings.add("%s is listed under `exclude`, but a kustomization below %s reads it", name, p.dir)
	}
	ignored, err := p.ignores(name)
	if ignored {
		return fmt.Errorf("%s is read by a kustomization, but .sourceignore leaves it out: remove it from one of them", name)
	}
	return err
}
