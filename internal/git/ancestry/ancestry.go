// Package ancestry finds the merge base of two commits of a remote, and fetches only as much history as that takes.
package ancestry

import (
	"context"
	"slices"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/gitrepo"
)

// depths are the numbers of generations to fetch, one after the other.
var depths = []int{8, 64, 512, 4096}

// mostCommits bounds a Graph that lives as long as its plan.
const mostCommits = 50_000

// A Graph has the parents of the commits seen so far, so that the next question takes few fetches or none.
type Graph map[string][]string

// MergeBase returns a newest commit that both descend from, as `git merge-base` does.
func (g Graph) MergeBase(ctx context.Context, listing *gitrepo.Listing, a, b gitrepo.Revision) (string, error) {
	if len(g) > mostCommits {
		clear(g)
	}
	tips := [2]gitrepo.Revision{a, b}
	for round := 0; ; round++ {
		base, incomplete := g.search([2]string{a.Commit, b.Commit})
		switch {
		case incomplete == [2]bool{} && base != "":
			return base, nil
		case incomplete == [2]bool{}:
			return "", fault.New(fault.RefNotFound, "%s and %s have no history in common", a, b)
		case round == len(depths):
			return "", fault.New(fault.LimitExceeded, "%s and %s parted more than %d commits ago", a, b, depths[round-1])
		}
		for side, tip := range tips {
			if incomplete[side] {
				if err := g.fetch(ctx, listing, tip, depths[round]); err != nil {
					return "", err
				}
			}
		}
	}
}

// search finds a common ancestor that no other descends from. A side is incomplete
// if its history breaks off at a commit that is not known to be common.
func (g Graph) search(tips [2]string) (base string, incomplete [2]bool) {
	reached := [2]map[string]bool{g.reach(tips[0]), g.reach(tips[1])}
	var common, parents []string
	for side := range tips {
		for commit := range reached[side] {
			_, known := g[commit]
			switch {
			case !reached[1-side][commit]:
				incomplete[side] = incomplete[side] || !known
			case side == 0:
				common, parents = append(common, commit), append(parents, g[commit]...)
			}
		}
	}
	older := g.reach(parents...)
	newest := slices.DeleteFunc(common, func(commit string) bool { return older[commit] })
	if len(newest) == 0 {
		return "", incomplete
	}
	// Of several, one may descend from another through history that is not fetched yet.
	if len(newest) > 1 && !g.independent(newest) {
		incomplete = [2]bool{true, true}
	}
	return slices.Min(newest), incomplete
}

// independent reports whether the histories of all the commits break off only where they have met.
func (g Graph) independent(commits []string) bool {
	var reached []map[string]bool
	for _, commit := range commits {
		reached = append(reached, g.reach(commit))
	}
	for commit := range g.reach(commits...) {
		if _, known := g[commit]; !known && slices.ContainsFunc(reached, func(r map[string]bool) bool { return !r[commit] }) {
			return false
		}
	}
	return true
}

// reach returns the commits and their known ancestors.
func (g Graph) reach(commits ...string) map[string]bool {
	reached := map[string]bool{}
	for todo := slices.Clone(commits); len(todo) > 0; todo = todo[1:] {
		if !reached[todo[0]] {
			reached[todo[0]] = true
			todo = append(todo, g[todo[0]]...)
		}
	}
	return reached
}

func (g Graph) fetch(ctx context.Context, listing *gitrepo.Listing, tip gitrepo.Revision, depth int) error {
	commit, err := listing.Fetch(ctx, tip)
	if err != nil {
		return err
	}
	defer commit.Close()
	history, err := commit.History(ctx, depth)
	if err != nil {
		return err
	}
	g[commit.Hash] = commit.Parents
	seen := map[string]bool{}
	for todo := slices.Clone(commit.Parents); len(todo) > 0; todo = todo[1:] {
		if seen[todo[0]] {
			continue
		}
		seen[todo[0]] = true
		ancestor, err := history.Commit(todo[0])
		if err != nil {
			return err
		}
		if ancestor != nil {
			g[ancestor.Hash], todo = ancestor.Parents, append(todo, ancestor.Parents...)
		}
	}
	return nil
}
