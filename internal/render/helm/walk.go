package helm

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/ignore"
)

// entryCost is charged for each name as an archive's header would be, so that
// links cannot multiply empty files without bound.
const entryCost = 512

// A walk collects the files of a chart directory that .helmignore leaves in.
type walk struct {
	loader *Loader
	top    string
	rules  *ignore.Rules
	files  []*archive.BufferedFile
}

// entryKind is what ignore.Rules asks of a file.
type entryKind struct {
	fs.FileInfo
	dir bool
}

func (e entryKind) IsDir() bool { return e.dir }

// dir reads top/dir. ancestors has its resolved path and those above it.
func (w *walk) dir(dir string, ancestors []string) error {
	names, err := w.loader.FS.ReadDir(path.Join(w.top, dir))
	if err != nil {
		return err
	}
	for _, name := range names {
		if name == ".git" {
			continue // A working tree must render as its commit does.
		}
		if err := w.entry(path.Join(dir, name), ancestors); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) entry(name string, ancestors []string) error {
	// What is ignored whatever its kind is not looked at, and so is no input of the build.
	if w.rules.Ignore(name, entryKind{}) && w.rules.Ignore(name, entryKind{dir: true}) {
		return nil
	}
	full := path.Join(w.top, name)
	info, err := w.loader.stat(full)
	if err != nil || w.rules.Ignore(name, entryKind{dir: info.Dir}) {
		return err
	}
	if err := w.loader.spend(entryCost); err != nil {
		return err
	}
	switch {
	case !info.Dir:
		return w.file(name, info.Path)
	case slices.Contains(ancestors, info.Path):
		return fmt.Errorf("cycle: %s links to a directory that holds it", full)
	default:
		return w.dir(name, append(ancestors, info.Path))
	}
}

func (w *walk) file(name, full string) error {
	data, err := w.loader.FS.ReadFile(full)
	if err == nil && w.loader.Edit != nil && path.Base(name) == valuesName {
		data, err = w.loader.Edit(full, data)
	}
	if err != nil {
		return err
	}
	w.files = append(w.files, &archive.BufferedFile{Name: name, Data: bytes.TrimPrefix(data, []byte("\uFEFF"))})
	return w.loader.spend(int64(len(data)))
}
