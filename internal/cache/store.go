// Package cache keeps results on disk between runs. It is disposable: whatever
// goes wrong with it is a miss, and costs only time.
package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"
)

// A Store is a directory of entries that several processes may share. An entry
// is a file of lines, newest first: a checksum of the key and the value, a
// space, and the value as JSON. Files are replaced by renaming.
type Store struct {
	dir      string
	maxBytes int64
	written  atomic.Int64 // bytes since the last trim
}

// Open returns the store in dir. With an empty dir it keeps nothing.
func Open(dir string, maxBytes int64) *Store { return &Store{dir: dir, maxBytes: maxBytes} }

// A Key names an entry.
type Key string

// KeyOf digests parts, so that different lists of parts give different keys.
func KeyOf(parts ...string) Key {
	h := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return Key(hex.EncodeToString(h.Sum(nil)))
}

// A Table is the entries of a Store that hold values of one type.
type Table[T any] struct {
	Store *Store
	// Keep is how many values an entry holds.
	Keep int
}

// Values yields the undamaged values under key, newest first.
func (t Table[T]) Values(key Key) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for line := range bytes.Lines(t.Store.read(key)) {
			sum, data, _ := bytes.Cut(bytes.TrimSuffix(line, []byte("\n")), []byte(" "))
			var value T
			if string(sum) == checksum(key, data) && json.Unmarshal(data, &value) == nil && !yield(&value) {
				return
			}
		}
	}
}

// Add makes value the newest under key.
func (t Table[T]) Add(key Key, value *T) {
	if t.Store.dir == "" {
		return
	}
	data, err := json.Marshal(value)
	if err != nil {
		return
	}
	lines := [][]byte{fmt.Appendf(nil, "%s %s\n", checksum(key, data), data)}
	for line := range bytes.Lines(t.Store.read(key)) {
		if len(lines) < t.Keep && !bytes.Equal(line, lines[0]) {
			lines = append(lines, line)
		}
	}
	t.Store.write(key, slices.Concat(lines...))
}

// Delete drops the entry under key.
func (t Table[T]) Delete(key Key) {
	if t.Store.dir != "" {
		_ = os.Remove(t.Store.path(key))
	}
}

func checksum(key Key, data []byte) string {
	h := sha256.New()
	h.Write([]byte(key))
	h.Write(data)
	return hex.EncodeToString(h.Sum(nil))
}

func (s *Store) path(key Key) string { return filepath.Join(s.dir, string(key)) }

// read also marks the entry as used, coarsely, for trim.
func (s *Store) read(key Key) []byte {
	if s.dir == "" {
		return nil
	}
	name := s.path(key)
	info, err := os.Stat(name)
	if err != nil || info.Size() > s.maxBytes {
		return nil
	}
	if now := time.Now(); now.Sub(info.ModTime()) > time.Hour {
		_ = os.Chtimes(name, now, now)
	}
	data, _ := os.ReadFile(name)
	return data
}

func (s *Store) write(key Key, data []byte) {
	if int64(len(data)) > s.maxBytes/2 || os.MkdirAll(s.dir, 0o700) != nil {
		return
	}
	temp, err := os.CreateTemp(s.dir, tempPrefix)
	if err != nil {
		return
	}
	_, err = temp.Write(data)
	if closeErr := temp.Close(); err != nil || closeErr != nil || os.Rename(temp.Name(), s.path(key)) != nil {
		_ = os.Remove(temp.Name())
	}
	if s.written.Add(int64(len(data))) > s.maxBytes/8 {
		s.Trim()
	}
}
