// Package yamltext reads and writes YAML together with its style: comments,
// quoting, layout and spelling. Style never changes what a document means.
package yamltext

import "slices"

// Kind is the type of a node's value.
type Kind uint8

// The kinds. A bare date, and a bare word such as `on`, is a String.
const (
	Null Kind = iota
	Bool
	Int
	Float
	String
	Map
	List
)

// A Node is a value and the style it is written in. A tree has no aliases and
// shares no nodes, so a change to one node changes nothing else.
type Node struct {
	Kind Kind
	// Value is a scalar's value, not its spelling: the text of a String,
	// "true" or "false", a number as JSON writes it, and "" for Null.
	Value  string
	Fields []Field // of a Map, in order
	Items  []*Node // of a List
	Style  Style
}

// A Field is one entry of a map. Its key is a scalar, and is found by its Value
// whatever its Kind: `8080` and `"8080"` are the same key in two styles.
type Field struct {
	Key, Value *Node
}

// NewString returns a string with no style of its own.
func NewString(s string) *Node { return &Node{Kind: String, Value: s} }

// IsScalar reports whether n is neither a map nor a list.
func (n *Node) IsScalar() bool { return n.Kind != Map && n.Kind != List }

// Index returns the position of key among n's fields, or -1.
func (n *Node) Index(key string) int {
	return slices.IndexFunc(n.Fields, func(f Field) bool { return f.Key.Value == key })
}

// Finder returns Index for a map that is asked for many keys, and does not change meanwhile.
func (n *Node) Finder() func(key string) int {
	if len(n.Fields) <= 16 {
		return n.Index
	}
	positions := make(map[string]int, len(n.Fields))
	for i, f := range n.Fields {
		positions[f.Key.Value] = i + 1
	}
	return func(key string) int { return positions[key] - 1 }
}

// Get follows map keys down from n. It returns nil where one is missing, and accepts a nil n.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if n == nil {
			return nil
		}
		i := n.Index(key)
		if i < 0 {
			return nil
		}
		n = n.Fields[i].Value
	}
	return n
}

// Text returns the Value of the node under keys, or "" if there is none.
func (n *Node) Text(keys ...string) string {
	if found := n.Get(keys...); found != nil {
		return found.Value
	}
	return ""
}

// Elements returns the Items of the node under keys, or nil if there is none.
func (n *Node) Elements(keys ...string) []*Node {
	if found := n.Get(keys...); found != nil {
		return found.Items
	}
	return nil
}

// Walk visits n and then every key, value and element below it, in the order of the document.
func (n *Node) Walk(visit func(*Node)) {
	visit(n)
	for child := range n.children {
		child.Walk(visit)
	}
}

// WalkValues is Walk without the keys. It goes on into what visit has left of a node.
func (n *Node) WalkValues(visit func(*Node)) {
	if n == nil {
		return
	}
	visit(n)
	for _, f := range n.Fields {
		f.Value.WalkValues(visit)
	}
	for _, item := range n.Items {
		item.WalkValues(visit)
	}
}

// Set puts value under key, at the end of the map if the key is new.
func (n *Node) Set(key string, value *Node) {
	if i := n.Index(key); i >= 0 {
		n.Fields[i].Value = value
		return
	}
	n.Fields = append(n.Fields, Field{Key: NewString(key), Value: value})
}

// Delete removes key from the map, if it is there.
func (n *Node) Delete(key string) {
	if i := n.Index(key); i >= 0 {
		n.Fields = slices.Delete(n.Fields, i, i+1)
	}
}

// Clone returns a deep copy.
func (n *Node) Clone() *Node {
	c := *n
	c.Fields, c.Items = slices.Clone(n.Fields), slices.Clone(n.Items)
	for i, f := range c.Fields {
		c.Fields[i] = Field{Key: f.Key.Clone(), Value: f.Value.Clone()}
	}
	for i, item := range c.Items {
		c.Items[i] = item.Clone()
	}
	return &c
}
