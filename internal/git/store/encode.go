package store

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Objects are objects in memory, by name.
type Objects map[plumbing.Hash]Object

// Encode returns a pack of the objects on top of base. It has no deltas: the search for them takes longer than sending small files.
//
// go-git's encoder has one level of compression and does not tell the offsets, so its pack would
// have to be read again. BenchmarkEncode shows the cost.
func (c *Cache) Encode(objects Objects, tip plumbing.Hash, base Snapshot) Snapshot {
	out := bytes.NewBuffer(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(objects))))
	index := map[plumbing.Hash]record{}
	// Nothing fails: the levels are valid, and the output is in memory.
	fast, _ := zlib.NewWriterLevel(out, zlib.BestSpeed)
	stored, _ := zlib.NewWriterLevel(out, zlib.NoCompression)
	for id, o := range objects {
		index[id] = record{int64(out.Len()), o.Size()}
		header := []byte{byte(o.Kind)<<4 | byte(o.Size()&15)}
		if rest := uint64(o.Size() >> 4); rest > 0 {
			header = binary.AppendUvarint([]byte{0x80 | header[0]}, rest)
		}
		out.Write(header)
		deflate := fast
		if o.Kind == plumbing.TreeObject {
			deflate = stored // Its hashes do not compress, and every run reads it.
		}
		deflate.Reset(out)
		_, _ = deflate.Write(o.Data)
		_ = deflate.Close()
	}
	sum := sha1.Sum(out.Bytes())
	out.Write(sum[:])
	pack := c.newPack(bytes.NewReader(out.Bytes()), footer{Tip: tip, Base: base.Tip(), PackSize: int64(out.Len())})
	pack.index = index
	return append(Snapshot{pack}, base...)
}

// maxMergeBytes bounds the objects that merge has in memory.
const maxMergeBytes = 64 << 20

// mergeWork counts each object as 4 KiB, or a few copies of one wide tree would outweigh all the small files in it.
func (p *Pack) mergeWork() int64 {
	return p.PackSize + (int64(len(p.index))+p.indexSize/recordSize)<<12
}

// merge replaces a snapshot's first n packs by one that has only what the tip needs of them.
func (c *Cache) merge(s Snapshot, n int) (Snapshot, error) {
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
	return c.Encode(needed, s.Tip(), s[n:]), nil
}
