package plan

import (
	"fmt"
	"path"
	"strings"

	"renderplan.dev/renderplan/internal/base/glob"
	"renderplan.dev/renderplan/internal/base/subpath"
)

// Location tells one Git output from another, and is empty without one.
func (p *Plan) Location() string {
	if p.Git == nil {
		return ""
	}
	return fmt.Sprintf("%s (branch %s, path %s)", p.Git.Remote.URL.Key(), p.Git.Branch, p.Git.Path)
}

// OutputDirectories are the directories of the output's branch that hold only the plan's files, as far as the spec alone tells.
func (p *Plan) OutputDirectories() []string {
	if p.Git.Path != "." {
		return []string{p.Git.Path}
	}
	var dirs []string
	for _, entry := range p.Targets {
		fixed, _, varies := strings.Cut(entry.Spec.Into, "$")
		if varies {
			fixed = path.Dir(fixed + "x")
		}
		// A directory that the entry's own path lies in holds sources too.
		if dir, err := glob.Clean(fixed); err == nil && !subpath.Within(entry.Path.Base(), dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// MovedWarning tells of the files that a plan has left at an earlier Location.
func MovedWarning(location string) string {
	return "the output has moved, and its old files were left at " + location
}
