// Package pullrequest proposes a plan's files for a branch instead of writing them there.
//
// What is published is what the base branch holds. The plan's own head branch holds
// the base with the render laid over it, and one pull request is open while the two
// differ. All that is remembered between runs is in those branches and in a note at
// the end of each pull request's body.
package pullrequest

import (
	"context"
	"fmt"
	"strings"

	"renderplan.dev/renderplan/internal/base/egress"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/internal/publish/branch"
	"renderplan.dev/renderplan/internal/publish/forge"
	"renderplan.dev/renderplan/internal/publish/forge/connect"
)

// Config is output.git.pullRequest.
type Config struct {
	Provider          string // gitea, github or gitlab
	APIURL            string // derived from the repository's URL if empty
	Labels, Reviewers []string
	Draft             bool
	// Secret has the credentials for the API. Nil means those for Git.
	Secret map[string][]byte
	Policy egress.Policy
}

type destination struct {
	git    *gitrepo.Client
	forge  forge.Client
	base   branch.Config
	head   string
	config Config
}

// New checks the configuration, and makes no request. base describes the branch to merge into.
func New(git *gitrepo.Client, base branch.Config, config Config) (publish.Destination, error) {
	if err := base.Validate(); err != nil {
		return nil, err
	}
	config.Labels, config.Reviewers = tidy(config.Labels, ""), tidy(config.Reviewers, "@")
	d := &destination{git: git, base: base, head: headBranch(base), config: config}
	d.base.Remote = base.Remote.WithRefs(base.Ref(), d.headRef())
	branches := forge.Branches{Head: d.head, Base: strings.TrimPrefix(base.Ref(), "refs/heads/")}
	var err error
	d.forge, err = connect.Config{
		Field: "output.git.pullRequest", Provider: config.Provider, APIURL: config.APIURL,
		Remote: base.Remote, Secret: config.Secret, Policy: config.Policy, Git: git,
	}.Client(branches)
	if err != nil {
		return nil, err
	}
	return d, nil
}

func (d *destination) headRef() string { return gitrepo.BranchRef(d.head) }

// Head covers both branches and the pull requests, whose closing, reopening or editing moves no branch.
func (d *destination) Head(ctx context.Context) (string, error) {
	listing, err := d.git.List(ctx, d.base.Remote)
	if err != nil {
		return "", err
	}
	now := d.tips(listing)
	requests, err := d.findOpen(ctx, now)
	// Looking for a closed one costs more, and matters only if one stopped the last run.
	if err == nil && len(requests) == 0 && listing.Recall(d.declinedKey()) != [20]byte{} {
		var last *forge.PullRequest
		last, err = d.findLast(ctx, now)
		requests = append(requests, last)
	}
	return token(now, requests...), err
}

// declinedKey names the hint that a closed pull request kept the last render from being proposed.
func (d *destination) declinedKey() string { return "declined " + d.head }

// tips are the commits of the two branches, and empty for one that does not exist.
type tips struct{ base, head string }

func (d *destination) tips(listing *gitrepo.Listing) tips {
	return tips{base: listing.Tip(d.base.Ref()).Commit, head: listing.Tip(d.headRef()).Commit}
}

func token(t tips, requests ...*forge.PullRequest) string {
	text := t.base + ".." + t.head
	for _, pr := range requests {
		if pr != nil {
			text += fmt.Sprintf(" #%d %d %s", pr.Number, pr.State, readNote(pr.Body))
		}
	}
	return text
}

// findOpen does not ask while there is no base branch: Gitea denies that an empty repository has pull requests.
func (d *destination) findOpen(ctx context.Context, t tips) ([]*forge.PullRequest, error) {
	if t.base == "" {
		return nil, nil
	}
	open, err := d.forge.Open(ctx)
	return open, forge.Explain("looking for the open pull request", err)
}

// findLast returns the pull request that ended last. One whose base has since been deleted does not count.
func (d *destination) findLast(ctx context.Context, t tips) (*forge.PullRequest, error) {
	if t.base == "" {
		return nil, nil
	}
	last, err := d.forge.Last(ctx)
	return last, forge.Explain("looking for an earlier pull request", err)
}

// Read reads the base branch, and needs no forge.
func (d *destination) Read(ctx context.Context, revision string) (*publish.State, error) {
	return branch.New(d.git, d.base).Read(ctx, revision)
}

// Publish reports as its Revision the head branch's tip while a pull request is open, and otherwise the base's.
func (d *destination) Publish(ctx context.Context, prepare publish.Prepare) (outcome publish.Outcome, err error) {
	retries, err := d.git.Update(ctx, gitrepo.Update{
		Remote: d.base.Remote, Ref: d.headRef(),
		Attempt: func(listing *gitrepo.Listing) (err error) {
			a := attempt{destination: d, listing: listing, expected: d.tips(listing)}
			outcome, err = a.run(ctx, prepare)
			return err
		},
	})
	outcome.Retries = retries
	return outcome, err
}
