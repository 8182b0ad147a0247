package yamltext

import (
	"cmp"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"renderplan.dev/renderplan/internal/base/fault"
)

// EmitOptions are the choices that Emit leaves to the user.
type EmitOptions struct {
	// KeepIntegerKeys leaves integer keys bare, which Flux cannot read.
	KeepIntegerKeys bool
}

// Emit writes one document, with no "---" before it, that kubectl, Argo CD and Flux
// all read as root's value. Style gives way where it cannot carry that value.
// The text is read back, and Emit fails rather than return one that differs.
func Emit(root *Node, opts EmitOptions) ([]byte, error) {
	if err := cmp.Or(checkValues(root), checkPaths(root)); err != nil {
		return nil, err
	}
	if text, ok := writeChecked(root, opts); ok {
		return text, nil
	}
	root = root.Clone()
	quoteUnreadable(root)
	if text, ok := writeChecked(root, opts); ok {
		return text, nil
	}
	return nil, fault.New(fault.InternalError, "the YAML written for the object does not read back as the same value")
}

// checkValues refuses what no Kubernetes object can hold.
func checkValues(n *Node) error {
	switch {
	case n.nonFinite():
		return fault.New(fault.BuildFailed,
			"%s%s is a number that Kubernetes cannot hold; quote it if it is text", linePrefix(n.Style.Line), n.Value)
	case !utf8.ValidString(n.Value):
		return fault.New(fault.BuildFailed,
			"%sa string is not UTF-8 text; encode binary data as base64", linePrefix(n.Style.Line))
	}
	for child := range n.children {
		if err := checkValues(child); err != nil {
			return err
		}
	}
	return checkKeys(n.Fields)
}

// writeChecked reads back with kustomize's parser alone. Where YAML 1.1 or a
// second kustomize pass would differ, fitsBare and blockOf have avoided the form.
func writeChecked(root *Node, opts EmitOptions) ([]byte, bool) {
	text := write(root, opts)
	var back yaml.Node
	ok := yaml.Unmarshal(text, &back) == nil && len(back.Content) == 1 && readsAs(back.Content[0], root)
	return text, ok
}

func readsAs(y *yaml.Node, n *Node) bool {
	switch n.Kind {
	case Map:
		ok := y.Kind == yaml.MappingNode && len(y.Content) == 2*len(n.Fields)
		for i := 0; ok && i < len(n.Fields); i++ {
			key, isScalar := readScalar(y.Content[2*i])
			ok = isScalar && key.Value == n.Fields[i].Key.Value && readsAs(y.Content[2*i+1], n.Fields[i].Value)
		}
		return ok
	case List:
		ok := y.Kind == yaml.SequenceNode && len(y.Content) == len(n.Items)
		for i := 0; ok && i < len(n.Items); i++ {
			ok = readsAs(y.Content[i], n.Items[i])
		}
		return ok
	default:
		back, ok := readScalar(y)
		return ok && (back.Kind == n.Kind && back.Value == n.Value ||
			back.Kind.isNumber() && n.Kind.isNumber() && equalNumbers(back.Value, n.Value))
	}
}

func readScalar(y *yaml.Node) (Node, bool) {
	kind, value, err := scalarValue(y)
	return Node{Kind: kind, Value: value}, y.Kind == yaml.ScalarNode && err == nil && y.Tag != "!!timestamp" && y.Tag != "!!merge"
}

// quoteUnreadable gives the safest form to each scalar that does not read back on its own.
func quoteUnreadable(n *Node) {
	for child := range n.children {
		quoteUnreadable(child)
	}
	if !n.IsScalar() {
		return
	}
	if _, ok := writeChecked(&Node{Kind: List, Items: []*Node{n}}, EmitOptions{}); !ok {
		n.Style.Quote, n.Style.spelling = Double, spelling{}
	}
}
