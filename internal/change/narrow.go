package change

import (
	"path"
	"slices"

	"renderplan.dev/renderplan/internal/base/glob"
	"renderplan.dev/renderplan/internal/change/cluster"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/manifest"
)

// Narrow keeps in Delta and Held only the targets that the patterns choose, and the objects that apply them.
// It is for showing a change: what is left must not be published.
func (c *Comparison) Narrow(patterns []glob.Pattern) {
	if len(patterns) == 0 {
		return
	}
	chosen := func(dir string) bool {
		return Chosen(patterns, dir, c.Sources.Directories[dir].Source) || Chosen(patterns, dir, c.Published.Sources.Directories[dir].Source)
	}
	owners := map[string]bool{}
	in := func(side *cluster.View, o *delta.Object) bool {
		if o == nil {
			return false
		}
		if dir := side.Applies(o); dir != "" && chosen(dir) {
			owners[o.Path] = true
			return true
		}
		return chosen(o.Dir())
	}
	c.Delta.Changes = slices.DeleteFunc(c.Delta.Changes, func(change delta.Change) bool {
		was, is := in(c.Before, change.Old), in(c.After, change.New)
		return !was && !is
	})
	c.Delta.Files = slices.DeleteFunc(c.Delta.Files, func(f delta.FileChange) bool { return !owners[f.Path] && !chosen(path.Dir(f.Path)) })
	c.Held = slices.DeleteFunc(c.Held, func(f HeldField) bool { return !chosen(path.Dir(f.File)) })
}

// Chosen reports whether an output directory or its source matches one of the patterns, or lies below a match.
// It takes a followed object to lie in its entry directory.
func Chosen(patterns []glob.Pattern, dir string, source manifest.UnitID) bool {
	entry := source.Entry().String()
	return slices.ContainsFunc(patterns, func(p glob.Pattern) bool { return dir != "" && p.Covers(dir) || entry != "" && p.Covers(entry) })
}
