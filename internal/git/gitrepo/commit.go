package gitrepo

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"golang.org/x/text/encoding/ianaindex"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/store"
)

// A Signature is who made a commit, and when.
type Signature struct {
	Name, Email string
	When        time.Time
}

// A Commit is one commit and its files. It is safe for concurrent use.
type Commit struct {
	Hash    string
	Message string
	Author  Signature
	Parents []string

	decoded object.Commit
	listing *Listing
	// unsent are the objects of a commit that was made here. Its others are in fetched.
	unsent  store.Objects
	fetched atomic.Pointer[objects]
	// ancestors are the parents of those of its ancestors that are among unsent.
	ancestors []string
	wideTrees sync.Map // plumbing.Hash -> []object.TreeEntry
}

func (o *objects) commit(id plumbing.Hash) (*Commit, error) {
	encoded, err := o.read(id, plumbing.CommitObject, maxStructureBytes)
	if err != nil {
		return nil, err
	}
	return o.decodeCommit(encoded, nil)
}

func (o *objects) decodeCommit(encoded store.Object, unsent store.Objects) (*Commit, error) {
	c := &Commit{Hash: encoded.ID.String(), listing: o.listing, unsent: unsent}
	if err := c.decoded.Decode(encoded); err != nil {
		return nil, fault.New(fault.UnsupportedSource, "the commit %s is malformed", c.Hash)
	}
	c.fetched.Store(o)
	author := c.decoded.Author
	if author.When.IsZero() {
		author.When = time.Unix(0, 0).UTC()
	}
	c.Message, c.Author = c.toUTF8(c.decoded.Message), Signature{c.toUTF8(author.Name), c.toUTF8(author.Email), author.When}
	for _, parent := range c.decoded.ParentHashes {
		c.Parents = append(c.Parents, parent.String())
	}
	return c, nil
}

// toUTF8 decodes text from the encoding that the commit declares.
func (c *Commit) toUTF8(text string) string {
	if encoding, _ := ianaindex.IANA.Encoding(string(c.decoded.Encoding)); encoding != nil {
		text, _ = encoding.NewDecoder().String(text)
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// Close lets go of the commit's files, and later reads fail. An unreachable
// Commit is freed without it. It does nothing on nil.
func (c *Commit) Close() {
	if c != nil {
		c.fetched.Store(nil)
		c.wideTrees.Clear()
	}
}

func (c *Commit) objects() (*objects, error) {
	if o := c.fetched.Load(); o != nil {
		return o, nil
	}
	return nil, fault.New(fault.InternalError, "the commit %s was read after it was closed", c.Hash)
}

func (c *Commit) read(id plumbing.Hash, kind plumbing.ObjectType, limit int64) (store.Object, error) {
	o, err := c.objects()
	if own, ok := c.unsent[id]; ok || err != nil {
		return own, err
	}
	return o.read(id, kind, limit)
}

// A History is a commit's nearest ancestors.
type History struct{ objects *objects }

// History fetches depth generations, counting the commit itself. They are not cached.
func (c *Commit) History(ctx context.Context, depth int) (*History, error) {
	own, err := c.objects()
	if err != nil {
		return nil, err
	}
	q := fetchRequest{tip: c.decoded.Hash, base: own.snapshot(), depth: depth, filter: withoutLargeFiles}
	snapshot, err := c.listing.download(ctx, q)
	if err != nil {
		return nil, err
	}
	return &History{newObjects(ctx, c.listing, q, snapshot)}, nil
}

// Commit returns an ancestor, or nil if it lies deeper than the history goes.
func (h *History) Commit(hash string) (*Commit, error) {
	if !h.objects.snapshot().Has(plumbing.NewHash(hash)) {
		return nil, nil
	}
	return h.objects.commit(plumbing.NewHash(hash))
}
