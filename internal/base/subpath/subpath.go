// Package subpath tells whether one path lies under another. Both are clean and
// slash-separated, and both are absolute or both relative to one root.
package subpath

import "strings"

// Rel returns name relative to dir, if it is dir or lies under it.
func Rel(name, dir string) (rest string, ok bool) {
	switch dir {
	case name:
		return ".", true
	case ".":
		return name, true
	}
	return strings.CutPrefix(name, strings.TrimSuffix(dir, "/")+"/")
}

// Within reports whether name is dir or lies under it.
func Within(name, dir string) bool {
	_, ok := Rel(name, dir)
	return ok
}

// Split returns the parts of a relative path. The root has none.
func Split(name string) []string {
	if name == "." {
		return nil
	}
	return strings.Split(name, "/")
}
