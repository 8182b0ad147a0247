package cache

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const tempPrefix = "temp-"

// Trim removes the entries that were used longest ago until the store is within
// its size, and what killed processes left. It is free if nothing was written.
func (s *Store) Trim() {
	if s.written.Swap(0) == 0 {
		return
	}
	entries, _ := os.ReadDir(s.dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, file := range files {
		total += file.Size()
		abandoned := strings.HasPrefix(file.Name(), tempPrefix) && time.Since(file.ModTime()) > time.Minute
		if total > s.maxBytes || abandoned {
			_ = os.Remove(filepath.Join(s.dir, file.Name()))
		}
	}
}
