package branch

import (
	"errors"
	"sync"

	"github.com/golang/groupcache/lru"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/publish/lock"
)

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
	if inCommit && len(text) <= keptLockBytes {
		lockedPaths.Lock()
		defer lockedPaths.Unlock()
		lockedPaths.Add(entry.Hash, parsed.Paths)
	}
	return parsed.Paths, nil
}
