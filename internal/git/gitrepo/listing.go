package gitrepo

import (
	"context"
	"crypto/sha256"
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
}

// List asks the remote for its refs.
func (c *Client) List(ctx context.Context, remote Remote) (*Listing, error) {
	if remote.prefixes == nil {
		remote.prefixes = usualRefs
	}
	l := &Listing{client: c, remote: remote, ctx: ctx, taken: time.Now(), pushes: c.pushes.Load()}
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
	if remote.CheckRedirect == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.listings.Add(remote.identity(), l)
	}
	return l, nil
}

// ListSince is List, but reuses a listing of these refs that was asked for with the same credentials after since,
// also one that is still under way.
func (c *Client) ListSince(ctx context.Context, remote Remote, since time.Time) (*Listing, error) {
	identity := remote.identity()
	defer c.awaitListing(ctx, identity, since)()
	c.mu.Lock()
	kept, _ := c.listings.Get(identity)
	c.mu.Unlock()
	if l, ok := kept.(*Listing); ok && l.taken.After(since) && remote.CheckRedirect == nil && remote.prefixes != nil && l.covers(remote.prefixes...) {
		own := *l
		own.ctx = ctx
		return &own, nil
	}
	return c.List(ctx, remote)
}

// listingPatience bounds the wait for another's listing, so that one stuck connection does not stop all who would share it.
const listingPatience = 5 * time.Second

// A pendingListing is a call of ListSince that has not returned.
type pendingListing struct {
	started time.Time
	done    chan struct{}
}

// awaitListing waits for a pending listing that started after since. If there is none, the caller's is pending until it calls finish.
func (c *Client) awaitListing(ctx context.Context, identity [sha256.Size]byte, since time.Time) (finish func()) {
	c.mu.Lock()
	if other := c.pending[identity]; other != nil && other.started.After(since) {
		c.mu.Unlock()
		select {
		case <-other.done:
		case <-time.After(listingPatience):
		case <-ctx.Done():
		}
		return func() {}
	}
	own := &pendingListing{time.Now(), make(chan struct{})}
	c.pending[identity] = own
	c.mu.Unlock()
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if close(own.done); c.pending[identity] == own {
			delete(c.pending, identity)
		}
	}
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
