package branch

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/manifest"
)

// WriteDirectory makes a directory on disk hold what the output's path on a
// branch would, lock file included. Of c it uses the plan's name and Adopt.
func (c Config) WriteDirectory(dir string, files []manifest.File) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close() //nolint:errcheck // It holds no data.

	lock := LockPath(c.Namespace, c.Name)
	owners, err := ownersOnDisk(root, lock)
	if err != nil {
		return err
	}
	var paths, stale []string
	for _, file := range files {
		if err := c.checkOnDisk(root, file, lock, owners[file.Path]); err != nil {
			return fault.New(fault.OwnershipConflict, "%s in %s %w", file.Path, dir, err)
		}
		paths = append(paths, file.Path)
		delete(owners, file.Path)
	}
	for name, owner := range owners {
		if owner == lock {
			stale = append(stale, name)
		}
	}
	// While files are written and removed the lock lists both, so an interrupted render disowns nothing.
	steps := append([]manifest.File{{Path: lock, Data: formatLock(slices.Sorted(slices.Values(slices.Concat(paths, stale))))}}, files...)
	for _, file := range steps {
		if err := errors.Join(root.MkdirAll(path.Dir(file.Path), 0o755), root.WriteFile(file.Path, file.Data, 0o644)); err != nil {
			return err
		}
	}
	for _, name := range stale {
		if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for parent := path.Dir(name); parent != "." && root.Remove(parent) == nil; {
			parent = path.Dir(parent)
		}
	}
	slices.Sort(paths)
	return root.WriteFile(lock, formatLock(paths), 0o644)
}

// ownersOnDisk maps each listed path to its lock file, and to another than own if there are two.
func ownersOnDisk(root *os.Root, own string) (map[string]string, error) {
	locks, err := fs.Glob(root.FS(), lockDir+"/*"+lockSuffix)
	owners := map[string]string{}
	for _, lock := range locks {
		text, err := root.ReadFile(lock)
		if err != nil {
			return nil, err
		}
		paths, err := parseLock(text)
		if err != nil && lock == own {
			return nil, fault.New(fault.OwnershipConflict, "%s %w", lock, err)
		}
		for _, name := range paths {
			if owners[name] == "" || lock != own {
				owners[name] = lock
			}
		}
	}
	return owners, err
}

// checkOnDisk returns a phrase that follows the path if the plan may not write the file.
func (c Config) checkOnDisk(root *os.Root, file manifest.File, lock, owner string) error {
	if err := checkPath(file.Path); err != nil {
		return err
	}
	if owner != "" && owner != lock {
		return errors.New("belongs to the plan of " + owner)
	}
	info, err := root.Lstat(file.Path)
	switch {
	case err != nil:
		return nil //nolint:nilerr // Writing reports whatever is not mere absence.
	case !info.Mode().IsRegular():
		return errors.New("is not a regular file")
	case owner == lock || c.Adopt:
		return nil
	}
	if data, err := root.ReadFile(file.Path); err != nil || !bytes.Equal(data, file.Data) {
		return errors.New("exists and no plan owns it: remove it, or set output.git.adopt")
	}
	return nil
}
