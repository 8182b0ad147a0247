package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/store"
)

// ErrLostRace is in the chain of a Push's error if the ref no longer had the listed value.
var ErrLostRace = errors.New("someone else moved the ref first")

// errRetryPush marks a failed push that may well succeed at once if it is made again.
var errRetryPush = errors.New("the push did not go through")

// Push moves ref, a full name, from its listed value to commit, or deletes it if
// commit is nil. The server compares and swaps. The listed value must be a parent of commit
// or of an unsent ancestor, so nothing is ever forced. A push whose answer is lost is recognised.
func (l *Listing) Push(ctx context.Context, ref string, commit *Commit) error {
	return l.push(ctx, ref, commit, func() bool { return false })
}

// push sends nothing, and returns errWithdrawn, if withdrawn is true when the server is ready to receive.
func (l *Listing) push(ctx context.Context, ref string, commit *Commit, withdrawn func() bool) error {
	u := refUpdate{withdrawn: withdrawn, Command: packp.Command{Name: plumbing.ReferenceName(ref), Old: l.refs[ref].object}}
	if commit != nil {
		u.New = commit.decoded.Hash
	}
	switch {
	case u.Name.Validate() != nil:
		return fault.New(fault.InvalidPlan, "%q is not a valid name for a ref (see `git check-ref-format`)", ref)
	case !l.covers(ref):
		return fault.New(fault.InternalError, "%s was not listed before the push", ref)
	case u.Old == u.New:
		return nil
	case commit != nil && !u.Old.IsZero() && !slices.Contains(slices.Concat(commit.Parents, commit.ancestors), u.Old.String()):
		return fault.New(fault.InternalError, "pushing %s to %s would discard the commit %s", u.New, ref, u.Old)
	}
	defer l.client.pushes.Add(1)
	var snapshot store.Snapshot
	if commit != nil {
		base, err := commit.objects()
		if err != nil {
			return err
		}
		snapshot = l.cache.Encode(commit.unsent, u.New, base.snapshot())
		u.pack = io.NopCloser(snapshot[0].Reader())
	}
	err := l.transport.exchange(ctx, exchange{service: receivePack, request: u.request, answer: u.answer})
	if errors.Is(err, errWithdrawn) {
		return err
	}
	if err != nil && u.sent && ctx.Err() == nil {
		err = l.checkOutcome(ctx, u.Command, err)
	}
	if errors.Is(err, ErrLostRace) {
		return fault.New(fault.PushRejected, "pushing %s to %s: %w", ref, l.remote.URL, err)
	}
	if err != nil {
		return l.failure(ctx, "pushing "+strings.TrimPrefix(ref, branchPrefix)+" to", err)
	}
	if commit != nil && len(commit.unsent) > 0 {
		l.cache.Keep(series(ref), snapshot)
	}
	return nil
}

// checkOutcome learns from the ref what became of a failed push, since every forge words a lost race differently.
func (l *Listing) checkOutcome(ctx context.Context, u packp.Command, failure error) error {
	now, err := l.client.List(ctx, l.remote)
	if err != nil {
		return failure
	}
	answered := fault.ReasonOf(failure) == fault.PushRejected
	switch tip := now.refs[u.Name.String()].object; {
	case tip == u.New:
		return nil
	case tip == u.Old && fault.ReasonOf(failure) == fault.InternalError:
		return fmt.Errorf("%w: %w", errRetryPush, failure)
	case tip == u.Old:
		return failure
	case !answered && now.descends(ctx, u.Name.String(), u.New):
		return nil
	default:
		return ErrLostRace
	}
}

// descends reports whether ancestor is in the recent history of ref.
func (l *Listing) descends(ctx context.Context, ref string, ancestor plumbing.Hash) bool {
	const recent = 64
	snapshot, _ := l.download(ctx, fetchRequest{tip: l.refs[ref].commit, ref: ref, depth: recent, filter: withoutFiles})
	return snapshot.Has(ancestor)
}
