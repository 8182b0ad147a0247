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

// rewrite applies edits, whose paths all begin with prefix, to one tree. Removals
// come first and writes last, so that a file and a directory can take each other's place.
func (w treeWriter) rewrite(tree plumbing.Hash, prefix string, edits []Edit) (plumbing.Hash, error) {
	entries, err := w.entries(tree)
	if err != nil {
		return tree, err
	}
	below, writes := map[string][]Edit{}, map[string][]byte{}
	for _, edit := range edits {
		switch name, _, deeper := strings.Cut(edit.Path[len(prefix):], "/"); {
		case deeper:
			below[name] = append(below[name], edit)
		case !edit.Remove:
			writes[name] = edit.Data
		case modeOf(entries[name]) == File || modeOf(entries[name]) == Symlink:
			delete(entries, name)
		}
	}
	for name, edits := range below {
		if err := w.rewriteDir(entries, prefix, name, edits); err != nil {
			return tree, err
		}
	}
	for name, data := range writes {
		if old, exists := entries[name]; exists && (modeOf(old) == Dir || modeOf(old) == Submodule) {
			return tree, fault.New(fault.OwnershipConflict, "cannot write the file %s: it is a %s", prefix+name, modeOf(old))
		}
		entries[name] = object.TreeEntry{Name: name, Mode: filemode.Regular, Hash: w.put(plumbing.BlobObject, data)}
	}
	if len(entries) == 0 {
		return emptyTree.ID, nil
	}
	sorted := object.Tree{Entries: slices.Collect(maps.Values(entries))}
	sort.Sort(object.TreeEntrySorter(sorted.Entries))
	content, err := encoded(sorted.Encode)
	return w.put(plumbing.TreeObject, content), err
}

func (w treeWriter) rewriteDir(entries map[string]object.TreeEntry, prefix, name string, edits []Edit) error {
	old, exists := entries[name]
	if exists && modeOf(old) != Dir {
		return fault.New(fault.OwnershipConflict, "cannot write %s: %s is a %s", edits[0].Path, prefix+name, modeOf(old))
	}
	id, err := w.rewrite(cmp.Or(old.Hash, emptyTree.ID), prefix+name+"/", edits)
	if entries[name] = (object.TreeEntry{Name: name, Mode: filemode.Dir, Hash: id}); id == emptyTree.ID {
		delete(entries, name)
	}
	return err
}

func (w treeWriter) entries(tree plumbing.Hash) (map[string]object.TreeEntry, error) {
	byName := map[string]object.TreeEntry{}
	entries, err := w.base.readTree(tree)
	for _, entry := range entries {
		byName[entry.Name] = entry
	}
	if len(byName) < len(entries) {
		return nil, fault.New(fault.UnsupportedSource, "the tree %s has a name twice; `git fsck` tells more", tree)
	}
	return byName, err
}
