// Package store keeps Git's packs as the server sent them, in memory and in a cache
// directory that processes share without locks.
//
// go-git scans the packs and applies their deltas. Its Parser and its storage are not
// used: they load every object whole, cannot bound a pack's total, and cannot keep a thin pack.
package store

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

var (
	// ErrDamaged means that stored bytes are not those that were written.
	ErrDamaged = errors.New("the Git cache is damaged")
	// ErrMissing means that no pack of a snapshot has the object.
	ErrMissing = errors.New("it is missing from what the server sent")

	errLargeSource = errors.New("the source of a delta is too large")
)

// A TooLarge error is the size of an object that passed a limit.
type TooLarge int64

func (t TooLarge) Error() string { return fmt.Sprintf("an object of %d bytes is too large", int64(t)) }

// An Object is a commit, tree, blob or tag. go-git can read it without a copy. Its Data must not be changed.
type Object struct {
	plumbing.EncodedObject // nil; it supplies the methods for writing
	ID                     plumbing.Hash
	Kind                   plumbing.ObjectType
	Data                   []byte
}

// NewObject names content without go-git's slower check for SHA-1 collisions, which Receive applies.
func NewObject(kind plumbing.ObjectType, data []byte) Object {
	h := sha1.New()
	h.Write([]byte(kind.String() + " " + strconv.Itoa(len(data)) + "\x00"))
	h.Write(data)
	return Object{ID: plumbing.Hash(h.Sum(nil)), Kind: kind, Data: data}
}

// Hash implements plumbing.EncodedObject.
func (o Object) Hash() plumbing.Hash { return o.ID }

// Type implements plumbing.EncodedObject.
func (o Object) Type() plumbing.ObjectType { return o.Kind }

// Size implements plumbing.EncodedObject.
func (o Object) Size() int64 { return int64(len(o.Data)) }

// Reader implements plumbing.EncodedObject.
func (o Object) Reader() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(o.Data)), nil }

// A Pack is safe for concurrent use, and the garbage collector closes any file behind it.
type Pack struct {
	footer
	data io.ReaderAt
	// A pack that was made in this process has an index. One from a file has indexSize bytes of pages after the pack.
	index     map[plumbing.Hash]record
	indexSize int64

	// recent has pages of the index, and sources of deltas followed by their type, under key plus their offset.
	recent *cache.BufferLRU
	key    int64
}

// A record is where an object lies in its pack, and its size when unpacked. Damage can change the size that the pack gives.
type record struct{ offset, size int64 }

// Reader returns the pack as Git takes it.
func (p *Pack) Reader() io.Reader { return io.NewSectionReader(p.data, 0, p.PackSize) }

// A Snapshot is a commit's pack, followed by those of its bases.
type Snapshot []*Pack

// Tip is the object that the first pack was fetched for, and zero if there is no pack.
func (s Snapshot) Tip() plumbing.Hash {
	if len(s) == 0 {
		return plumbing.ZeroHash
	}
	return s[0].Tip
}

// find returns the snapshot from the pack that has the object on.
func (s Snapshot) find(id plumbing.Hash) (Snapshot, record, error) {
	for i, pack := range s {
		if at, err := pack.find(id); !errors.Is(err, ErrMissing) {
			return s[i:], at, err
		}
	}
	return nil, record{}, ErrMissing
}

// Has is true too if a damaged index cannot rule the object out. Read then tells of the damage.
func (s Snapshot) Has(id plumbing.Hash) bool {
	from, _, _ := s.find(id)
	return from != nil
}

// Read returns an object of at most limit bytes, and checks it against its name.
func (s Snapshot) Read(id plumbing.Hash, limit int64) (Object, error) {
	from, at, err := s.find(id)
	if err != nil {
		return Object{}, fmt.Errorf("the object %s: %w", id, err)
	}
	if at.size > limit {
		return Object{}, TooLarge(at.size)
	}
	kind, data, err := from.unpack(at.offset, at.size, 0)
	if object := NewObject(kind, data); err == nil && object.ID == id {
		return object, nil
	}
	return Object{}, fmt.Errorf("the object %s: %w", id, ErrDamaged)
}

const (
	// maxDeltaBytes bounds a delta, its source and its result, which are in memory together.
	maxDeltaBytes = 64 << 20
	maxDeltaDepth = 4096
)

var scanners = sync.Pool{New: func() any { return packfile.NewScanner(nil) }}

// unpack reads the object at an offset of the first pack.
func (s Snapshot) unpack(offset, limit int64, depth int) (kind plumbing.ObjectType, data []byte, err error) {
	scanner := scanners.Get().(*packfile.Scanner)
	defer scanners.Put(scanner)
	scanner.Reset(s[0].Reader())
	header, err := scanner.SeekObjectHeader(offset)
	if err != nil || depth > maxDeltaDepth {
		return 0, nil, ErrDamaged
	}
	if !header.Type.IsDelta() {
		data, err = inflate(scanner, header, limit)
		return header.Type, data, err
	}
	kind, source, err := s.source(header, depth+1)
	if err != nil {
		return 0, nil, err
	}
	delta, err := inflate(scanner, header, maxDeltaBytes)
	if err != nil {
		return 0, nil, err
	}
	// A delta begins with the sizes of its source and of its result.
	_, n := binary.Uvarint(delta)
	if size, _ := binary.Uvarint(delta[max(n, 0):]); size > uint64(limit) {
		return 0, nil, TooLarge(min(size, math.MaxInt64))
	}
	data, err = packfile.PatchDelta(source, delta)
	return kind, data, err
}

func inflate(scanner *packfile.Scanner, header *packfile.ObjectHeader, limit int64) ([]byte, error) {
	if header.Length < 0 || header.Length > limit {
		return nil, TooLarge(header.Length)
	}
	data := bytes.NewBuffer(make([]byte, 0, header.Length+1))
	_, _, err := scanner.NextObject(data)
	return data.Bytes(), err
}

// source returns the object that a delta of the first pack builds on.
func (s Snapshot) source(delta *packfile.ObjectHeader, depth int) (kind plumbing.ObjectType, data []byte, err error) {
	at := record{offset: delta.OffsetReference}
	if delta.Type == plumbing.REFDeltaObject {
		if s, at, err = s.find(delta.Reference); err != nil {
			return 0, nil, err
		}
	}
	if known, ok := s[0].recent.Get(s[0].key + at.offset); ok {
		return plumbing.ObjectType(known[len(known)-1]), known[:len(known)-1], nil
	}
	switch kind, data, err = s.unpack(at.offset, maxDeltaBytes, depth); {
	case err == nil:
		s[0].recent.Put(s[0].key+at.offset, append(data, byte(kind)))
	case errors.As(err, new(TooLarge)) || errors.Is(err, errLargeSource):
		err = errLargeSource
	case !errors.Is(err, ErrMissing):
		err = ErrDamaged
	}
	return kind, data, err
}
