package gitrepo

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"sort"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/store"
)

// An Edit writes or removes one file. Its path is relative to the repository's root.
type Edit struct {
	Path   string
	Data   []byte
	Remove bool
}

// A Draft describes a new commit.
type Draft struct {
	// Base gives the files that the edits start from. Nil means none. It need not be a parent.
	Base  *Commit
	Edits []Edit
	// Parents must be in the remote, or be Base.
	Parents []string
	Message string
	// Author is the committer too. A zero When means now.
	Author Signature
	Signer Signer // may be nil
}

// gitDirName matches what some file system takes for .git.
var gitDirName = regexp.MustCompile(`(?i)^(\.git|git~1)[. ]*(:.*)?$`)

// CheckPath refuses a path that could leave its directory or that Git would not check out.
// The error is a phrase that follows the path.
func CheckPath(path string) error {
	if !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) || strings.Contains(path, `\`) {
		return errors.New("holds a backslash, a control character or invalid UTF-8")
	}
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." || name == ".." {
			return errors.New(`is not a plain relative path: it has an empty part, "." or ".."`)
		}
		// macOS ignores format characters in names.
		visible := strings.Map(func(r rune) rune {
			if r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r) {
				return -1
			}
			return r
		}, name)
		if visible != "" && strings.ContainsRune(".gG", rune(visible[0])) && gitDirName.MatchString(visible) {
			return errors.New("names Git's own directory")
		}
	}
	return nil
}

// NewCommit builds a commit for Push. It rewrites only the trees that the edits
// touch, and drops directories that they leave empty.
func (l *Listing) NewCommit(d Draft) (*Commit, error) {
	for _, edit := range d.Edits {
		if err := CheckPath(edit.Path); err != nil {
			return nil, fault.New(fault.InvalidTarget, "the path %q %w", edit.Path, err)
		}
	}
	w, root := treeWriter{base: d.Base, objects: store.Objects{}}, emptyTree.ID
	fetched := &objects{listing: l, repair: func() error { return nil }}
	fetched.current.Store(new(store.Snapshot))
	var err error
	if d.Base != nil {
		if fetched, err = d.Base.objects(); err != nil {
			return nil, err
		}
		root = d.Base.decoded.TreeHash
		maps.Copy(w.objects, d.Base.unsent)
	}
	if root, err = w.rewrite(root, "", d.Edits); err != nil {
		return nil, err
	}
	if root == emptyTree.ID {
		w.put(plumbing.TreeObject, nil)
	}
	content, err := d.encode(root)
	if err != nil {
		return nil, err
	}
	commit, err := fetched.decodeCommit(w.objects[w.put(plumbing.CommitObject, content)], w.objects)
	if err == nil && d.Base != nil && d.Base.unsent != nil && slices.Contains(d.Parents, d.Base.Hash) {
		commit.ancestors = slices.Concat(d.Base.Parents, d.Base.ancestors)
	}
	return commit, err
}

// encoded returns what one of go-git's Encode methods writes.
func encoded(encode func(plumbing.EncodedObject) error) ([]byte, error) {
	var o plumbing.MemoryObject
	if err := encode(&o); err != nil {
		return nil, err
	}
	r, _ := o.Reader() // it cannot fail in memory
	return io.ReadAll(r)
}

func (d Draft) encode(tree plumbing.Hash) ([]byte, error) {
	clean := func(text string) string {
		return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
			return r == '<' || r == '>' || r == ' ' || unicode.IsControl(r)
		}), " ")
	}
	author := object.Signature{Name: clean(d.Author.Name), Email: clean(d.Author.Email), When: d.Author.When}
	if author.When.IsZero() {
		author.When = time.Now()
	}
	commit := object.Commit{TreeHash: tree, Author: author, Committer: author, Message: strings.TrimRight(strings.ReplaceAll(d.Message, "\x00", ""), "\n") + "\n"}
	for _, parent := range d.Parents {
		if !plumbing.IsHash(parent) {
			return nil, fault.New(fault.InternalError, "%q cannot be a parent", parent)
		}
		commit.ParentHashes = append(commit.ParentHashes, plumbing.NewHash(parent))
	}
	content, err := encoded(commit.Encode)
	if err != nil || d.Signer == nil {
		return content, err
	}
	signature, err := d.Signer.Sign(content)
	if err != nil {
		return nil, err
	}
	commit.PGPSignature = strings.TrimSpace(string(signature))
	return encoded(commit.Encode)
}

type treeWriter struct {
	base    *Commit
	objects store.Objects
}

func (w treeWriter) put(kind plumbing.ObjectType, content []byte) plumbing.Hash {
	o := store.NewObject(kind, content)
	w.objects[o.ID] = o
	return o.ID
}

// rewrite applies edits, whose paths all begin with prefix, to one tree.
func (w treeWriter) rewrite(tree plumbing.Hash, prefix string, edits []Edit) (plumbing.Hash, error) {
	old, err := w.base.readTree(tree)
	if err != nil {
		return tree, err
	}
	byName, before := map[string][]Edit{}, map[string]object.TreeEntry{}
	for _, edit := range edits {
		name, _, _ := strings.Cut(edit.Path[len(prefix):], "/")
		byName[name] = append(byName[name], edit)
	}
	entries := make([]object.TreeEntry, 0, len(old)+len(byName))
	for _, entry := range old {
		if _, twice := before[entry.Name]; twice {
			return tree, fault.New(fault.UnsupportedSource, "the tree %s has a name twice; `git fsck` tells more", tree)
		}
		if byName[entry.Name] == nil {
			entries = append(entries, entry)
		} else {
			before[entry.Name] = entry
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		entry, err := w.edit(before[name], prefix+name, byName[name])
		if err != nil {
			return tree, err
		}
		if entry.Name = name; entry.Mode != filemode.Empty {
			entries = append(entries, entry)
		}
	}
	if len(entries) == 0 {
		return emptyTree.ID, nil
	}
	sort.Stable(object.TreeEntrySorter(entries)) // which takes few steps to merge two sorted parts
	content, err := encoded((&object.Tree{Entries: entries}).Encode)
	return w.put(plumbing.TreeObject, content), err
}

// edit returns what the edits at and below a path make of its entry. The zero entry is none.
// Removals come first and writes last, so that a file and a directory can take each other's place.
func (w treeWriter) edit(entry object.TreeEntry, path string, edits []Edit) (_ object.TreeEntry, err error) {
	var below, writes []Edit
	for _, edit := range edits {
		switch {
		case edit.Path != path:
			below = append(below, edit)
		case !edit.Remove:
			writes = append(writes, edit)
		case modeOf(entry) == File || modeOf(entry) == Symlink:
			entry = object.TreeEntry{}
		}
	}
	if len(below) > 0 {
		if entry.Mode != filemode.Empty && entry.Mode != filemode.Dir {
			return entry, fault.New(fault.OwnershipConflict, "cannot write %s: %s is a %s", below[0].Path, path, modeOf(entry))
		}
		entry.Mode = filemode.Dir
		if entry.Hash, err = w.rewrite(cmp.Or(entry.Hash, emptyTree.ID), path+"/", below); entry.Hash == emptyTree.ID {
			entry = object.TreeEntry{}
		}
	}
	if len(writes) == 0 || err != nil {
		return entry, err
	}
	if entry.Mode == filemode.Dir || entry.Mode == filemode.Submodule {
		return entry, fault.New(fault.OwnershipConflict, "cannot write the file %s: it is a %s", path, modeOf(entry))
	}
	return object.TreeEntry{Mode: filemode.Regular, Hash: w.put(plumbing.BlobObject, writes[len(writes)-1].Data)}, nil
}
