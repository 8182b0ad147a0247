package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// objectCost is charged for every object, so that the limit bounds the memory of the index too.
const objectCost = 256

// Receive reads a pack that has tip, and returns it on top of base, whose objects its deltas may build on.
// It fails with TooLarge once the objects unpack to more than limit. It names each by its hash, so a
// server cannot pass off one as another. Deltas past maxDeltaBytes are left out, as a filter would leave them.
func (c *Cache) Receive(ctx context.Context, r io.Reader, tip plumbing.Hash, base Snapshot, limit int64) (Snapshot, error) {
	data := newSpool(r, c.dir)
	pack := c.newPack(io.NewSectionReader(data, 0, math.MaxInt64))
	pack.tip, pack.base = tip, base.Tip()
	x := indexer{snapshot: append(Snapshot{pack}, base...), scanner: packfile.NewScanner(data), left: limit}
	if err := x.run(ctx); err != nil {
		data.close()
		if data.err != nil {
			return nil, data.err // the scanner hides the cause
		}
		return nil, fmt.Errorf("reading the pack: %w", err)
	}
	pack.data = io.NewSectionReader(data.content, 0, data.size)
	return x.snapshot, nil
}

// An indexer finds the names of the objects in the first pack of a snapshot.
type indexer struct {
	snapshot Snapshot
	scanner  *packfile.Scanner
	left     int64   // of the limit
	waiting  []int64 // the offsets of deltas whose source has not come
	leftOut  bool
}

func (x *indexer) run(ctx context.Context) error {
	_, count, err := x.scanner.Header()
	for ; err == nil && count > 0; count-- {
		if err = ctx.Err(); err == nil {
			err = x.next()
		}
	}
	if err == nil {
		_, err = x.scanner.Checksum()
	}
	for before := 0; err == nil && len(x.waiting) != before; {
		waiting := x.waiting
		before, x.waiting = len(waiting), nil
		for _, offset := range waiting {
			if err == nil {
				kind, data, unpackErr := x.snapshot.unpack(offset, maxDeltaBytes, 0)
				err = errors.Join(ctx.Err(), x.addResult(offset, kind, data, unpackErr))
			}
		}
	}
	if err == nil && len(x.waiting) > 0 && !x.leftOut {
		return fmt.Errorf("a delta builds on an object that %w", ErrMissing)
	}
	return err
}

func (x *indexer) charge(size int64) error {
	if size < 0 || size > x.left {
		return TooLarge(size)
	}
	x.left -= size + objectCost
	return nil
}

func (x *indexer) next() error {
	header, err := x.scanner.NextObjectHeader()
	if err != nil {
		return err
	}
	if err := x.charge(header.Length); err != nil {
		return err
	}
	if header.Type.IsDelta() {
		return x.nextDelta(header)
	}
	hasher := plumbing.NewHasher(header.Type, header.Length)
	size, _, err := x.scanner.NextObject(hasher)
	if err == nil && (size != header.Length || !header.Type.Valid()) {
		return packfile.ErrInvalidObject
	}
	x.snapshot[0].index[hasher.Sum()] = record{header.Offset, size}
	return err
}

func (x *indexer) nextDelta(header *packfile.ObjectHeader) error {
	if header.Length > maxDeltaBytes {
		x.leftOut = true
		return nil
	}
	delta, err := inflate(x.scanner, header, maxDeltaBytes)
	if err != nil {
		return err
	}
	if err := x.charge(resultSize(delta)); err != nil {
		return err
	}
	kind, data, err := x.snapshot.source(header, 1)
	if err != nil && !errors.Is(err, ErrMissing) && !errors.As(err, new(TooLarge)) {
		return ErrDamaged
	}
	if err == nil {
		data, err = patch(data, delta, maxDeltaBytes)
	}
	return x.addResult(header.Offset, kind, data, err)
}

// addResult takes the outcome of applying the delta at offset.
func (x *indexer) addResult(offset int64, kind plumbing.ObjectType, data []byte, err error) error {
	switch {
	case errors.Is(err, ErrMissing):
		x.waiting = append(x.waiting, offset)
	case errors.As(err, new(TooLarge)):
		x.leftOut = true
	case err != nil:
		return err
	default:
		x.snapshot[0].index[plumbing.ComputeHash(kind, data)] = record{offset, int64(len(data))}
	}
	return nil
}
