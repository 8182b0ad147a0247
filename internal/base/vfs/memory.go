package vfs

import (
	"io/fs"
	"slices"
	"strings"
)

// Memory is an FS of files by absolute path. A directory exists if a file lies under it.
type Memory map[string][]byte

// Stat implements FS.
func (m Memory) Stat(name string) (Info, error) {
	if _, ok := m[name]; ok {
		return Info{Path: name}, nil
	}
	if _, err := m.ReadDir(name); err != nil {
		return Info{}, err
	}
	return Info{Path: name, Dir: true}, nil
}

// ReadFile implements FS.
func (m Memory) ReadFile(name string) ([]byte, error) {
	data, ok := m[name]
	if !ok {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return data, nil
}

// ReadDir implements FS.
func (m Memory) ReadDir(name string) ([]string, error) {
	prefix := strings.TrimSuffix(name, "/") + "/"
	var names []string
	for file := range m {
		if rest, ok := strings.CutPrefix(file, prefix); ok {
			first, _, _ := strings.Cut(rest, "/")
			names = append(names, first)
		}
	}
	if names == nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
