package pullrequest

import (
	"context"
	"fmt"
	"sync"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/internal/publish/branch"
	"renderplan.dev/renderplan/internal/publish/forge"
)

// An attempt is one pass from reading the branches to a pull request that matches
// the render. Each step leaves a state from which a later attempt can go on.
type attempt struct {
	*destination
	listing *gitrepo.Listing
	// expected are the listed tips, as this attempt's own pushes have changed them.
	expected tips

	output   *branch.Output // of the base branch
	proposal publish.Proposal
	edits    []gitrepo.Edit // from the base to the proposal
	open     *forge.PullRequest
	declined *forge.PullRequest // the closed one that has this proposal

	changed  bool
	warnings []string
}

func (a *attempt) run(ctx context.Context, prepare publish.Prepare) (outcome publish.Outcome, err error) {
	if err := a.prepareEdits(ctx, prepare); err != nil {
		return outcome, err
	}
	if err := a.keepOne(ctx); err != nil {
		return outcome, err
	}
	if len(a.edits) == 0 {
		err = a.withdraw(ctx)
	} else {
		err = a.propose(ctx)
	}
	if err != nil {
		return outcome, err
	}
	var hint [20]byte
	if a.declined != nil {
		hint[0] = 1
	}
	a.listing.Remember(a.declinedKey(), hint)
	outcome = publish.Outcome{Revision: a.expected.base, Head: token(a.expected, a.open, a.declined), Changed: a.changed, Warnings: a.warnings}
	if a.open != nil {
		outcome.Revision, outcome.PullRequest = a.expected.head, a.open.URL
	}
	return outcome, nil
}

func (a *attempt) prepareEdits(ctx context.Context, prepare publish.Prepare) (err error) {
	if a.output, err = a.base.OpenRevision(ctx, a.listing, a.listing.Tip(a.base.Ref())); err != nil {
		return err
	}
	if a.proposal, err = prepare(ctx, a.output.State()); err != nil {
		return err
	}
	a.proposal.Describe = sync.OnceValues(a.proposal.Describe)
	changes, err := a.output.ChangesFor(a.proposal)
	if err != nil {
		return err
	}
	a.edits, a.warnings = changes.Edits, changes.Warnings
	return nil
}

// propose brings the head branch and the pull request up to date with the proposal.
func (a *attempt) propose(ctx context.Context) error {
	want, err := noteFor(a.output.State(), a.proposal.Files)
	if err != nil {
		return err
	}
	last, err := a.lastEnded(ctx)
	if err != nil {
		return err
	}
	if last != nil && last.State == forge.Closed && readNote(last.Body).declines(want) {
		a.declined = last
		a.warnings = append(a.warnings, fmt.Sprintf("this render is not published: %s proposed it and was closed; reopen that, or change the source", last.URL))
		return nil
	}
	// A merge during the render would otherwise be taken for a missing pull request.
	if err := a.relist(ctx); err != nil {
		return err
	}
	if err := a.updateHead(ctx, freesBranch(last)); err != nil {
		return err
	}
	if a.open == nil {
		if err := a.create(ctx, want); err != nil {
			return err
		}
	}
	return a.updateRequest(ctx, want)
}

// withdraw closes the pull request, if there is one, and removes a head branch that has served its purpose.
func (a *attempt) withdraw(ctx context.Context) error {
	if a.open == nil && a.expected.head == "" {
		return nil
	}
	last, err := a.lastEnded(ctx)
	if err != nil || a.open == nil && !freesBranch(last) {
		return err
	}
	// The pull request may be that of a later run, which has just pushed.
	if err := a.relist(ctx); err != nil {
		return err
	}
	if a.open != nil {
		if err := a.close(ctx, a.open, "the base branch now matches the render"); err != nil {
			return err
		}
		a.open = nil
	}
	head, err := a.fetchHead(ctx)
	if err == nil {
		_, err = a.deleteHead(ctx, head)
	}
	return err
}

// lastEnded is nil while a pull request is open.
func (a *attempt) lastEnded(ctx context.Context) (*forge.PullRequest, error) {
	if a.open != nil {
		return nil, nil
	}
	return a.findLast(ctx, a.expected)
}

// freesBranch reports whether a pull request ended in a way that leaves nobody needing its branch.
func freesBranch(pr *forge.PullRequest) bool {
	return pr != nil && (pr.State == forge.Merged || readNote(pr.Body).withdrawn)
}

// relist takes a new listing, and loses the race if someone else has moved either branch.
func (a *attempt) relist(ctx context.Context) (err error) {
	if a.listing, err = a.git.List(ctx, a.base.Remote); err != nil {
		return err
	}
	if a.tips(a.listing) != a.expected {
		return fault.New(fault.PushRejected, "%s or %s: %w", a.base.Branch, a.head, gitrepo.ErrLostRace)
	}
	return nil
}
