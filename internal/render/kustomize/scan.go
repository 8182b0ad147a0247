package kustomize

import (
	"errors"
	"fmt"
	"io/fs"
	"path"

	"renderplan.dev/renderplan/internal/base/vfs"
)

// A Scan finds what a directory without a kustomization consists of. Its functions
// get a path as it was reached, before any link in it is resolved.
type Scan struct {
	FS vfs.FS
	// Manifest tells by its name whether a file holds manifests.
	Manifest func(name string) bool
	// Excludes, if set, leaves out a file or a directory without looking at it.
	Excludes func(name string) bool
	// Ignores, if set, leaves out a file.
	Ignores func(name string) (bool, error)

	// visited holds resolved paths, so that a link neither loops nor repeats a file.
	visited map[string]bool
	found   []vfs.Info
}

// Resources lists the manifests in and below dir, in the order of their paths. As in
// Flux, a directory with a kustomization is listed in place of the files in it.
func (s Scan) Resources(dir string) ([]vfs.Info, error) {
	info, err := s.FS.Stat(dir)
	if err != nil {
		return nil, err
	}
	s.visited = map[string]bool{info.Path: true}
	err = s.descend(dir, info, true)
	return s.found, err
}

func (s *Scan) descend(dir string, info vfs.Info, top bool) error {
	names, err := s.FS.ReadDir(info.Path)
	if err != nil {
		return err
	}
	for _, name := range names {
		if top || !vfs.IsKustomization(name) {
			continue
		}
		if entry, ok, err := s.entry(path.Join(dir, name), path.Join(info.Path, name), true); err != nil {
			return err
		} else if ok && !entry.Dir {
			s.found = append(s.found, info)
			return nil
		}
	}
	for _, name := range names {
		reached := path.Join(dir, name)
		entry, ok, err := s.entry(reached, path.Join(info.Path, name), s.Manifest(name))
		if err != nil {
			return err
		}
		if !ok || s.visited[entry.Path] {
			continue
		}
		if s.visited[entry.Path] = true; !entry.Dir {
			s.found = append(s.found, entry)
		} else if err := s.descend(reached, entry, false); err != nil {
			return err
		}
	}
	return nil
}

// entry finds a directory, or a file that is wanted and not left out.
func (s *Scan) entry(reached, name string, wanted bool) (_ vfs.Info, ok bool, _ error) {
	if path.Base(name) == ".git" || s.Excludes != nil && s.Excludes(reached) {
		return vfs.Info{}, false, nil
	}
	if wanted && s.Ignores != nil {
		ignored, err := s.Ignores(reached)
		if err != nil {
			return vfs.Info{}, false, err
		}
		wanted = !ignored
	}
	info, err := s.FS.Stat(name)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return info, wanted || info.Dir, err
	case wanted:
		return info, false, fmt.Errorf("%s is a link to a file that does not exist", name)
	default:
		return info, false, nil
	}
}
