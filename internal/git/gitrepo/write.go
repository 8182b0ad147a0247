package gitrepo

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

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
	w := treeWriter{base: d.Base, builder: l.client.cache.NewBuilder()}
	root := emptyTree
	if d.Base != nil {
		root = d.Base.tree
	}
	root, err := w.rewrite(root, "", d.Edits)
	if err != nil {
		return nil, err
	}
	if root == emptyTree {
		w.put(store.Tree, nil)
	}
	content, err := d.encode(root)
	if err != nil {
		return nil, err
	}
	return l.stack(d.Base, w.builder, w.put(store.Commit, content))
}

// stack opens a new commit whose other objects are those of base.
func (l *Listing) stack(base *Commit, builder *store.Builder, id store.ID) (*Commit, error) {
	below := newObjects(nil, func(store.Snapshot) (store.Snapshot, error) { return nil, nil })
	var baseID store.ID
	var unsent store.Snapshot
	if base != nil {
		var err error
		if below, err = base.live(); err != nil {
			return nil, err
		}
		baseID, unsent = base.id, base.unsent
	}
	top := builder.Finish(id, baseID)
	c, err := l.open(id, newObjects(below.snapshot().With(top), func(store.Snapshot) (store.Snapshot, error) {
		fresh, err := below.repair()
		return fresh.With(top), err
	}))
	if err != nil {
		return nil, err
	}
	c.unsent = unsent.With(top)
	return c, nil
}

func (d Draft) encode(tree store.ID) ([]byte, error) {
	head := "tree " + tree.String() + "\n"
	for _, parent := range d.Parents {
		if _, ok := store.ParseID(parent); !ok {
			return nil, fault.New(fault.InternalError, "%q cannot be a parent", parent)
		}
		head += "parent " + parent + "\n"
	}
	head += "author " + d.Author.encode() + "\n"
	head += "committer " + d.Author.encode() + "\n"
	body := "\n" + strings.TrimRight(strings.ReplaceAll(d.Message, "\x00", ""), "\n") + "\n"
	if d.Signer != nil {
		signature, err := d.Signer.Sign([]byte(head + body))
		if err != nil {
			return nil, err
		}
		head += "gpgsig " + strings.ReplaceAll(strings.TrimSpace(string(signature)), "\n", "\n ") + "\n"
	}
	return []byte(head + body), nil
}

func (s Signature) encode() string {
	clean := func(text string) string {
		return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
			return r == '<' || r == '>' || r == ' ' || unicode.IsControl(r)
		}), " ")
	}
	if s.When.IsZero() {
		s.When = time.Now()
	}
	return fmt.Sprintf("%s <%s> %d %s", clean(s.Name), clean(s.Email), s.When.Unix(), s.When.Format("-0700"))
}

type treeWriter struct {
	base    *Commit
	builder *store.Builder
}

func (w treeWriter) put(kind store.Kind, content []byte) store.ID {
	id := hashObject(kind, content)
	if _, done := w.builder.Find(id); !done {
		_, _ = w.builder.Write(content)
		w.builder.Add(id, kind, w.builder.Cut())
	}
	return id
}

// rewrite applies edits, whose paths all begin with prefix, to one tree. Removals
// come first and writes last, so that a file and a directory can take each other's place.
func (w treeWriter) rewrite(tree store.ID, prefix string, edits []Edit) (store.ID, error) {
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
		case entries[name].kind() == File || entries[name].kind() == Symlink:
			delete(entries, name)
		}
	}
	for name, edits := range below {
		if err := w.rewriteDir(entries, prefix, name, edits); err != nil {
			return tree, err
		}
	}
	for name, data := range writes {
		if old, exists := entries[name]; exists && (old.kind() == Dir || old.kind() == Submodule) {
			return tree, fault.New(fault.OwnershipConflict, "cannot write the file %s: it is a %s", prefix+name, old.kind())
		}
		entries[name] = treeEntry{fileMode, name, w.put(store.Blob, data)}
	}
	if len(entries) == 0 {
		return emptyTree, nil
	}
	return w.put(store.Tree, encodeTree(entries)), nil
}

func (w treeWriter) rewriteDir(entries map[string]treeEntry, prefix, name string, edits []Edit) error {
	old, exists := entries[name]
	if exists && old.kind() != Dir {
		return fault.New(fault.OwnershipConflict, "cannot write %s: %s is a %s", edits[0].Path, prefix+name, old.kind())
	}
	id, err := w.rewrite(cmp.Or(old.id, emptyTree), prefix+name+"/", edits)
	if entries[name] = (treeEntry{dirMode, name, id}); id == emptyTree {
		delete(entries, name)
	}
	return err
}

func (w treeWriter) entries(tree store.ID) (map[string]treeEntry, error) {
	byName := map[string]treeEntry{}
	if tree == emptyTree {
		return byName, nil
	}
	entries, err := w.base.readTree(tree)
	for _, entry := range entries {
		byName[entry.name] = entry
	}
	if len(byName) < len(entries) {
		return nil, fault.New(fault.UnsupportedSource, "the tree %s has a name twice; `git fsck` tells more", tree)
	}
	return byName, err
}

func encodeTree(entries map[string]treeEntry) (content []byte) {
	byKey := make(map[string]treeEntry, len(entries))
	for name, entry := range entries {
		if entry.kind() == Dir {
			name += "/"
		}
		byKey[name] = entry
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		entry := byKey[key]
		content = append(append(content, entry.mode+" "+entry.name+"\x00"...), entry.id[:]...)
	}
	return content
}
