package branch

import (
	"errors"
	"path"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/gitrepo"
)

// An index answers questions about the paths of one commit, and reads each directory once.
type index struct {
	commit  *gitrepo.Commit // nil has no files
	ownLock string
	dirs    map[string]*directory
}

type directory struct {
	parent  *directory
	entries map[string]gitrepo.Entry
	// blocker is the path of a file, link or submodule that stands where this directory or a parent would.
	blocker string
	// claims maps the paths in other plans' locks of this directory to those locks.
	claims map[string]string
}

// A place is what a commit has at one path.
type place struct {
	gitrepo.Entry
	exists  bool
	blocker string
	// claimant is the path of another lock that lists this path. It may lie in any directory above.
	claimant string
}

func (p place) isFile() bool { return p.exists && p.Mode == gitrepo.File }

// replaceable reports whether the place holds something that is no more than its own content.
func (p place) replaceable() bool { return p.isFile() || p.exists && p.Mode == gitrepo.Symlink }

func split(name string) (dir, base string) {
	if i := strings.LastIndexByte(name, '/'); i >= 0 {
		return name[:i], name[i+1:]
	}
	return ".", name
}

func (x *index) at(name string) (place, error) {
	parent, base := split(name)
	dir, err := x.dir(parent)
	if err != nil {
		return place{}, err
	}
	p := place{blocker: dir.blocker}
	p.Entry, p.exists = dir.entries[base]
	for ; dir != nil && p.claimant == ""; dir = dir.parent {
		p.claimant = dir.claims[name]
	}
	return p, nil
}

func (x *index) dir(name string) (dir *directory, err error) {
	if dir := x.dirs[name]; dir != nil {
		return dir, nil
	}
	dir = &directory{}
	var entry gitrepo.Entry
	exists := x.commit != nil
	if name != "." {
		parent, base := split(name)
		if dir.parent, err = x.dir(parent); err != nil {
			return nil, err
		}
		dir.blocker = dir.parent.blocker
		entry, exists = dir.parent.entries[base]
	} else if exists {
		entry = x.commit.Root()
	}
	if exists && entry.Mode != gitrepo.Dir {
		dir.blocker = name
	} else if exists {
		if err := x.read(dir, name, entry); err != nil {
			return nil, err
		}
	}
	x.dirs[name] = dir
	return dir, nil
}

func (x *index) read(dir *directory, name string, tree gitrepo.Entry) error {
	entries, err := x.commit.ReadTree(tree)
	if err != nil {
		return err
	}
	dir.entries = make(map[string]gitrepo.Entry, len(entries))
	for _, entry := range entries {
		dir.entries[entry.Name] = entry
	}
	if locks := dir.entries[lockDir]; locks.Mode == gitrepo.Dir {
		dir.claims, err = x.readClaims(name, locks)
	}
	return err
}

// readClaims respects whatever can be understood of a damaged lock, so that one plan's damage stops no other.
func (x *index) readClaims(dir string, locks gitrepo.Entry) (map[string]string, error) {
	entries, err := x.commit.ReadTree(locks)
	if err != nil {
		return nil, err
	}
	claims, prefix := map[string]string{}, strings.TrimPrefix(dir+"/", "./")
	for _, entry := range entries {
		lock := path.Join(dir, lockDir, entry.Name)
		if lock == x.ownLock || entry.Mode != gitrepo.File || !strings.HasSuffix(lock, lockSuffix) {
			continue
		}
		text, err := x.commit.ReadOutput(entry)
		if err != nil {
			return nil, err
		}
		paths, err := parseLock(text)
		if errors.Is(err, errNewerLock) {
			return nil, fault.New(fault.OwnershipConflict, "cannot tell which files another plan owns: its lock file %s %w", lock, err)
		}
		for _, name := range paths {
			claims[prefix+name] = lock
		}
	}
	return claims, nil
}
