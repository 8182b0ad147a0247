package gitrepo

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/store"
)

// maxStructureBytes bounds a tree or a commit. A directory of 500,000 files fits.
const maxStructureBytes = 32 << 20

// objects reads from a fetched snapshot, and fetches what proves to be missing or damaged.
type objects struct {
	ctx     context.Context
	listing *Listing
	current atomic.Pointer[store.Snapshot]
	// These replace the snapshot, each at most once.
	repair, unfilter func() error
	fileBytes        atomic.Int64 // fetched one by one
}

func newObjects(ctx context.Context, l *Listing, q fetchRequest, snapshot store.Snapshot) *objects {
	o := &objects{ctx: ctx, listing: l}
	o.current.Store(&snapshot)
	refetch := func(q fetchRequest) func() error {
		return sync.OnceValue(func() error {
			l.cache.Drop(snapshot)
			fresh, err := l.download(ctx, q)
			if err == nil {
				o.current.Store(&fresh)
			}
			return err
		})
	}
	q.base = nil
	o.repair, q.filter = refetch(q), ""
	o.unfilter = refetch(q)
	return o
}

func (o *objects) snapshot() store.Snapshot { return *o.current.Load() }

func (o *objects) read(id plumbing.Hash, kind plumbing.ObjectType, limit int64) (store.Object, error) {
	object, err := o.readOnce(id, kind, limit)
	if isDamage(err) {
		if err = o.repair(); err == nil {
			object, err = o.readOnce(id, kind, limit)
		}
	}
	switch {
	case errors.As(err, new(store.TooLarge)):
		return object, fault.Default(fault.LimitExceeded, err)
	case err == nil && object.Kind != kind:
		return object, fault.New(fault.UnsupportedSource, "%s is a %s where a %s should be", id, object.Kind, kind)
	}
	return object, fault.Default(fault.GitOperationFailed, err)
}

func (o *objects) readOnce(id plumbing.Hash, kind plumbing.ObjectType, limit int64) (store.Object, error) {
	if kind == plumbing.BlobObject && o.listing.v2 && !o.snapshot().Has(id) {
		// A server may filter, and yet serve no file by its name.
		if file, err := o.fetchFile(id, limit); !errors.As(err, new(refusal)) {
			return file, err
		}
		if err := o.unfilter(); err != nil {
			return store.Object{}, err
		}
	}
	return o.snapshot().Read(id, limit)
}

// fetchFile gets a file that was left out of the pack. All such files of a commit count as one fetch.
func (o *objects) fetchFile(id plumbing.Hash, limit int64) (file store.Object, err error) {
	l := o.listing
	unlock, err := l.client.locks.lock(o.ctx, "fetch "+l.cache.URL+" "+id.String())
	if err != nil {
		return file, l.failure(o.ctx, "fetching from", err)
	}
	defer unlock()
	if file, err = l.cache.Open(id).Read(id, limit); !isDamage(err) {
		return file, err
	}
	left := max(1, l.client.options.Limits.FetchBytes-o.fileBytes.Load())
	snapshot, err := l.receive(o.ctx, fetchRequest{tip: id, limit: min(limit, left)})
	if err != nil {
		return file, l.failure(o.ctx, "fetching from", err)
	}
	file, err = l.cache.Keep("files", snapshot).Read(id, limit)
	o.fileBytes.Add(file.Size())
	return file, err
}
