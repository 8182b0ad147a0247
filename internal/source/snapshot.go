// Package source gives builds a read-only view of a commit, a directory or a download.
package source

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/gitrepo"
)

// Kind is the type of an entry.
type Kind = gitrepo.Mode

// The kinds. Lookup never returns a Symlink or a Submodule, but ReadDir may.
const (
	File      = gitrepo.File
	Dir       = gitrepo.Dir
	Symlink   = gitrepo.Symlink
	Submodule = gitrepo.Submodule
)

// An Entry is a file or a directory of a Snapshot.
type Entry struct {
	// Path is slash-separated, leads through no link, and is "." for the root.
	Path string
	Kind Kind
	// hash is Git's id of the content, where the store knows it without reading.
	hash string
	repo *repository // nil outside a commit
}

// Name is the last element of the path.
func (e Entry) Name() string { return path.Base(e.Path) }

// A store holds the entries. It follows no links.
type store interface {
	root() Entry
	child(dir Entry, name string) (Entry, bool, error)
	children(dir Entry) ([]Entry, error)
	// read returns a file's content or a link's target.
	read(Entry) ([]byte, error)
}

// A Snapshot is a tree of files that does not change. It is safe for concurrent use.
type Snapshot struct {
	store store
	// whole is set if the tree is the machine's, so that no link can leave it.
	whole bool
}

// maxLinks is how many links one lookup may follow, as on Linux.
const maxLinks = 40

// Lookup finds the entry at a relative path, following symbolic links. An
// absent path gives an error that matches fs.ErrNotExist.
func (s *Snapshot) Lookup(name string) (Entry, error) {
	dirs := []Entry{s.store.root()}
	rest := strings.Split(name, "/")
	via, links := name, 0
	for len(rest) > 0 {
		part, at := rest[0], dirs[len(dirs)-1]
		rest = rest[1:]
		switch {
		case at.Kind != Dir:
			return Entry{}, absent(name)
		case part == "" || part == ".":
			continue
		case part == ".." && len(dirs) > 1:
			dirs = dirs[:len(dirs)-1]
			continue
		case part == ".." && s.whole:
			continue
		case part == "..":
			return Entry{}, leaves(via, links)
		}
		next, found, err := s.store.child(at, part)
		switch {
		case err != nil:
			return Entry{}, err
		case !found:
			return Entry{}, absent(name)
		case next.Kind != Symlink:
			dirs = append(dirs, next)
			continue
		}
		via = next.Path
		if links++; links > maxLinks {
			return Entry{}, fault.New(fault.UnsupportedSource, "the symbolic link %s is part of a loop", via)
		}
		target, err := s.store.read(next)
		if err != nil {
			return Entry{}, err
		}
		if path.IsAbs(string(target)) {
			if !s.whole {
				return Entry{}, leaves(via, links)
			}
			dirs = dirs[:1]
		}
		rest = append(strings.Split(string(target), "/"), rest...)
	}
	return dirs[len(dirs)-1], nil
}

// Has reports whether something of that kind is at the path.
func (s *Snapshot) Has(name string, kind Kind) (bool, error) {
	entry, err := s.Lookup(name)
	if IsAbsent(err) {
		return false, nil
	}
	return err == nil && entry.Kind == kind, err
}

// ReadDir lists a directory, sorted by name.
func (s *Snapshot) ReadDir(dir Entry) ([]Entry, error) { return s.store.children(dir) }

var lfsPointer = []byte("version https://git-lfs.github.com/spec/v1")

// ReadFile returns a file's content, which the caller must not change.
func (s *Snapshot) ReadFile(file Entry) ([]byte, error) {
	data, err := s.store.read(file)
	if err == nil && len(data) < 1024 && bytes.HasPrefix(data, lfsPointer) && bytes.Contains(data, []byte("\noid ")) {
		return nil, fault.New(fault.UnsupportedSource,
			"%s is a Git LFS pointer, and LFS is not supported: commit the file itself", file.Path)
	}
	return data, err
}

// ContentID is Git's id of a file's content, so it is the same in a commit and in a working tree.
func (s *Snapshot) ContentID(file Entry) (string, error) {
	if file.hash != "" {
		return file.hash, nil
	}
	data, err := s.store.read(file)
	return gitrepo.HashFile(data), err
}

// IsAbsent tells a path that is not in the tree from a failure of the storage under it.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) && !errors.As(err, new(*fault.Error))
}

func absent(name string) error { return &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist} }

func leaves(via string, links int) error {
	if links > 0 {
		return fault.New(fault.UnsupportedSource, "the symbolic link %s leaves the repository", via)
	}
	return fault.New(fault.UnsupportedSource, "%s is outside the repository", via)
}
