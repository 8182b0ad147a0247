package kustomization

import (
	"path"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// Field finds a field as kustomize does, in any letter case. It returns nil if there is none, and accepts a nil n.
// Where a field is spelt in several ways, the result is a new map or list over the document's scalars.
func Field(n *yamltext.Node, key string) *yamltext.Node {
	if n == nil {
		return nil
	}
	var spellings []yamltext.Field
	for _, f := range n.Fields {
		if strings.EqualFold(f.Key.Value, key) {
			spellings = append(spellings, f)
		}
	}
	slices.SortFunc(spellings, func(a, b yamltext.Field) int { return strings.Compare(a.Key.Value, b.Key.Value) })
	var value *yamltext.Node
	for _, f := range spellings {
		value = decodeOver(value, f.Value)
	}
	return value
}

// decodeOver gives what encoding/json leaves when it decodes next into a value that has been decoded from old.
func decodeOver(old, next *yamltext.Node) *yamltext.Node {
	switch {
	case old != nil && old.IsScalar() && next.Kind == yamltext.Null:
		return old
	case old == nil || old.Kind != next.Kind || next.IsScalar():
		return next
	}
	both := &yamltext.Node{Kind: next.Kind, Fields: slices.Clone(old.Fields), Items: slices.Clone(next.Items), Style: next.Style}
	for _, f := range next.Fields {
		both.Set(f.Key.Value, decodeOver(old.Get(f.Key.Value), f.Value))
	}
	for i := range min(len(old.Items), len(next.Items)) {
		both.Items[i] = decodeOver(old.Items[i], next.Items[i])
	}
	return both
}

// Text returns the value of a scalar Field, or "".
func Text(n *yamltext.Node, key string) string { return Field(n, key).Text() }

// Items returns the elements of a Field that is a list.
func Items(n *yamltext.Node, key string) []*yamltext.Node { return Field(n, key).Elements() }

// IsInline tells YAML from a path, in the lists that take either.
func IsInline(entry string) bool {
	text := strings.TrimSpace(entry)
	return strings.Contains(entry, "\n") || strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}")
}

// SplitFile splits a generator's [KEY=]FILE. The key defaults to the file's own name.
func SplitFile(entry string) (key, file string, keyed bool) {
	if key, file, keyed = strings.Cut(entry, "="); !keyed {
		key, file = path.Base(entry), entry
	}
	return key, file, keyed
}
