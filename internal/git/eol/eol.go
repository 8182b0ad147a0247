// Package eol gives a working tree's files the line endings that they have in a commit.
package eol

import (
	"bufio"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/gitattributes"
	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// A WorkTree is a checkout. It is safe for concurrent use.
type WorkTree struct {
	top   string
	index func() map[string]*index.Entry
}

// Enclosing finds the checkout that holds dir, an absolute path through no link. It returns nil if there is none.
func Enclosing(dir string) *WorkTree {
	for {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return &WorkTree{top: dir, index: sync.OnceValue(func() map[string]*index.Entry { return readIndex(dir) })}
		}
		if filepath.Dir(dir) == dir {
			return nil
		}
		dir = filepath.Dir(dir)
	}
}

// Top is the checkout's top directory.
func (w *WorkTree) Top() string { return w.top }

// Committed returns what Git stores for the file at an absolute path that holds data.
func (w *WorkTree) Committed(file string, data []byte) []byte {
	if w == nil || !bytes.Contains(data, []byte("\r\n")) {
		return data
	}
	name := strings.TrimPrefix(filepath.ToSlash(strings.TrimPrefix(file, w.top)), "/")
	converted := bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	// The index has the size of the file on disk and the hash of what Git made of it, by whichever setting.
	if entry := w.index()[name]; entry != nil && int(entry.Size) == len(data) {
		switch entry.Hash {
		case plumbing.ComputeHash(plumbing.BlobObject, data):
			return data
		case plumbing.ComputeHash(plumbing.BlobObject, converted):
			return converted
		}
	}
	text, eol := w.attributes(strings.Split(name, "/"))
	binary := bytes.ContainsAny(converted, "\x00\r")
	if text == "set" || text == "auto" && !binary || text == "" && (eol == "lf" || eol == "crlf") {
		return converted
	}
	return data
}

// readIndex returns nothing for a checkout that has no index yet, or one in a form that go-git cannot read.
func readIndex(top string) map[string]*index.Entry {
	gitDir := filepath.Join(top, ".git")
	// In a linked worktree or a submodule, .git is a file that names the directory.
	if link, err := os.ReadFile(gitDir); err == nil {
		if gitDir = strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:")); !filepath.IsAbs(gitDir) {
			gitDir = filepath.Join(top, gitDir)
		}
	}
	var decoded index.Index
	data, err := os.ReadFile(filepath.Join(gitDir, "index"))
	if err != nil || index.NewDecoder(bufio.NewReader(bytes.NewReader(data))).Decode(&decoded) != nil {
		return nil
	}
	entries := make(map[string]*index.Entry, len(decoded.Entries))
	for _, entry := range decoded.Entries {
		entries[entry.Name] = entry
	}
	return entries
}

// attributes returns a path's text and eol attributes: "set", "unset", a value, or "" if unspecified.
func (w *WorkTree) attributes(path []string) (text, eol string) {
	for depth := range path {
		// As for Git, a file or a line that cannot be read sets nothing.
		data, _ := os.ReadFile(filepath.Join(w.top, filepath.Join(path[:depth]...), ".gitattributes"))
		for line := range strings.Lines(strings.TrimPrefix(string(data), "\uFEFF")) {
			rule, err := gitattributes.ParseAttributesLine(line, path[:depth], false)
			// A pattern that ends in a slash matches no file, and go-git panics on it.
			if err != nil || rule.Pattern == nil || strings.HasSuffix(rule.Name, "/") || !rule.Pattern.Match(path) {
				continue
			}
			for _, attribute := range rule.Attributes {
				switch name := attribute.Name(); {
				case name == "text":
					text = state(attribute)
				case name == "eol":
					eol = state(attribute)
				case name == "binary" && attribute.IsSet():
					text = "unset"
				}
			}
		}
	}
	return text, eol
}

func state(attribute gitattributes.Attribute) string {
	switch {
	case attribute.IsSet():
		return "set"
	case attribute.IsUnset():
		return "unset"
	default:
		return attribute.Value()
	}
}
