package gitrepo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/store"
)

// Fetch returns a commit and its files. It asks the remote only for what the cache lacks.
// The Commit goes on using ctx: for large files, and to fetch again if the cache proves damaged.
func (l *Listing) Fetch(ctx context.Context, revision Revision) (*Commit, error) {
	if _, err := pinned(revision.Commit); err != nil {
		return nil, err
	}
	q := fetchRequest{tip: plumbing.NewHash(revision.Commit), ref: revision.ref, depth: 1, filter: withoutLargeFiles}
	snapshot, err := l.snapshot(ctx, q, revision.near)
	if err != nil {
		return nil, err
	}
	return newObjects(ctx, l, q, snapshot).commit(q.tip)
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
func (l *Listing) snapshot(ctx context.Context, q fetchRequest, near string) (store.Snapshot, error) {
	unlock, err := l.client.locks.lock(ctx, "fetch "+l.cache.URL+" "+q.tip.String())
	if err != nil {
		return nil, l.failure(ctx, "fetching from", err)
	}
	defer unlock()

	_, listed := l.refs.find(q.tip)
	grant := accessGrant{l.remote.identity(), q.tip}
	_, granted := l.client.grants.Get(grant)
	if q.base = l.cache.Open(q.tip); q.base != nil && (listed || granted) {
		return q.base, nil
	}
	if q.base == nil {
		q.base = l.cache.Latest(series(q.ref))
	}
	if q.base == nil && near != "" {
		q.base = l.cache.Latest(series(near))
	}
	snapshot, err := l.download(ctx, q)
	if err == nil && !listed {
		l.client.grants.Add(grant, nil)
	}
	return snapshot, err
}

// download gets a commit from the remote, and keeps it in the cache unless it comes with its history.
func (l *Listing) download(ctx context.Context, q fetchRequest) (store.Snapshot, error) {
	_, listed := l.refs.find(q.tip)
	snapshot, err := l.receive(ctx, q)
	if l.mayBeServedOtherwise(err) {
		snapshot, err = l.search(ctx, q)
	}
	var found store.Object
	if snapshot.Has(q.tip) {
		found, err = snapshot.Read(q.tip, maxStructureBytes)
	}
	switch {
	case q.base != nil && isDamage(err):
		l.cache.Drop(q.base)
		q.base = nil
		return l.download(ctx, q)
	case err != nil && !errors.As(err, new(refusal)):
		return nil, l.failure(ctx, "fetching from", err)
	case found.ID.IsZero() && listed:
		return nil, l.failure(ctx, "fetching from", cmp.Or(err, errors.New("the listed commit was not sent; the ref may just have been rewritten")))
	case found.ID.IsZero():
		return nil, fault.New(fault.RefNotFound, "%s has no commit %s on any branch or tag", l.remote.URL, q.tip)
	case found.Kind != plumbing.CommitObject:
		return nil, fault.New(fault.RefNotFound, "%s in %s is a %s, not a commit", q.tip, l.remote.URL, found.Kind)
	case q.depth > 1:
		return snapshot, nil
	case q.base.Tip() == q.tip:
		return q.base, nil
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
	remote := l.remote
	if remote.prefixes = usualRefs; !l.v2 {
		remote.prefixes = []string{""} // Version 0 sends them all anyway.
	}
	if l, err = l.client.List(ctx, remote); err != nil {
		return nil, err
	}
	for _, try := range []fetchRequest{
		{depth: q.depth, from: func(_ string, t target) bool { return t.commit == q.tip }},
		{depth: q.depth + recent, from: func(ref string, _ target) bool { return ref == q.ref }},
		{from: func(ref string, _ target) bool {
			return strings.HasPrefix(ref, branchPrefix) || strings.HasPrefix(ref, tagPrefix)
		}},
	} {
		try.tip, try.filter = q.tip, q.filter
		if snapshot, err = l.receive(ctx, try); snapshot.Has(q.tip) || err != nil && !errors.Is(err, errNotAdvertised) {
			break
		}
	}
	return snapshot, err
}
