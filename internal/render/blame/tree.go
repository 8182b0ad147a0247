package blame

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"renderplan.dev/renderplan/internal/manifest/origin"
)

// A node is a value and the steps that set it. Methods that only read accept a nil node.
type node struct {
	kind yaml.Kind
	// key is the node's key, if it lies in a map.
	key      string
	text     string
	children []*node
	// history is newest first. Nodes share it, so it is replaced and never changed.
	history []origin.Origin
	// mark is the one that the node's YAML node bears, or 0.
	mark int
	// source is set while the value is as a file has it.
	source *source
}

func (n *node) isLeaf() bool { return len(n.children) == 0 }

func (n *node) value() string {
	if n == nil {
		return ""
	}
	return n.text
}

// past returns the history of a leaf, to which a new value adds.
func (n *node) past() []origin.Origin {
	if n == nil || !n.isLeaf() {
		return nil
	}
	return n.history
}

// child returns a map's field, which is likely to be at the position hint.
func (n *node) child(key string, hint int) *node {
	if n == nil || n.kind != yaml.MappingNode {
		return nil
	}
	if hint < len(n.children) && n.children[hint].key == key {
		return n.children[hint]
	}
	return find(n.children, func(c *node) bool { return c.key == key })
}

func (n *node) get(keys ...string) *node {
	for _, key := range keys {
		n = n.child(key, 0)
	}
	return n
}

// setting is get for a configuration, which kustomize reads in any letter case.
func (n *node) setting(keys ...string) *node {
	for _, key := range keys {
		if n == nil {
			return nil
		}
		n = find(n.children, func(c *node) bool { return strings.EqualFold(c.key, key) })
	}
	return n
}

func (n *node) items() []*node {
	if n == nil || n.kind != yaml.SequenceNode {
		return nil
	}
	return n.children
}

func (n *node) item(i int) *node { return at(n.items(), i) }

func at(nodes []*node, i int) *node {
	if i < 0 || i >= len(nodes) {
		return nil
	}
	return nodes[i]
}

func find(nodes []*node, matches func(*node) bool) *node {
	return at(nodes, slices.IndexFunc(nodes, matches))
}

// as returns the history of a value in a patch or a configuration, as that of the field which the step sets.
func (n *node) as(step origin.Step) []origin.Origin {
	if n == nil || len(n.history) == 0 {
		return unknown()
	}
	history := slices.Clone(n.history)
	for i := range history {
		if history[i].Step == origin.Manifest {
			history[i].Step = step
		}
	}
	return history
}

func unknown() []origin.Origin { return []origin.Origin{{Step: origin.Unknown}} }

// copy returns an unmarked copy of n, with the history that rewrite gives each node.
func (n *node) copy(rewrite func(*node) []origin.Origin) *node {
	c := &node{kind: n.kind, key: n.key, text: n.text, history: rewrite(n), source: n.source}
	for _, child := range n.children {
		c.children = append(c.children, child.copy(rewrite))
	}
	return c
}

// succeed adds to the history of each leaf of n that of the leaf in its place in old.
func (n *node) succeed(old *node) {
	if n.isLeaf() {
		n.history = slices.Concat(n.history, old.past())
	}
	for i, c := range n.children {
		if n.kind == yaml.MappingNode {
			c.succeed(old.child(c.key, i))
		} else {
			c.succeed(old.replacedItem(i, c.get("name").value()))
		}
	}
}

// replacedItem returns the element that stood where another does now that the whole list is new.
func (n *node) replacedItem(i int, name string) *node {
	if name == "" {
		return n.item(i)
	}
	return find(n.items(), func(c *node) bool { return c.get("name").value() == name })
}

// leafValue returns a leaf as origin.Origin.Value has it.
func leafValue(y *yaml.Node) string {
	switch {
	case y.Kind == yaml.MappingNode:
		return "{}"
	case y.Kind == yaml.SequenceNode:
		return "[]"
	case y.Tag == "!!null":
		return "null"
	default:
		return y.Value
	}
}
