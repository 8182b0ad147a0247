package check

import (
	"iter"
	"path"

	"renderplan.dev/renderplan/internal/base/fault"
)

// Overlap refuses output directories that a build reads from the same branch, since each
// commit could then cause another. reads yields each target with a path that it has read.
func Overlap(outputs []string, reads iter.Seq2[string, string]) error {
	written, above := map[string]bool{}, map[string]string{}
	for _, dir := range outputs {
		written[dir] = true
		for parent := dir; parent != "."; {
			parent = path.Dir(parent)
			above[parent] = dir
		}
	}
	for target, name := range reads {
		clash := above[name] // only a listed directory can be above one
		for dir := name; clash == ""; dir = path.Dir(dir) {
			if written[dir] {
				clash = dir
			} else if dir == "." {
				break
			}
		}
		if clash != "" {
			return fault.New(fault.InvalidTarget,
				"the output directory %s overlaps %s, which target %s reads from the same branch: choose another output.git.path or branch",
				clash, name, target)
		}
	}
	return nil
}
