package store

import (
	"bytes"
	"crypto/sha256"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	gitcache "github.com/go-git/go-git/v5/plumbing/cache"
	"k8s.io/utils/lru"

	"renderplan.dev/renderplan/internal/base/cache"
)

const (
	// maxPacks is the length of a snapshot at which its newer packs are merged.
	maxPacks = 16
	// residentBytes bounds the packs that stay in memory while nobody uses them.
	residentBytes = 64 << 20
	residentHints = 8192
	recentBytes   = 16 << 20
)

// A Cache has packs and hints. Whatever goes wrong in it is a miss.
type Cache struct {
	dir    cache.Dir
	recent *gitcache.BufferLRU
	opened atomic.Int64 // packs

	mu       sync.Mutex // held while a pack is added
	packs    *lru.Cache // file name -> *Pack
	resident atomic.Int64
	hints    *lru.Cache // digest -> string
}

// NewCache keeps nothing on disk if dir has no path.
func NewCache(dir cache.Dir) *Cache {
	c := &Cache{dir: dir, recent: gitcache.NewBufferLRU(recentBytes), hints: lru.New(residentHints)}
	c.packs = lru.NewWithEvictionFunc(0, func(_ lru.Key, pack any) { c.resident.Add(-pack.(*Pack).weight()) })
	return c
}

func (c *Cache) newPack(data io.ReaderAt, f footer) *Pack {
	return &Pack{footer: f, data: data, recent: c.recent, key: c.opened.Add(1) << 36}
}

// weight counts an open file as a 64th of residentBytes, which bounds those too.
func (p *Pack) weight() int64 {
	size := p.PackSize + p.indexSize
	if _, isFile := p.data.(*os.File); isFile {
		size = residentBytes / 64
	}
	return size + int64(len(p.index))*56 + 1024
}

func (c *Cache) setResident(name string, pack *Pack) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.packs.Remove(name)
	c.packs.Add(name, pack)
	for c.resident.Add(pack.weight()); c.resident.Load() > residentBytes && c.packs.Len() > 1; {
		c.packs.RemoveOldest()
	}
}

// A RepoCache is one repository's part of a cache. Repositories share no object.
type RepoCache struct {
	*Cache
	URL string
}

func (r RepoCache) digest(key string) plumbing.Hash {
	sum := sha256.Sum256([]byte(r.URL + "\x00" + key))
	return plumbing.Hash(sum[:])
}

// The extension is the format's version.
func (r RepoCache) packName(tip plumbing.Hash) string {
	return r.digest(tip.String()).String() + ".pack3"
}

// Open returns the snapshot that was kept for an object, or nil.
func (r RepoCache) Open(tip plumbing.Hash) (snapshot Snapshot) {
	for !tip.IsZero() {
		name := r.packName(tip)
		resident, _ := r.packs.Get(name)
		pack, ok := resident.(*Pack)
		if !ok {
			if pack = r.openFile(name, tip); pack == nil {
				return nil
			}
			r.setResident(name, pack)
		}
		// Processes that fetch two commits in opposite orders can make each the other's base.
		if len(snapshot) > 2*maxPacks {
			return nil
		}
		snapshot, tip = append(snapshot, pack), pack.Base
	}
	return snapshot
}

// Latest returns the snapshot that was last kept in a series, or nil.
func (r RepoCache) Latest(series string) Snapshot {
	return r.Open(plumbing.NewHash(r.Recall("series " + series)))
}

// Keep stores a received snapshot as the latest of a series, such as a branch. The newer packs of
// a long one are merged down to the first that outweighs them, and their commits leave the cache.
func (r RepoCache) Keep(series string, s Snapshot) Snapshot {
	if len(s) > maxPacks {
		n := 0
		for work := int64(0); n < maxPacks/2 || n < len(s) && s[n].mergeWork() <= work; n++ {
			work += s[n].mergeWork()
		}
		merged, err := r.merge(s, n)
		if err != nil {
			r.Drop(s)
			return s
		}
		for _, pack := range s[:n] {
			if pack.Series == r.digest(series) {
				r.Drop(Snapshot{pack})
			}
		}
		s = merged
	}
	s[0].Series = r.digest(series)
	r.setResident(r.packName(s.Tip()), s[0])
	r.dir.Write(r.packName(s.Tip()), s[0].file())
	r.Remember("series "+series, s.Tip().String())
	return s
}

// Drop removes a snapshot's packs. Those who have it open can go on reading.
func (r RepoCache) Drop(s Snapshot) {
	for _, pack := range s {
		r.packs.Remove(r.packName(pack.Tip))
		r.dir.Remove(r.packName(pack.Tip))
	}
}

// Remember stores a hint, which may be lost.
func (r RepoCache) Remember(key, value string) {
	if id := r.digest(key); r.Recall(key) != value {
		r.hints.Add(id, value)
		r.dir.Write(id.String()+".hint", bytes.NewReader(seal(id, []byte(value))))
	}
}

// Recall returns a hint, or "".
func (r RepoCache) Recall(key string) string {
	id := r.digest(key)
	if resident, ok := r.hints.Get(id); ok {
		return resident.(string)
	}
	return string(unseal(id, r.dir.Read(id.String()+".hint")))
}
