package kustomize

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/render/restyle"
)

var (
	manifestExtensions = []string{".yaml", ".yml", ".json"}
	// toolFiles belong to Git and SOPS, and sit beside manifests without being any.
	toolFiles = []string{".git", ".sops.yaml"}
)

// BuildPlain reads the manifests in and below dir, in the order of their paths.
func BuildPlain(fsys vfs.FS, dir string, opts Options) (Result, error) {
	p := plain{reader: newReader(fsys, opts), dir: dir, visited: map[string]bool{}, places: map[manifest.ID]string{}}
	info, err := p.directory(dir)
	if err == nil {
		err = p.visit(info)
	}
	if err == nil && len(p.objects) == 0 {
		err = fault.New(fault.InvalidTarget, "%s holds no manifest in a .yaml, .yml or .json file", dir)
	}
	if err != nil {
		return Result{}, failure(err)
	}
	return Result{Objects: p.objects, Warnings: p.warnings.list}, nil
}

type plain struct {
	reader
	dir string
	// visited holds resolved paths, so that a link neither loops nor repeats a file.
	visited map[string]bool
	// places holds where each object is written.
	places  map[manifest.ID]string
	objects []*manifest.Object
}

func (p *plain) visit(info vfs.Info) error {
	if p.visited[info.Path] {
		return nil
	}
	p.visited[info.Path] = true
	if !info.Dir {
		return p.readManifests(info.Path)
	}
	names, err := p.fsys.ReadDir(info.Path)
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(names, vfs.IsKustomization); at >= 0 {
		return fault.New(fault.InvalidTarget, "%s is a kustomization inside the plain target %s, which would publish its patches as objects: remove `plain: true`, or make it a target of its own",
			path.Join(info.Path, names[at]), p.dir)
	}
	for _, name := range names {
		if slices.Contains(toolFiles, name) {
			continue
		}
		entry, err := p.stat(path.Join(info.Path, name))
		wanted := entry.Dir || slices.Contains(manifestExtensions, strings.ToLower(path.Ext(name)))
		switch {
		case errors.Is(err, fs.ErrNotExist) && wanted:
			err = fmt.Errorf("%s is a link to a file that does not exist", path.Join(info.Path, name))
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err == nil && wanted:
			err = p.visit(entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *plain) readManifests(file string) error {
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
	return nil
}

func (p *plain) add(doc restyle.Source) error {
	id := manifest.IDOf(doc.Root)
	switch {
	case id.Version == "":
		return errorAt(doc, doc.Root, "this %s is not a complete manifest: missing apiVersion", id.Kind)
	case id.Name == "":
		return errorAt(doc, doc.Root, "this %s is not a complete manifest: missing metadata.name", id.Kind)
	case p.places[id] != "":
		return errorAt(doc, doc.Root, "%s is a duplicate of the one at %s: remove one", id, p.places[id])
	case len(p.objects) >= p.opts.Limits.Objects:
		return tooManyObjects(p.dir, p.opts.Limits.Objects)
	}
	p.places[id] = fmt.Sprintf("%s:%d", doc.File, doc.Root.Style.Line)
	root := doc.Root.Clone()
	p.warnings.ambiguous(id, restyle.Apply(root, doc, nil))
	p.warnings.unsafeBreaks(id, root, "")
	p.objects = append(p.objects, &manifest.Object{Root: root})
	return nil
}
