package store

import (
	"bytes"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/memory"
)

// Objects are objects in memory, by name.
type Objects map[plumbing.Hash]Object

// Encode returns a pack without deltas: the search for them takes longer than sending small files.
func (o Objects) Encode() ([]byte, error) {
	storage := &memory.ObjectStorage{Objects: make(map[plumbing.Hash]plumbing.EncodedObject, len(o))}
	for id, object := range o {
		storage.Objects[id] = object
	}
	var pack bytes.Buffer
	_, err := packfile.NewEncoder(&pack, storage, false).Encode(slices.Collect(maps.Keys(o)), 0)
	return pack.Bytes(), err
}

// maxMergeBytes bounds the objects that merge has in memory.
const maxMergeBytes = 64 << 20

// merge replaces a snapshot's first n packs by one that has only what the tip needs of them.
func (c *Cache) merge(ctx context.Context, s Snapshot, n int) (Snapshot, error) {
	needed, left := Objects{}, int64(maxMergeBytes)
	for todo := []plumbing.Hash{s.Tip()}; len(todo) > 0; todo = todo[1:] {
		id := todo[0]
		if _, done := needed[id]; done || id != s.Tip() && (s[n:].Has(id) || !s.Has(id)) {
			continue
		}
		o, err := s.Read(id, left)
		if err != nil {
			return nil, err
		}
		needed[id], left = o, left-o.Size()
		var commit object.Commit
		var tree object.Tree
		if commit.Decode(o) == nil {
			todo = append(todo, commit.TreeHash)
		} else if tree.Decode(o) == nil {
			for _, entry := range tree.Entries {
				if entry.Mode != filemode.Submodule {
					todo = append(todo, entry.Hash)
				}
			}
		}
	}
	pack, err := needed.Encode()
	if err != nil {
		return nil, err
	}
	return c.Receive(ctx, bytes.NewReader(pack), s.Tip(), s[n:], math.MaxInt64)
}
