package source

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/git/eol"
)

// FromDir is the working tree under root, without `.git`. Each file is read
// once, so an edit during a run cannot mix two versions of it, and has the line
// endings that a commit would give it.
func FromDir(root string, limits limit.Limits) (*Snapshot, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return nil, fault.New(fault.InvalidTarget, "%s is not a directory", root)
	}
	if root, err = filepath.EvalSymlinks(root); err != nil {
		return nil, err
	}
	return onDisk(root, eol.Enclosing(root), limits), nil
}

func onDisk(root string, checkout *eol.WorkTree, limits limit.Limits) *Snapshot {
	return &Snapshot{store: &dirStore{dir: root, checkout: checkout, maxBytes: limits.FileBytes}, whole: filepath.Dir(root) == root}
}

// Enclosing is the Git work tree that holds dir, or else the whole file system.
// It also returns dir's path in that snapshot. Files are read as they are, as kustomize reads them.
func Enclosing(dir string, limits limit.Limits) (*Snapshot, string, error) {
	abs, err := filepath.Abs(dir)
	if err == nil {
		abs, err = filepath.EvalSymlinks(abs)
	}
	if err != nil {
		return nil, "", fault.New(fault.InvalidTarget, "cannot read the directory %s: %w", dir, err)
	}
	root := filepath.VolumeName(abs) + string(filepath.Separator)
	if checkout := eol.Enclosing(abs); checkout != nil {
		root = checkout.Top()
	}
	rel, err := filepath.Rel(root, abs)
	return onDisk(root, nil, limits), filepath.ToSlash(rel), err
}

// Whole reports whether the snapshot is the whole file system, in which absolute paths have a meaning.
func (s *Snapshot) Whole() bool { return s.whole }

type dirStore struct {
	dir      string
	checkout *eol.WorkTree // nil leaves line endings alone
	maxBytes int64
	files    onceMap[[]byte]
}

func (d *dirStore) onDisk(name string) string { return filepath.Join(d.dir, filepath.FromSlash(name)) }

func (d *dirStore) root() Entry { return Entry{Path: ".", Kind: Dir} }

func (d *dirStore) child(dir Entry, name string) (Entry, bool, error) {
	// kustomize tries inline patches as file names, so one that no file can have is merely absent.
	if name == ".git" || len(name) > 255 || !filepath.IsLocal(name) {
		return Entry{}, false, nil
	}
	entry := Entry{Path: path.Join(dir.Path, name)}
	info, err := os.Lstat(d.onDisk(entry.Path))
	if errors.Is(err, fs.ErrNotExist) {
		return Entry{}, false, nil
	}
	if err != nil {
		return Entry{}, false, fault.Default(fault.UnsupportedSource, err)
	}
	switch {
	case info.IsDir():
		entry.Kind = Dir
	case info.Mode()&fs.ModeSymlink != 0:
		entry.Kind = Symlink
	case !info.Mode().IsRegular():
		return Entry{}, false, nil
	}
	return entry, true, nil
}

func (d *dirStore) children(dir Entry) ([]Entry, error) {
	listed, err := os.ReadDir(d.onDisk(dir.Path))
	if err != nil {
		return nil, fault.Default(fault.UnsupportedSource, err)
	}
	var entries []Entry
	for _, l := range listed {
		entry, found, err := d.child(dir, l.Name())
		if err != nil {
			return nil, err
		}
		if found {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

func (d *dirStore) read(e Entry) ([]byte, error) {
	data, err := d.files.get(e.Path, func() ([]byte, error) {
		name := d.onDisk(e.Path)
		if e.Kind == Symlink {
			target, err := os.Readlink(name)
			return []byte(filepath.ToSlash(target)), err
		}
		if info, err := os.Stat(name); err == nil && info.Size() > d.maxBytes {
			return nil, fault.New(fault.LimitExceeded, "%s is larger than %d bytes (--max-file-size)", e.Path, d.maxBytes)
		}
		data, err := os.ReadFile(name)
		return d.checkout.Committed(name, data), err
	})
	return data, fault.Default(fault.UnsupportedSource, err)
}
