package github

import (
	"context"
	"time"

	sdk "github.com/google/go-github/v93/github"

	"renderplan.dev/renderplan/internal/publish/forge"
)

// writeGap is the pause that GitHub asks for between requests that write.
const writeGap = time.Second

// pace returns early if ctx ends, and the request then fails.
func (c *client) pace(ctx context.Context) {
	select {
	case <-time.After(time.Until(c.nextWrite)):
	case <-ctx.Done():
	}
	c.nextWrite = time.Now().Add(writeGap)
}

func (c *client) PullRequests(ctx context.Context, base string) forge.Page[*forge.SourcePullRequest] {
	return forge.Convert(func(page int) ([]*sdk.PullRequest, int, error) {
		return paged(c.api.PullRequests.List(ctx, c.owner, c.repo, &sdk.PullRequestListOptions{
			State: "open", Base: base, ListOptions: sdk.ListOptions{Page: page, PerPage: pageSize},
		}))
	}, func(pr *sdk.PullRequest) *forge.SourcePullRequest {
		// The head has no repository once its fork is deleted.
		fork := pr.GetHead().GetRepo().GetID() != pr.GetBase().GetRepo().GetID()
		return &forge.SourcePullRequest{Number: int64(pr.GetNumber()), URL: pr.GetHTMLURL(), Commit: pr.GetHead().GetSHA(), Fork: fork}
	})
}

func (*client) HeadRefs() string { return "refs/pull/" }

func (c *client) Comments(ctx context.Context, pr *forge.SourcePullRequest) forge.Page[*forge.Comment] {
	return forge.Convert(func(page int) ([]*sdk.IssueComment, int, error) {
		return paged(c.api.Issues.ListComments(ctx, c.owner, c.repo, int(pr.Number), &sdk.IssueListCommentsOptions{
			ListOptions: sdk.ListOptions{Page: page, PerPage: pageSize},
		}))
	}, convertComment)
}

func convertComment(c *sdk.IssueComment) *forge.Comment {
	return &forge.Comment{ID: c.GetID(), Author: c.GetUser().GetID(), ByApp: c.GetUser().GetType() == "Bot", URL: c.GetHTMLURL(), Body: c.GetBody()}
}

func (c *client) IsOwn(ctx context.Context, comment *forge.Comment) (bool, error) {
	self, _, err := c.api.Users.Get(ctx, "")
	// GitHub tells an App's token no identity. Only the repository's owners can install another App.
	if forge.Forbidden(err) {
		return comment.ByApp, nil
	}
	return err == nil && self.GetID() == comment.Author, err
}

func (c *client) AddComment(ctx context.Context, pr *forge.SourcePullRequest, body string) (*forge.Comment, error) {
	c.pace(ctx)
	comment, _, err := c.api.Issues.CreateComment(ctx, c.owner, c.repo, int(pr.Number), sdk.IssueCommentRequest{Body: body})
	return convertComment(comment), err
}

func (c *client) EditComment(ctx context.Context, _ *forge.SourcePullRequest, id int64, body string) error {
	c.pace(ctx)
	_, _, err := c.api.Issues.UpdateComment(ctx, c.owner, c.repo, id, sdk.IssueCommentRequest{Body: body})
	return err
}

func (c *client) SetStatus(ctx context.Context, pr *forge.SourcePullRequest, status forge.Status) error {
	state := "success"
	if status.Failed {
		state = "failure"
	}
	c.pace(ctx)
	_, _, err := c.api.Repositories.CreateStatus(ctx, c.owner, c.repo, pr.Commit, sdk.RepoStatus{
		State: &state, Context: &status.Name, Description: &status.Description, TargetURL: &status.URL,
	})
	return err
}
