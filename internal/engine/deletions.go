package engine

import (
	"context"
	"strings"
	"sync"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/change/delta"
	"renderplan.dev/renderplan/internal/check"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/internal/source"
	"renderplan.dev/renderplan/internal/source/target"
)

// heldDeletions returns nil if the delta's removals need no approval, or have it.
func (r *run) heldDeletions(ctx context.Context, out *output, state *publish.State, d *delta.Delta) *check.Hold {
	checks := r.plan.Spec.Checks
	if checks.Deletions == v1alpha1.DeletionsAllow {
		return nil
	}
	input := check.DeletionInput{MaxPercent: int(*checks.MaxDeletePercent), SourceRemains: r.sourceRemains(ctx, state)}
	for _, b := range out.targets {
		input.Targets = append(input.Targets, check.Target{Source: b.Dir, Dir: b.Into, Objects: len(b.Objects)})
	}
	hold := check.Deletions(d, input)
	if hold != nil && hold.Approved(r.Approve) {
		return nil
	}
	return hold
}

// sourceRemains tells of an output directory that no target fills any more
// whether its source directory is still there. Nothing records which directory
// that was, so it is inferred, and any doubt is a yes, which holds the render.
func (r *run) sourceRemains(ctx context.Context, state *publish.State) func(dir string) bool {
	sources := sync.OnceValues(func() (map[string]string, error) { return target.Sources(r.tree, r.plan.Targets) })
	lostOne := sync.OnceValue(func() bool { return r.lostDirectory(ctx, state) })
	return func(dir string) bool {
		known, err := sources()
		if _, there := known[dir]; there || err != nil {
			return true
		}
		if there, err := r.tree.Has(dir, source.Dir); there && !r.onSourceBranch() || err != nil {
			return true
		}
		// Its entry may have left the plan, with an `into` that says nothing of the source.
		return !lostOne()
	}
}

// lostDirectory reports whether a directory has left the source since the published render.
func (r *run) lostDirectory(ctx context.Context, state *publish.State) bool {
	last, err := state.Provenance(ctx)
	switch {
	case err != nil:
		return false
	case last == nil || last.PlanDigest == r.plan.Digest:
		// The same entries would give that output directory if its source were there.
		return true
	}
	listing, err := r.git.List(ctx, r.plan.Source)
	if err != nil {
		return false
	}
	revision, err := listing.Resolve(gitrepo.Ref{Commit: commitOf(last.SourceRevision)})
	if err != nil {
		return false
	}
	earlier, err := listing.Fetch(ctx, revision)
	if err != nil {
		return false
	}
	defer earlier.Close()
	lost, _ := r.tree.LostDirectory(source.FromCommit(earlier))
	return lost
}

// commitOf takes the commit from `<ref>@sha1:<commit>`.
func commitOf(revision string) string { return revision[strings.LastIndex(revision, ":")+1:] }
