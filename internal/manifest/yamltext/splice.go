package yamltext

import (
	"slices"
	"strings"
	"unicode/utf8"

	"renderplan.dev/renderplan/internal/base/fault"
)

// A Replacement gives a value of parsed text a new one.
type Replacement struct {
	// Old is a value, not a key, from Parse of the text. It may not be Copied.
	Old *Node
	New *Node
}

// Splice returns YAML or JSON text in which only the bytes of the replaced values differ.
// A new value takes the old one's quoting where that can carry it, and one that is Equal
// changes nothing. Aliases of a replaced value follow it. The result is parsed again,
// and it is an error if any other value has changed.
func Splice(text []byte, edits []Replacement) ([]byte, error) {
	changes, err := changesOf(edits)
	if err != nil {
		return nil, err
	}
	if len(changes) == 0 {
		return text, nil
	}
	if !utf8.Valid(text) {
		return nil, fault.New(fault.BuildFailed, "the text is not UTF-8; save the file in that encoding")
	}
	want, err := Parse(text, admitted())
	if err != nil {
		return nil, err
	}
	if err := substituteAll(want, changes); err != nil {
		return nil, err
	}
	source := strings.TrimLeft(string(text), "\uFEFF")
	mark := text[:len(text)-len(source)]
	// A block can swallow the comments or blank lines after it, and a value on one line cannot.
	for _, oneLine := range []bool{false, true} {
		s := splicer{text: source, json: isJSON(source), oneLine: oneLine}
		for _, edit := range changes {
			s.replace(edit.Old, edit.New)
		}
		result, ok := s.apply()
		if !ok {
			return nil, fault.New(fault.BuildFailed, "one edited value is inside another; edit only one of them")
		}
		if got, err := Parse(result, admitted()); err == nil && slices.EqualFunc(got, want, Equal) {
			return slices.Concat(mark, result), nil
		}
	}
	return nil, fault.New(fault.BuildFailed,
		"%sthe value cannot be replaced without changing others; write it right after its key, with no anchor inside it",
		linePrefix(firstLine(changes)))
}

func firstLine(changes map[span]Replacement) int {
	line := 0
	for _, edit := range changes {
		if line == 0 || edit.Old.Style.Line < line {
			line = edit.Old.Style.Line
		}
	}
	return line
}

// changesOf returns the edits that change something, by the bytes that they replace.
func changesOf(edits []Replacement) (map[span]Replacement, error) {
	changes := map[span]Replacement{}
	for _, edit := range edits {
		p, line := edit.Old.Style.extent, linePrefix(edit.Old.Style.Line)
		earlier, twice := changes[p.span]
		switch {
		case Equal(edit.Old, edit.New) && p.origin == span{}:
			continue
		case Equal(edit.Old, edit.New) && !slices.ContainsFunc(edits, edit.changesAnchor):
			continue
		case p.copied:
			return nil, fault.New(fault.BuildFailed, "%sthe value is shared through an alias; write it out where it is to differ", line)
		case twice && !Equal(earlier.New, edit.New):
			return nil, fault.New(fault.BuildFailed, "%sthe value is given two different replacements", line)
		}
		if err := checkValues(edit.New); err != nil {
			return nil, err
		}
		changes[p.span] = edit
	}
	return changes, nil
}

// changesAnchor reports whether other changes the value that r's alias stands for.
func (r Replacement) changesAnchor(other Replacement) bool {
	return other.Old.Style.extent.span == r.Old.Style.extent.origin && !Equal(other.Old, other.New)
}

// substituteAll makes the changes in a fresh parse of the text, which gives the values that the result must have.
func substituteAll(roots []*Node, changes map[span]Replacement) error {
	found := map[span]bool{}
	var substitute func(n *Node)
	substitute = func(n *Node) {
		for _, f := range n.Fields {
			substitute(f.Value)
		}
		for _, item := range n.Items {
			substitute(item)
		}
		for _, at := range []span{n.Style.extent.span, n.Style.extent.origin} {
			if edit, ok := changes[at]; ok && at != (span{}) {
				found[at] = found[at] || edit.Old.Style.extent == n.Style.extent
				*n = *edit.New
				return
			}
		}
	}
	for _, root := range roots {
		substitute(root)
	}
	for at := range changes {
		if !found[at] {
			return fault.New(fault.InternalError, "a node to replace is not a value of the text")
		}
	}
	return nil
}
