package store

import (
	"bytes"
	"crypto/cipher"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"

	"renderplan.dev/renderplan/internal/base/cache"
)

// A segment's file is sealed. It holds the data, the index and a footer: the commit, the base,
// the series, the size of the data, and a checksum of the index and the footer.
const footerSize = 3*20 + 8 + 4

func (s *Segment) encode(seal seal) io.Reader {
	end := slices.Concat(s.index, s.Commit[:], s.Base[:], s.series[:])
	end = binary.BigEndian.AppendUint64(end, uint64(s.size))
	end = binary.BigEndian.AppendUint32(end, crc32.ChecksumIEEE(end))
	content := io.MultiReader(io.NewSectionReader(s.data, 0, s.size), bytes.NewReader(end))
	return io.MultiReader(bytes.NewReader(seal.nonce[:]), cipher.StreamReader{S: seal.streamAt(0), R: content})
}

// readSegment loads and checks a small file, and keeps a large one open.
func readSegment(dir cache.Dir, name string, key cipher.Block) (segment *Segment, err error) {
	file, end, err := dir.Open(name)
	if err != nil {
		return nil, err
	}
	content := unsealer{seal: seal{key: key}, file: file}
	_, err = file.ReadAt(content.nonce[:], 0)
	size := end - nonceSize
	if err == nil && size > memoryBytes {
		if segment, err = decode(content, size); err == nil {
			return segment, nil
		}
	}
	defer func() { _ = file.Close() }()
	if err != nil {
		return nil, err
	}
	whole := make([]byte, size)
	if _, err := content.ReadAt(whole, 0); err != nil {
		return nil, err
	}
	return decodeChecked(whole)
}

func decodeChecked(content []byte) (*Segment, error) {
	segment, err := decode(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, err
	}
	for o := range segment.Objects() {
		if crc32.ChecksumIEEE(content[o.offset:][:o.Size]) != o.sum {
			return nil, ErrDamaged
		}
	}
	return segment, nil
}

func decode(file io.ReaderAt, fileSize int64) (*Segment, error) {
	var footer [footerSize]byte
	if _, err := file.ReadAt(footer[:], fileSize-footerSize); err != nil {
		return nil, ErrDamaged
	}
	size := int64(binary.BigEndian.Uint64(footer[60:]))
	if size < 0 || size > fileSize-footerSize || (fileSize-footerSize-size)%recordSize != 0 {
		return nil, ErrDamaged
	}
	end := make([]byte, fileSize-size-4)
	if _, err := file.ReadAt(end, size); err != nil || crc32.ChecksumIEEE(end) != binary.BigEndian.Uint32(footer[68:]) {
		return nil, ErrDamaged
	}
	return &Segment{
		Commit: ID(footer[:]), Base: ID(footer[20:]), series: ID(footer[40:]),
		data: file, size: size, index: end[:fileSize-footerSize-size],
	}, nil
}
