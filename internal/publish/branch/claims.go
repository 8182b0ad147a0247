package branch

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/golang/groupcache/lru"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/publish/lock"
)

// claims are the other plans' lock files in one directory. They are searched and not merged,
// because hundreds of plans may share the directory, and each asks only about its own files.
type claims struct {
	prefix string // the directory with a slash, or "" for the root
	locks  []claim
}

type claim struct {
	name  string
	paths []string // sorted, and not empty
}

func (x *index) readClaims(dir string, locks gitrepo.Entry) (claims, error) {
	c := claims{prefix: strings.TrimPrefix(dir+"/", "./")}
	entries, err := x.tree.list(c.prefix+lock.Dir, locks)
	if err != nil {
		return c, err
	}
	for _, entry := range entries {
		other := c.prefix + lock.Dir + "/" + entry.Name
		if other == x.ownLock || entry.Mode != gitrepo.File || !strings.HasSuffix(other, lock.Suffix) {
			continue
		}
		paths, err := pathsIn(x.tree, other, entry)
		if err != nil {
			return c, err
		}
		if len(paths) > 0 {
			c.locks = append(c.locks, claim{other, paths})
		}
	}
	return c, nil
}

// claimant returns the last lock file that lists a path under the directory, or "".
func (c claims) claimant(name string) string {
	name = strings.TrimPrefix(name, c.prefix)
	for _, l := range slices.Backward(c.locks) {
		if name < l.paths[0] || name > l.paths[len(l.paths)-1] {
			continue
		}
		if _, listed := slices.BinarySearch(l.paths, name); listed {
			return l.name
		}
	}
	return ""
}

// Each plan on a branch reads the lock files of all others, so the paths of small ones are kept by the file's hash.
const (
	keptLocks     = 2048
	keptLockBytes = 16 << 10
)

var lockedPaths = struct {
	sync.Mutex
	*lru.Cache
}{Cache: lru.New(keptLocks)}

// pathsIn respects whatever can be understood of another plan's damaged lock, so that one plan's damage stops no other.
func pathsIn(t tree, name string, entry gitrepo.Entry) ([]string, error) {
	_, inCommit := t.(commitTree)
	lockedPaths.Lock()
	kept, known := lockedPaths.Get(entry.Hash)
	lockedPaths.Unlock()
	if known && inCommit {
		return kept.([]string), nil
	}
	text, err := t.read(name, entry)
	if err != nil {
		return nil, err
	}
	parsed, err := lock.Parse(text)
	if errors.Is(err, lock.ErrNewer) {
		return nil, fault.New(fault.OwnershipConflict, "cannot tell which files another plan owns: its lock file %s %w", name, err)
	}
	slices.Sort(parsed.Paths)
	if inCommit && len(text) <= keptLockBytes {
		lockedPaths.Lock()
		defer lockedPaths.Unlock()
		lockedPaths.Add(entry.Hash, parsed.Paths)
	}
	return parsed.Paths, nil
}
