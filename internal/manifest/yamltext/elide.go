package yamltext

import (
	"bytes"
	"slices"
)

// An Elision puts a bare word in the place of a field's value.
type Elision struct {
	// Value is from Parse of the text, and CanElide.
	Value *Node
	Word  string
}

// CanElide reports whether n, from Parse of text, is a block map that every YAML reader takes for the same value.
// That leaves out aliases, merge keys, tags, nulls, folded blocks, and the bare scalars that readers disagree on.
func CanElide(text []byte, n *Node) bool {
	at := n.Style.extent
	return n.Kind == Map && at.form == blockCollection && n.isEvident() && !bytes.Contains(text[at.start:at.end], []byte("<<"))
}

func (n *Node) isEvident() bool {
	const exactDigits = 15 // of a float64
	if at := &n.Style.extent; at.copied || at.origin != (span{}) || at.tag != (span{}) {
		return false
	}
	switch n.Kind {
	case Map:
		return !slices.ContainsFunc(n.Fields, func(f Field) bool { return f.Key.Kind != String || !f.Key.isEvident() || !f.Value.isEvident() })
	case List:
		return !slices.ContainsFunc(n.Items, func(item *Node) bool { return !item.isEvident() })
	case String:
		return n.Style.Quote != Folded && (n.Style.Quote != Plain || bareIsString(n.Value))
	case Bool, Int, Float:
		return n.Spelling() == n.Value && len(n.Value) <= exactDigits && !n.nonFinite()
	default:
		return false
	}
}

// Elide returns text with the elisions, which are in its order. Unlike Splice it does not read
// the result back, and an anchor inside an elided value is lost.
func Elide(text []byte, elisions []Elision) []byte {
	var short []byte
	var done int32
	for _, e := range elisions {
		at := e.Value.Style.extent
		short = append(append(short, text[done:at.slot]...), " "+e.Word...)
		done = at.end
	}
	return append(short, text[done:]...)
}
