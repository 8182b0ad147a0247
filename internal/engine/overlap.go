package engine

import (
	"cmp"
	"path"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/glob"
	"renderplan.dev/renderplan/internal/publish/lock"
	"renderplan.dev/renderplan/internal/source"
)

// onSourceBranch reports whether the plan's output lands in the tree that it builds.
func (r *run) onSourceBranch() bool {
	git := r.plan.Git
	if git == nil || !git.InSource {
		return false
	}
	if r.plan.Ref.Branch == git.Branch || r.revision.IsBranch() && r.revision.Name == git.Branch {
		return true
	}
	// A working tree or a tag names no branch, but may hold an earlier render.
	has, _ := r.tree.Has(path.Join(git.Path, lock.Path(r.plan.Namespace, r.plan.Name)), source.File)
	return has
}

// ownDirectories are where the plan's output lies in its own source, as far as the spec alone tells.
func (r *run) ownDirectories() []string {
	if !r.onSourceBranch() {
		return nil
	}
	if r.plan.Git.Path != "." {
		return []string{r.plan.Git.Path}
	}
	var dirs []string
	for _, entry := range r.plan.Targets {
		fixed, _, varies := strings.Cut(entry.Spec.Into, "$")
		if varies {
			fixed = path.Dir(fixed + "x")
		}
		// A directory that the entry's own path lies in holds sources too.
		if dir, err := glob.Clean(fixed); err == nil && !glob.Within(entry.Path.Base(), dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// checkOverlap refuses output that a build would read, since each commit could then cause another.
func (r *run) checkOverlap(targets []built) error {
	if !r.onSourceBranch() {
		return nil
	}
	written, above := map[string]bool{}, map[string]string{}
	for _, b := range targets {
		dir := path.Join(r.plan.Git.Path, b.Root)
		written[dir] = true
		for parent := dir; parent != "."; {
			parent = path.Dir(parent)
			above[parent] = dir
		}
	}
	for _, b := range targets {
		for _, read := range b.Trace.Reads {
			if read.Content == "" {
				continue
			}
			name := cmp.Or(read.Real, read.Path)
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
					clash, name, b.Dir)
			}
		}
	}
	return nil
}
