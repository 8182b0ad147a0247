package sideeffect

import (
	"slices"

	"renderplan.dev/renderplan/internal/manifest/yamltext"
	"renderplan.dev/renderplan/internal/render/restyle"
)

// A value is what the sources ask for at one field or element of an object.
type value struct {
	// node is the value as it was written, at line of source. It is only read.
	node   *yamltext.Node
	source *restyle.Source
	line   int
	// writtenBy is nil for the manifest's own value. mergedBy is the last patch that merged into the value.
	writtenBy, mergedBy *Patch
	// key is the name of a field.
	key string
	// overwritten is the value that a patch put this one in the place of.
	overwritten *yamltext.Node

	// children take the place of node's fields or elements once opened is set.
	children []*value
	opened   bool
	// removed is set for a field that a patch removes, and unknown for a value that cannot be told.
	removed, unknown bool
	// verbatim is set inside a list that a merge patch is taken to replace. If the schema
	// under `openapi` has the list merged instead, its nulls and directives are followed.
	verbatim bool

	// Of a merged list: the orders in which the manifest and the patches name its elements,
	// the latest first; the orders that it had before each patch; and the elements that patches delete.
	stated, earlier [][]*value
	deleted         []*value
}

func newValue(node *yamltext.Node, source *restyle.Source, by *Patch) *value {
	return &value{node: node, source: source, line: node.Style.Line, writtenBy: by}
}

func (v *value) is(kind yamltext.Kind) bool { return v != nil && !v.removed && v.node.Kind == kind }

func (v *value) open() []*value {
	if !v.opened {
		v.opened = true
		for _, f := range v.node.Fields {
			child := newValue(f.Value, v.source, v.writtenBy)
			child.key, child.line = f.Key.Value, f.Key.Style.Line
			child.verbatim = v.writtenBy != nil && !v.writtenBy.isJSON()
			v.children = append(v.children, child)
		}
		for _, item := range v.node.Items {
			v.children = append(v.children, newValue(item, v.source, v.writtenBy))
		}
	}
	return v.children
}

func (v *value) index(key string) int {
	return slices.IndexFunc(v.open(), func(child *value) bool { return child.key == key })
}

func (v *value) field(key string) *value {
	if at := v.index(key); at >= 0 {
		return v.children[at]
	}
	return nil
}

func (v *value) setField(key string, child *value) {
	child.key = key
	if at := v.index(key); at >= 0 {
		v.children[at] = child
	} else {
		v.children = append(v.children, child)
	}
}

// forget marks a field as unknown, whether or not the map has it.
func (v *value) forget(key string) { v.setField(key, &value{node: &yamltext.Node{}, unknown: true}) }

// current returns the value with its patches applied.
func (v *value) current() *yamltext.Node {
	if !v.opened {
		return v.node
	}
	n := &yamltext.Node{Kind: v.node.Kind, Value: v.node.Value}
	for _, child := range v.children {
		switch {
		case child.removed:
		case n.Kind == yamltext.Map:
			n.Fields = append(n.Fields, yamltext.Field{Key: yamltext.NewString(child.key), Value: child.current()})
		default:
			n.Items = append(n.Items, child.current())
		}
	}
	return n
}

func (v *value) clone() *value {
	c := *v
	c.children, c.stated, c.earlier = slices.Clone(v.children), nil, nil
	for i, child := range c.children {
		c.children[i] = child.clone()
	}
	return &c
}
