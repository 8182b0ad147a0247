package github

import (
	"context"
	"time"

	sdk "github.com/google/go-github/v93/github"

	"renderplan.dev/renderplan/internal/publish/forge"
)

// writeGap is the pause that GitHub asks for between requests that write.
const writeGap = time.Second

type previews struct {
	*client
	nextWrite time.Time
}

// NewPreviews is New for the pull requests of others.
func NewPreviews(address forge.Address, access forge.Access) (forge.Previews, error) {
	c, err := newClient(address, forge.Branches{}, access)
	return &previews{client: c}, err
}

// pace returns early if ctx ends, and the request then fails.
func (p *previews) pace(ctx context.Context) {
	select {
	case <-time.After(time.Until(p.nextWrite)):
	case <-ctx.Done():
	}
	p.nextWrite = time.Now().Add(writeGap)
}

func (p *previews) PullRequests(ctx context.Context, base string) forge.Page[*forge.SourcePullRequest] {
	return forge.Convert(func(page int) ([]*sdk.PullRequest, int, error) {
		return paged(p.api.PullRequests.List(ctx, p.owner, p.repo, &sdk.PullRequestListOptions{
			State: "open", Base: base, ListOptions: sdk.ListOptions{Page: page, PerPage: pageSize},
		}))
	}, func(pr *sdk.PullRequest) *forge.SourcePullRequest {
		// The head has no repository once its fork is deleted.
		fork := pr.GetHead().GetRepo().GetID() != pr.GetBase().GetRepo().GetID()
		return &forge.SourcePullRequest{Number: int64(pr.GetNumber()), URL: pr.GetHTMLURL(), Commit: pr.GetHead().GetSHA(), Fork: fork}
	})
}

func (*previews) HeadRefs() string { return "refs/pull/" }

func (p *previews) Comments(ctx context.Context, pr *forge.SourcePullRequest) forge.Page[*forge.Comment] {
	return forge.Convert(func(page int) ([]*sdk.IssueComment, int, error) {
		return paged(p.api.Issues.ListComments(ctx, p.owner, p.repo, int(pr.Number), &sdk.IssueListCommentsOptions{
			ListOptions: sdk.ListOptions{Page: page, PerPage: pageSize},
		}))
	}, convertComment)
}

func convertComment(c *sdk.IssueComment) *forge.Comment {
	return &forge.Comment{ID: c.GetID(), Author: c.GetUser().GetID(), ByApp: c.GetUser().GetType() == "Bot", URL: c.GetHTMLURL(), Body: c.GetBody()}
}

func (p *previews) IsOwn(ctx context.Context, comment *forge.Comment) (bool, error) {
	self, _, err := p.api.Users.Get(ctx, "")
	// GitHub tells an App's token no identity. Only the repository's owners can install another App.
	if forge.Forbidden(err) {
		return comment.ByApp, nil
	}
	return err == nil && self.GetID() == comment.Author, err
}

func (p *previews) AddComment(ctx context.Context, pr *forge.SourcePullRequest, body string) (*forge.Comment, error) {
	p.pace(ctx)
	comment, _, err := p.api.Issues.CreateComment(ctx, p.owner, p.repo, int(pr.Number), sdk.IssueCommentRequest{Body: body})
	return convertComment(comment), err
}

func (p *previews) EditComment(ctx context.Context, _ *forge.SourcePullRequest, id int64, body string) error {
	p.pace(ctx)
	_, _, err := p.api.Issues.UpdateComment(ctx, p.owner, p.repo, id, sdk.IssueCommentRequest{Body: body})
	return err
}

func (p *previews) SetStatus(ctx context.Context, pr *forge.SourcePullRequest, status forge.Status) error {
	state := "success"
	if status.Failed {
		state = "failure"
	}
	p.pace(ctx)
	_, _, err := p.api.Repositories.CreateStatus(ctx, p.owner, p.repo, pr.Commit, sdk.RepoStatus{
		State: &state, Context: &status.Name, Description: &status.Description, TargetURL: &status.URL,
	})
	return err
}
