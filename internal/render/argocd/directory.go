package argocd

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"

	"github.com/gobwas/glob"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/subpath"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/restyle"
	"renderplan.dev/renderplan/internal/render/skipmarker"
)

var manifestExtensions = []string{".yaml", ".yml", ".json", ".jsonnet"}

// directory reads a source's YAML, JSON and Jsonnet files, in the order of their paths.
func (b *sourceBuild) directory() ([]*manifest.Object, error) {
	options := cmp.Or(b.Directory, &directoryOptions{})
	include, errInclude := compile("include", cmp.Or(options.Include, "*"))
	exclude, errExclude := compile("exclude", options.Exclude)
	names, err := b.manifestFiles(b.dir, options)
	if err := errors.Join(errInclude, errExclude, err); err != nil {
		return nil, err
	}
	files := b.Expand(b.files, false)
	b.noteEdits(files)
	var objects []*manifest.Object
	for _, name := range names {
		if relative, _ := subpath.Rel(name, b.dir); options.Exclude != "" && exclude.Match(relative) || !include.Match(relative) {
			continue
		}
		roots, text, err := b.readFile(name, options.Jsonnet, files.Edit)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		first := len(objects)
		for _, root := range manifest.Flatten(roots) {
			if id := manifest.IDOf(root); id.Kind == "" || id.Version == "" || id.Name == "" {
				return nil, fmt.Errorf("%s has a document without apiVersion, kind or metadata.name, which Argo CD cannot sync: complete it, or leave the file out with directory.exclude", name)
			}
			objects = append(objects, &manifest.Object{Root: root})
		}
		if path.Ext(name) == ".jsonnet" {
			b.Tracer.Evaluated(files, name, objects[first:])
		} else {
			b.Tracer.Parsed(files, name, objects[first:])
		}
		if observer := b.Tracer.Observer(files); observer != nil && text != nil {
			observer.Parsed(name, text, objects[first:])
		}
	}
	return objects, nil
}

// compile reads a pattern in which a * also takes slashes.
func compile(field, pattern string) (glob.Glob, error) {
	compiled, err := glob.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("directory.%s: %s is not a valid pattern", field, pattern)
	}
	return compiled, nil
}

// manifestFiles follows links to files, and passes over links to directories and broken ones.
func (b *sourceBuild) manifestFiles(dir string, options *directoryOptions) ([]string, error) {
	names, err := b.files.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var found []string
	for _, name := range names {
		wanted := options.DisableExtensionFilter || slices.Contains(manifestExtensions, path.Ext(name))
		if name == ".git" || !wanted && !options.Recurse {
			continue
		}
		name = path.Join(dir, name)
		info, err := b.files.Stat(name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case !info.Dir && wanted:
			found = append(found, name)
		case info.Dir && options.Recurse && info.Path == name:
			below, err := b.manifestFiles(name, options)
			if err != nil {
				return nil, err
			}
			found = append(found, below...)
		}
	}
	return found, nil
}

// readFile returns a file's documents, and the text that they are written in unless that is Jsonnet.
// Like Argo CD, it passes over a file that is plainly no manifest.
func (b *sourceBuild) readFile(name string, options jsonnetOptions, edit func(string, []byte) ([]byte, error)) (roots []*yamltext.Node, text []byte, err error) {
	if text, err = b.files.ReadFile(name); err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	switch {
	case err != nil || skipmarker.In(text):
		return nil, nil, err
	case path.Ext(name) == ".jsonnet":
		roots, err = b.evaluate(name, options)
		return roots, nil, err
	case !bytes.Contains(text, []byte("kind")) && !bytes.Contains(text, []byte("apiVersion")):
		return nil, nil, nil
	}
	if text, err = edit(name, text); err != nil {
		return nil, nil, err
	}
	roots, err = b.documents(name, text)
	has := func(key string) bool {
		return bytes.Contains(text, []byte(key+":")) || err != nil && bytes.Contains(text, []byte(`"`+key+`"`))
	}
	startsWithObject := len(roots) > 0 && roots[0].Text("kind") != ""
	if startsWithObject || has("apiVersion") && has("kind") && has("metadata") || fault.ReasonOf(err) == fault.LimitExceeded {
		return roots, text, err
	}
	if has("apiVersion") && has("metadata") {
		b.warn("%s has no `kind`, so it is passed over, as by Argo CD", name)
	}
	return nil, nil, nil
}

// documents takes the values from kubectl's parser, which Argo CD uses, and the limits and the style from ours.
func (b *sourceBuild) documents(name string, text []byte) ([]*yamltext.Node, error) {
	styled, repeated, styleErr := yamltext.ParseRepeated(text, b.Limits)
	if fault.ReasonOf(styleErr) == fault.LimitExceeded {
		return nil, styleErr
	}
	for _, key := range repeated {
		b.warn("%s:%d: the key %q is written twice in one map; the last value is used, as by Argo CD", name, key.Style.Line, key.Value)
	}
	var roots []*yamltext.Node
	for decoder := kubeyaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096); ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			// That parser's message may quote a Secret's value.
			return roots, cmp.Or(styleErr, errors.New("it is not YAML that kubectl can read"))
		}
		if len(value) == 0 || string(value) == "null" {
			continue
		}
		root, err := yamltext.FromJSON(value)
		if err != nil {
			return roots, err
		}
		roots = append(roots, root)
	}
	styled = slices.DeleteFunc(styled, func(root *yamltext.Node) bool { return root.Kind == yamltext.Null })
	if len(styled) == len(roots) {
		for i, root := range roots {
			if err := restyle.After(root, styled[i]); err != nil {
				return roots, err
			}
		}
	}
	return roots, nil
}
