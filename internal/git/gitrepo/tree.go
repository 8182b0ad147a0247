package gitrepo

import (
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/store"
)

// Mode is what an entry of a tree is.
type Mode int

// The modes. An executable is a File.
const (
	File Mode = iota
	Dir
	Symlink
	Submodule
)

func (m Mode) String() string {
	return [...]string{File: "file", Dir: "directory", Symlink: "symbolic link", Submodule: "submodule"}[m]
}

// An Entry is a name in a tree.
type Entry struct {
	Name string
	Mode Mode
	Hash string
}

// Holds reports whether the entry is a file with exactly this content. It reads nothing.
func (e Entry) Holds(content []byte) bool {
	return e.Mode == File && e.Hash == HashFile(content)
}

// HashFile returns the Hash that an Entry with this content has.
func HashFile(content []byte) string { return hashObject(store.Blob, content).String() }

// hashObject names content that was made here, which needs no check for collisions.
func hashObject(kind store.Kind, content []byte) store.ID {
	h := sha1.New()
	h.Write([]byte(kind.String() + " " + strconv.Itoa(len(content)) + "\x00"))
	h.Write(content)
	return store.ID(h.Sum(nil))
}

// Root is the commit's top directory. Its Hash is that of the tree.
func (c *Commit) Root() Entry { return Entry{Mode: Dir, Hash: c.tree.String()} }

// ReadTree lists a directory in Git's order, in which a directory's name sorts as if it ended in a slash.
func (c *Commit) ReadTree(dir Entry) ([]Entry, error) {
	id, _ := store.ParseID(dir.Hash)
	raw, err := c.readTree(id)
	if err != nil {
		return nil, err
	}
	// One string holds all the hashes, which saves an allocation for each.
	digits := make([]byte, 0, len(raw)*2*len(id))
	for i := range raw {
		digits = hex.AppendEncode(digits, raw[i].id[:])
	}
	hashes, entries := string(digits), make([]Entry, len(raw))
	for i, entry := range raw {
		entries[i] = Entry{Name: entry.name, Mode: entry.kind(), Hash: hashes[i*2*len(id):][:2*len(id)]}
	}
	return entries, nil
}

// Find returns the entry at a clean, slash-separated path. It follows no symbolic link.
func (c *Commit) Find(path string) (entry Entry, found bool, err error) {
	entry = c.Root()
	for name := range strings.SplitSeq(path, "/") {
		if name == "." {
			continue
		}
		if entry.Mode != Dir {
			return Entry{}, false, nil
		}
		entries, err := c.ReadTree(entry)
		i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == name })
		if i < 0 {
			return Entry{}, false, err
		}
		entry = entries[i]
	}
	return entry, true, nil
}

// ReadBlob returns a file's content or a link's target, within Limits.FileBytes.
func (c *Commit) ReadBlob(file Entry) ([]byte, error) {
	return c.readBlob(file, c.listing.client.options.Limits.FileBytes, "--max-file-size")
}

// ReadOutput is ReadBlob for a published file, which may be as large as Limits.OutputBytes.
func (c *Commit) ReadOutput(file Entry) ([]byte, error) {
	limits := c.listing.client.options.Limits
	return c.readBlob(file, max(limits.OutputBytes, limits.FileBytes), "--max-output-size")
}

func (c *Commit) readBlob(file Entry, limit int64, flag string) ([]byte, error) {
	objects, err := c.live()
	if err != nil {
		return nil, err
	}
	id, _ := store.ParseID(file.Hash)
	content, err := objects.read(id, store.Blob, limit)
	if size := tooLarge(0); errors.As(err, &size) {
		return nil, fault.New(fault.LimitExceeded, "%s has %d bytes, more than the limit of %d (%s)", file.Name, int64(size), limit, flag)
	}
	return content, err
}

func (c *Commit) readTree(id store.ID) ([]treeEntry, error) {
	objects, err := c.live()
	if err != nil || id == emptyTree {
		return nil, err
	}
	content, err := objects.read(id, store.Tree, maxStructureBytes)
	if err != nil {
		return nil, err
	}
	return parseTree(id, content)
}

// emptyTree exists in every repository, whether or not it is stored.
var emptyTree = store.ID{0x4b, 0x82, 0x5d, 0xc6, 0x42, 0xcb, 0x6e, 0xb9, 0xa0, 0x60, 0xe5, 0x4b, 0xf8, 0xd6, 0x92, 0x88, 0xfb, 0xee, 0x49, 0x04}

// A treeEntry keeps the mode as it is spelt, so that rewriting a tree changes no other entry.
type treeEntry struct {
	mode, name string
	id         store.ID
}

const (
	fileMode = "100644"
	dirMode  = "40000"
)

func (e treeEntry) kind() Mode {
	mode, _ := strconv.ParseUint(e.mode, 8, 32)
	switch mode &^ 0o7777 {
	case 0o040000:
		return Dir
	case 0o100000:
		return File
	case 0o120000:
		return Symlink
	default:
		return Submodule
	}
}

func parseTree(id store.ID, content []byte) ([]treeEntry, error) {
	const usualEntryBytes = 36
	entries := make([]treeEntry, 0, len(content)/usualEntryBytes+1)
	for text := string(content); text != ""; {
		head, rest, _ := strings.Cut(text, "\x00")
		mode, name, _ := strings.Cut(head, " ")
		if len(rest) < len(id) || name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
			return nil, fault.New(fault.UnsupportedSource, "the tree %s is malformed; `git fsck` tells more", id)
		}
		entry := treeEntry{mode: mode, name: name}
		text = rest[copy(entry.id[:], rest):]
		entries = append(entries, entry)
	}
	return entries, nil
}
