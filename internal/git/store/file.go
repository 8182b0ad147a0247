package store

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"sort"

	"github.com/go-git/go-git/v5/plumbing"
)

// A pack's file has the pack, its sorted index in pages, and a footer. Each page has a checksum of its own, so
// that a search reads only a few. go-git's idxfile is loaded whole, and has no sizes.
const (
	recordSize  = 20 + 8 + 8 // name, offset, size
	pageRecords = 128
	pageSize    = pageRecords*recordSize + crc32.Size
	// smallBytes is the size up to which a file is read at once, and not kept open.
	smallBytes = 256 << 10
)

type footer struct {
	// Tip is the object that was asked for. Its files are in this pack and in those of the commit Base, which may be zero.
	Tip, Base plumbing.Hash
	// Series is the digest of the name under which the pack was kept.
	Series   plumbing.Hash
	PackSize int64
}

// seal appends a checksum, which also ties data to its owner.
func seal(owner plumbing.Hash, data []byte) []byte {
	return binary.BigEndian.AppendUint32(slices.Clip(data), crc32.Update(crc32.ChecksumIEEE(owner[:]), crc32.IEEETable, data))
}

// unseal returns nil for damaged data.
func unseal(owner plumbing.Hash, sealed []byte) []byte {
	if data := sealed[:max(0, len(sealed)-crc32.Size)]; bytes.Equal(seal(owner, data), sealed) {
		return data
	}
	return nil
}

// file returns the file of a pack that was made in this process.
func (p *Pack) file() io.Reader {
	var end []byte
	sorted := slices.SortedFunc(maps.Keys(p.index), func(a, b plumbing.Hash) int { return bytes.Compare(a[:], b[:]) })
	for ids := range slices.Chunk(sorted, pageRecords) {
		var page []byte
		for _, id := range ids {
			page = binary.BigEndian.AppendUint64(append(page, id[:]...), uint64(p.index[id].offset))
			page = binary.BigEndian.AppendUint64(page, uint64(p.index[id].size))
		}
		end = append(end, seal(p.Tip, page)...)
	}
	last, _ := binary.Append(nil, binary.BigEndian, p.footer) // its size is fixed
	return io.MultiReader(p.Reader(), bytes.NewReader(append(end, seal(p.Tip, last)...)))
}

// openFile returns nil if the file is missing, or its footer is damaged or not that of tip.
func (c *Cache) openFile(name string, tip plumbing.Hash) *Pack {
	file, size, err := c.dir.Open(name)
	if err != nil {
		return nil
	}
	pack, last := c.newPack(file, footer{}), make([]byte, binary.Size(footer{})+crc32.Size)
	if size <= smallBytes {
		whole := make([]byte, size)
		n, _ := file.ReadAt(whole, 0)
		pack.data, _ = bytes.NewReader(whole[:n]), file.Close()
	}
	size -= int64(len(last))
	_, _ = pack.data.ReadAt(last, size) // what is not read fails the checksum
	if _, err := binary.Decode(unseal(tip, last), binary.BigEndian, &pack.footer); err != nil || pack.Tip != tip || pack.PackSize >= size {
		_ = file.Close()
		return nil
	}
	pack.indexSize = size - pack.PackSize
	return pack
}

// page returns the records of a page of the file's index, or nil if it is damaged.
func (p *Pack) page(i int) []byte {
	start := int64(i) * pageSize
	page, ok := p.recent.Get(p.key + p.PackSize + start)
	if !ok {
		page = make([]byte, min(pageSize, p.indexSize-start))
		_, _ = p.data.ReadAt(page, p.PackSize+start)
		page = unseal(p.Tip, page)
		p.recent.Put(p.key+p.PackSize+start, page)
	}
	return page
}

// find fails with ErrMissing or ErrDamaged.
func (p *Pack) find(id plumbing.Hash) (record, error) {
	if at, found := p.index[id]; found {
		return at, nil
	}
	for low, high := 0, int((p.indexSize+pageSize-1)/pageSize); low < high; {
		middle := (low + high) / 2
		page := p.page(middle)
		count := len(page) / recordSize
		i, found := sort.Find(count, func(i int) int { return bytes.Compare(id[:], page[i*recordSize:][:len(id)]) })
		switch r := page[i*recordSize:]; {
		case count == 0:
			return record{}, ErrDamaged
		case found:
			return record{int64(binary.BigEndian.Uint64(r[20:])), int64(binary.BigEndian.Uint64(r[28:]))}, nil
		case i == 0:
			high = middle
		case i == count:
			low = middle + 1
		default:
			return record{}, ErrMissing
		}
	}
	return record{}, ErrMissing
}
