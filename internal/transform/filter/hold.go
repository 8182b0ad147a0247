package filter

import (
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/sensitive"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// Held is a field that would have changed, and did not.
type Held struct {
	Path string
	// Value is the node that was kept, in the held object, or nil if the field stays absent.
	Value *yamltext.Node

	// root is the held object.
	root *yamltext.Node
	// reordered is set if Value is a list, of which only the order was held.
	reordered bool
}

func (h Held) path() fieldpath.Path {
	// Diff writes only paths that parse, apart from the root's, which is empty.
	path, _ := fieldpath.Parse(h.Path)
	return path
}

func (rules Rules) selecting(o *manifest.Object) []*rule {
	var selected []*rule
	for i := range rules {
		if rules[i].selector.Matches(o) {
			selected = append(selected, &rules[i])
		}
	}
	return selected
}

// Hold edits next so that each field that any rule keeps from changing is as in
// published, in value and in style, and lists the fields whose values differed.
// Comments are held too, so next may have changed although the list is empty.
// Its identity never changes. published is left as it is, and may be nil.
func (rules Rules) Hold(published *yamltext.Node, next *manifest.Object) []Held {
	selected := rules.selecting(next)
	if published == nil || len(selected) == 0 {
		return nil
	}
	published = withIdentity(published, next.Root)
	var result *yamltext.Node
	if sensitive.Encrypted(published) || sensitive.Encrypted(next.Root) {
		result = holdWhole(selected, published, next.Root)
	} else {
		result = holdFields(selected, published, next.Root)
	}
	var held []Held
	for _, change := range fieldpath.Diff(result, next.Root) {
		held = append(held, Held{Path: change.Path, Value: change.Old, root: next.Root, reordered: change.Reordered})
	}
	*next.Root = *result
	return held
}

// withIdentity returns a copy of published that has next's identity.
func withIdentity(published, next *yamltext.Node) *yamltext.Node {
	published = published.Clone()
	follow(published, next, "apiVersion", "kind")
	if metadata := published.Get("metadata"); metadata != nil && metadata.Kind == yamltext.Map {
		follow(metadata, next.Get("metadata"), "name", "namespace")
	} else {
		follow(published, next, "metadata")
	}
	return published
}

func follow(into, from *yamltext.Node, keys ...string) {
	for _, key := range keys {
		switch old, value := into.Get(key), from.Get(key); {
		case value == nil:
			into.Delete(key)
		case old == nil:
			into.Set(key, value.Clone())
		default:
			old.Assign(value)
		}
	}
}

// holdFields returns a tree made of nodes of both arguments, none of them twice.
func holdFields(rules []*rule, published, next *yamltext.Node) *yamltext.Node {
	for _, r := range rules {
		next = r.merge(published, next, nil, r.paths)
	}
	return next
}

// holdWhole chooses between two versions of an encrypted object, since a mix of
// them does not decrypt. The sops block changes with any other field, so it
// counts only where nothing else differs.
func holdWhole(rules []*rule, published, next *yamltext.Node) *yamltext.Node {
	if yamltext.Equal(published, next) {
		return holdFields(rules, published, next)
	}
	before, after := published.Clone(), next.Clone()
	before.Delete(sensitive.SOPSKey)
	after.Delete(sensitive.SOPSKey)
	if yamltext.Equal(before, after) {
		before, after = published, next
	}
	if yamltext.Equal(holdFields(rules, before, after), after) {
		return next
	}
	return published
}
