package yamltext

import (
	"renderplan.dev/renderplan/internal/fault"
	"renderplan.dev/renderplan/internal/limit"
)

// maxMarks bounds the line breaks and punctuation of one object, and so its nodes.
// The largest CRDs and dashboards that fit into a cluster have a fifth of it.
const maxMarks = 500_000

// CheckSize refuses the text of an object whose tree could take more memory than
// a process can spare that, unlike a worker, is not ended at a limit.
func CheckSize(text []byte) error {
	if len(text) <= maxMarks {
		return nil
	}
	marks := 0
	for _, c := range text {
		switch c {
		case '\n', '\r', ',', ':', '-', '?', '[', '{', '#':
			marks++
		}
	}
	if marks > maxMarks {
		return fault.New(fault.LimitExceeded, "the object has more than %d lines and punctuation marks, which is too large for a cluster; split it", maxMarks)
	}
	return nil
}

// ParseObject is Parse for one document of the output, outside a worker. Its cost is
// bounded and in proportion to the text: only a hand edit puts aliases there.
func ParseObject(text []byte, limits limit.Limits) ([]*Node, error) {
	if err := CheckSize(text); err != nil {
		return nil, err
	}
	limits.AliasNodes = min(limits.AliasNodes, len(text))
	return Parse(text, limits)
}
