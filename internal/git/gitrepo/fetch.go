package gitrepo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/store"
)

// Fetch returns a commit and its files. It asks the remote only for what the cache lacks.
// The Commit goes on using ctx: for large files, and to fetch again if the cache proves damaged.
func (l *Listing) Fetch(ctx context.Context, revision Revision) (*Commit, error) {
	if _, err := pinned(revision.Commit); err != nil {
		return nil, err
	}
	q := fetchRequest{commit: plumbing.NewHash(revision.Commit), ref: revision.ref, near: revision.near, depth: 1, filter: withoutLargeFiles}
	snapshot, err := l.snapshot(ctx, q)
	if err != nil {
		return nil, err
	}
	return newObjects(ctx, l, q, snapshot).commit(q.commit)
}

// A fetchRequest is for a commit with depth generations, counting itself.
type fetchRequest struct {
	commit plumbing.Hash
	ref    string // where the commit was seen, if anywhere
	near   string // another ref with similar files, if one is known
	depth  int
	filter packp.Filter
}

// series names the commits that are likely to have most files in common with those of ref.
func series(ref string) string {
	if strings.HasPrefix(ref, tagPrefix) {
		return ""
	}
	return ref
}

// An accessGrant records that a remote has served a commit to certain credentials.
type accessGrant struct {
	remote [sha256.Size]byte
	commit plumbing.Hash
}

// snapshot serves a commit from the cache only if the remote has listed or served it for these credentials.
func (l *Listing) snapshot(ctx context.Context, q fetchRequest) (store.Snapshot, error) {
	unlock, err := l.client.locks.lock(ctx, "fetch "+l.cache.URL+" "+q.commit.String())
	if err != nil {
		return nil, l.failure(ctx, "fetching from", err)
	}
	defer unlock()

	_, listed := l.refs.find(q.commit)
	grant := accessGrant{l.remote.identity(), q.commit}
	l.client.mu.Lock()
	_, granted := l.client.grants.Get(grant)
	l.client.mu.Unlock()
	base := l.cache.Open(q.commit)
	if base != nil && (listed || granted) {
		return base, nil
	}
	if base == nil {
		base = l.cache.Latest(series(q.ref))
	}
	if base == nil && q.near != "" {
		base = l.cache.Latest(series(q.near))
	}
	snapshot, err := l.download(ctx, q, base)
	if err == nil && !listed {
		l.client.mu.Lock()
		defer l.client.mu.Unlock()
		l.client.grants.Add(grant, nil)
	}
	return snapshot, err
}

// download gets a commit from the remote, and keeps it in the cache unless it comes with its history.
func (l *Listing) download(ctx context.Context, q fetchRequest, base store.Snapshot) (store.Snapshot, error) {
	object, listed := l.refs.find(q.commit)
	request := packRequest{tip: q.commit, wants: []plumbing.Hash{object}, depth: q.depth, base: base, filter: q.filter}
	snapshot, err := l.receive(ctx, request)
	if l.mayBeServedOtherwise(err) {
		snapshot, err = l.search(ctx, q)
	}
	var found store.Object
	if snapshot.Has(q.commit) {
		found, err = snapshot.Read(q.commit, maxStructureBytes)
	}
	switch {
	case base != nil && isDamage(err):
		l.cache.Drop(base)
		return l.download(ctx, q, nil)
	case err != nil && !errors.As(err, new(refusal)):
		return nil, l.failure(ctx, "fetching from", err)
	case found.ID.IsZero() && listed:
		return nil, l.failure(ctx, "fetching from", cmp.Or(err, errors.New("the listed commit was not sent; the ref may just have been rewritten")))
	case found.ID.IsZero():
		return nil, fault.New(fault.RefNotFound, "%s has no commit %s on any branch or tag", l.remote.URL, q.commit)
	case found.Kind != plumbing.CommitObject:
		return nil, fault.New(fault.RefNotFound, "%s in %s is a %s, not a commit", q.commit, l.remote.URL, found.Kind)
	case q.depth > 1:
		return snapshot, nil
	case base.Tip() == q.commit:
		return base, nil
	}
	return l.cache.Keep(series(q.ref), snapshot), nil
}

func isDamage(err error) bool {
	return errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrMissing)
}

// search looks for a commit that the server does not give by its name: in version 0, stock Git serves only
// what a ref points to at that moment. It offers no base, so the result has only what the server sent.
func (l *Listing) search(ctx context.Context, q fetchRequest) (snapshot store.Snapshot, err error) {
	const recent = 32
	now, remote := l, l.remote
	if remote.prefixes = usualRefs; l.v2 {
		if now, err = l.client.List(ctx, remote); err != nil {
			return nil, err
		}
	}
	for _, try := range []struct {
		depth  int
		chosen func(ref string, t target) bool
	}{
		{q.depth, func(_ string, t target) bool { return t.commit == q.commit }},
		{q.depth + recent, func(ref string, _ target) bool { return ref == q.ref }},
		{0, func(ref string, _ target) bool {
			return strings.HasPrefix(ref, branchPrefix) || strings.HasPrefix(ref, tagPrefix)
		}},
	} {
		choose := func(all refs) (wants []plumbing.Hash) {
			for ref, t := range all {
				if try.chosen(ref, t) {
					wants = append(wants, t.object)
				}
			}
			return wants
		}
		snapshot, err = l.receive(ctx, packRequest{tip: q.commit, wants: choose(now.refs), chooseWants: choose, depth: try.depth, filter: q.filter})
		if snapshot.Has(q.commit) || err != nil && !errors.Is(err, errNotAdvertised) {
			break
		}
	}
	return snapshot, err
}
