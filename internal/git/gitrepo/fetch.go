package gitrepo

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"strings"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/store"
)

// Fetch returns a commit and its files. It asks the remote only for what the cache lacks.
// Should the cache prove damaged later, the Commit fetches again under ctx.
func (l *Listing) Fetch(ctx context.Context, revision Revision) (*Commit, error) {
	if _, err := pinned(revision.Commit); err != nil {
		return nil, err
	}
	id, _ := store.ParseID(revision.Commit)
	w := wish{commit: id, ref: revision.ref, depth: 1}
	snapshot, err := l.snapshot(ctx, w)
	if err != nil {
		return nil, err
	}
	return l.open(id, newObjects(snapshot, func(damaged store.Snapshot) (store.Snapshot, error) {
		l.shelf.Drop(damaged)
		return l.fetchAndKeep(ctx, w, nil)
	}))
}

// A wish is a commit with depth generations, counting itself.
type wish struct {
	commit store.ID
	ref    string // where the commit was seen, if anywhere
	depth  int
}

// series names the commits that are likely to have most files in common with those of ref.
func series(ref string) string {
	if strings.HasPrefix(ref, tagPrefix) {
		return ""
	}
	return ref
}

// A proof records that a remote has served a commit to certain credentials.
type proof struct {
	remote [sha256.Size]byte
	commit store.ID
}

// snapshot serves a commit from the cache only if the remote has offered it to these credentials.
func (l *Listing) snapshot(ctx context.Context, w wish) (store.Snapshot, error) {
	leave, err := l.client.queues.enter(ctx, "fetch "+l.remote.URL.String()+" "+w.commit.String())
	if err != nil {
		return nil, l.failure(ctx, "fetching from", err)
	}
	defer leave()

	cached := l.shelf.Open(w.commit)
	if cached != nil && l.offers(w.commit) {
		return cached, nil
	}
	base := cached
	if base == nil {
		base = l.shelf.Latest(series(w.ref))
	}
	snapshot, err := l.fetchAndKeep(ctx, w, base)
	if errors.Is(err, store.ErrDamaged) {
		l.shelf.Drop(base)
		snapshot, err = l.fetchAndKeep(ctx, w, nil)
	}
	if err == nil && !l.offers(w.commit) {
		l.client.mu.Lock()
		defer l.client.mu.Unlock()
		l.client.proofs.Add(proof{l.remote.identity(), w.commit}, nil)
	}
	return snapshot, err
}

func (l *Listing) offers(commit store.ID) bool {
	if _, ok := l.advertised(commit); ok {
		return true
	}
	l.client.mu.Lock()
	defer l.client.mu.Unlock()
	_, ok := l.client.proofs.Get(proof{l.remote.identity(), commit})
	return ok
}

func (l *Listing) fetchAndKeep(ctx context.Context, w wish, base store.Snapshot) (store.Snapshot, error) {
	snapshot, excess, err := l.download(ctx, w, base)
	switch {
	case err != nil:
		return nil, err
	case base.Commit() == w.commit:
		return base, nil
	case excess:
		if snapshot, err = l.flatten(snapshot); err != nil {
			return nil, l.failure(ctx, "fetching from", err)
		}
	}
	return l.keep(w.ref, snapshot), nil
}

// keep caches the top of a snapshot. A long one is rewritten, and its older commits leave the cache.
func (l *Listing) keep(ref string, snapshot store.Snapshot) store.Snapshot {
	if len(snapshot) > store.MaxSegments {
		flat, err := l.flatten(snapshot)
		if err != nil {
			l.shelf.Drop(snapshot)
			return snapshot
		}
		l.shelf.Retire(series(ref), snapshot)
		snapshot = flat
	}
	l.shelf.Keep(series(ref), snapshot[0])
	return snapshot
}

