package store

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// A pack's file has the pack, a record of name, offset and size for each object, and a footer:
// the tip, the base, the series, the pack's size, and a checksum of all that follows the pack.
const (
	recordSize = 20 + 8 + 8
	footerSize = 3*20 + 8 + 4
)

func (p *Pack) encode() io.Reader {
	end := make([]byte, 0, len(p.index)*recordSize)
	for id, at := range p.index {
		end = binary.BigEndian.AppendUint64(append(end, id[:]...), uint64(at.offset))
		end = binary.BigEndian.AppendUint64(end, uint64(at.size))
	}
	end = binary.BigEndian.AppendUint64(slices.Concat(end, p.tip[:], p.base[:], p.series[:]), uint64(p.data.Size()))
	end = binary.BigEndian.AppendUint32(end, crc32.ChecksumIEEE(end))
	return io.MultiReader(p.Reader(), bytes.NewReader(end))
}

// readFile loads a small file, and keeps a large one open. It returns nil for a damaged one.
func (c *Cache) readFile(name string) (pack *Pack) {
	file, size, err := c.dir.Open(name)
	if err != nil {
		return nil
	}
	if size <= memoryBytes {
		whole := make([]byte, size)
		n, _ := file.ReadAt(whole, 0)
		pack = c.decode(bytes.NewReader(whole[:n]), size)
	} else if pack = c.decode(file, size); pack != nil {
		return pack
	}
	_ = file.Close()
	return pack
}

func (c *Cache) decode(file io.ReaderAt, fileSize int64) *Pack {
	var footer [footerSize]byte
	_, err := file.ReadAt(footer[:], fileSize-footerSize)
	size := int64(binary.BigEndian.Uint64(footer[60:]))
	if err != nil || size <= 0 || size > fileSize-footerSize {
		return nil
	}
	end := make([]byte, fileSize-size-4)
	if _, err := file.ReadAt(end, size); err != nil || crc32.ChecksumIEEE(end) != binary.BigEndian.Uint32(footer[68:]) {
		return nil
	}
	pack := c.newPack(io.NewSectionReader(file, 0, size))
	pack.tip, pack.base, pack.series = plumbing.Hash(footer[:]), plumbing.Hash(footer[20:]), plumbing.Hash(footer[40:])
	pack.index = make(map[plumbing.Hash]record, len(end)/recordSize)
	for r := range slices.Chunk(end[:fileSize-footerSize-size], recordSize) {
		pack.index[plumbing.Hash(r)] = record{int64(binary.BigEndian.Uint64(r[20:])), int64(binary.BigEndian.Uint64(r[28:]))}
	}
	return pack
}
