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
	"slices"
)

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

// A Table holds values of one type. An entry is a file of lines, newest first:
// a checksum of the key and the value, a space, and the value as JSON.
type Table[T any] struct {
	Dir Dir
	// Keep is how many values an entry holds.
	Keep int
	// ReadOnly makes Add do nothing.
	ReadOnly bool
}

// Values yields the undamaged values under key, newest first.
func (t Table[T]) Values(key Key) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for line := range bytes.Lines(t.Dir.Read(string(key))) {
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
	if t.Dir.Path == "" || t.ReadOnly {
		return
	}
	data, err := json.Marshal(value)
	if err != nil {
		return
	}
	lines := [][]byte{fmt.Appendf(nil, "%s %s\n", checksum(key, data), data)}
	for line := range bytes.Lines(t.Dir.Read(string(key))) {
		if len(lines) < t.Keep && !bytes.Equal(line, lines[0]) {
			lines = append(lines, line)
		}
	}
	t.Dir.Write(string(key), bytes.NewReader(slices.Concat(lines...)))
}

// Delete drops the entry under key.
func (t Table[T]) Delete(key Key) { t.Dir.Remove(string(key)) }

func checksum(key Key, data []byte) string {
	h := sha256.New()
	h.Write([]byte(key))
	h.Write(data)
	return hex.EncodeToString(h.Sum(nil))
}
