package pullrequest

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/publish/branch"
)

// baseTrailer is on every commit that the plan makes on its head branch. It names a commit of
// the base branch among the ancestors, or unknownBase, so that no history need be fetched to know.
const (
	baseTrailer = "Base-Commit"
	unknownBase = "unknown"
)

var notInBranchName = regexp.MustCompile(`[^a-z0-9-]`)

// headBranch ends in a digest, so that plans of one name from two clusters, or one
// plan before and after a change of its branch or path, never share a branch.
func headBranch(c branch.Config) string {
	plain := func(name string) string { return notInBranchName.ReplaceAllString(name, "-") }
	return fmt.Sprintf("renderplan/%.63s/%.100s-%.8s", plain(c.Namespace), plain(c.Name), digest(c.Namespace, c.Name, c.Ref(), c.Dir()))
}

// recordedBase is empty for someone else's commit.
func recordedBase(commit *gitrepo.Commit) string {
	for _, trailer := range branch.Trailers(commit.Message) {
		if trailer.Key == baseTrailer {
			return trailer.Value
		}
	}
	return ""
}

// contains may miss an ancestor, which costs a needless merge, but never claims a false one.
func contains(head *gitrepo.Commit, base string) bool {
	return head.Hash == base || slices.Contains(head.Parents, base) || recordedBase(head) == base
}

func (a *attempt) fetchHead(ctx context.Context) (*gitrepo.Commit, error) {
	if a.expected.head == "" {
		return nil, nil
	}
	return a.listing.Fetch(ctx, a.listing.Tip(a.headRef()))
}

// updateHead makes the head branch descend from the base's tip and hold its files with the proposal's.
// With afresh, the commits there have been merged or given up, and are left behind if possible.
func (a *attempt) updateHead(ctx context.Context, afresh bool) error {
	base, err := a.ensureBase(ctx)
	if err != nil {
		return err
	}
	head, err := a.fetchHead(ctx)
	if err != nil {
		return err
	}
	// Only its tree is used.
	wanted, err := a.listing.NewCommit(a.base.Draft(base, a.edits, "Render"))
	if err != nil {
		return err
	}
	current := func() bool { return head.Root().Hash == wanted.Root().Hash && contains(head, base.Hash) }
	if head != nil && current() {
		return nil
	}
	if afresh {
		if head, err = a.deleteHead(ctx, head); err != nil {
			return err
		}
	}
	if head == nil {
		_, err := a.pushRender(ctx, base, a.edits, base.Hash)
		return err
	}
	if recordedBase(head) == "" && len(head.Parents) == 1 && head.Hash != base.Hash {
		a.warnings = append(a.warnings, fmt.Sprintf("undid the commit %.12s on the branch %s, which is the plan's own; make such changes in the source", head.Hash, a.head))
	}
	if head, err = a.renderOnto(ctx, head, base); err != nil || current() {
		return err
	}
	return a.pushMerge(ctx, head, base)
}

// ensureBase returns the base's tip. A pull request needs one, so a missing branch is begun with an empty commit.
func (a *attempt) ensureBase(ctx context.Context) (*gitrepo.Commit, error) {
	if a.output.Commit != nil {
		return a.output.Commit, nil
	}
	root, err := a.listing.NewCommit(a.base.Draft(nil, nil, "Start the branch "+a.base.Branch+"\n\nRendered manifests arrive here by pull request.\n"))
	if err != nil {
		return nil, err
	}
	if err := a.listing.Push(ctx, a.base.Ref(), root); err != nil {
		return nil, fmt.Errorf("creating the base branch for the pull request: %w", err)
	}
	a.expected.base = root.Hash
	return root, nil
}

// renderOnto gives a change of the render a commit of its own, since a forge that
// rebases drops merge commits. It returns the head's tip afterwards.
func (a *attempt) renderOnto(ctx context.Context, head, base *gitrepo.Commit) (*gitrepo.Commit, error) {
	output, err := a.base.Open(head)
	var changes *branch.Changeset
	if err == nil {
		changes, err = output.ChangesFor(a.proposal)
	}
	// Ownership is the base's to decide. What stands in the way here, the merge removes.
	if fault.ReasonOf(err) == fault.OwnershipConflict || err == nil && len(changes.Edits) == 0 {
		return head, nil
	}
	if err != nil {
		return nil, err
	}
	contained := unknownBase
	if contains(head, base.Hash) {
		contained = base.Hash
	}
	return a.pushRender(ctx, head, changes.Edits, contained)
}

func (a *attempt) pushRender(ctx context.Context, parent *gitrepo.Commit, edits []gitrepo.Edit, containedBase string) (*gitrepo.Commit, error) {
	description, err := a.proposal.Describe()
	if err != nil {
		return nil, err
	}
	return a.pushHead(ctx, a.base.Draft(parent, edits, a.message(description.Message, containedBase)))
}

// pushMerge cannot conflict, because its files are computed and not merged.
func (a *attempt) pushMerge(ctx context.Context, head, base *gitrepo.Commit) error {
	draft := a.base.Draft(base, a.edits, a.message("Merge "+a.base.Branch+" into "+a.head, base.Hash))
	draft.Parents = slices.Compact([]string{head.Hash, base.Hash})
	_, err := a.pushHead(ctx, draft)
	return err
}

func (a *attempt) message(text, containedBase string) string {
	return a.base.Message(text, a.proposal.Provenance, branch.Trailer{Key: baseTrailer, Value: containedBase})
}

func (a *attempt) pushHead(ctx context.Context, draft gitrepo.Draft) (*gitrepo.Commit, error) {
	// A push is checked against the listing, which does not know of this attempt's earlier ones.
	if a.tips(a.listing).head != a.expected.head {
		if err := a.relist(ctx); err != nil {
			return nil, err
		}
	}
	commit, err := a.listing.NewCommit(draft)
	if err != nil {
		return nil, err
	}
	if err := a.listing.Push(ctx, a.headRef(), commit); err != nil {
		return nil, err
	}
	a.expected.head, a.changed = commit.Hash, true
	return commit, nil
}

// deleteHead keeps the next pull request from listing, and a rebase from replaying, the commits of the last.
// It returns the tip that remains: a branch that someone has added to, or that is protected, stays.
func (a *attempt) deleteHead(ctx context.Context, head *gitrepo.Commit) (*gitrepo.Commit, error) {
	if head == nil || recordedBase(head) == "" {
		return head, nil
	}
	switch err := a.listing.Push(ctx, a.headRef(), nil); {
	case err == nil:
		a.expected.head = ""
		return nil, nil
	case fault.ReasonOf(err) == fault.PushRejected && !errors.Is(err, gitrepo.ErrLostRace):
		return head, nil
	default:
		return nil, err
	}
}
