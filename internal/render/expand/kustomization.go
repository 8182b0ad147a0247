package expand

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// A kustomization is a parsed kustomization file and the place it is read from.
type kustomization struct {
	scope
	doc *yamltext.Node
}

// filePaths are the fields of a kustomization that name one file. A * stands for each element of a list.
var filePaths = []string{
	"crds.*", "configurations.*", "openapi.path", "replacements.*.path",
	"patches.*.path", "patchesJson6902.*.path", "patchesStrategicMerge.*",
	"configMapGenerator.*.envs.*", "configMapGenerator.*.env", "secretGenerator.*.envs.*", "secretGenerator.*.env",
}

// serve returns the text that kustomize is to read in place of a kustomization's own.
func (f *FS) serve(name string, text []byte) ([]byte, error) {
	s := f.scopeOf(path.Dir(name))
	if s.view == nil && f.namespaces.skip(name, text) {
		return text, nil
	}
	f.track()
	k, err := f.parse(s.dir, text)
	if err != nil {
		// Kustomize words a syntax error itself, but must not read what was not checked.
		if s.isRemote() || fault.ReasonOf(err) == fault.LimitExceeded {
			return nil, err
		}
		return text, nil
	}
	before := k.doc.Clone()
	if err := k.rewrite(); err != nil {
		return nil, err
	}
	if yamltext.Equal(before, k.doc) {
		return text, nil
	}
	return restyled(k.doc, text, f.opts.Limits)
}

// parse reads a kustomization's values as kustomize does, which is as YAML 1.1.
func (f *FS) parse(dir string, text []byte) (*kustomization, error) {
	data, err := yaml.YAMLToJSON(text)
	if err != nil {
		return nil, err
	}
	doc, err := yamltext.FromJSON(data)
	if err != nil {
		return nil, err
	}
	if doc.Kind != yamltext.Map {
		return nil, errors.New("a kustomization must be a map")
	}
	k := &kustomization{scope: f.scopeOf(dir), doc: doc}
	k.namespace = cmp.Or(textAt(doc, "namespace"), k.namespace)
	return k, nil
}

// outline parses a kustomization that is only looked at. Its faults are reported when it is served.
func (f *FS) outline(dir string, text []byte) (k *kustomization, ok bool) {
	k, err := f.parse(dir, text)
	return k, err == nil
}

func (f *FS) outlineDir(dir string) (k *kustomization, ok bool) {
	if name, text := f.scopeOf(dir).kustomizationText(); name != "" {
		return f.outline(dir, text)
	}
	return nil, false
}

// children returns the entries that may name a base or a component.
func (k *kustomization) children() []*yamltext.Node {
	return stringsAt(k.doc, "resources.*", "bases.*", "components.*")
}

func (k *kustomization) rewrite() error {
	if err := rewriteEach(stringsAt(k.doc, "resources.*", "bases.*"), k.resource); err != nil {
		return err
	}
	if err := rewriteEach(stringsAt(k.doc, "components.*"), k.base); err != nil {
		return err
	}
	if err := rewriteEach(stringsAt(k.doc, filePaths...), k.file); err != nil {
		return err
	}
	if err := rewriteEach(stringsAt(k.doc, "configMapGenerator.*.files.*", "secretGenerator.*.files.*"), k.keyedFile); err != nil {
		return err
	}
	generated, err := k.rewritePlugins()
	if err != nil {
		return err
	}
	return k.rewriteCharts(generated)
}

func rewriteEach(nodes []*yamltext.Node, rewrite func(string) (string, error)) error {
	for _, n := range nodes {
		value, err := rewrite(n.Value)
		if err != nil {
			return err
		}
		if value != n.Value {
			// The comments go too: a setter's marker would put the URL back.
			*n = *yamltext.NewString(value)
		}
	}
	return nil
}

// file rewrites a field that names one file.
func (s scope) file(entry string) (string, error) {
	if isWebURL(entry) {
		data, err := s.download(entry)
		if err != nil {
			return "", err
		}
		return s.float(data, link{written: entry}), nil
	}
	if !s.isRemote() || entry == "" {
		return entry, nil
	}
	// What names no file is an inline patch, or a fault that kustomize reports.
	_, err := s.permit(entry)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return entry, err
}

// keyedFile rewrites a generator's [KEY=]FILE, whose key defaults to the file's own name.
func (s scope) keyedFile(entry string) (string, error) {
	key, name, keyed := strings.Cut(entry, "=")
	if !keyed {
		key, name = path.Base(entry), entry
	}
	if strings.Contains(name, "=") || key == "" {
		return entry, nil // Kustomize refuses it unread.
	}
	rewrite := s.file
	if vfs.IsKustomization(name) && !isWebURL(name) {
		rewrite = s.verbatim
	}
	rewritten, err := rewrite(name)
	if err != nil || rewritten == name {
		return entry, err
	}
	return key + "=" + rewritten, nil
}

// verbatim gives a kustomization that is only data another name, under which it is not rewritten.
func (s scope) verbatim(entry string) (string, error) {
	name, err := s.permit(entry)
	if err != nil {
		return "", err
	}
	data, err := s.original(name)
	return s.float(data, link{written: entry}), err
}

// nodesAt returns the nodes at a dotted path. Kustomize decodes with encoding/json, so a key's case does not matter.
func nodesAt(n *yamltext.Node, dotted string) []*yamltext.Node {
	if dotted == "" {
		return []*yamltext.Node{n}
	}
	step, rest, _ := strings.Cut(dotted, ".")
	var found []*yamltext.Node
	if step == "*" {
		for _, item := range n.Items {
			found = append(found, nodesAt(item, rest)...)
		}
		return found
	}
	for _, field := range n.Fields {
		if strings.EqualFold(field.Key.Value, step) {
			found = append(found, nodesAt(field.Value, rest)...)
		}
	}
	return found
}

func stringsAt(n *yamltext.Node, paths ...string) []*yamltext.Node {
	var found []*yamltext.Node
	for _, dotted := range paths {
		found = append(found, nodesAt(n, dotted)...)
	}
	return slices.DeleteFunc(found, func(n *yamltext.Node) bool { return n.Kind != yamltext.String })
}

func textAt(n *yamltext.Node, dotted string) string {
	if found := stringsAt(n, dotted); len(found) > 0 {
		return found[len(found)-1].Value
	}
	return ""
}
