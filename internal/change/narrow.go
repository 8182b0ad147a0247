package change

import (
	"maps"
	"path"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/glob"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/change/sourcemap"
)

// Narrow keeps in Delta and Held only the targets whose source or output directory matches a
// pattern, or lies below a match. It is for showing a change: what is left must not be published.
func (c *Comparison) Narrow(published map[string]delta.PublishedFile, sources *sourcemap.Map, patterns []glob.Pattern) error {
	if len(patterns) == 0 {
		return nil
	}
	dirs := slices.Collect(maps.Keys(c.Sources.Directories))
	for name := range published {
		dirs = append(dirs, path.Dir(name))
	}
	slices.Sort(dirs)
	dirs = slices.Compact(dirs)
	chosen := map[string]bool{}
	for _, pattern := range patterns {
		found := false
		for _, dir := range dirs {
			if Covers(pattern, dir) || Covers(pattern, c.Sources.Directories[dir].Source) || sources != nil && Covers(pattern, sources.Directories[dir].Source) {
				chosen[dir], found = true, true
			}
		}
		if !found {
			return fault.New(fault.InvalidTarget, "--target %s matches no target's source or output directory; those start at the root of the repository or the output", pattern)
		}
	}
	in := func(o *delta.Object) bool { return o != nil && chosen[o.Dir()] }
	c.Delta.Files = slices.DeleteFunc(c.Delta.Files, func(f delta.FileChange) bool { return !chosen[path.Dir(f.Path)] })
	c.Delta.Changes = slices.DeleteFunc(c.Delta.Changes, func(change delta.Change) bool { return !in(change.Old) && !in(change.New) })
	c.Held = slices.DeleteFunc(c.Held, func(f HeldField) bool { return !chosen[path.Dir(f.File)] })
	return nil
}

// Covers reports whether a directory matches the pattern of --target, or lies below a match.
// It takes a followed object, "<entry directory>#<object>", to lie in its entry directory.
func Covers(pattern glob.Pattern, source string) bool {
	dir, _, _ := strings.Cut(source, "#")
	for ; dir != ""; dir = path.Dir(dir) {
		if _, ok := pattern.Match(dir); ok {
			return true
		}
		if path.Dir(dir) == dir {
			break
		}
	}
	return false
}
