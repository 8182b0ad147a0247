package branch

import (
	"strings"

	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/publish/lock"
)

// A tree is a commit or a directory on disk. Its methods take a path and the entry that was listed for it.
type tree interface {
	root() gitrepo.Entry
	list(name string, dir gitrepo.Entry) ([]gitrepo.Entry, error)
	read(name string, file gitrepo.Entry) ([]byte, error)
	// hash is the gitrepo.HashFile of the content, or "" if that cannot be read.
	hash(name string, file gitrepo.Entry) string
}

type commitTree struct{ commit *gitrepo.Commit }

func (t commitTree) root() gitrepo.Entry { return t.commit.Root() }

func (t commitTree) list(_ string, dir gitrepo.Entry) ([]gitrepo.Entry, error) {
	return t.commit.ReadTree(dir)
}

func (t commitTree) read(_ string, file gitrepo.Entry) ([]byte, error) {
	return t.commit.ReadOutput(file)
}

func (commitTree) hash(_ string, file gitrepo.Entry) string { return file.Hash }

// An index answers questions about the paths of one tree, and reads each directory once.
type index struct {
	tree    tree // nil has no files
	ownLock string
	dirs    map[string]*directory
}

type directory struct {
	parent  *directory
	entries map[string]gitrepo.Entry
	// blocker is the path of a file, link or submodule that stands where this directory or a parent would.
	blocker string
	claims  claims
}

// A node is what a tree has at one path.
type node struct {
	gitrepo.Entry
	exists  bool
	blocker string
	// claimant is the path of another lock that lists this path. It may lie in any directory above.
	claimant string
}

func (n node) isFile() bool { return n.exists && n.Mode == gitrepo.File }

// replaceable reports whether the node holds something that is no more than its own content.
func (n node) replaceable() bool { return n.isFile() || n.exists && n.Mode == gitrepo.Symlink }

func split(name string) (dir, base string) {
	if i := strings.LastIndexByte(name, '/'); i >= 0 {
		return name[:i], name[i+1:]
	}
	return ".", name
}

func (x *index) at(name string) (node, error) {
	parent, base := split(name)
	dir, err := x.dir(parent)
	if err != nil {
		return node{}, err
	}
	n := node{blocker: dir.blocker}
	n.Entry, n.exists = dir.entries[base]
	for ; dir != nil && n.claimant == ""; dir = dir.parent {
		n.claimant = dir.claims.claimant(name)
	}
	return n, nil
}

func (x *index) dir(name string) (dir *directory, err error) {
	if dir := x.dirs[name]; dir != nil {
		return dir, nil
	}
	dir = &directory{}
	var entry gitrepo.Entry
	exists := x.tree != nil
	if name != "." {
		parent, base := split(name)
		if dir.parent, err = x.dir(parent); err != nil {
			return nil, err
		}
		dir.blocker = dir.parent.blocker
		entry, exists = dir.parent.entries[base]
	} else if exists {
		entry = x.tree.root()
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

func (x *index) read(dir *directory, name string, self gitrepo.Entry) error {
	entries, err := x.tree.list(name, self)
	if err != nil {
		return err
	}
	dir.entries = make(map[string]gitrepo.Entry, len(entries))
	for _, entry := range entries {
		dir.entries[entry.Name] = entry
	}
	if locks := dir.entries[lock.Dir]; locks.Mode == gitrepo.Dir {
		dir.claims, err = x.readClaims(name, locks)
	}
	return err
}
