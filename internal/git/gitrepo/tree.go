package gitrepo

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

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

// HashFile returns the Hash that an Entry with this content has.
func HashFile(content []byte) string {
	return store.NewObject(plumbing.BlobObject, content).ID.String()
}

// Root is the commit's top directory. Its Hash is that of the tree.
func (c *Commit) Root() Entry { return Entry{Mode: Dir, Hash: c.decoded.TreeHash.String()} }

// ReadTree lists a directory in Git's order, in which a directory's name sorts as if it ended in a slash.
func (c *Commit) ReadTree(dir Entry) ([]Entry, error) {
	decoded, err := c.readTree(plumbing.NewHash(dir.Hash))
	entries := make([]Entry, len(decoded))
	for i, entry := range decoded {
		entries[i] = entryOf(entry)
	}
	return entries, err
}

func entryOf(e object.TreeEntry) Entry {
	return Entry{Name: e.Name, Mode: modeOf(e), Hash: e.Hash.String()}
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
		entries, err := c.readTree(plumbing.NewHash(entry.Hash))
		i := slices.IndexFunc(entries, func(e object.TreeEntry) bool { return e.Name == name })
		if i < 0 {
			return Entry{}, false, err
		}
		entry = entryOf(entries[i])
	}
	return entry, true, nil
}

// ReadBlob returns a file's content or a link's target, within Limits.FileBytes.
func (c *Commit) ReadBlob(file Entry) ([]byte, error) {
	return c.readBlob(file, c.listing.client.options.Limits.FileBytes, "--max-file-size")
}

// IsFetched is false for a large file that came without the commit. Reading it may take a request.
func (c *Commit) IsFetched(file Entry) bool {
	o, err := c.objects()
	return err == nil && o.snapshot().Has(plumbing.NewHash(file.Hash))
}

// ReadOutput is ReadBlob for a published file, which may be as large as Limits.OutputBytes.
func (c *Commit) ReadOutput(file Entry) ([]byte, error) {
	limits := c.listing.client.options.Limits
	return c.readBlob(file, max(limits.OutputBytes, limits.FileBytes), "--max-output-size")
}

func (c *Commit) readBlob(file Entry, limit int64, flag string) ([]byte, error) {
	blob, err := c.read(plumbing.NewHash(file.Hash), plumbing.BlobObject, limit)
	if size := store.TooLarge(0); errors.As(err, &size) && int64(size) > limit {
		return nil, fault.New(fault.LimitExceeded, "%s has %d bytes, more than the limit of %d (%s)", file.Name, int64(size), limit, flag)
	}
	return blob.Data, err
}

// emptyTree exists in every repository, whether or not it is stored.
var emptyTree = store.NewObject(plumbing.TreeObject, nil)

// wideTree is the number of entries from which a commit decodes a tree only once. Many paths lead through such a tree.
const wideTree = 64

// readTree returns entries that must not be changed.
func (c *Commit) readTree(id plumbing.Hash) ([]object.TreeEntry, error) {
	if id == emptyTree.ID {
		return nil, nil
	}
	if known, ok := c.wideTrees.Load(id); ok {
		return known.([]object.TreeEntry), nil
	}
	encoded, err := c.read(id, plumbing.TreeObject, maxStructureBytes)
	if err != nil {
		return nil, err
	}
	var tree object.Tree
	unsafe := func(e object.TreeEntry) bool { return e.Name == "." || e.Name == ".." || strings.Contains(e.Name, "/") }
	if tree.Decode(encoded) != nil || slices.ContainsFunc(tree.Entries, unsafe) {
		return nil, fault.New(fault.UnsupportedSource, "the tree %s is malformed; `git fsck` tells more", id)
	}
	if len(tree.Entries) >= wideTree {
		c.wideTrees.Store(id, tree.Entries)
	}
	return tree.Entries, nil
}

func modeOf(entry object.TreeEntry) Mode {
	switch entry.Mode {
	case filemode.Dir:
		return Dir
	case filemode.Regular, filemode.Executable:
		return File
	case filemode.Symlink:
		return Symlink
	default:
		return Submodule
	}
}
