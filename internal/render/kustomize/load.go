package kustomize

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"renderplan.dev/renderplan/internal/base/subpath"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/restyle"
)

var errAbsent = errors.New("does not exist")

// resolve finds the path name, which entry holds. A URL stops here, because kustomize would fetch it past the file system.
func (s *survey) resolve(sc scope, entry *yamltext.Node, name string) (vfs.Info, error) {
	if entry.Kind != yamltext.String || name == "" {
		return vfs.Info{}, sc.at(entry, "this entry must be a path")
	}
	if lower := strings.ToLower(name); strings.Contains(name, "://") || strings.HasPrefix(lower, "http:") || strings.HasPrefix(lower, "https:") {
		return vfs.Info{}, sc.at(entry, "a URL cannot be loaded here")
	}
	full := path.Clean(name)
	if !path.IsAbs(name) {
		full = path.Join(sc.dir, name)
	}
	info, err := s.stat(full)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return info, sc.at(entry, "%s %w", quotable(name), errAbsent)
	case err != nil:
		return info, sc.at(entry, "%w", err)
	default:
		return info, nil
	}
}

// quotable returns name for a message, unless it looks like a patch or a literal that was taken for a path.
func quotable(name string) string {
	if strings.ContainsAny(name, "\n{=") || strings.Contains(name, ": ") {
		return "the path in this entry"
	}
	return name
}

// locateFile resolves name to a file that the kustomization may read.
func (s *survey) locateFile(sc scope, entry *yamltext.Node, name string) (string, error) {
	info, err := s.resolve(sc, entry, name)
	if err != nil {
		return "", err
	}
	if info.Dir {
		return "", sc.at(entry, "%s is a directory, where a file is needed", name)
	}
	if err := s.checkReach(sc.dir, info.Path); err != nil {
		return "", sc.at(entry, "%w", err)
	}
	return info.Path, nil
}

// checkReach applies the load restrictor. A remote kustomization is always root-only, as it is in kustomize.
func (s *survey) checkReach(dir, file string) error {
	switch {
	case subpath.Within(file, dir):
		return nil
	case s.isRemote(dir):
		return fmt.Errorf("security: file %s is not in or below %s, and a remote kustomization reads only its own directory", file, dir)
	case !s.opts.Unrestricted:
		return fmt.Errorf("security: file %s is not in or below %s: move it there, or set build.loadRestrictor to None", file, dir)
	default:
		return nil
	}
}

// loadBytes reads a file as it is. The caller serves it.
func (s *survey) loadBytes(sc scope, entry *yamltext.Node, name string) (file string, data []byte, err error) {
	if file, err = s.locateFile(sc, entry, name); err != nil {
		return "", nil, err
	}
	data, err = s.fsys.ReadFile(file)
	return file, data, err
}

// load reads, edits and serves the YAML file that entry names.
func (s *survey) load(sc scope, entry *yamltext.Node) ([]restyle.Source, error) {
	file, err := s.locateFile(sc, entry, entry.Value)
	if err != nil {
		return nil, err
	}
	p, err := s.read(file, manifestText)
	if err != nil {
		return nil, err
	}
	s.serve(file, p.served)
	docs := sources(p, file, 0)
	s.documents = append(s.documents, docs...)
	return docs, nil
}

// inline parses the YAML that entry holds as text.
func (s *survey) inline(sc scope, entry *yamltext.Node) ([]restyle.Source, error) {
	offset := sc.Offset + entry.Style.Line
	if entry.Style.Quote != yamltext.Literal && entry.Style.Quote != yamltext.Folded {
		offset--
	}
	p, err := parse([]byte(entry.Value), manifestText, s.opts.Limits)
	if err != nil {
		return nil, syntaxError(sc.File, offset, err)
	}
	docs := sources(p, sc.File, offset)
	s.documents = append(s.documents, docs...)
	return docs, nil
}

func sources(p *parsed, file string, offset int) []restyle.Source {
	docs := make([]restyle.Source, len(p.docs))
	for i, root := range p.docs {
		docs[i] = restyle.Source{File: file, Offset: offset, Root: root}
	}
	return docs
}

// isRemote reports whether dir lies in a fetched repository. A file system that also
// shows the plan's own repository under vfs.Remotes can tell the two apart.
func (s *survey) isRemote(dir string) bool {
	if fsys, ok := s.fsys.(interface{ IsRemote(dir string) bool }); ok {
		return fsys.IsRemote(dir)
	}
	return subpath.Within(dir, vfs.Remotes)
}
