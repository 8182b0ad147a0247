// Package sourceignore tells which files of a tree Flux's .sourceignore files leave out.
package sourceignore

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	flux "github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"renderplan.dev/renderplan/internal/base/subpath"
)

// FileName is the name of a file of patterns.
const FileName = flux.IgnoreFile

// Rules are the patterns of one tree. They read only the files above the paths that they are
// asked about, so that a build does not depend on the rest of the tree. Paths are relative to its root.
type Rules struct {
	read  func(name string) ([]byte, error)
	extra []gitignore.Pattern
	byDir map[string][]gitignore.Pattern

	// Warnings are about the files that have been read.
	Warnings []string
}

// New returns the rules of the tree that read serves. The patterns in extra, which is a
// source's spec.ignore, override those of the files.
func New(read func(name string) ([]byte, error), extra string) *Rules {
	return &Rules{read: read, extra: flux.ReadPatterns(strings.NewReader(extra), nil), byDir: map[string][]gitignore.Pattern{}}
}

// Ignores reports whether the patterns leave out name. Unlike in Git, a file
// can be included again although its directory is left out.
func (r *Rules) Ignores(name string, isDir bool) (bool, error) {
	patterns, err := r.In(path.Dir(name))
	return gitignore.NewMatcher(patterns).Match(subpath.Split(name), isDir), err
}

// In returns the patterns that apply in dir, the weakest first.
func (r *Rules) In(dir string) ([]gitignore.Pattern, error) {
	patterns, err := r.inFiles(dir)
	return slices.Concat(patterns, r.extra), err
}

func (r *Rules) inFiles(dir string) (patterns []gitignore.Pattern, err error) {
	if known, ok := r.byDir[dir]; ok {
		return known, nil
	}
	if dir != "." {
		if patterns, err = r.inFiles(path.Dir(dir)); err != nil {
			return nil, err
		}
	}
	text, err := r.read(path.Join(dir, FileName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if startsWithMark(string(text)) {
		r.Warnings = append(r.Warnings, path.Join(dir, FileName)+
			" starts with a byte-order mark, which Flux takes for part of a pattern that then matches nothing: save it as UTF-8 without one")
	}
	if strings.Contains(strings.TrimRight(strings.ReplaceAll(string(text), "\r\n", ""), "\r"), "\r") {
		r.Warnings = append(r.Warnings, path.Join(dir, FileName)+" has lines that end in CR alone, which Flux reads as one pattern: save it with LF or CRLF")
	}
	r.byDir[dir] = slices.Concat(patterns, flux.ReadPatterns(strings.NewReader(string(text)), subpath.Split(dir)))
	return r.byDir[dir], nil
}

// startsWithMark reports whether a byte-order mark spoils a pattern of text.
func startsWithMark(text string) bool {
	rest, marked := strings.CutPrefix(text, "\ufeff")
	first, _, _ := strings.Cut(rest, "\n")
	return marked && strings.TrimSpace(first) != "" && !strings.HasPrefix(first, "#") ||
		strings.HasPrefix(rest, "\xff\xfe") || strings.HasPrefix(rest, "\xfe\xff")
}
