package source

import (
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/gitrepo"
)

// A Commit is one of a remote, or of the repository of a working tree.
type Commit interface {
	Root() gitrepo.Entry
	ReadTree(dir gitrepo.Entry) ([]gitrepo.Entry, error)
	ReadBlob(file gitrepo.Entry) ([]byte, error)
}

// FromCommit is the tree of a commit, which must stay open while the snapshot is used.
func FromCommit(commit Commit) *Snapshot {
	return &Snapshot{store: &commitStore{commit: commit}}
}

// IsCommit reports whether the snapshot is the tree of a commit.
func (s *Snapshot) IsCommit() bool { return s.store.root().hash != "" }

type commitStore struct {
	commit Commit
	dirs   memo[[]Entry]
	loaded atomic.Int64 // entries
}

// maxEntries bounds what is looked at in one commit. Trees may name each other
// many times over, so a small repository can have billions of paths.
const maxEntries = 2_000_000

func (c *commitStore) root() Entry { return Entry{Path: ".", Kind: Dir, hash: c.commit.Root().Hash} }

func (c *commitStore) child(dir Entry, name string) (Entry, bool, error) {
	entries, err := c.children(dir)
	i, found := slices.BinarySearchFunc(entries, name, func(e Entry, name string) int { return strings.Compare(e.Name(), name) })
	if !found {
		return Entry{}, false, err
	}
	return entries[i], true, nil
}

func (c *commitStore) children(dir Entry) ([]Entry, error) {
	return c.dirs.get(dir.Path, func() ([]Entry, error) {
		tree, err := c.commit.ReadTree(gitrepo.Entry{Name: dir.Path, Mode: gitrepo.Dir, Hash: dir.hash})
		if err != nil {
			return nil, err
		}
		if c.loaded.Add(int64(len(tree))) > maxEntries {
			return nil, fault.New(fault.LimitExceeded, "the run looks at more than %d files and directories: narrow the targets", maxEntries)
		}
		entries := make([]Entry, 0, len(tree))
		for _, e := range tree {
			// Git never checks out an entry with such a name.
			if e.Name == "" || e.Name == "." || e.Name == ".." || strings.Contains(e.Name, "/") {
				continue
			}
			entries = append(entries, Entry{Path: path.Join(dir.Path, e.Name), Kind: kindOf(e.Mode), hash: e.Hash})
		}
		slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
		return entries, nil
	})
}

func (c *commitStore) read(e Entry) ([]byte, error) {
	return c.commit.ReadBlob(gitrepo.Entry{Name: e.Path, Mode: gitrepo.File, Hash: e.hash})
}

func kindOf(mode gitrepo.Mode) Kind {
	switch mode {
	case gitrepo.Dir:
		return Dir
	case gitrepo.Symlink:
		return Symlink
	case gitrepo.Submodule:
		return Submodule
	default:
		return File
	}
}

// memo loads the value of each key once.
type memo[T any] struct{ loads sync.Map }

func (m *memo[T]) get(key string, load func() (T, error)) (T, error) {
	once, ok := m.loads.Load(key)
	if !ok {
		once, _ = m.loads.LoadOrStore(key, sync.OnceValues(load))
	}
	return once.(func() (T, error))()
}
