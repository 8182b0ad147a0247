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
	return &Snapshot{store: &commitStore{top: &repository{Commit: commit, dir: "."}}}
}

// IsCommit reports whether the snapshot is the tree of a commit.
func (s *Snapshot) IsCommit() bool { return s.store.root().hash != "" }

// IsFetched is false for a large file of a remote, which is downloaded only when it is read.
func (s *Snapshot) IsFetched(file Entry) bool {
	if file.repo == nil {
		return true
	}
	commit, remote := file.repo.Commit.(*gitrepo.Commit)
	return !remote || commit.IsFetched(gitrepo.Entry{Hash: file.hash})
}

type commitStore struct {
	top        *repository
	fetch      func(url, commit string) (Commit, error) // a submodule; may be nil
	submodules onceMap[Entry]
	dirs       onceMap[[]Entry]
	loaded     atomic.Int64 // entries
}

// maxEntries bounds what is looked at in one commit. Trees may name each other
// many times over, so a small repository can have billions of paths.
const maxEntries = 2_000_000

func (c *commitStore) root() Entry { return c.top.root() }

func (c *commitStore) child(dir Entry, name string) (Entry, bool, error) {
	entry, found, err := c.find(dir, name)
	if entry.Kind == Submodule {
		entry, err = c.enter(entry)
	}
	return entry, found, err
}

func (c *commitStore) find(dir Entry, name string) (Entry, bool, error) {
	entries, err := c.children(dir)
	i, found := slices.BinarySearchFunc(entries, name, func(e Entry, name string) int { return strings.Compare(e.Name(), name) })
	if !found {
		return Entry{}, false, err
	}
	return entries[i], true, nil
}

func (c *commitStore) children(dir Entry) ([]Entry, error) {
	return c.dirs.get(dir.Path, func() ([]Entry, error) {
		tree, err := dir.repo.ReadTree(gitrepo.Entry{Name: dir.Path, Mode: gitrepo.Dir, Hash: dir.hash})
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
			entries = append(entries, Entry{Path: path.Join(dir.Path, e.Name), Kind: e.Mode, hash: e.Hash, repo: dir.repo})
		}
		slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
		return entries, nil
	})
}

func (c *commitStore) read(e Entry) ([]byte, error) {
	return e.repo.ReadBlob(gitrepo.Entry{Name: e.Path, Mode: gitrepo.File, Hash: e.hash})
}

// A onceMap loads the value of each key once.
type onceMap[T any] struct{ loads sync.Map }

func (m *onceMap[T]) get(key string, load func() (T, error)) (T, error) {
	once, ok := m.loads.Load(key)
	if !ok {
		once, _ = m.loads.LoadOrStore(key, sync.OnceValues(load))
	}
	return once.(func() (T, error))()
}
