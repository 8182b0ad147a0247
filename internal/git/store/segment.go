// Package store keeps Git objects in immutable segments, in memory and in a
// cache directory that processes share without locks.
//
// A segment holds what one commit adds to another, its base. Objects lie in it
// whole and uncompressed, so a read is one binary search and one copy.
package store

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"sort"
)

// ID is an object's SHA-1 name.
type ID [20]byte

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// ParseID reads forty hexadecimal digits.
func ParseID(text string) (id ID, ok bool) {
	if len(text) != 2*len(id) {
		return id, false
	}
	_, err := hex.Decode(id[:], []byte(text))
	return id, err == nil
}

// Kind is an object's type, numbered as in a pack.
type Kind byte

// The kinds.
const (
	Commit Kind = 1 + iota
	Tree
	Blob
	Tag
)

func (k Kind) String() string {
	return [...]string{Commit: "commit", Tree: "tree", Blob: "blob", Tag: "tag"}[k]
}

// ErrDamaged means that stored bytes are not those that were written.
var ErrDamaged = errors.New("the Git cache is damaged")

// An Object is a place in a segment.
type Object struct {
	ID   ID
	Kind Kind
	Size int64

	data   io.ReaderAt
	offset int64
	sum    uint32
}

// Bytes returns a checked copy of the content.
func (o Object) Bytes() ([]byte, error) {
	content := make([]byte, o.Size)
	if n, _ := o.data.ReadAt(content, o.offset); n < len(content) || crc32.ChecksumIEEE(content) != o.sum {
		return nil, fmt.Errorf("%s %s: %w", o.Kind, o.ID, ErrDamaged)
	}
	return content, nil
}

// Reader reads the content unchecked, for objects that may not fit in memory. See Check.
func (o Object) Reader() *io.SectionReader { return io.NewSectionReader(o.data, o.offset, o.Size) }

// Check tells whether the content is intact. It reads through scratch.
func (o Object) Check(scratch []byte) error {
	sum := crc32.NewIEEE()
	if n, _ := io.CopyBuffer(sum, o.Reader(), scratch); n < o.Size || sum.Sum32() != o.sum {
		return fmt.Errorf("%s %s: %w", o.Kind, o.ID, ErrDamaged)
	}
	return nil
}

// A record of an index is an object's ID, kind, offset, size and checksum.
const recordSize = 20 + 1 + 8 + 8 + 4

func (o Object) appendRecord(index []byte) []byte {
	index = append(append(index, o.ID[:]...), byte(o.Kind))
	index = binary.BigEndian.AppendUint64(index, uint64(o.offset))
	index = binary.BigEndian.AppendUint64(index, uint64(o.Size))
	return binary.BigEndian.AppendUint32(index, o.sum)
}

// A Segment is a set of objects. It is safe for concurrent use, and the
// garbage collector closes any file behind it.
type Segment struct {
	// Commit is complete, without its history, in this segment and those of Base. Base may be zero.
	Commit, Base ID

	data  io.ReaderAt
	size  int64
	index []byte // records, sorted by ID
	// series is the name under which the segment was kept.
	series ID
}

// Len is the number of objects.
func (s *Segment) Len() int { return len(s.index) / recordSize }

func (s *Segment) at(i int) Object {
	r := s.index[i*recordSize:][:recordSize]
	return Object{
		ID: ID(r), Kind: Kind(r[20]), data: s.data,
		offset: int64(binary.BigEndian.Uint64(r[21:])),
		Size:   int64(binary.BigEndian.Uint64(r[29:])),
		sum:    binary.BigEndian.Uint32(r[37:]),
	}
}

// Find looks an object up.
func (s *Segment) Find(id ID) (Object, bool) {
	i, found := sort.Find(s.Len(), func(i int) int { return bytes.Compare(id[:], s.index[i*recordSize:][:len(id)]) })
	if !found {
		return Object{}, false
	}
	return s.at(i), true
}

// Objects yields every object.
func (s *Segment) Objects() iter.Seq[Object] {
	return func(yield func(Object) bool) {
		for i := range s.Len() {
			if !yield(s.at(i)) {
				return
			}
		}
	}
}

// A Snapshot is a commit's segment, followed by those of its bases.
type Snapshot []*Segment

// Find looks an object up.
func (s Snapshot) Find(id ID) (Object, bool) {
	for _, segment := range s {
		if o, ok := segment.Find(id); ok {
			return o, true
		}
	}
	return Object{}, false
}

// With returns the snapshot that top makes of s.
func (s Snapshot) With(top *Segment) Snapshot { return append(Snapshot{top}, s...) }

// Commit is the commit that the snapshot holds, and zero if it is empty.
func (s Snapshot) Commit() ID {
	if len(s) == 0 {
		return ID{}
	}
	return s[0].Commit
}
