package cache

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// blockSize is the least that a file takes on disk.
	blockSize = 4096
	// tallyName is a file with one byte for each block that any process has written since the last trim.
	tallyName  = "tally"
	tempPrefix = "tmp-"
	// abandoned is the age of a temporary file whose process must have died.
	abandoned = 10 * time.Minute
)

// A Dir is a directory of bounded size that processes share without locks.
// What was used longest ago goes first. With an empty Path it keeps nothing.
type Dir struct {
	Path     string
	MaxBytes int64
}

// Under returns the Dir of that name in root, which may be empty.
func Under(root, name string, maxBytes int64) Dir {
	if root == "" {
		return Dir{}
	}
	return Dir{Path: filepath.Join(root, name), MaxBytes: maxBytes}
}

// Open opens a file and marks it as used. It returns the file's size too.
func (d Dir) Open(name string) (*os.File, int64, error) {
	if d.Path == "" {
		return nil, 0, fs.ErrNotExist
	}
	file, err := os.Open(filepath.Join(d.Path, name))
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	if time.Since(info.ModTime()) > time.Minute {
		_ = os.Chtimes(file.Name(), time.Time{}, time.Now())
	}
	return file, info.Size(), nil
}

// Read returns a file's content, or nil.
func (d Dir) Read(name string) []byte {
	file, size, err := d.Open(name)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	data := make([]byte, min(size, d.MaxBytes))
	if _, err := io.ReadFull(file, data); err != nil {
		return nil
	}
	return data
}

// Remove drops a file. Those who have it open can go on reading.
func (d Dir) Remove(name string) {
	if d.Path != "" {
		_ = os.Remove(filepath.Join(d.Path, name))
	}
}

// CreateTemp makes a file that is trimmed away if its process dies.
func (d Dir) CreateTemp() (*os.File, error) {
	if d.Path == "" {
		return nil, fs.ErrNotExist
	}
	if err := os.MkdirAll(d.Path, 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(d.Path, tempPrefix)
}

// Write stores a file if it can, and shows other processes all of it or none. It
// does not sync: a reader checks what it reads. The directory is trimmed to seven
// eighths of its bound whenever an eighth has been written, so most writes list nothing.
func (d Dir) Write(name string, content io.Reader) {
	file, err := d.CreateTemp()
	if err != nil {
		return
	}
	size, err := io.Copy(file, content)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), filepath.Join(d.Path, name))
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	if err != nil || d.tally(size) >= d.MaxBytes/8 {
		d.trim()
	}
}

func blocks(size int64) int64 { return (size + blockSize - 1) / blockSize }

// tally adds to the bytes written since the last trim, and returns them. If it cannot count, it asks for a trim.
func (d Dir) tally(written int64) int64 {
	file, err := os.OpenFile(filepath.Join(d.Path, tallyName), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return d.MaxBytes
	}
	defer func() { _ = file.Close() }()
	_, writeErr := file.Write(make([]byte, blocks(written)))
	total, err := file.Seek(0, io.SeekEnd)
	if writeErr != nil || err != nil {
		return d.MaxBytes
	}
	return total * blockSize
}

func (d Dir) trim() {
	d.Remove(tallyName)
	entries, _ := os.ReadDir(d.Path)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	room := d.MaxBytes - d.MaxBytes/8
	for _, file := range files {
		size := blocks(file.Size()) * blockSize
		if size <= room && (!strings.HasPrefix(file.Name(), tempPrefix) || time.Since(file.ModTime()) < abandoned) {
			room -= size
			continue
		}
		d.Remove(file.Name())
	}
}
