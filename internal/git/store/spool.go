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

// A spool keeps what is read through it: in memory, and past memoryBytes in a nameless file.
type spool struct {
	from    io.Reader
	content io.ReaderAt
	size    int64
	memory  []byte
	file    *os.File
	// untried are the directories to turn to when a write fails.
	untried []cache.Dir
	err     error
}

func newSpool(from io.Reader, dir cache.Dir) *spool {
	return &spool{from: from, untried: []cache.Dir{dir, {Path: os.TempDir()}}}
}

func (s *spool) ReadAt(p []byte, offset int64) (int, error) { return s.content.ReadAt(p, offset) }

func (s *spool) Read(p []byte) (int, error) {
	n, err := s.from.Read(p)
	if keepErr := s.keep(p[:n]); keepErr != nil {
		n, err = 0, keepErr
	}
	if s.size += int64(n); err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}

func (s *spool) keep(p []byte) (err error) {
	if s.file == nil && len(s.memory)+len(p) <= memoryBytes {
		s.memory = append(s.memory, p...)
		s.content = bytes.NewReader(s.memory)
		return nil
	}
	for ; ; s.untried = s.untried[1:] {
		if s.file != nil && err == nil {
			if _, err = s.file.WriteAt(p, s.size); err == nil {
				return nil
			}
		}
		if len(s.untried) == 0 {
			return fault.New(fault.GitOperationFailed, "the download is too large to keep in memory, and neither --cache-dir nor the temporary directory has room for it: %w", err)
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
	s.close()
	s.file, s.content, s.memory = file, file, nil
	return nil
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}
