// Package deltatest makes renders and deltas from YAML text, for tests.
package deltatest

import (
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/limit"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// A Tree maps paths to contents.
type Tree map[string]string

// Rendered returns the tree as a render. The target of directory d is "src/d".
func (tree Tree) Rendered(t testing.TB) []manifest.File {
	t.Helper()
	var files []manifest.File
	for _, name := range slices.Sorted(maps.Keys(tree)) {
		file := manifest.File{Path: name, Target: path.Join("src", path.Dir(name)), Data: []byte(tree[name])}
		for text := range strings.SplitSeq(strings.TrimSuffix(tree[name], "\n"), "\n---\n") {
			roots, err := yamltext.Parse([]byte(text), limit.Default())
			if err != nil || len(roots) != 1 {
				t.Fatalf("%s: %d documents, %v", name, len(roots), err)
			}
			file.Objects = append(file.Objects, manifest.Rendered{ID: manifest.IDOf(roots[0]), Text: []byte(text + "\n")})
		}
		files = append(files, file)
	}
	return files
}

// Published returns the tree as a destination holds it.
func (tree Tree) Published() map[string]delta.PublishedFile {
	files := map[string]delta.PublishedFile{}
	for name, text := range tree {
		files[name] = delta.Bytes(text)
	}
	return files
}

// Compare returns the delta from a published tree to a rendered one.
func Compare(t testing.TB, published, rendered Tree) *delta.Delta {
	t.Helper()
	return CompareMoved(t, published, rendered, nil)
}

// CompareMoved is Compare where some directories have another successor than themselves.
func CompareMoved(t testing.TB, published, rendered Tree, successors map[string]string) *delta.Delta {
	t.Helper()
	d, err := delta.Compare(published.Published(), rendered.Rendered(t), successors, limit.Default())
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// Object returns a document with the given identity, followed by the lines of rest.
func Object(apiVersion, kind, name string, rest ...string) string {
	lines := append([]string{"apiVersion: " + apiVersion, "kind: " + kind, "metadata:", "  name: " + name}, rest...)
	return strings.Join(lines, "\n") + "\n"
}
