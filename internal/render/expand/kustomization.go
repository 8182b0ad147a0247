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
	"renderplan.dev/renderplan/internal/manifest/kustomization"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// A parsedKustomization is a kustomization file and the scope that it is read in.
type parsedKustomization struct {
	scope
	doc   *yamltext.Node
	steps kustomization.Steps
}

// serve returns the text that kustomize is to read in place of a kustomization's own.
func (f *FS) serve(name string, text []byte) ([]byte, error) {
	s := f.scopeOf(path.Dir(name))
	if s.checkout == nil && f.namespaces.skip(name, text) {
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
func (f *FS) parse(dir string, text []byte) (*parsedKustomization, error) {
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
	k := &parsedKustomization{scope: f.scopeOf(dir), doc: doc, steps: kustomization.Read(doc)}
	k.namespace = cmp.Or(k.steps.Namespace, k.namespace)
	return k, nil
}

// outlineDir parses a kustomization that is only looked at. Its faults are reported when it is served.
func (f *FS) outlineDir(dir string) (k *parsedKustomization, ok bool) {
	if name, text := f.scopeOf(dir).kustomizationText(); name != "" {
		k, _ = f.parse(dir, text)
	}
	return k, k != nil
}

// children returns the entries that may name a base or a component.
func (k *parsedKustomization) children() []*yamltext.Node {
	return slices.DeleteFunc(slices.Concat(k.steps.Resources, k.steps.Components), isNoString)
}

func (k *parsedKustomization) rewrite() error {
	if err := rewriteEach(k.steps.Resources, k.resource); err != nil {
		return err
	}
	if err := rewriteEach(k.steps.Components, k.base); err != nil {
		return err
	}
	if err := k.rewriteFiles(k.steps); err != nil {
		return err
	}
	generated, err := k.rewritePlugins()
	if err != nil {
		return err
	}
	return k.rewriteCharts(generated)
}

// rewriteFiles rewrites every entry of a kustomization or a plugin's configuration that names one file.
func (s scope) rewriteFiles(steps kustomization.Steps) error {
	err := rewriteEach(steps.Files(), s.file)
	for i := 0; i < len(steps.Generators) && err == nil; i++ {
		err = rewriteEach(steps.Generators[i].Files, s.keyedFile)
	}
	return err
}

// isNoString reports whether an entry has a type that kustomize is going to refuse.
func isNoString(entry *yamltext.Node) bool { return entry.Kind != yamltext.String }

func rewriteEach(nodes []*yamltext.Node, rewrite func(string) (string, error)) error {
	for _, n := range slices.DeleteFunc(slices.Clone(nodes), isNoString) {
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
	// The build reports a path that names no file.
	_, err := s.permit(entry)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return entry, err
}

// keyedFile rewrites a generator's [KEY=]FILE, whose key defaults to the file's own name.
func (s scope) keyedFile(entry string) (string, error) {
	key, name, _ := kustomization.SplitFile(entry)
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
