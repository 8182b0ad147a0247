package fieldpath

import (
	"slices"

	"renderplan.dev/renderplan/internal/manifest/yamltext"
)

// A Cursor follows several paths down a tree at once, and holds what remains of
// each. No path hides another, so together they name the union of their fields.
// An empty cursor names nothing further down.
type Cursor []Path

// Arrived reports whether a path names the current node.
func (c Cursor) Arrived() bool {
	return slices.ContainsFunc(c, func(p Path) bool { return len(p) == 0 })
}

// Key moves to a field of the current map.
func (c Cursor) Key(key string) Cursor {
	return c.advance(func(s step) bool { return s.matchesKey(key) })
}

// Element moves to an element of the current list.
func (c Cursor) Element(index int, element *yamltext.Node) Cursor {
	return c.advance(func(s step) bool { return s.matchesElement(index, element) })
}

// advance keeps a path that has arrived: it names everything below as well.
func (c Cursor) advance(matches func(step) bool) Cursor {
	var next Cursor
	for _, p := range c {
		switch {
		case len(p) == 0:
			next = append(next, p)
		case matches(p[0]):
			next = append(next, p[1:])
		}
	}
	return next
}

// Tested returns the keys by which [key=value] steps choose an element of the current list.
func (c Cursor) Tested(element *yamltext.Node) []string {
	var keys []string
	for _, p := range c {
		if len(p) > 0 && p[0].kind == matchStep && p[0].matchesElement(0, element) {
			keys = append(keys, p[0].key)
		}
	}
	return keys
}
