package yamltext

import (
	"math/big"
	"slices"
	"strconv"
)

// Equal reports whether a and b have the same value. It ignores style, the order
// of fields and the Kind of keys, and 2.0 equals 2. A nil node equals only nil.
func Equal(a, b *Node) bool {
	switch {
	case a == b || a == nil || b == nil:
		return a == b
	case a.Kind.isNumber() && b.Kind.isNumber():
		return equalNumbers(a.Value, b.Value)
	case a.Kind != b.Kind:
		return false
	case a.Kind == Map:
		return equalFields(a.Fields, b.Fields)
	case a.Kind == List:
		return slices.EqualFunc(a.Items, b.Items, Equal)
	default:
		return a.Value == b.Value
	}
}

func equalNumbers(a, b string) bool {
	if a == b {
		return true
	}
	x, okX := new(big.Rat).SetString(a)
	y, okY := new(big.Rat).SetString(b)
	return okX && okY && x.Cmp(y) == 0
}

func equalFields(a, b []Field) bool {
	if len(a) != len(b) {
		return false
	}
	for len(a) > 0 && a[0].Key.Value == b[0].Key.Value {
		if !Equal(a[0].Value, b[0].Value) {
			return false
		}
		a, b = a[1:], b[1:]
	}
	rest := make(map[string]*Node, len(b))
	for _, f := range b {
		rest[f.Key.Value] = f.Value
	}
	return !slices.ContainsFunc(a, func(f Field) bool { return !Equal(f.Value, rest[f.Key.Value]) })
}

// Interface returns the value as Kubernetes' unstructured objects hold it:
// nil, bool, int64, float64, string, []any or map[string]any.
func (n *Node) Interface() any {
	switch n.Kind {
	case Null:
		return nil
	case Bool:
		return n.Value == "true"
	case Int, Float:
		// A whole float reaches the API server as an integer, since it travels as JSON.
		if i, err := strconv.ParseInt(n.Value, 10, 64); err == nil {
			return i
		}
		if f, err := strconv.ParseFloat(n.Value, 64); err == nil {
			return f
		}
	case Map:
		fields := make(map[string]any, len(n.Fields))
		for _, f := range n.Fields {
			fields[f.Key.Value] = f.Value.Interface()
		}
		return fields
	case List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.Interface()
		}
		return items
	case String:
	}
	return n.Value
}

// Assign gives n a copy of v's value. It keeps n's comments and position, and n's
// quoting or flow style if the kind stays. It changes nothing if the two are Equal.
func (n *Node) Assign(v *Node) {
	if Equal(n, v) {
		return
	}
	next := v.Clone()
	style := n.Style
	style.spelling = next.Style.spelling
	if n.Kind != v.Kind || !n.hasForm() {
		style.Quote, style.Flow = v.Style.Quote, v.Style.Flow
	}
	next.Style = style
	*n = *next
}

// hasForm reports whether someone chose how n is written.
func (n *Node) hasForm() bool {
	if n.IsScalar() {
		return n.Style.Quote != Plain || n.Style.spelling.known
	}
	return len(n.Fields)+len(n.Items) > 0
}

// Typed returns the value that text has in the place of old, which may be nil.
// A number or boolean stays one if text is one, and a null stays if text is
// its spelling. Anything else is a string.
func Typed(old *Node, text string) *Node {
	if old == nil {
		return NewString(text)
	}
	kind, value := resolve(text)
	n := &Node{Kind: kind, Value: value}
	n.Style.spelling = spelling{known: true, kind: kind, text: text, value: value}
	switch {
	case old.Kind.isNumber() && kind.isNumber() && (!n.nonFinite() || Equal(old, n)),
		old.Kind == Bool && kind == Bool,
		old.Kind == Null && kind == Null && text == old.Spelling():
		return n
	default:
		return NewString(text)
	}
}

// Surprises reports whether n, in the place of old, is a number that is not read
// as it is spelt, such as 1.10 or 010. Whoever typed it may have meant text.
func (n *Node) Surprises(old *Node) bool {
	return n.Kind.isNumber() && n.Spelling() != n.Value && n.Spelling() != old.Spelling()
}

// Resemblance counts the scalars that a and b have in the same places.
func Resemblance(a, b *Node) int {
	if a.IsScalar() {
		if Equal(a, b) {
			return 1
		}
		return 0
	}
	count := 0
	find := b.Finder()
	for _, f := range a.Fields {
		if at := find(f.Key.Value); at >= 0 {
			count += Resemblance(f.Value, b.Fields[at].Value)
		}
	}
	for i := range min(len(a.Items), len(b.Items)) {
		count += Resemblance(a.Items[i], b.Items[i])
	}
	return count
}
