package branch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/internal/publish/lock"
)

// WriteDirectory makes a directory on disk hold what the output's path on a branch would, lock
// file included, by the same rules of ownership. Of c it uses the plan's name and Adopt.
func (c Config) WriteDirectory(ctx context.Context, dir string, prepare publish.Prepare) (warnings []string, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close() //nolint:errcheck // It holds no data.

	c.Path = ""
	output, err := (&Output{config: c, where: "in the directory", name: dir}).open(disk{root})
	if err != nil {
		return nil, err
	}
	proposal, err := prepare(ctx, output.State())
	if err != nil {
		return nil, err
	}
	changes, err := output.ChangesFor(proposal)
	if err != nil {
		return nil, err
	}
	edits := changes.Edits
	if !changes.lock.Equal(output.lock) {
		// Until the last edit the lock file lists the old and the new files, so an interrupted render disowns none.
		both := lock.Lock{Paths: slices.Concat(output.lock.Paths, changes.lock.Paths), Sources: output.lock.Sources}
		edits = slices.Concat([]gitrepo.Edit{{Path: c.lockPath(), Data: both.Format()}}, edits)
	}
	for _, edit := range edits {
		if err := (disk{root}).apply(edit); err != nil {
			return nil, fmt.Errorf("writing to %s: %w", dir, err)
		}
	}
	return changes.Warnings, nil
}

// A disk is a directory on disk as a tree.
type disk struct{ dir *os.Root }

func (disk) root() gitrepo.Entry { return gitrepo.Entry{Mode: gitrepo.Dir} }

func (d disk) list(name string, _ gitrepo.Entry) ([]gitrepo.Entry, error) {
	listed, err := fs.ReadDir(d.dir.FS(), name)
	entries := make([]gitrepo.Entry, len(listed))
	for i, entry := range listed {
		entries[i].Name = entry.Name()
		if entry.IsDir() {
			entries[i].Mode = gitrepo.Dir
		} else if entry.Type() == fs.ModeSymlink {
			entries[i].Mode = gitrepo.Symlink
		}
	}
	return entries, err
}

func (d disk) read(name string, _ gitrepo.Entry) ([]byte, error) {
	if !d.isRegular(name) {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	return d.dir.ReadFile(name)
}

func (d disk) isRegular(name string) bool {
	info, err := d.dir.Lstat(name)
	return err == nil && info.Mode().IsRegular()
}

func (d disk) hash(name string, file gitrepo.Entry) string {
	data, err := d.read(name, file)
	if err != nil {
		return ""
	}
	return gitrepo.HashFile(data)
}

func (d disk) apply(edit gitrepo.Edit) error {
	// A link in a file's place is replaced, and not written through.
	if edit.Remove || !d.isRegular(edit.Path) {
		if err := d.dir.Remove(edit.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if !edit.Remove {
		return errors.Join(d.dir.MkdirAll(path.Dir(edit.Path), 0o755), d.dir.WriteFile(edit.Path, edit.Data, 0o644))
	}
	for parent := path.Dir(edit.Path); parent != "." && d.dir.Remove(parent) == nil; {
		parent = path.Dir(parent)
	}
	return nil
}
