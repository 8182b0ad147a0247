package store

import (
	"bytes"
	"errors"
	"io"
	"os"
	"runtime"

	"renderplan.dev/renderplan/internal/base/cache"
	"renderplan.dev/renderplan/internal/base/fault"
)

// memoryBytes is the size up to which a pack is kept in memory.
const memoryBytes = 16 << 20

// A spool keeps what is written to it: in memory, and past memoryBytes in a nameless file.
type spool struct {
	content io.ReaderAt
	size    int64
	memory  []byte
	file    *os.File
	// untried are the directories to turn to when a write fails.
	untried []cache.Dir
}

func newSpool(dir cache.Dir) *spool { return &spool{untried: []cache.Dir{dir, {Path: os.TempDir()}}} }

func (s *spool) Write(p []byte) (n int, err error) {
	defer func() { s.size += int64(n) }()
	if s.file == nil && len(s.memory)+len(p) <= memoryBytes {
		s.memory = append(s.memory, p...)
		s.content = bytes.NewReader(s.memory)
		return len(p), nil
	}
	for ; ; s.untried = s.untried[1:] {
		if s.file != nil && err == nil {
			if n, err = s.file.WriteAt(p, s.size); err == nil {
				return n, nil
			}
		}
		if len(s.untried) == 0 {
			return 0, fault.New(fault.GitOperationFailed, "the download is too large to keep in memory, and neither --cache-dir nor the temporary directory has room for it: %w", err)
		}
		err = s.moveTo(s.untried[0])
	}
}

func (s *spool) moveTo(dir cache.Dir) error {
	file, err := dir.CreateTemp()
	if err != nil {
		return err
	}
	if os.Remove(file.Name()) != nil {
		// Windows removes only a closed file.
		runtime.AddCleanup(file, func(name string) { _ = os.Remove(name) }, file.Name())
	}
	if _, err := io.Copy(file, io.NewSectionReader(s.content, 0, s.size)); err != nil {
		return errors.Join(err, file.Close())
	}
	_ = s.file.Close() // which may be nil
	s.file, s.content, s.memory = file, file, nil
	return nil
}
