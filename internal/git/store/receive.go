package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// objectCost is charged for every object, so that the limit bounds the memory of the index too.
const objectCost = 256

// Receive reads a pack that has tip, and returns it on top of base, whose objects its deltas may build on.
// It fails with TooLarge once the objects unpack to more than limit. It names each by its hash, so a
// server cannot pass off one as another. Deltas past maxDeltaBytes are left out, as a filter would leave them.
func (c *Cache) Receive(ctx context.Context, r io.Reader, tip plumbing.Hash, base Snapshot, limit int64) (Snapshot, error) {
	data := newSpool(c.dir)
	x := indexer{index: map[plumbing.Hash]record{}, left: limit}
	err := x.scan(ctx, packfile.NewScanner(io.TeeReader(r, data)))
	snapshot := append(Snapshot{c.newPack(data.content, footer{Tip: tip, Base: base.Tip(), PackSize: data.size})}, base...)
	if snapshot[0].index = x.index; err == nil {
		err = x.applyDeltas(ctx, snapshot)
	}
	if err != nil {
		_ = data.file.Close() // which may be nil
		return nil, fmt.Errorf("reading the pack: %w", err)
	}
	return snapshot, nil
}

// An indexer finds the names of a pack's objects.
type indexer struct {
	index  map[plumbing.Hash]record
	left   int64   // of the limit
	deltas []int64 // the offsets of those that have no name yet
}

// scan names the objects that are not deltas, and holds none in memory.
func (x *indexer) scan(ctx context.Context, scanner *packfile.Scanner) error {
	_, count, err := scanner.Header()
	for ; err == nil && count > 0; count-- {
		err = cmp.Or(x.next(scanner), ctx.Err())
	}
	if err == nil {
		_, err = scanner.Checksum()
	}
	return err
}

func (x *indexer) next(scanner *packfile.Scanner) error {
	header, err := scanner.NextObjectHeader()
	if err != nil {
		return err
	}
	if header.Length < 0 || header.Length > x.left {
		return TooLarge(header.Length)
	}
	if x.left -= header.Length + objectCost; header.Type.IsDelta() {
		x.deltas = append(x.deltas, header.Offset)
		return nil
	}
	hasher := plumbing.NewHasher(header.Type, header.Length)
	size, _, err := scanner.NextObject(hasher)
	if err == nil && (size != header.Length || !header.Type.Valid()) {
		return packfile.ErrInvalidObject
	}
	x.index[hasher.Sum()] = record{header.Offset, size}
	return err
}

// applyDeltas goes round until none is left, since a delta may come before the one that it builds on.
func (x *indexer) applyDeltas(ctx context.Context, s Snapshot) error {
	leftOut := false
	for before := 0; len(x.deltas) != before; {
		deltas := x.deltas
		before, x.deltas = len(deltas), nil
		for _, offset := range deltas {
			var size TooLarge
			switch kind, data, err := s.unpack(offset, max(0, min(x.left, maxDeltaBytes)), 0); {
			case ctx.Err() != nil:
				return ctx.Err()
			case errors.Is(err, ErrMissing):
				x.deltas = append(x.deltas, offset)
			case errors.Is(err, errLargeSource), errors.As(err, &size) && int64(size) <= x.left:
				leftOut = true
			case err != nil:
				return err
			default:
				x.left -= int64(len(data))
				x.index[plumbing.ComputeHash(kind, data)] = record{offset, int64(len(data))}
			}
		}
	}
	if len(x.deltas) > 0 && !leftOut {
		return fmt.Errorf("the source of a delta: %w", ErrMissing)
	}
	return nil
}
