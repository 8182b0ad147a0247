package yamltext

import (
	"cmp"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/limit"
)

// maxMarks bounds the line breaks and punctuation of one object, and so its nodes.
// The largest CRDs and dashboards that fit into a cluster have a fifth of it.
const maxMarks = 500_000

// CheckSize refuses the text of an object whose tree could take more memory than
// a process can spare that, unlike a worker, is not ended at a limit.
func CheckSize(text []byte) error {
	if len(text) > maxMarks && countMarks(text) > maxMarks {
		return errTooLarge
	}
	return nil
}

func countMarks(text []byte) (marks int) {
	for _, c := range text {
		switch c {
		case '\n', '\r', ',', ':', '-', '?', '[', '{', '#':
			marks++
		}
	}
	return marks
}

var errTooLarge = fault.New(fault.LimitExceeded, "the object has more than %d lines and punctuation marks, which is too large for a cluster; split it", maxMarks)

// CheckNodes refuses a value that CheckSize would refuse in any style, before time is spent on it.
func CheckNodes(root *Node) error {
	if leastMarks(root) > maxMarks {
		return errTooLarge
	}
	return nil
}

// leastMarks counts a colon for each field, and a line break, comma, dash or bracket for each field and element.
func leastMarks(n *Node) int {
	marks := 2*len(n.Fields) + len(n.Items)
	for _, f := range n.Fields {
		marks += leastMarks(f.Value)
	}
	for _, item := range n.Items {
		marks += leastMarks(item)
	}
	return marks
}

// ParseObject is Parse for one document of the output, outside a worker. Its cost is
// bounded and in proportion to the text: only a hand edit puts aliases there.
func ParseObject(text []byte, limits limit.Limits) ([]*Node, error) {
	if err := CheckSize(text); err != nil {
		return nil, err
	}
	limits.AliasNodes = min(limits.AliasNodes, len(text))
	roots, err := Parse(text, limits)
	for _, root := range roots {
		err = cmp.Or(err, checkPaths(root))
	}
	return roots, err
}

const (
	// maxPathBytes bounds the paths of one object's values, which a diff spells out one by one.
	maxPathBytes = 128 << 20
	// stepBytes is what one step of a path costs beside its text.
	stepBytes = 32
)

func checkPaths(root *Node) error {
	if pathBytes(root, 0) > maxPathBytes {
		return fault.New(fault.LimitExceeded,
			"the paths of the object's fields take more than %d MiB, which is too much to compare; shorten its keys or split it", maxPathBytes>>20)
	}
	return nil
}

// pathBytes adds up the paths at and below n, whose own has the length at.
func pathBytes(n *Node, at int64) int64 {
	total := at
	for _, f := range n.Fields {
		total += pathBytes(f.Value, at+stepBytes+int64(len(f.Key.Value)))
	}
	for _, item := range n.Items {
		// A path may name an element by the value of one of its fields.
		name := 0
		for _, f := range item.Fields {
			name = max(name, len(f.Value.Value))
		}
		total += pathBytes(item, at+stepBytes+int64(name))
	}
	return total
}
