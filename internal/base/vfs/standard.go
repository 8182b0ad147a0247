package vfs

import (
	"errors"
	"io/fs"
	"path"
	"time"
)

// Standard shows fsys to a library that lists an fs.FS, such as one that expands patterns. No file can be opened through it.
func Standard(fsys FS) fs.FS { return standard{fsys} }

type standard struct{ under FS }

func (standard) Open(name string) (fs.File, error) {
	return nil, &fs.PathError{Op: "open", Path: name, Err: errors.ErrUnsupported}
}

func (s standard) Stat(name string) (fs.FileInfo, error) {
	info, err := s.under.Stat(path.Join("/", name))
	return entry{name: path.Base(name), dir: info.Dir}, err
}

func (s standard) ReadDir(name string) ([]fs.DirEntry, error) {
	names, err := s.under.ReadDir(path.Join("/", name))
	if err != nil {
		return nil, err
	}
	var entries []fs.DirEntry
	for _, child := range names {
		info, err := s.Stat(path.Join(name, child))
		if errors.Is(err, fs.ErrNotExist) {
			continue // a broken link
		} else if err != nil {
			return nil, err
		}
		entries = append(entries, fs.FileInfoToDirEntry(info))
	}
	return entries, nil
}

type entry struct {
	name string
	dir  bool
}

func (e entry) Name() string     { return e.name }
func (e entry) IsDir() bool      { return e.dir }
func (entry) Size() int64        { return 0 }
func (entry) ModTime() time.Time { return time.Time{} }
func (entry) Sys() any           { return nil }

func (e entry) Mode() fs.FileMode {
	if e.dir {
		return fs.ModeDir
	}
	return 0
}
