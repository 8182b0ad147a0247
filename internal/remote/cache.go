package remote

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	defaultCacheBytes = 512 << 20
	// blockSize is the least that a file takes on disk.
	blockSize = 4096
)

// A cache keeps downloads on disk, and drops those used longest ago. Each file
// starts with a checksum of its key and data. A cache that is damaged, full or
// read-only costs time only, so its errors are not reported.
type cache struct {
	dir   string
	bytes int64
}

func newCache(dir string, size int64) *cache {
	if dir != "" {
		dir = filepath.Join(dir, "downloads")
	}
	return &cache{dir: dir, bytes: cmp.Or(size, defaultCacheBytes)}
}

func (c *cache) path(key string) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(c.dir, hex.EncodeToString(sum[:]))
}

func checksum(key string, data []byte) []byte {
	h := sha256.New()
	h.Write([]byte(key + "\x00"))
	h.Write(data)
	return h.Sum(nil)
}

// get returns nil unless the key's data is there and whole.
func (c *cache) get(key string) []byte {
	if c.dir == "" {
		return nil
	}
	stored, err := os.ReadFile(c.path(key))
	if err != nil || len(stored) < sha256.Size || !bytes.Equal(stored[:sha256.Size], checksum(key, stored[sha256.Size:])) {
		return nil
	}
	_ = os.Chtimes(c.path(key), time.Time{}, time.Now())
	return stored[sha256.Size:]
}

func (c *cache) put(key string, data []byte) {
	if c.dir == "" || os.MkdirAll(c.dir, 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(c.dir, "partial-")
	if err != nil {
		return
	}
	_, sumErr := file.Write(checksum(key, data))
	_, dataErr := file.Write(data)
	if errors.Join(sumErr, dataErr, file.Close()) != nil || os.Rename(file.Name(), c.path(key)) != nil {
		_ = os.Remove(file.Name())
	}
	c.trim()
}

func (c *cache) trim() {
	entries, _ := os.ReadDir(c.dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, file := range files {
		if total += max(file.Size(), blockSize); total > c.bytes {
			_ = os.Remove(filepath.Join(c.dir, file.Name()))
		}
	}
}
