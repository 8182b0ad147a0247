package store

import (
	"bytes"
	"crypto/cipher"
	"crypto/sha256"
	"sync"

	"github.com/golang/groupcache/lru"

	"renderplan.dev/renderplan/internal/base/cache"
)

const (
	// MaxSegments is the length at which a snapshot should be rewritten as one segment.
	MaxSegments = 16
	// residentBytes bounds the segments that stay in memory while nobody uses them.
	residentBytes = 64 << 20
	residentMemos = 8192
)

// A Cache holds segments and memos. Whatever goes wrong in it is a miss.
type Cache struct {
	dir cache.Dir
	key cipher.Block

	mu       sync.Mutex
	segments *lru.Cache // file name -> *Segment
	resident int64
	memos    *lru.Cache // file name -> ID
}

// NewCache keeps up to maxBytes in dir, and nothing on disk if dir is empty. It
// reads only segments that were written under the same key; without one, only its own.
func NewCache(dir string, maxBytes int64, key []byte) *Cache {
	c := &Cache{dir: cache.Dir{Path: dir, MaxBytes: maxBytes}, key: newKey(key), segments: lru.New(0), memos: lru.New(residentMemos)}
	c.segments.OnEvicted = func(_ lru.Key, segment any) { c.resident -= weight(segment.(*Segment)) }
	return c
}

// weight counts an open file as much as the largest segment in memory, which bounds those too.
func weight(s *Segment) int64 { return min(s.size, memoryBytes) + int64(len(s.index)) + 1024 }

// Release frees the memory that the cache holds.
func (c *Cache) Release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.segments.Clear()
	c.memos.Clear()
}

// NewBuilder starts a segment.
func (c *Cache) NewBuilder() *Builder {
	return &Builder{data: &spool{dir: c.dir, seal: newSeal(c.key)}, objects: map[ID]Object{}}
}

// A Shelf is one repository's part of a cache. Shelves share no object.
type Shelf struct {
	cache *Cache
	name  string
}

// Shelf returns the shelf of that name.
func (c *Cache) Shelf(name string) Shelf { return Shelf{c, name} }

func (s Shelf) digest(key string) ID {
	sum := sha256.Sum256([]byte(s.name + "\x00" + key))
	return ID(sum[:])
}

// The extension is the format's version.
func (s Shelf) segmentName(commit ID) string { return s.digest(commit.String()).String() + ".seg1" }

// Open returns a commit's snapshot, or nil.
func (s Shelf) Open(commit ID) Snapshot {
	var snapshot Snapshot
	for next := commit; next != (ID{}); {
		segment := s.cache.load(s.segmentName(next))
		// Processes that fetch two commits in opposite orders can make each the other's base.
		if segment == nil || segment.Commit != next || len(snapshot) > 2*MaxSegments {
			return nil
		}
		snapshot, next = append(snapshot, segment), segment.Base
	}
	return snapshot
}

// Latest returns the snapshot that was last kept in a series, or nil.
func (s Shelf) Latest(series string) Snapshot { return s.Open(s.Recall("series " + series)) }

// Keep stores a segment as the latest of a series, such as a branch.
func (s Shelf) Keep(series string, segment *Segment) {
	kept := *segment
	kept.series = s.digest(series)
	name := s.segmentName(kept.Commit)
	s.cache.hold(name, &kept)
	s.cache.dir.Write(name, kept.encode(newSeal(s.cache.key)))
	s.Remember("series "+series, kept.Commit)
}

// Retire removes those segments of a snapshot that were kept in the series.
func (s Shelf) Retire(series string, snapshot Snapshot) {
	for _, segment := range snapshot {
		if segment.series == s.digest(series) {
			s.Drop(Snapshot{segment})
		}
	}
}

// Drop removes a snapshot's segments. Those who have it open can go on reading.
func (s Shelf) Drop(snapshot Snapshot) {
	for _, segment := range snapshot {
		name := s.segmentName(segment.Commit)
		s.cache.mu.Lock()
		s.cache.segments.Remove(name)
		s.cache.mu.Unlock()
		s.cache.dir.Remove(name)
	}
}

// Remember stores a value under a key.
func (s Shelf) Remember(key string, value ID) {
	if s.Recall(key) == value {
		return
	}
	name := s.digest(key).String() + ".memo"
	s.cache.mu.Lock()
	s.cache.memos.Add(name, value)
	s.cache.mu.Unlock()
	s.cache.dir.Write(name, bytes.NewReader(value[:]))
}

// Recall returns what was remembered, or zero. Damage can change the value, so it is only a hint.
func (s Shelf) Recall(key string) ID {
	name := s.digest(key).String() + ".memo"
	s.cache.mu.Lock()
	value, ok := s.cache.memos.Get(name)
	s.cache.mu.Unlock()
	if ok {
		return value.(ID)
	}
	if content := s.cache.dir.Read(name); len(content) == len(ID{}) {
		return ID(content)
	}
	return ID{}
}

func (c *Cache) load(name string) *Segment {
	c.mu.Lock()
	held, ok := c.segments.Get(name)
	c.mu.Unlock()
	if ok {
		return held.(*Segment)
	}
	segment, err := readSegment(c.dir, name, c.key)
	if err != nil {
		return nil
	}
	c.hold(name, segment)
	return segment
}

func (c *Cache) hold(name string, segment *Segment) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.segments.Remove(name)
	c.segments.Add(name, segment)
	for c.resident += weight(segment); c.resident > residentBytes && c.segments.Len() > 1; {
		c.segments.RemoveOldest()
	}
}
