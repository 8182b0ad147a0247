package kustomize

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"

	"sigs.k8s.io/kustomize/kyaml/filesys"

	"renderplan.dev/renderplan/internal/base/vfs"
)

// servedFS gives kustomize the files as the survey prepared them.
type servedFS struct {
	// A build calls only CleanedAbs and ReadFile. Any other method is a crash, and so an error.
	filesys.FileSystem
	survey *survey
	// failure is the first error other than an absent path. kustomize swallows some, so the build checks it.
	failure error
}

func (f *servedFS) remember(err error) error {
	if f.failure == nil && err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.failure = err
	}
	return err
}

// CleanedAbs splits a path, with its links resolved, into a directory and a file name, which is empty for a directory.
func (f *servedFS) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	info, err := f.survey.stat(path.Clean(filepath.ToSlash(name)))
	switch {
	case err != nil:
		return "", "", f.remember(err)
	case info.Dir:
		return filesys.ConfirmedDir(filepath.FromSlash(info.Path)), "", nil
	default:
		return filesys.ConfirmedDir(filepath.FromSlash(path.Dir(info.Path))), path.Base(info.Path), nil
	}
}

// ReadFile serves a file's prepared texts in turn: one file may be a manifest, which is edited, and a generator's input, which is not.
func (f *servedFS) ReadFile(name string) ([]byte, error) {
	info, err := f.survey.stat(path.Clean(filepath.ToSlash(name)))
	if err != nil {
		return nil, f.remember(err)
	}
	if info.Dir {
		return nil, fmt.Errorf("'%s' must resolve to a file", name)
	}
	texts := f.survey.served[info.Path]
	if len(texts) == 0 {
		return nil, f.remember(unsurveyed(info))
	}
	if len(texts) > 1 {
		f.survey.served[info.Path] = texts[1:]
	}
	return texts[0], nil
}

// unsurveyed is the error for a file whose use is unknown, so that it could be neither checked nor edited.
func unsurveyed(file vfs.Info) error {
	return fmt.Errorf("%s is named only by a plugin configuration that the build itself changes: name the file in the configuration as written", file.Path)
}
