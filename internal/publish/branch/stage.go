package branch

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/change/layout"
	"renderplan.dev/renderplan/internal/change/sourcemap"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/manifest"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/internal/publish/lock"
)

// A Stage is what has to change in a View for the plan to own exactly the proposed files.
type Stage struct {
	// Edits include the lock file's. There are none if nothing changes.
	Edits    []gitrepo.Edit
	Warnings []string

	view    *View
	lock    lock.Lock
	hashes  map[string]string // of the proposed files
	removed map[string]bool   // by path in the repository
	adopted map[string]delta.PublishedFile
	// replaced are the owned files whose content goes, and restored those that were missing.
	replaced, restored []string
	conflicts          []string
}

// Stage checks that the plan may write the proposed files and remove its others. The error names the conflicts.
func (v *View) Stage(proposal publish.Proposal) (*Stage, error) {
	files := proposal.Files
	s := &Stage{view: v, hashes: make(map[string]string, len(files)), removed: map[string]bool{}, adopted: map[string]delta.PublishedFile{}}
	for _, f := range files {
		if err := lock.CheckPath(f.Path); err != nil {
			return nil, fault.New(fault.InvalidTarget, "the output path %q %w", f.Path, err)
		}
		if s.hashes[f.Path] != "" {
			return nil, fault.New(fault.InvalidTarget, "two files have the output path %s", f.Path)
		}
		s.hashes[f.Path] = gitrepo.HashFile(f.Data)
	}
	s.prune()
	for _, f := range files {
		if err := s.write(f); err != nil {
			return nil, err
		}
	}
	if err := s.writeLock(proposal.Sources); err != nil {
		return nil, err
	}
	if len(s.conflicts) > 0 {
		slices.Sort(s.conflicts)
		return nil, fault.New(fault.OwnershipConflict, "%s %s, %s", v.where, v.name, some(slices.Compact(s.conflicts), "; "))
	}
	return s, nil
}

// stageRemoval takes away the plan's files and its lock file.
func (v *View) stageRemoval(repository string) *Stage {
	s := &Stage{view: v, removed: map[string]bool{}}
	if recorded := v.lock.Sources.Repository; recorded != "" && recorded != repository {
		s.Warnings = []string{fmt.Sprintf("left the files of %s, which were rendered from another repository, %.200q", v.config.lockPath(), recorded)}
	} else if v.locked {
		s.prune()
		s.Edits = append(s.Edits, gitrepo.Edit{Path: v.config.lockPath(), Remove: true})
	}
	return s
}

func (s *Stage) prune() {
	var left []string
	for _, name := range s.view.lock.Paths {
		p, full := s.view.places[name], s.view.config.inRepository(name)
		switch {
		case s.hashes[name] != "" || !p.exists:
		case p.claimant != "":
			left = append(left, fmt.Sprintf("%s (also in %s)", full, p.claimant))
		case !p.replaceable():
			left = append(left, fmt.Sprintf("%s (now a %s)", full, p.Mode))
		default:
			s.removed[full], s.replaced = true, append(s.replaced, name)
			s.Edits = append(s.Edits, gitrepo.Edit{Path: full, Remove: true})
		}
	}
	if len(left) > 0 {
		s.Warnings = append(s.Warnings, "dropped from the lock file but left "+s.view.where+": "+some(left, ", "))
	}
}

func (s *Stage) write(f manifest.File) (err error) {
	full := s.view.config.inRepository(f.Path)
	p, owned := s.view.places[f.Path]
	if !owned {
		if p, err = s.view.index.at(full); err != nil {
			return err
		}
	}
	if !owned && p.isFile() {
		s.adopted[f.Path] = s.view.file(f.Path, p)
	}
	// Someone else's placeholder keeps the directory as well as the plan's own would.
	if layout.IsPlaceholder(f.Path) && p.isFile() && (!owned || p.claimant != "") {
		s.adopted[f.Path] = sharedPlaceholder{}
		delete(s.hashes, f.Path)
		return nil
	}
	conflict, err := s.conflict(full, p, owned)
	switch {
	case err != nil:
		return err
	case conflict != "":
		s.conflicts = append(s.conflicts, conflict)
		return nil
	case p.isFile() && s.view.index.tree.hash(full, p.Entry) == s.hashes[f.Path]:
		return nil
	case owned && p.isFile():
		s.replaced = append(s.replaced, f.Path)
	case owned:
		s.restored = append(s.restored, full)
	}
	s.Edits = append(s.Edits, gitrepo.Edit{Path: full, Data: f.Data})
	return nil
}

// conflict says why a file cannot be written at p, if it cannot.
func (s *Stage) conflict(name string, p place, owned bool) (string, error) {
	switch {
	case p.claimant != "":
		return fmt.Sprintf("%s belongs to %s (see %s)", name, ownerOf(p.claimant), p.claimant), nil
	case p.blocker != "" && !s.removed[p.blocker]:
		blocker, err := s.view.index.at(p.blocker)
		return fmt.Sprintf("%s is a %s where the output needs a directory", p.blocker, blocker.Mode), err
	case !p.exists, owned && p.replaceable(), p.isFile() && s.view.config.Adopt:
		return "", nil
	case p.isFile():
		return name + " exists and no plan owns it (remove it, or set output.git.adopt)", nil
	case p.Mode == gitrepo.Dir:
		if emptied, err := s.empties(name); emptied || err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%s is a %s where the output needs a file", name, p.Mode), nil
}

// A sharedPlaceholder is as good as the proposed one, whatever it holds.
type sharedPlaceholder struct{}

func (sharedPlaceholder) Holds([]byte) bool { return true }

func (sharedPlaceholder) Read() ([]byte, error) { return nil, nil }

func ownerOf(lockPath string) string {
	return "the plan " + strings.Replace(strings.TrimSuffix(path.Base(lockPath), lock.Suffix), ".", "/", 1)
}

// empties reports whether the stage removes everything in a directory.
func (s *Stage) empties(name string) (bool, error) {
	dir, err := s.view.index.dir(name)
	if err != nil {
		return false, err
	}
	for base, entry := range dir.entries {
		gone := s.removed[name+"/"+base]
		if entry.Mode == gitrepo.Dir {
			gone, err = s.empties(name + "/" + base)
		}
		if !gone {
			return false, err
		}
	}
	return len(dir.entries) > 0, nil
}

func (s *Stage) paths() []string { return slices.Sorted(maps.Keys(s.hashes)) }

func (s *Stage) writeLock(sources sourcemap.Map) error {
	s.lock = lock.Lock{Paths: s.paths(), Sources: sources}
	name := s.view.config.lockPath()
	if s.lock.Equal(s.view.lock) {
		return nil
	}
	p, err := s.view.index.at(name)
	if err != nil {
		return err
	}
	conflict, err := s.conflict(name, p, true)
	if conflict != "" {
		s.conflicts = append(s.conflicts, conflict)
	}
	s.Edits = append(s.Edits, gitrepo.Edit{Path: name, Data: s.lock.Format()})
	return err
}

// some joins the first few items and counts the rest.
func some(items []string, separator string) string {
	const shown = 10
	if len(items) <= shown {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:shown], separator), separator, len(items)-shown)
}
