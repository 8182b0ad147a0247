package store

import (
	"bytes"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"

	"renderplan.dev/renderplan/internal/base/cache"
)

// memoryBytes is the size up to which a segment's data is held in memory.
const memoryBytes = 8 << 20

// A Builder makes a segment. Write an object's content to it, then call Cut and Add.
type Builder struct {
	data    *spool
	start   int64
	sum     uint32
	objects map[ID]Object
}

// Write implements io.Writer. It never fails.
func (b *Builder) Write(p []byte) (int, error) {
	b.sum = crc32.Update(b.sum, crc32.IEEETable, p)
	b.data.append(p)
	return len(p), nil
}

// Cut returns what was written since the last Cut. It can be read at once.
func (b *Builder) Cut() Object {
	o := Object{data: b.data, offset: b.start, Size: b.data.size() - b.start, sum: b.sum}
	b.start, b.sum = b.data.size(), 0
	return o
}

// Add names the result of a Cut, which puts it in the segment.
func (b *Builder) Add(id ID, kind Kind, o Object) Object {
	o.ID, o.Kind = id, kind
	b.objects[id] = o
	return o
}

// Find looks up an object that was added.
func (b *Builder) Find(id ID) (Object, bool) {
	o, ok := b.objects[id]
	return o, ok
}

// Finish returns the segment. The builder must not be used again.
func (b *Builder) Finish(commit, base ID) *Segment {
	index := make([]byte, 0, len(b.objects)*recordSize)
	for _, id := range slices.SortedFunc(maps.Keys(b.objects), func(x, y ID) int { return bytes.Compare(x[:], y[:]) }) {
		index = b.objects[id].appendRecord(index)
	}
	if b.data.file != nil {
		b.data.flush()
	}
	b.data.tail = bytes.Clone(b.data.tail)
	return &Segment{Commit: commit, Base: base, data: b.data, size: b.data.size(), index: index}
}

// Discard frees at once what an unfinished builder holds.
func (b *Builder) Discard() {
	if b.data.file != nil {
		_ = b.data.file.Close()
	}
}

// A spool is a growing byte sequence whose beginning moves to a nameless file
// once it is large. Where no file can be written, it stays in memory.
type spool struct {
	dir     cache.Dir
	file    *os.File
	seal    seal
	flushed int64
	tail    []byte
	stuck   bool
}

func (s *spool) size() int64 { return s.flushed + int64(len(s.tail)) }

func (s *spool) append(p []byte) {
	if s.tail = append(s.tail, p...); len(s.tail) > memoryBytes {
		s.flush()
	}
}

func (s *spool) flush() {
	if s.stuck {
		return
	}
	if s.file == nil {
		s.file = namelessFile(s.dir)
	}
	s.seal.apply(s.tail, s.flushed)
	if _, err := s.file.WriteAt(s.tail, nonceSize+s.flushed); err != nil {
		s.seal.apply(s.tail, s.flushed)
		s.stuck = true
		return
	}
	s.flushed, s.tail = s.size(), s.tail[:0]
}

// namelessFile returns nil, on which every operation fails, if neither dir nor the temporary directory is writable.
func namelessFile(dir cache.Dir) *os.File {
	file, err := dir.CreateTemp()
	if err != nil {
		if file, err = os.CreateTemp("", "renderplan-"); err != nil {
			return nil
		}
	}
	if os.Remove(file.Name()) != nil {
		// Windows removes only a closed file.
		runtime.AddCleanup(file, func(name string) { _ = os.Remove(name) }, file.Name())
	}
	return file
}

func (s *spool) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < s.flushed {
		if n, err = (unsealer{s.seal, s.file}).ReadAt(p[:min(int64(len(p)), s.flushed-offset)], offset); err != nil {
			return n, err
		}
	}
	if at := offset + int64(n) - s.flushed; at >= 0 && at < int64(len(s.tail)) {
		n += copy(p[n:], s.tail[at:])
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}
