package store

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	blockSize = 4096
	// tallyName is a file with one byte for each block that any process has written since the last trim.
	tallyName = "tally"
	// abandoned is the age of a temporary file whose process must have died.
	abandoned = time.Hour
)

func blocks(size int64) int64 { return (size + blockSize - 1) / blockSize }

// write stores a file if it can. The directory is trimmed to seven eighths of its
// bound whenever the last eighth has been written, so most writes list nothing.
func (c *Cache) write(name string, content io.Reader) {
	if c.dir == "" {
		return
	}
	size, err := replaceFile(filepath.Join(c.dir, name), content)
	if err != nil || c.tally(blocks(size))*blockSize >= c.maxBytes/8 {
		c.trim()
	}
}

// tally adds to the count of written blocks and returns it. If it cannot count, it asks for a trim.
func (c *Cache) tally(written int64) int64 {
	file, err := os.OpenFile(filepath.Join(c.dir, tallyName), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return blocks(c.maxBytes)
	}
	defer func() { _ = file.Close() }()
	_, writeErr := file.Write(make([]byte, written))
	total, err := file.Seek(0, io.SeekEnd)
	if writeErr != nil || err != nil {
		return blocks(c.maxBytes)
	}
	return total
}

// trim removes the files that were used longest ago.
func (c *Cache) trim() {
	_ = os.Remove(filepath.Join(c.dir, tallyName))
	entries, _ := os.ReadDir(c.dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	room := c.maxBytes - c.maxBytes/8
	for _, file := range files {
		size := blocks(file.Size()) * blockSize
		if size <= room && (!strings.HasPrefix(file.Name(), tempPrefix) || time.Since(file.ModTime()) < abandoned) {
			room -= size
			continue
		}
		_ = os.Remove(filepath.Join(c.dir, file.Name()))
	}
}
