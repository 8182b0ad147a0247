package local

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path"
	"slices"
	"strings"
	"sync"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/gitrepo"
)

// A Tree is the files of a commit. It is safe for concurrent use.
type Tree struct {
	root     gitrepo.Entry
	entries  map[string][]gitrepo.Entry // by the hash of their directory
	maxBytes int64

	mu      sync.Mutex
	batch   *exec.Cmd // git cat-file
	stop    context.CancelFunc
	asks    io.Writer
	answers *bufio.Reader
}

var modes = map[string]gitrepo.Mode{"040000": gitrepo.Dir, "120000": gitrepo.Symlink, "160000": gitrepo.Submodule}

// Tree opens a commit, which the caller closes. It refuses to read a file of more than maxBytes.
func (r Repository) Tree(ctx context.Context, commit string, maxBytes int64) (*Tree, error) {
	listing, err := r.output(ctx, "ls-tree", "-r", "-t", "-z", "--full-tree", commit)
	if err != nil {
		return nil, fault.Default(fault.GitOperationFailed, err)
	}
	t := &Tree{root: gitrepo.Entry{Mode: gitrepo.Dir, Hash: commit}, entries: map[string][]gitrepo.Entry{}, maxBytes: maxBytes}
	// Equal directories have one hash, and only the first is listed under it.
	hashes := map[string]string{".": commit}
	for line := range strings.SplitSeq(listing, "\x00") {
		about, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(about) // the mode, the type and the hash
		parent, listed := hashes[path.Dir(name)]
		if len(fields) != 3 || !listed {
			continue
		}
		entry := gitrepo.Entry{Name: path.Base(name), Mode: modes[fields[0]], Hash: fields[2]}
		t.entries[parent] = append(t.entries[parent], entry)
		if entry.Mode == gitrepo.Dir && t.entries[entry.Hash] == nil {
			hashes[name] = entry.Hash
		}
	}
	return t, fault.Default(fault.GitOperationFailed, t.start(ctx, r))
}

func (t *Tree) start(ctx context.Context, r Repository) (err error) {
	ctx, t.stop = context.WithCancel(ctx)
	t.batch = r.command(ctx, "cat-file", "--batch")
	if t.asks, err = t.batch.StdinPipe(); err != nil {
		return err
	}
	answers, err := t.batch.StdoutPipe()
	if err != nil {
		return err
	}
	t.answers = bufio.NewReader(answers)
	return t.batch.Start()
}

// Close ends the git process.
func (t *Tree) Close() {
	t.stop()
	_ = t.batch.Wait() // it was killed
}

// Root is the commit's top directory.
func (t *Tree) Root() gitrepo.Entry { return t.root }

// A Subtree is a Tree with another root.
type Subtree struct {
	*Tree
	top gitrepo.Entry
}

// Root is the subtree's top directory.
func (s Subtree) Root() gitrepo.Entry { return s.top }

// Under returns the files below a clean, slash-separated path. There are none if it is no directory.
func (t *Tree) Under(dir string) Subtree {
	top := t.root
	for name := range strings.SplitSeq(dir, "/") {
		entries := t.entries[top.Hash]
		if i := slices.IndexFunc(entries, func(e gitrepo.Entry) bool { return e.Name == name }); i >= 0 {
			top.Hash = entries[i].Hash
		} else if name != "." {
			top.Hash = ""
		}
	}
	return Subtree{t, top}
}

// ReadTree lists a directory.
func (t *Tree) ReadTree(dir gitrepo.Entry) ([]gitrepo.Entry, error) { return t.entries[dir.Hash], nil }

// ReadBlob returns a file's content or a link's target.
func (t *Tree) ReadBlob(file gitrepo.Entry) ([]byte, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	content, err := t.ask(file)
	if err != nil {
		return nil, fault.Default(fault.GitOperationFailed, fmt.Errorf("reading %s from the commit %s: %w", file.Name, t.root.Hash, err))
	}
	return content, nil
}

func (t *Tree) ask(file gitrepo.Entry) ([]byte, error) {
	if _, err := fmt.Fprintln(t.asks, file.Hash); err != nil {
		return nil, err
	}
	header, err := t.answers.ReadString('\n')
	if err != nil {
		return nil, err
	}
	var size int64
	if _, err := fmt.Sscanf(header, file.Hash+" blob %d", &size); err != nil {
		return nil, fmt.Errorf("git answers %q", strings.TrimSpace(header))
	}
	// A line break follows the content.
	if size > t.maxBytes {
		if _, err := io.CopyN(io.Discard, t.answers, size+1); err != nil {
			return nil, err
		}
		return nil, fault.New(fault.LimitExceeded, "it is larger than %d bytes (--max-file-size)", t.maxBytes)
	}
	content := make([]byte, size+1)
	_, err = io.ReadFull(t.answers, content)
	return content[:size], err
}