// download gets a wish from the remote. Excess means that the result holds more history than was wished.
func (l *Listing) download(ctx context.Context, w wish, base store.Snapshot) (snapshot store.Snapshot, excess bool, err error) {
	object, advertised := l.advertised(w.commit)
	snapshot, err = l.receive(ctx, w.commit, base, l.advertisement, func(a *advertisement) ([]byte, error) {
		return uploadRequest(a, []store.ID{object}, w.depth, base.Commit())
	})
	var refused refusal
	if excess = errors.As(err, &refused); excess {
		snapshot, err = l.search(ctx, w)
	}
	if err != nil {
		return nil, false, l.failure(ctx, "fetching from", err)
	}
	switch found, ok := snapshot.Find(w.commit); {
	case ok && found.Kind == store.Commit:
		return snapshot, excess, nil
	case ok:
		return nil, false, fault.New(fault.RefNotFound, "%s in %s is a %s, not a commit", w.commit, l.remote.URL, found.Kind)
	case advertised:
		return nil, false, fault.New(fault.GitOperationFailed, "%s listed the commit %s but did not send it; the ref may just have been rewritten", l.remote.URL, w.commit)
	default:
		return nil, false, fault.New(fault.RefNotFound, "%s has no commit %s on any branch or tag", l.remote.URL, w.commit)
	}
}

// search looks through history for a commit that the server does not give by
// name: stock Git over SSH serves only what a ref points to at that moment.
func (l *Listing) search(ctx context.Context, w wish) (store.Snapshot, error) {
	const recent = 32
	if l.has("allow-reachable-sha1-in-want") {
		return nil, nil
	}
	if w.ref != "" {
		tip := func(ref string) bool { return ref == w.ref }
		snapshot, err := l.requestTips(ctx, w.commit, tip, w.depth+recent)
		if _, found := snapshot.Find(w.commit); found || err != nil {
			return snapshot, err
		}
	}
	all := func(ref string) bool {
		return strings.HasPrefix(ref, branchPrefix) || strings.HasPrefix(ref, tagPrefix)
	}
	return l.requestTips(ctx, w.commit, all, 0)
}

// requestTips asks for what the chosen refs point to now. It offers no base, so the result holds only what the server sent.
func (l *Listing) requestTips(ctx context.Context, commit store.ID, chosen func(ref string) bool, depth int) (store.Snapshot, error) {
	snapshot, err := l.receive(ctx, commit, nil, nil, func(a *advertisement) ([]byte, error) {
		var wants []store.ID
		for ref, t := range a.refs {
			if chosen(ref) {
				wants = append(wants, t.object)
			}
		}
		return uploadRequest(a, wants, depth, store.ID{})
	})
	if errors.Is(err, errNothingToAsk) {
		return nil, nil
	}
	return snapshot, err
}

// receive makes one request, and returns base with the pack on top.
func (l *Listing) receive(ctx context.Context, commit store.ID, base store.Snapshot, known *advertisement, request func(*advertisement) ([]byte, error)) (store.Snapshot, error) {
	l.client.fetches.Add(1)
	builder := l.client.cache.NewBuilder()
	err := l.transport.exchange(ctx, exchange{service: uploadPack, known: known, request: request, answer: func(r io.Reader) error {
		band := newBandReader(r)
		err := readPack(ctx, band, builder, base, l.client.options.Limits.FetchBytes)
		if err == nil {
			_, err = io.Copy(io.Discard, band)
		}
		if band.err != nil && !errors.Is(band.err, io.EOF) {
			return band.err // the pack reader hides the cause
		}
		return err
	}})
	if err != nil {
		builder.Discard()
		return nil, err
	}
	return base.With(builder.Finish(commit, base.Commit())), nil
}

var errNothingToAsk = errors.New("no ref to fetch")

// uploadRequest asks in one round. Naming the base as shallow keeps the server from
// assuming its history, and only for a thin pack does the server leave out the base's files.
func uploadRequest(a *advertisement, wants []store.ID, depth int, base store.ID) (request []byte, err error) {
	if len(wants) == 0 {
		return nil, errNothingToAsk
	}
	if !a.has("side-band-64k") {
		return nil, errors.New("the server lacks the Git capability side-band-64k")
	}
	capabilities := a.choose("multi_ack_detailed", "side-band-64k", "thin-pack", "ofs-delta", "shallow", "no-progress")
	for _, want := range wants {
		request, capabilities = appendPacket(request, "want %s%s\n", want, capabilities), ""
	}
	based := base != store.ID{} && a.has("shallow")
	if based {
		request = appendPacket(request, "shallow %s\n", base)
	}
	if depth > 0 && a.has("shallow") {
		request = appendPacket(request, "deepen %d\n", depth)
	}
	request = append(request, flushPacket...)
	if based {
		request = appendPacket(request, "have %s\n", base)
	}
	return appendPacket(request, "done\n"), nil
}
