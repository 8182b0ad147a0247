package restyle

import (
	"strings"

	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// gatherComments gives n the comments of all its models. A line has room for one
// comment: the lead's if it has one, and otherwise the last.
func gatherComments(n *yamltext.Node, models []model, lead int) {
	n.Style.Head, n.Style.Foot, n.Style.LineComment = "", "", ""
	for i, m := range models {
		if i > 0 && isOverruled(n, models, i, lead) {
			continue
		}
		addBlockComments(n, m.node)
		if m.node.Style.LineComment != "" {
			n.Style.LineComment = m.node.Style.LineComment
		}
	}
	if lead >= 0 && models[lead].node.Style.LineComment != "" {
		n.Style.LineComment = models[lead].node.Style.LineComment
	}
	if len(models) > 0 {
		n.Style.BlankBefore = models[0].node.Style.BlankBefore
	}
}

// isOverruled reports whether a patch's scalar is not the one that n got, so that its comments describe something else.
func isOverruled(n *yamltext.Node, models []model, i, lead int) bool {
	return i != lead && n.IsScalar() && !yamltext.Equal(n, models[i].node)
}

func addBlockComments(n, from *yamltext.Node) {
	n.Style.Head = joinComments(n.Style.Head, from.Style.Head)
	n.Style.Foot = joinComments(n.Style.Foot, from.Style.Foot)
}

// joinComments appends a comment unless it is there already, as it is when a patch began as a copy of its base.
func joinComments(have, more string) string {
	switch {
	case have == "":
		return more
	case more == "" || strings.Contains("\n"+have+"\n", "\n"+more+"\n"):
		return have
	default:
		return have + "\n" + more
	}
}
