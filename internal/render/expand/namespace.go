package expand

import (
	"bytes"
	"path"
	"slices"

	"renderplan.dev/renderplan/internal/base/vfs"
)

// inheritance tracks the namespace that kustomize hands down to the charts of
// a base: that of the nearest kustomization above which has one.
type inheritance struct {
	// claims has the namespace that each directory inherits.
	claims map[string]string
	// skipped lists the kustomizations that were served unparsed, and so have claimed nothing yet.
	skipped []string
	// tracking is set once every kustomization has to be parsed.
	tracking bool
	// dependent remembers the answers of mayHaveCharts.
	dependent map[string]bool
}

// claim reports whether dir inherits namespace, which it does unless it has another already.
func (n *inheritance) claim(dir, namespace string) bool {
	if claimed, ok := n.claims[dir]; ok {
		return claimed == namespace
	}
	if n.claims == nil {
		n.claims = map[string]string{}
	}
	n.claims[dir] = namespace
	return true
}

// hints are words without which a kustomization names no URL, chart, plugin
// configuration or kustomization file. The last three are ways to spell any word.
var hints = []string{"://", "github.com", "@", "helmchart", "generators", "transformers", "validators", "kustomization.y", `\`, "!!binary", "\x00"}

// skip reports whether a kustomization can be served without being parsed. While
// only the first one read has a namespace, no directory can inherit two.
func (n *inheritance) skip(name string, text []byte) bool {
	if n.tracking {
		return false
	}
	text = bytes.ToLower(text)
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	if slices.ContainsFunc(hints, has) || len(n.skipped) > 0 && has("namespace") {
		return false
	}
	n.skipped = append(n.skipped, name)
	return true
}

// track makes the claims of the kustomizations that were skipped.
func (f *FS) track() {
	skipped := f.namespaces.skipped
	f.namespaces.skipped, f.namespaces.tracking = nil, true
	for _, name := range skipped {
		k, err := f.parse(path.Dir(name), f.served[name])
		if err != nil {
			continue
		}
		for _, entry := range k.children() {
			if dir, ok := k.directory(entry.Value); ok {
				f.namespaces.claim(dir, k.namespace)
			}
		}
	}
}

// directory resolves an entry that names a local directory.
func (s scope) directory(entry string) (dir string, ok bool) {
	if entry == "" || path.IsAbs(entry) || s.inRepository(entry) != nil {
		return "", false
	}
	info, err := s.Stat(path.Join(s.dir, entry))
	return info.Path, err == nil && info.Dir
}

// inherit hands this scope's namespace to the base in dir, and returns the entry that then names the base.
func (s scope) inherit(entry, dir string) (string, error) {
	if s.namespaces.claim(dir, s.namespace) || !s.mayHaveCharts(dir) {
		return entry, nil
	}
	v := &checkout{root: vfs.Source, parent: s.checkout}
	if s.checkout != nil {
		v.root, v.remote = s.checkout.root, s.checkout.remote
	}
	_, v.entry = s.locate(dir)
	moved, err := s.open(v, s.namespace, link{written: entry, from: s.dir})
	if err != nil {
		return "", err
	}
	return vfs.Relative(s.dir, moved), nil
}

// mayHaveCharts reports whether there is a chart, or a remote base that may have one, in or below the kustomization in dir.
func (f *FS) mayHaveCharts(dir string) bool {
	if f.namespaces.dependent == nil {
		f.namespaces.dependent = map[string]bool{}
	}
	if known, ok := f.namespaces.dependent[dir]; ok {
		return known
	}
	f.namespaces.dependent[dir] = false // ends a cycle, which kustomize reports
	k, ok := f.outlineDir(dir)
	if !ok {
		return false
	}
	found := k.hasCharts()
	for _, entry := range k.children() {
		if _, remote := parseGitURL(entry.Value); remote {
			found = true
		} else if child, ok := k.directory(entry.Value); ok && !found {
			found = f.mayHaveCharts(child)
		}
	}
	f.namespaces.dependent[dir] = found
	return found
}
