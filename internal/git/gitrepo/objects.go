package gitrepo

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/store"
)

// maxStructureBytes bounds a tree or a commit. A directory of 500,000 files fits.
const maxStructureBytes = 32 << 20

// objects reads from a snapshot, and replaces it once if an object is missing or damaged.
type objects struct {
	current atomic.Pointer[store.Snapshot]
	repair  func() (store.Snapshot, error)
}

func newObjects(snapshot store.Snapshot, refetch func(damaged store.Snapshot) (store.Snapshot, error)) *objects {
	o := &objects{}
	o.current.Store(&snapshot)
	o.repair = sync.OnceValues(func() (store.Snapshot, error) {
		fresh, err := refetch(snapshot)
		if err == nil {
			o.current.Store(&fresh)
		}
		return fresh, err
	})
	return o
}

func (o *objects) snapshot() store.Snapshot { return *o.current.Load() }

// A tooLarge error is the size of an object that was not read.
type tooLarge int64

func (t tooLarge) Error() string { return fmt.Sprintf("an object of %d bytes is too large", int64(t)) }

var errMissing = errors.New("is missing from what the server sent")

func (o *objects) read(id store.ID, kind store.Kind, limit int64) ([]byte, error) {
	content, err := readObject(o.snapshot(), id, kind, limit)
	if errors.Is(err, errMissing) || errors.Is(err, store.ErrDamaged) {
		var fresh store.Snapshot
		if fresh, err = o.repair(); err == nil {
			content, err = readObject(fresh, id, kind, limit)
		}
	}
	return content, fault.Default(fault.GitOperationFailed, err)
}

func readObject(snapshot store.Snapshot, id store.ID, kind store.Kind, limit int64) ([]byte, error) {
	switch object, found := snapshot.Find(id); {
	case !found:
		return nil, fmt.Errorf("the %s %s %w", kind, id, errMissing)
	case object.Kind != kind:
		return nil, fault.New(fault.UnsupportedSource, "%s is a %s where a %s should be", id, object.Kind, kind)
	case object.Size > limit:
		return nil, fault.Default(fault.LimitExceeded, tooLarge(object.Size))
	default:
		return object.Bytes()
	}
}

// flatten copies a snapshot's commit, and all that it holds, into one segment.
func (l *Listing) flatten(snapshot store.Snapshot) (store.Snapshot, error) {
	builder, scratch := l.client.cache.NewBuilder(), make([]byte, 32<<10)
	for todo := []store.ID{snapshot.Commit()}; len(todo) > 0; todo = todo[1:] {
		if _, done := builder.Find(todo[0]); done {
			continue
		}
		children, err := copyObject(builder, snapshot, todo[0], scratch)
		if err != nil {
			builder.Discard()
			return nil, err
		}
		todo = append(todo, children...)
	}
	return store.Snapshot{builder.Finish(snapshot.Commit(), store.ID{})}, nil
}

func copyObject(builder *store.Builder, snapshot store.Snapshot, id store.ID, scratch []byte) (children []store.ID, err error) {
	object, found := snapshot.Find(id)
	if !found {
		return nil, fmt.Errorf("the object %s %w", id, errMissing)
	}
	if err := object.Check(scratch); err != nil {
		return nil, err
	}
	if _, err := io.CopyBuffer(builder, object.Reader(), scratch); err != nil {
		return nil, err
	}
	builder.Add(id, object.Kind, builder.Cut())
	if object.Kind == store.Blob {
		return nil, nil
	}
	content, err := readObject(snapshot, id, object.Kind, maxStructureBytes)
	if err != nil {
		return nil, err
	}
	if object.Kind != store.Tree {
		commit, err := parseCommit(id, content)
		if err != nil {
			return nil, err
		}
		return []store.ID{commit.tree}, nil
	}
	entries, err := parseTree(id, content)
	for _, entry := range entries {
		if entry.kind() != Submodule {
			children = append(children, entry.id)
		}
	}
	return children, err
}
