package target

import (
	"fmt"
	"path"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/glob"
	"renderplan.dev/renderplan/internal/source"
)

// walk visits the directories that match, in order of their paths, and leaves
// out those that are excluded and all below them. A `*` follows a link to a
// directory. A `**` does not, as it could go round for ever.
//
// A submodule that is not permitted, or a link out of the repository, where a match could be is an error.
func walk(tree *source.Snapshot, pattern glob.Pattern, excluded func(dir string) bool, visit func(dir string, taken []string) error) error {
	var visited int
	var descend func(dir string) error
	descend = func(dir string) error {
		if excluded(dir) {
			return nil
		}
		if visited++; visited > maxVisits {
			return fault.New(fault.LimitExceeded, "%s leads through more than %d directories: narrow it", pattern, maxVisits)
		}
		entry, err := tree.Lookup(dir)
		unsupported := fault.ReasonOf(err) == fault.UnsupportedSource || fault.ReasonOf(err) == fault.RemoteNotAllowed
		switch {
		case unsupported && !pattern.IsLiteral():
			return fmt.Errorf("%w (or list it under `exclude`)", err)
		case source.IsAbsent(err) || err == nil && entry.Kind != source.Dir:
			return nil
		case err != nil:
			return err
		}
		if taken, ok := pattern.Match(dir); ok {
			if err := visit(dir, taken); err != nil {
				return err
			}
		}
		children, err := tree.ReadDir(entry)
		for _, child := range children {
			name := path.Join(dir, child.Name())
			skip := child.Kind == source.File || child.Kind == source.Symlink && pattern.Deep(name) || child.Name() == bookkeeping
			if err == nil && !skip && pattern.Leads(name) {
				err = descend(name)
			}
		}
		return err
	}
	return descend(".")
}

// maxVisits bounds one glob, which links can lead through the same directories without end.
const maxVisits = 200_000

// bookkeeping is the directory of lock files.
const bookkeeping = ".renderplan"
