package restyle

import (
	"slices"

	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// outgrewFlow reports whether n has gained what does not read well in brackets, where
// written was: a block of text, or the first comment.
func outgrewFlow(n, written *yamltext.Node) bool {
	return contains(n, isBlockText) || contains(n, isCommented) && !contains(written, isCommented)
}

// contains reports whether any key, value or element below n matches.
func contains(n *yamltext.Node, matches func(*yamltext.Node) bool) bool {
	below := func(child *yamltext.Node) bool { return matches(child) || contains(child, matches) }
	return slices.ContainsFunc(n.Items, below) ||
		slices.ContainsFunc(n.Fields, func(f yamltext.Field) bool { return matches(f.Key) || below(f.Value) })
}

func isBlockText(n *yamltext.Node) bool {
	return n.Kind == yamltext.String && (n.Style.Quote == yamltext.Literal || n.Style.Quote == yamltext.Folded)
}

func isCommented(n *yamltext.Node) bool {
	return n.Style.Head != "" || n.Style.LineComment != "" || n.Style.Foot != ""
}
