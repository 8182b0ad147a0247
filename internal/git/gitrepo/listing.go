package gitrepo

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"renderplan.dev/renderplan/internal/git/store"
)

// usualRefs are listed unless a Remote names others. They leave out the refs of pull requests, which a forge never removes.
var usualRefs = []string{"HEAD", branchPrefix, tagPrefix, "refs/notes/"}

// A Listing is the refs that a remote showed to one plan at one moment. It is safe for concurrent use.
type Listing struct {
	advertisement
	client    *Client
	remote    Remote
	transport transport
	cache     store.RepoCache
	// ctx is that of List, under which Resolve asks for more.
	ctx context.Context
	// taken and pushes are the time and the client's count of pushes just before the request.
	taken  time.Time
	pushes int64
	// done is closed when the request has ended, and answered is set before that if it has succeeded.
	done     chan struct{}
	answered bool
}

// List asks the remote for its refs.
func (c *Client) List(ctx context.Context, remote Remote) (*Listing, error) {
	return c.list(ctx, remote, func(*Listing) bool { return false })
}

// ListSince is List, but reuses a listing of these refs that was asked for with the same credentials after since,
// also one that is still under way.
func (c *Client) ListSince(ctx context.Context, remote Remote, since time.Time) (*Listing, error) {
	return c.list(ctx, remote, func(other *Listing) bool { return other.taken.After(since) })
}

// listingPatience bounds the wait for another's listing, so that one stuck connection does not stop all who would share it.
const listingPatience = 5 * time.Second

func (c *Client) list(ctx context.Context, remote Remote, recent func(*Listing) bool) (*Listing, error) {
	if remote.prefixes == nil {
		remote.prefixes = usualRefs
	}
	l := &Listing{client: c, remote: remote, ctx: ctx, taken: time.Now(), pushes: c.pushes.Load(), done: make(chan struct{})}
	defer close(l.done)
	if other := c.share(l, recent); other != nil {
		select {
		case <-other.done:
			if own := *other; own.answered {
				own.ctx = ctx
				return &own, nil
			}
		case <-time.After(listingPatience):
		case <-ctx.Done():
		}
		return c.List(ctx, remote)
	}
	reached, err := c.rewrite(remote)
	if err == nil {
		l.cache = store.RepoCache{Cache: c.cache, URL: reached.URL.String()}
		l.transport, err = c.transport(reached)
	}
	if err == nil {
		err = l.transport.exchange(ctx, exchange{service: uploadPack, request: l.requestRefs, answer: l.readRefs})
	}
	if err != nil {
		return nil, l.failure(ctx, "listing", err)
	}
	maps.DeleteFunc(l.refs, func(ref string, _ target) bool { return !l.covers(ref) })
	l.answered = true
	return l, nil
}

// share returns a listing that can stand in for l, or else offers l to those who come later.
func (c *Client) share(l *Listing, recent func(*Listing) bool) *Listing {
	if l.remote.CheckRedirect != nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	kept, _ := c.listings.Get(l.remote.identity())
	if other, ok := kept.(*Listing); ok && recent(other) && other.covers(l.remote.prefixes...) {
		return other
	}
	c.listings.Add(l.remote.identity(), l)
	return nil
}

func (l *Listing) requestRefs(a *advertisement) ([]byte, error) {
	if l.advertisement = *a; !a.v2 {
		return nil, nil
	}
	arguments := []string{"peel", "symrefs"}
	for _, prefix := range l.remote.prefixes {
		arguments = append(arguments, "ref-prefix "+prefix)
	}
	return command("ls-refs", arguments), nil
}

func (l *Listing) readRefs(r *response) error {
	for l.refs, r.left = (refs{}), maxRefBytes; ; {
		line, err := r.line()
		if line == "" || err != nil {
			return err
		}
		fields := strings.Split(line, " ")
		if len(fields) < 2 || !plumbing.IsHash(fields[0]) {
			return errors.New("the server's list of refs is malformed")
		}
		t := target{plumbing.NewHash(fields[0]), plumbing.NewHash(fields[0])}
		for _, attribute := range fields[2:] {
			if commit, ok := strings.CutPrefix(attribute, "peeled:"); ok {
				t.commit = plumbing.NewHash(commit)
			} else if ref, ok := strings.CutPrefix(attribute, "symref-target:"); ok && fields[1] == "HEAD" {
				l.head = ref
			}
		}
		l.refs[fields[1]] = t
	}
}

// covers reports whether the listing has every ref that begins with one of the prefixes.
func (l *Listing) covers(prefixes ...string) bool {
	return !slices.ContainsFunc(prefixes, func(wanted string) bool {
		return !slices.ContainsFunc(l.remote.prefixes, func(listed string) bool { return strings.HasPrefix(wanted, listed) })
	})
}

func (l *Listing) mustCover(prefix string) {
	if !l.covers(prefix) {
		panic("gitrepo: " + prefix + " was not listed")
	}
}

// Names returns the sorted names of the refs under prefix, without it. It panics as Tip does.
func (l *Listing) Names(prefix string) []string {
	l.mustCover(prefix)
	return l.names(prefix)
}

// Tip returns what a full ref name points to. The Commit is empty if there is no such ref. It panics
// for a ref that was not listed, which must never pass for an absent one. Resolve takes any ref.
func (l *Listing) Tip(ref string) Revision {
	l.mustCover(ref)
	return l.refs.revision(ref)
}

// Remember keeps a hint about this repository in the cache, where it may be lost.
func (l *Listing) Remember(key string, digest [20]byte) {
	l.cache.Remember("hint "+key, plumbing.Hash(digest).String())
}

// Recall returns a remembered hint, or zero.
func (l *Listing) Recall(key string) [20]byte { return plumbing.NewHash(l.cache.Recall("hint " + key)) }
