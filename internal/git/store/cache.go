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
	"github.com/golang/groupcache/lru"

	"renderplan.dev/renderplan/internal/base/cache"
)

const (
	// maxPacks is the length of a snapshot at which its newer packs are merged.
	maxPacks = 16
	// residentBytes bounds the packs that stay in memory while nobody uses them.
	residentBytes = 64 << 20
	residentHints = 8192
	sourceBytes   = 16 << 20
)

// A Cache has packs and hints. Whatever goes wrong in it is a miss.
type Cache struct {
	dir     cache.Dir
	sources *gitcache.BufferLRU
	opened  atomic.Int64 // packs

	mu       sync.Mutex
	packs    *lru.Cache // file name -> *Pack
	resident int64
	hints    *lru.Cache // file name -> plumbing.Hash
}

// NewCache keeps nothing on disk if dir has no path.
func NewCache(dir cache.Dir) *Cache {
	c := &Cache{dir: dir, sources: gitcache.NewBufferLRU(sourceBytes), packs: lru.New(0), hints: lru.New(residentHints)}
	c.packs.OnEvicted = func(_ lru.Key, pack any) { c.resident -= pack.(*Pack).weight() }
	return c
}

func (c *Cache) newPack(data *io.SectionReader) *Pack {
	return &Pack{data: data, index: map[plumbing.Hash]record{}, sources: c.sources, sourceKey: c.opened.Add(1) << 36}
}

// weight counts an open file as half of the largest pack that is read into memory, which bounds those too.
func (p *Pack) weight() int64 {
	size := p.data.Size()
	content, _, _ := p.data.Outer()
	if _, isFile := content.(*os.File); isFile {
		size = memoryBytes / 2
	}
	return size + int64(len(p.index))*56 + 1024
}

func (c *Cache) load(name string) *Pack {
	c.mu.Lock()
	resident, ok := c.packs.Get(name)
	c.mu.Unlock()
	if ok {
		return resident.(*Pack)
	}
	pack := c.readFile(name)
	if pack != nil {
		c.setResident(name, pack)
	}
	return pack
}

// setResident takes nil to remove a pack.
func (c *Cache) setResident(name string, pack *Pack) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.packs.Remove(name); pack != nil {
		c.packs.Add(name, pack)
		for c.resident += pack.weight(); c.resident > residentBytes && c.packs.Len() > 1; {
			c.packs.RemoveOldest()
		}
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
	return r.digest(tip.String()).String() + ".pack2"
}

// Open returns the snapshot that was kept for an object, or nil.
func (r RepoCache) Open(tip plumbing.Hash) (snapshot Snapshot) {
	for !tip.IsZero() {
		pack := r.load(r.packName(tip))
		// Processes that fetch two commits in opposite orders can make each the other's base.
		if pack == nil || pack.tip != tip || len(snapshot) > 2*maxPacks {
			return nil
		}
		snapshot, tip = append(snapshot, pack), pack.base
	}
	return snapshot
}

// Latest returns the snapshot that was last kept in a series, or nil.
func (r RepoCache) Latest(series string) Snapshot { return r.Open(r.Recall("series " + series)) }

// Keep stores a received snapshot as the latest of a series, such as a branch. The newer packs of
// a long one are merged down to the first that outweighs them, and their commits leave the cache.
func (r RepoCache) Keep(series string, s Snapshot) Snapshot {
	if len(s) > maxPacks {
		n := 0
		for size := int64(0); n < maxPacks/2 || n < len(s) && s[n].data.Size() <= size; n++ {
			size += s[n].data.Size()
		}
		merged, err := r.merge(s, n)
		if err != nil {
			r.Drop(s)
			return s
		}
		for _, pack := range s[:n] {
			if pack.series == r.digest(series) {
				r.Drop(Snapshot{pack})
			}
		}
		s = merged
	}
	s[0].series = r.digest(series)
	r.setResident(r.packName(s.Tip()), s[0])
	r.dir.Write(r.packName(s.Tip()), s[0].encode())
	r.Remember("series "+series, s.Tip())
	return s
}

// Drop removes a snapshot's packs. Those who have it open can go on reading.
func (r RepoCache) Drop(s Snapshot) {
	for _, pack := range s {
		r.setResident(r.packName(pack.tip), nil)
		r.dir.Remove(r.packName(pack.tip))
	}
}

// hintFile is the value and a checksum, which ties it to its key.
func (r RepoCache) hintFile(key string, value plumbing.Hash) []byte {
	sum := r.digest(key + value.String())
	return append(value[:], sum[:]...)
}

// Remember stores a hint, which may be lost.
func (r RepoCache) Remember(key string, value plumbing.Hash) {
	if r.Recall(key) == value {
		return
	}
	name := r.digest(key).String() + ".hint"
	r.mu.Lock()
	r.hints.Add(name, value)
	r.mu.Unlock()
	r.dir.Write(name, bytes.NewReader(r.hintFile(key, value)))
}

// Recall returns a hint, or zero.
func (r RepoCache) Recall(key string) (value plumbing.Hash) {
	name := r.digest(key).String() + ".hint"
	r.mu.Lock()
	resident, ok := r.hints.Get(name)
	r.mu.Unlock()
	if ok {
		return resident.(plumbing.Hash)
	}
	content := r.dir.Read(name)
	if copy(value[:], content); !bytes.Equal(content, r.hintFile(key, value)) {
		return plumbing.ZeroHash
	}
	return value
}
