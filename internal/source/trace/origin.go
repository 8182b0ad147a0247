package trace

import (
	"context"

	"renderplan.dev/renderplan/internal/base/vfs"
	"renderplan.dev/renderplan/internal/source"
	"renderplan.dev/renderplan/internal/source/remote"
)

// An Origin is where the builds of one run get their files.
type Origin struct {
	Source  *source.Snapshot
	Remotes *remote.Session
}

func (o *Origin) open(ctx context.Context, request vfs.Request) (remote.Pin, *source.Snapshot, error) {
	pin, err := o.Remotes.Resolve(ctx, request)
	if err != nil {
		return pin, nil, err
	}
	fetched, err := o.Remotes.Open(ctx, pin)
	switch {
	case err != nil:
		return pin, nil, err
	case fetched.Commit != nil:
		return pin, source.FromCommit(fetched.Commit).WithSubmodules(ctx, o.Remotes, request.URL), nil
	default:
		return pin, source.FromFile(vfs.FetchedName, fetched.Data), nil
	}
}
