package argocd

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"

	"github.com/google/go-jsonnet"

	"renderplan.dev/renderplan/internal/base/subpath"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// evaluate runs a Jsonnet file, which gives one object or a list of them.
func (b *sourceBuild) evaluate(name string, options jsonnetOptions) ([]*yamltext.Node, error) {
	files := &importer{fs: b.files, root: b.root, libs: []string{b.dir}, read: map[string]jsonnet.Contents{}}
	for _, lib := range options.Libs {
		dir, err := resolve(b.root, b.root, lib)
		if err != nil {
			return nil, fmt.Errorf("directory.jsonnet.libs: %w", err)
		}
		// A later library comes first.
		files.libs = slices.Insert(files.libs, 0, dir)
	}
	vm := jsonnet.MakeVM()
	vm.Importer(files)
	vm.SetTraceOut(io.Discard)
	bind := func(variables []jsonnetVariable, asText, asCode func(name, value string)) {
		for _, v := range variables {
			if v.Code {
				asCode(v.Name, b.substitute(v.Value))
			} else {
				asText(v.Name, b.substitute(v.Value))
			}
		}
	}
	bind(options.TLAs, vm.TLAVar, vm.TLACode)
	bind(options.ExtVars, vm.ExtVar, vm.ExtCode)
	text, err := vm.EvaluateFile(name)
	if files.failure != nil {
		return nil, files.failure
	} else if err != nil {
		return nil, err
	}
	root, err := yamltext.FromJSON([]byte(text))
	if err != nil {
		return nil, err
	}
	roots := []*yamltext.Node{root}
	if root.Kind == yamltext.List {
		roots = root.Items
	}
	return slices.DeleteFunc(roots, func(n *yamltext.Node) bool { return n.Kind == yamltext.Null }), nil
}

// An importer keeps Jsonnet to the files of one repository.
type importer struct {
	fs   vfs.FS
	root string
	libs []string
	read map[string]jsonnet.Contents
	// failure is a fault of the storage, whose reason Jsonnet's own error would lose.
	failure error
}

func (i *importer) Import(from, written string) (jsonnet.Contents, string, error) {
	for _, dir := range append([]string{path.Dir(from)}, i.libs...) {
		name := path.Join(dir, written)
		if from == "" {
			name = written
		} else if path.IsAbs(written) {
			break
		}
		if !subpath.Within(name, i.root) {
			continue
		}
		if contents, ok := i.read[name]; ok {
			return contents, name, nil
		}
		text, err := i.fs.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			i.failure = err
			return jsonnet.Contents{}, "", err
		}
		i.read[name] = jsonnet.MakeContentsRaw(text)
		return i.read[name], name, nil
	}
	return jsonnet.Contents{}, "", fmt.Errorf("the repository has no %s, neither beside the file nor in directory.jsonnet.libs", written)
}
