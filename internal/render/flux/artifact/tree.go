// Package artifact shows the files that a Flux source hands to the other controllers. Nothing is
// copied: a tree looks at its source only where it is asked, so a build depends on no more than it reads.
package artifact

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"renderplan.dev/renderplan/internal/base/subpath"
	"renderplan.dev/renderplan/internal/base/vfs"
)

// A Tree is an artifact. Its paths are clean and relative, and its root is ".".
type Tree interface {
	// Lookup gives an error that matches fs.ErrNotExist for an absent path.
	Lookup(name string) (Entry, error)
	// List returns the entries of a directory that exists, sorted by name.
	List(dir string) ([]Entry, error)
}

// An Entry is a file or a directory.
type Entry struct {
	Name string // the last element of its path
	Dir  bool
	// Origin is where it comes from. For the plan's repository that is a path under vfs.Source.
	Origin string
	// Read returns a file's content, which the caller must not change.
	Read func() ([]byte, error)
}

// leftOut is the error for a file that the source has and its artifact has not.
type leftOut struct{ origin, why string }

func (e leftOut) Error() string {
	return fmt.Sprintf("%s is not in Flux's artifact, because %s", vfs.Display(e.origin), e.why)
}

func (leftOut) Is(target error) bool { return target == fs.ErrNotExist }

func absent(name string) error { return &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist} }

func isAbsent(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// Clean brings a path from a Flux object into a Tree's form. As in Flux, `..` stops at the root.
func Clean(name string) string { return path.Clean("./" + path.Join("/", name)) }

// below is subpath.Rel for paths that may not be clean.
func below(name, dir string) (rest string, ok bool) {
	return subpath.Rel(path.Join("/", name), path.Join("/", dir))
}

// ReadFile returns the content of a file of t.
func ReadFile(t Tree, name string) ([]byte, error) {
	entry, err := t.Lookup(name)
	if err != nil {
		return nil, err
	}
	if entry.Dir {
		return nil, fmt.Errorf("%s is a directory", entry.Origin)
	}
	return entry.Read()
}

// Checkout is the directory root of files, without its symbolic links, which Flux does not archive.
// The origin of an entry is its path after prefix. If sparse is set, only paths that start with one of its elements exist.
func Checkout(files vfs.FS, root, prefix string, sparse []string, submodules bool) Tree {
	return checkout{files: files, root: root, prefix: prefix, sparse: sparse, submodules: submodules}
}

type checkout struct {
	files        vfs.FS
	root, prefix string
	sparse       []string
	submodules   bool
}

func (c checkout) Lookup(name string) (Entry, error) {
	full := path.Join(c.root, name)
	entry := Entry{Name: path.Base(name), Origin: c.prefix + "/" + name, Read: func() ([]byte, error) { return c.files.ReadFile(full) }}
	if entry.Name == ".git" {
		return Entry{}, absent(name)
	}
	if !c.checkedOut(name) {
		return Entry{}, leftOut{entry.Origin, "it is outside spec.sparseCheckout"}
	}
	info, err := c.files.Stat(full)
	if err != nil {
		return Entry{}, err
	}
	if info.Path != full {
		return Entry{}, leftOut{entry.Origin, "Flux leaves out symbolic links"}
	}
	if info.InSubmodule && !c.submodules {
		return Entry{}, leftOut{entry.Origin, "it belongs to a submodule, and spec.recurseSubmodules is not set"}
	}
	entry.Dir = info.Dir
	return entry, nil
}

func (c checkout) checkedOut(name string) bool {
	for _, dir := range c.sparse {
		dir = strings.TrimPrefix(dir, "./")
		if _, above := below(dir, name); above || strings.HasPrefix(name, dir) {
			return true
		}
	}
	return len(c.sparse) == 0
}

func (c checkout) List(dir string) ([]Entry, error) {
	names, err := c.files.ReadDir(path.Join(c.root, dir))
	if err != nil {
		return nil, err
	}
	return lookupEach(c, dir, names)
}

// lookupEach returns those of the names in dir that exist.
func lookupEach(t Tree, dir string, names []string) ([]Entry, error) {
	var entries []Entry
	for _, name := range names {
		entry, err := t.Lookup(path.Join(dir, name))
		if err == nil {
			entries = append(entries, entry)
		} else if !isAbsent(err) {
			return nil, err
		}
	}
	return entries, nil
}
