package gitrepo

import (
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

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

	id, tree store.ID
	// signature signs payload, which is the commit without it.
	signature, payload string

	listing *Listing
	objects atomic.Pointer[objects]
	// unsent are the segments of a commit that was made here.
	unsent store.Snapshot
}

func (l *Listing) open(id store.ID, objects *objects) (*Commit, error) {
	content, err := objects.read(id, store.Commit, maxStructureBytes)
	if err != nil {
		return nil, err
	}
	c, err := parseCommit(id, content)
	if err != nil {
		return nil, err
	}
	c.listing = l
	c.objects.Store(objects)
	return c, nil
}

// Close lets go of the commit's files, and later reads fail. An unreachable
// Commit is freed without it. It does nothing on nil.
func (c *Commit) Close() {
	if c != nil {
		c.objects.Store(nil)
	}
}

func (c *Commit) live() (*objects, error) {
	if o := c.objects.Load(); o != nil {
		return o, nil
	}
	return nil, fault.New(fault.InternalError, "the commit %s was read after it was closed", c.Hash)
}

func parseCommit(id store.ID, content []byte) (*Commit, error) {
	head, message, _ := strings.Cut(string(content), "\n\n")
	c := &Commit{Hash: id.String(), id: id}
	var payload, signature strings.Builder
	var key, author, encoding string
	for line := range strings.Lines(head + "\n") {
		name, rest, _ := strings.Cut(line, " ")
		if name != "" { // otherwise the line continues the last header
			key = name
		}
		if key == "gpgsig" {
			signature.WriteString(rest)
			continue
		}
		switch rest = strings.TrimSuffix(rest, "\n"); {
		case name == "tree" && payload.Len() == 0:
			c.tree, _ = store.ParseID(rest)
		case name == "parent":
			c.Parents = append(c.Parents, rest)
		case name == "author":
			author = rest
		case name == "encoding":
			encoding = rest
		}
		payload.WriteString(line)
	}
	if c.tree == (store.ID{}) {
		return nil, fault.New(fault.UnsupportedSource, "the commit %s is malformed", id)
	}
	c.signature, c.payload = signature.String(), payload.String()+"\n"+message
	c.Author, c.Message = parseSignature(toUTF8(author, encoding)), toUTF8(message, encoding)
	return c, nil
}

// toUTF8 decodes text of a commit that declares its encoding.
func toUTF8(text, name string) string {
	if encoding, _ := ianaindex.IANA.Encoding(name); encoding != nil {
		text, _ = encoding.NewDecoder().String(text)
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

var signatureForm = regexp.MustCompile(`^(.*?) ?<(.*)>(?: +(\d+) +([+-]\d{4}))?`)

func parseSignature(text string) Signature {
	parts := signatureForm.FindStringSubmatch(text)
	if parts == nil {
		return Signature{Name: text, When: time.Unix(0, 0).UTC()}
	}
	seconds, _ := strconv.ParseInt(parts[3], 10, 64)
	zone, _ := strconv.Atoi(parts[4])
	return Signature{parts[1], parts[2], time.Unix(seconds, 0).In(time.FixedZone("", zone/100*3600+zone%100*60))}
}

// A History is a commit's nearest ancestors.
type History struct {
	listing *Listing
	objects *objects
}

// History fetches depth generations, counting the commit itself. They are not cached.
func (c *Commit) History(ctx context.Context, depth int) (*History, error) {
	own, err := c.live()
	if err != nil {
		return nil, err
	}
	download := func(base store.Snapshot) (store.Snapshot, error) {
		snapshot, _, err := c.listing.download(ctx, wish{commit: c.id, depth: depth}, base)
		return snapshot, err
	}
	snapshot, err := download(own.snapshot())
	if errors.Is(err, store.ErrDamaged) {
		snapshot, err = download(nil)
	}
	if err != nil {
		return nil, err
	}
	return &History{c.listing, newObjects(snapshot, func(store.Snapshot) (store.Snapshot, error) { return download(nil) })}, nil
}

// Commit returns an ancestor, or nil if it lies deeper than the history goes.
func (h *History) Commit(hash string) (*Commit, error) {
	id, _ := store.ParseID(hash)
	if _, found := h.objects.snapshot().Find(id); !found {
		return nil, nil
	}
	return h.listing.open(id, h.objects)
}
