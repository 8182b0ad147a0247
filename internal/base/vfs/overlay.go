package vfs

import (
	"path"

	"renderplan.dev/renderplan/internal/base/subpath"
)

// WithFile returns fsys with the file name added or replaced. Its directory does not list an added file.
func WithFile(fsys FS, name string, data []byte) FS {
	return withFile{FS: fsys, name: name, data: data}
}

type withFile struct {
	FS
	name string
	data []byte
}

func (w withFile) Stat(name string) (Info, error) {
	if name == w.name {
		return Info{Path: name}, nil
	}
	return w.FS.Stat(name)
}

func (w withFile) ReadFile(name string) ([]byte, error) {
	if name == w.name {
		return w.data, nil
	}
	return w.FS.ReadFile(name)
}

// Relative returns the path that leads from the directory `from` to `to`. Both are absolute and clean.
func Relative(from, to string) string {
	for up := ""; ; up, from = up+"../", path.Dir(from) {
		if rest, ok := subpath.Rel(to, from); ok {
			return path.Join(up, rest)
		}
	}
}
