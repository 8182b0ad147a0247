package change

import (
	"path"
	"slices"

	"renderplan.dev/renderplan/internal/base/glob"
	"renderplan.dev/renderplan/internal/change/cluster"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/manifest/finding"
)

// Narrow keeps in Delta, Held and the findings only what concerns the targets that the patterns choose.
// It is for showing a change: what is left must not be published.
func (c *Comparison) Narrow(patterns []glob.Pattern, findings []finding.Finding) []finding.Finding {
	if len(patterns) == 0 {
		return findings
	}
	chosen := func(dir string) bool {
		return Chosen(patterns, dir, c.Sources.Directories[dir].Source) || Chosen(patterns, dir, c.Published.Sources.Directories[dir].Source)
	}
	// An object of another target concerns a chosen one if it applies that, or if both apply it.
	concerns := func(side *cluster.View, o *delta.Object) bool {
		if o == nil {
			return false
		}
		place := side.Place(o)
		return chosen(o.Dir()) || slices.ContainsFunc(side.MayApply(o), chosen) ||
			place.Certain() && slices.ContainsFunc(slices.Concat(c.Before.At(place), c.After.At(place)), func(same *delta.Object) bool { return chosen(same.Dir()) })
	}
	files, objects := map[string]bool{}, map[finding.Subject]bool{}
	c.Delta.Changes = slices.DeleteFunc(c.Delta.Changes, func(change delta.Change) bool {
		if !concerns(c.Before, change.Old) && !concerns(c.After, change.New) {
			return true
		}
		for _, o := range []*delta.Object{change.Old, change.New} {
			if o != nil {
				files[o.Path], objects[finding.Subject{Target: o.Dir(), Object: o.ID}] = true, true
			}
		}
		return false
	})
	c.Delta.Files = slices.DeleteFunc(c.Delta.Files, func(f delta.FileChange) bool { return !files[f.Path] && !chosen(path.Dir(f.Path)) })
	c.Held = slices.DeleteFunc(c.Held, func(f HeldField) bool { return !files[f.File] && !chosen(path.Dir(f.File)) })
	return slices.DeleteFunc(findings, func(f finding.Finding) bool {
		return f.Target != "" && !chosen(f.Target) && !objects[f.Subject()]
	})
}

// Chosen reports whether an output directory or its source matches one of the patterns, or lies below a match.
// It takes a followed object to lie in its entry directory.
func Chosen(patterns []glob.Pattern, dir string, source manifest.UnitID) bool {
	entry := source.Entry().String()
	return slices.ContainsFunc(patterns, func(p glob.Pattern) bool { return dir != "" && p.Covers(dir) || entry != "" && p.Covers(entry) })
}
