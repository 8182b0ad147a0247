package blame

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"renderplan.dev/renderplan/internal/manifest/origin"
)

// marks ties kustomize's YAML nodes to an observer's. A mark is a number in a YAML node's Line, which
// no value depends on. kustomize copies it with the node, and loses it when it writes a new one.
type marks struct {
	// nodes holds the node of each mark, from 1.
	nodes   []*node
	pending []pairing
}

type pairing struct {
	y *yaml.Node
	n *node
}

// markedColumn tells a mark from a line that the parser gave.
const markedColumn = -1

func markOf(y *yaml.Node) int {
	if y.Column != markedColumn {
		return 0
	}
	return y.Line
}

func (m *marks) node(y *yaml.Node) *node { return at(m.nodes, markOf(y)-1) }

// commit marks the nodes that follow has visited. It comes after them
// all, since kustomize puts one YAML node in several places, such as a label's.
func (m *marks) commit() {
	earlier := len(m.nodes)
	for _, p := range m.pending {
		if markOf(p.y) <= earlier {
			m.nodes = append(m.nodes, p.n)
			p.y.Line, p.y.Column = len(m.nodes), markedColumn
		}
		p.n.mark = p.y.Line
	}
	m.pending = m.pending[:0]
}

// intact reports whether nothing has written to y since n was marked.
func intact(n *node, y *yaml.Node) bool {
	if n.mark != markOf(y) || n.kind != y.Kind || len(n.children) != childCount(y) {
		return false
	}
	for i, c := range n.children {
		if key, child := childOf(y, i); c.key != key || !intact(c, child) {
			return false
		}
	}
	return !n.isLeaf() || n.text == leafValue(y)
}

func childCount(y *yaml.Node) int {
	if y.Kind == yaml.MappingNode {
		return len(y.Content) / 2
	}
	return len(y.Content)
}

func childOf(y *yaml.Node, i int) (key string, child *yaml.Node) {
	if y.Kind == yaml.MappingNode {
		return y.Content[2*i].Value, y.Content[2*i+1]
	}
	return "", y.Content[i]
}

// A write is a leaf that a step has changed or replaced.
type write struct {
	// path has the keys that lead to the leaf, with "[]" for an element of a list. parents has the node that holds each.
	path    []string
	parents []*yaml.Node
	value   string
	// old is the leaf's predecessor, or nil, and same is set if it had the value.
	old  *node
	same bool
	// copied is the node whose mark the leaf bears, or nil.
	copied *node
}

func (w write) key() string { return w.path[len(w.path)-1] }

func (w write) is(path ...string) bool { return slices.Equal(w.path, path) }

// An explainer returns what a write adds to the leaf's history, or nil if the step does not account for it.
type explainer func(write) []origin.Origin

// follow returns the tree of y, given the tree that it had. explain is nil if no step ran in between.
func (m *marks) follow(old *node, y *yaml.Node, explain explainer) *node {
	f := follower{marks: m, explain: explain}
	return f.visit(old, y)
}

type follower struct {
	*marks
	explain explainer
	path    []string
	parents []*yaml.Node
}

func (f *follower) visit(old *node, y *yaml.Node) *node {
	var n *node
	if len(y.Content) == 0 {
		n = f.leaf(old, y)
	} else {
		n = f.collection(old, y)
	}
	if n.mark == 0 || n.mark != markOf(y) {
		f.pending = append(f.pending, pairing{y: y, n: n})
	}
	return n
}

func (f *follower) leaf(old *node, y *yaml.Node) *node {
	w := write{path: f.path, parents: f.parents, value: leafValue(y), old: old, copied: f.node(y)}
	if w.same = old != nil && old.isLeaf() && origin.SameValue(old.text, w.value); w.same && old.text == w.value && old.mark != 0 && old.mark == markOf(y) {
		return old
	}
	var added []origin.Origin
	if f.explain != nil && len(f.path) > 0 {
		added = f.explain(w)
	}
	n := &node{kind: y.Kind, text: w.value}
	switch {
	case len(added) > 0:
		n.history = slices.Concat(added, old.past())
		n.history[0].Value = w.value
	case w.same:
		n.history, n.source = old.history, old.source
	default:
		n.history = slices.Concat([]origin.Origin{{Step: origin.Unknown, Value: w.value}}, old.past())
	}
	return n
}

func (f *follower) collection(old *node, y *yaml.Node) *node {
	n := &node{kind: y.Kind, children: make([]*node, childCount(y))}
	if old != nil && old.kind == y.Kind {
		n.history, n.source = old.history, old.source
	}
	elements := predecessors(old, y)
	f.parents = append(f.parents, y)
	for i := range n.children {
		key, child := childOf(y, i)
		before, step := at(elements, i), "[]"
		if y.Kind == yaml.MappingNode {
			before, step = old.child(key, i), key
		}
		f.path = append(f.path, step)
		n.children[i] = f.visit(before, child)
		n.children[i].key = key
		f.path = f.path[:len(f.path)-1]
	}
	f.parents = f.parents[:len(f.parents)-1]
	if old != nil && old.mark == markOf(y) {
		n.mark = old.mark
	}
	return n
}

// predecessors returns, for each element of the list y, the element of old that it was, or nil.
func predecessors(old *node, y *yaml.Node) []*node {
	if y.Kind != yaml.SequenceNode || len(old.items()) == 0 {
		return nil
	}
	before := make([]*node, len(y.Content))
	// A tree that has no marks was made for this very list.
	if old.mark == 0 {
		copy(before, old.children)
		return before
	}
	byMark := map[int]*node{}
	for _, c := range old.children {
		byMark[c.mark] = c
	}
	kept := 0
	for i, element := range y.Content {
		if before[i] = byMark[markOf(element)]; before[i] != nil {
			delete(byMark, markOf(element))
			kept++
		}
	}
	for i, element := range y.Content {
		switch {
		case kept == 0:
			before[i] = old.replacedItem(i, textOf(element, "name"))
		case before[i] == nil && len(y.Content) == len(old.children) && byMark[old.children[i].mark] != nil:
			before[i] = old.children[i]
		}
	}
	return before
}

func textOf(y *yaml.Node, key string) string {
	for i := range childCount(y) {
		if name, child := childOf(y, i); name == key {
			return child.Value
		}
	}
	return ""
}
