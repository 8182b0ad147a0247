// Package layout puts rendered objects into files.
package layout

import (
	"bytes"
	"path"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/manifest"
)

// SingleFile is the name of each directory's only file in the layout of that name.
const SingleFile = "manifest.yaml"

const placeholder = ".gitkeep"

// Placeholder returns the file that keeps a directory without objects in existence. To Flux and
// Argo CD a missing directory is an error, so they would never prune what it held.
func Placeholder(target, dir string) manifest.File {
	return manifest.File{Path: path.Join(dir, placeholder), Target: target}
}

// IsPlaceholder reports whether a path is that of a Placeholder.
func IsPlaceholder(name string) bool { return path.Base(name) == placeholder }

// Arrange divides the objects built from the directory target into files under the directory into.
func Arrange(style v1alpha1.Layout, target, into string, objects []manifest.Rendered) ([]manifest.File, error) {
	if len(objects) == 0 {
		return []manifest.File{Placeholder(target, into)}, nil
	}
	files := make([]manifest.File, 0, len(objects))
	named := make(map[string]manifest.ID, len(objects))
	for i, name := range fileNames(objects) {
		o := objects[i]
		if other, taken := named[name]; taken {
			return nil, fault.New(fault.BuildFailed, "%s (%s) and %s (%s) would both be written to %s: keep one of them",
				other, path.Join(other.Group, other.Version), o.ID, path.Join(o.ID.Group, o.ID.Version), name)
		}
		named[name] = o.ID
		files = append(files, manifest.File{Path: path.Join(into, name), Target: target, Objects: objects[i : i+1 : i+1], Data: o.Text})
	}
	if style == v1alpha1.LayoutSingleFile {
		return []manifest.File{{Path: path.Join(into, SingleFile), Target: target, Objects: objects, Data: Stream(objects)}}, nil
	}
	return files, nil
}

// Stream joins objects into one YAML stream.
func Stream(objects []manifest.Rendered) []byte {
	texts := make([][]byte, len(objects))
	for i, o := range objects {
		texts[i] = o.Text
	}
	return bytes.Join(texts, []byte("---\n"))
}
