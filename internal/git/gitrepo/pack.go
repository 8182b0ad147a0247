package gitrepo

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/store"
)

// objectCost is charged for every object, so that the limit bounds the memory of the index too.
const objectCost = 256

// A packReader streams a pack into a segment. No object is ever whole in memory.
type packReader struct {
	builder *store.Builder
	base    store.Snapshot
	limit   int64
	spent   int64

	byOffset map[int64]store.Object
	// waiting holds deltas that came before their source.
	waiting      map[deltaSource][]delta
	instructions *bufio.Reader
	scratch      []byte
}

// A deltaSource is an object's name, or else its offset in the pack.
type deltaSource struct {
	id     store.ID
	offset int64
}

type delta struct {
	offset       int64
	instructions store.Object
}

// readPack adds a pack's objects to builder. Deltas may build on the objects of base.
func readPack(ctx context.Context, r io.Reader, builder *store.Builder, base store.Snapshot, limit int64) error {
	p := &packReader{
		builder: builder, base: base, limit: limit,
		byOffset: map[int64]store.Object{}, waiting: map[deltaSource][]delta{},
		instructions: bufio.NewReader(nil), scratch: make([]byte, 32<<10),
	}
	scanner := packfile.NewScanner(r)
	_, count, err := scanner.Header()
	for ; err == nil && count > 0; count-- {
		if err = ctx.Err(); err == nil {
			err = p.next(scanner)
		}
	}
	if err == nil {
		_, err = scanner.Checksum()
	}
	switch {
	case err != nil:
		return fmt.Errorf("reading the pack: %w", err)
	case len(p.waiting) > 0 && base != nil:
		return fmt.Errorf("the pack builds on an object that is missing: %w", store.ErrDamaged)
	case len(p.waiting) > 0:
		return errors.New("the pack builds on an object that it does not hold")
	}
	return nil
}

func (p *packReader) charge(size int64) error {
	if size < 0 || size > p.limit-p.spent-objectCost {
		return fault.New(fault.LimitExceeded, "the fetched objects unpack to more than %d bytes (--max-fetch-size)", p.limit)
	}
	p.spent += size + objectCost
	return nil
}

func (p *packReader) next(scanner *packfile.Scanner) error {
	header, err := scanner.NextObjectHeader()
	if err != nil {
		return err
	}
	if err := p.charge(header.Length); err != nil {
		return err
	}
	inflate := func(w io.Writer) error {
		_, _, err := scanner.NextObject(w)
		return err
	}
	switch header.Type {
	case plumbing.CommitObject, plumbing.TreeObject, plumbing.BlobObject, plumbing.TagObject:
		o, err := p.add(store.Kind(header.Type), header.Length, inflate)
		if err != nil {
			return err
		}
		return p.settle(header.Offset, o)
	case plumbing.OFSDeltaObject, plumbing.REFDeltaObject:
		if err := inflate(p.builder); err != nil {
			return err
		}
		return p.resolve(deltaSource{store.ID(header.Reference), header.OffsetReference}, delta{header.Offset, p.builder.Cut()})
	default:
		return errors.New("an object has an unknown type")
	}
}

// add names content by its hash, so a server cannot pass off one object as another.
func (p *packReader) add(kind store.Kind, size int64, write func(io.Writer) error) (store.Object, error) {
	hasher := plumbing.NewHasher(plumbing.ObjectType(kind), size)
	if err := write(io.MultiWriter(p.builder, hasher)); err != nil {
		return store.Object{}, err
	}
	o := p.builder.Cut()
	if o.Size != size {
		return store.Object{}, errors.New("an object does not have its declared size")
	}
	return p.builder.Add(store.ID(hasher.Sum()), kind, o), nil
}

func (p *packReader) resolve(from deltaSource, d delta) error {
	source, found := p.byOffset[from.offset]
	if !found {
		source, found = p.builder.Find(from.id)
	}
	if !found {
		if source, found = p.base.Find(from.id); !found {
			p.waiting[from] = append(p.waiting[from], d)
			return nil
		}
		if err := source.Check(p.scratch); err != nil {
			return err
		}
	}
	o, err := p.apply(source, d)
	if err != nil {
		return err
	}
	return p.settle(d.offset, o)
}

// settle records a finished object, and finishes the deltas that waited for it.
func (p *packReader) settle(offset int64, o store.Object) error {
	p.byOffset[offset] = o
	for done := []int64{offset}; len(done) > 0 && len(p.waiting) > 0; done = done[1:] {
		source := p.byOffset[done[0]]
		for _, key := range []deltaSource{{id: source.ID}, {offset: done[0]}} {
			for _, d := range p.waiting[key] {
				result, err := p.apply(source, d)
				if err != nil {
					return err
				}
				p.byOffset[d.offset], done = result, append(done, d.offset)
			}
			delete(p.waiting, key)
		}
	}
	return nil
}

var errBadDelta = errors.New("a delta is malformed")

// apply follows gitformat-pack(5). go-git's version holds the source and the result in memory.
func (p *packReader) apply(source store.Object, d delta) (store.Object, error) {
	p.instructions.Reset(d.instructions.Reader())
	sourceSize, sourceErr := binary.ReadUvarint(p.instructions)
	declared, err := binary.ReadUvarint(p.instructions)
	size := int64(declared)
	if sourceErr != nil || err != nil || int64(sourceSize) != source.Size {
		return store.Object{}, errBadDelta
	}
	if err := p.charge(size); err != nil {
		return store.Object{}, err
	}
	return p.add(source.Kind, size, func(w io.Writer) error {
		for left := size; left > 0; {
			from, length, err := p.instruction(source)
			if err != nil || length == 0 || length > left {
				return errBadDelta
			}
			if n, _ := io.CopyBuffer(w, io.LimitReader(from, length), p.scratch); n < length {
				return errBadDelta
			}
			left -= length
		}
		return nil
	})
}

// instruction says where the next bytes of a delta's result come from.
func (p *packReader) instruction(source store.Object) (from io.Reader, length int64, err error) {
	op, err := p.instructions.ReadByte()
	if err != nil || op&0x80 == 0 {
		return p.instructions, int64(op), err
	}
	// Each low bit announces one byte: four of the offset, then three of the length.
	var operands int64
	for bit := range 7 {
		if op&(1<<bit) != 0 {
			b, err := p.instructions.ReadByte()
			if err != nil {
				return nil, 0, err
			}
			operands |= int64(b) << (8 * bit)
		}
	}
	if length = operands >> 32; length == 0 {
		length = 0x10000
	}
	return io.NewSectionReader(source.Reader(), operands&0xffffffff, length), length, nil
}
