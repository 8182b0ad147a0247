package store

import (
	"bytes"
	"context"
	"crypto/sha1"
	"encoding/binary"
	"maps"
	"math"
	"runtime"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/memory"
	"golang.org/x/sync/errgroup"

	"renderplan.dev/renderplan/internal/base/fault"
)

// Objects are objects in memory, by name.
type Objects map[plumbing.Hash]Object

// Encode returns a pack without deltas: the search for them takes longer than sending small files.
func (o Objects) Encode() ([]byte, error) {
	storage := &memory.ObjectStorage{Objects: make(map[plumbing.Hash]plumbing.EncodedObject, len(o))}
	for id, object := range o {
		storage.Objects[id] = object
	}
	// go-git compresses at twice the cost of the fastest level, so each core encodes a part. Objects without deltas may lie at any offset.
	const headerBytes, leastPart = 12, 256
	ids := slices.Collect(slices.Chunk(slices.Collect(maps.Keys(o)), max(leastPart, len(o)/runtime.GOMAXPROCS(0)+1)))
	parts := make([]bytes.Buffer, len(ids))
	var group errgroup.Group
	for i := range ids {
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			_, err = packfile.NewEncoder(&parts[i], storage, false).Encode(ids[i], 0)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	pack := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(o)))
	for i := range parts {
		pack = append(pack, parts[i].Bytes()[headerBytes:parts[i].Len()-sha1.Size]...)
	}
	sum := sha1.Sum(pack)
	return append(pack, sum[:]...), nil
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
