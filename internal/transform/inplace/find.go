// Package inplace applies setters to the files of a working tree, for `renderplan set`.
package inplace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/transform/setters"
)

// A File is a source file with markers.
type File struct {
	Name    string // as the user would type it
	Markers []setters.Marker
	real    string // absolute, through no link
	text    []byte
}

// Find returns the marked YAML files at and below paths, each once. Like a
// build, it passes over chart templates and generators' inputs, unless a path names one.
func Find(paths []string) ([]File, error) {
	var found []File
	named, generated := map[string]bool{}, map[string]bool{}
	for _, root := range paths {
		files, err := read(root)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			named[file.real] = named[file.real] || file.Name == filepath.Clean(root)
			for _, input := range generatorInputs(file) {
				generated[input] = true
			}
		}
		found = append(found, files...)
	}
	var marked []File
	seen := map[string]bool{}
	for _, file := range found {
		if seen[file.real] || generated[file.real] && !named[file.real] {
			continue
		}
		seen[file.real] = true
		var err error
		if file.Markers, err = setters.List(filepath.ToSlash(file.Name), file.text, limit.Default()); err != nil {
			return nil, err
		}
		if len(file.Markers) > 0 {
			marked = append(marked, file)
		}
	}
	return marked, nil
}

// read follows a link only where it is root itself, so that it edits nothing outside.
func read(root string) ([]File, error) {
	top, err := resolve(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist", root)
	} else if err != nil {
		return nil, err
	}
	var files []File
	err = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == ".git" || isTemplates(path)):
			return fs.SkipDir
		case !entry.Type().IsRegular() || path != top && !isYAML(entry.Name()):
			return nil
		}
		text, err := os.ReadFile(path)
		files = append(files, File{Name: filepath.Join(root, strings.TrimPrefix(path, top)), real: path, text: text})
		return err
	})
	return files, err
}

func resolve(name string) (string, error) {
	resolved, err := filepath.EvalSymlinks(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(resolved)
}

func isYAML(name string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(name))) || vfs.IsKustomization(name)
}

func isTemplates(dir string) bool {
	if filepath.Base(dir) != "templates" {
		return false
	}
	_, err := os.Stat(filepath.Join(filepath.Dir(dir), "Chart.yaml"))
	return err == nil
}

// generatorInputs lists the files that a kustomization's generators take as they are.
func generatorInputs(file File) []string {
	if !vfs.IsKustomization(filepath.Base(file.real)) {
		return nil
	}
	// One that cannot be parsed generates nothing, and is reported if it has a marker.
	roots, _ := yamltext.Parse(file.text, limit.Default())
	var inputs []string
	for _, root := range roots {
		for _, generator := range slices.Concat(root.Elements("configMapGenerator"), root.Elements("secretGenerator")) {
			for _, entry := range generator.Elements("files") {
				name := entry.Value[strings.Index(entry.Value, "=")+1:]
				if input, err := resolve(filepath.Join(filepath.Dir(file.real), name)); err == nil {
					inputs = append(inputs, input)
				}
			}
		}
	}
	return inputs
}
