package filter

import (
	"slices"

	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/fieldpath"
	"renderplan.dev/renderplan/internal/manifest/sensitive"
	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// Apply removes from the objects the fields that the rules do not pass, and
// lists them. The list hides the values of Secrets, and of any copies.
func (rules Rules) Apply(objects []*manifest.Object, copies ...sensitive.Copies) []manifest.Edit {
	var edits []manifest.Edit
	for i := range rules {
		r := &rules[i]
		for _, o := range objects {
			if !r.selector.Matches(o) {
				continue
			}
			id := o.ID()
			for _, gone := range r.prune(o.Root) {
				secret := sensitive.IsSecret(id, gone.At) || slices.ContainsFunc(copies, func(c sensitive.Copies) bool { return c.In(gone.Node) })
				edits = append(edits, manifest.Edit{
					Rule: r.at, Location: sensitive.Location(id, gone.At), Old: sensitive.Show(gone.Node, secret), New: sensitive.Absent,
				})
			}
		}
	}
	return edits
}

// prune returns the largest subtrees that it removed from the object at root.
func (r *rule) prune(root *yamltext.Node) []fieldpath.Match {
	p := pruner{rule: r, encrypted: sensitive.Encrypted(root)}
	p.pruneMap(root, nil, r.paths, nil)
	return p.removed
}

type pruner struct {
	*rule
	encrypted bool
	removed   []fieldpath.Match
}

// keeps prunes n and reports whether it stays. The fields named in keys stay as
// long as n does. A node that does not stay is left whole.
func (p *pruner) keeps(n *yamltext.Node, at fieldpath.Path, c fieldpath.Cursor, keys []string) bool {
	switch {
	case sensitive.IsIdentity(at), p.encrypted && at.Is(sensitive.SOPSKey):
		return true
	case at.Is("metadata"):
	case decided(c):
		return p.passes(c)
	case p.include && !reaches(n, c):
		return false
	}
	if n.Kind == yamltext.List {
		p.pruneList(n, at, c)
	} else {
		p.pruneMap(n, at, c, keys)
	}
	return true
}

// reaches reports whether a path names n or something in it.
func reaches(n *yamltext.Node, c fieldpath.Cursor) bool {
	if decided(c) {
		return c.Arrived()
	}
	for i, item := range n.Items {
		if reaches(item, c.Element(i, item)) {
			return true
		}
	}
	return slices.ContainsFunc(n.Fields, func(f yamltext.Field) bool { return reaches(f.Value, c.Key(f.Key.Value)) })
}

func (p *pruner) pruneMap(n *yamltext.Node, at fieldpath.Path, c fieldpath.Cursor, keys []string) {
	kept := n.Fields[:0]
	for _, f := range n.Fields {
		key := f.Key.Value
		if path := at.Key(key); slices.Contains(keys, key) || p.keeps(f.Value, path, c.Key(key), nil) {
			kept = append(kept, f)
		} else {
			p.removed = append(p.removed, fieldpath.Match{Node: f.Value, At: path})
		}
	}
	n.Fields = kept
}

func (p *pruner) pruneList(n *yamltext.Node, at fieldpath.Path, c fieldpath.Cursor) {
	paths := at.Elements(n.Items)
	kept := n.Items[:0]
	for i, item := range n.Items {
		var keys []string
		if key := at.MergeKey(item); key != "" {
			keys = append(keys, key)
		}
		if p.include {
			// What an element was chosen by leads to the included field as well.
			keys = append(keys, c.Tested(item)...)
		}
		if p.keeps(item, paths[i], c.Element(i, item), keys) {
			kept = append(kept, item)
		} else {
			p.removed = append(p.removed, fieldpath.Match{Node: item, At: paths[i]})
		}
	}
	n.Items = kept
}
