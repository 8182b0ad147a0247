package gitea

import (
	"context"

	sdk "code.gitea.io/sdk/gitea"

	"renderplan.dev/renderplan/internal/publish/forge"
)

func (c *client) PullRequests(ctx context.Context, base string) forge.Page[*forge.SourcePullRequest] {
	return forge.Convert(c.openPullRequests(ctx), func(pr *sdk.PullRequest) *forge.SourcePullRequest {
		if pr.Head == nil || pr.Base == nil || pr.Base.Name != base {
			return nil
		}
		// Any reader can open a pull request by pushing to refs/for/. It lies in the repository itself, but has no branch.
		fork := pr.Head.RepoID != pr.Base.RepoID || pr.Head.Name == ""
		return &forge.SourcePullRequest{Number: pr.Index, URL: pr.HTMLURL, Commit: pr.Head.Sha, Fork: fork}
	})
}

func (*client) HeadRefs() string { return "refs/pull/" }

// Comments has one page, since Gitea ignores the page's number here.
func (c *client) Comments(ctx context.Context, pr *forge.SourcePullRequest) forge.Page[*forge.Comment] {
	return forge.Convert(func(int) ([]*sdk.Comment, int, error) {
		comments, _, err := c.with(ctx).ListIssueComments(c.owner, c.repo, pr.Number, sdk.ListIssueCommentOptions{})
		return comments, 0, err
	}, convertComment)
}

func convertComment(comment *sdk.Comment) *forge.Comment {
	converted := &forge.Comment{ID: comment.ID, URL: comment.HTMLURL, Body: comment.Body}
	if comment.Poster != nil {
		converted.Author = comment.Poster.ID
	}
	return converted
}

func (c *client) IsOwn(ctx context.Context, comment *forge.Comment) (bool, error) {
	self, _, err := c.with(ctx).GetMyUserInfo()
	if err != nil {
		return false, err
	}
	return self.ID == comment.Author, nil
}

func (c *client) AddComment(ctx context.Context, pr *forge.SourcePullRequest, body string) (*forge.Comment, error) {
	comment, _, err := c.with(ctx).CreateIssueComment(c.owner, c.repo, pr.Number, sdk.CreateIssueCommentOption{Body: body})
	if err != nil {
		return nil, err
	}
	return convertComment(comment), nil
}

func (c *client) EditComment(ctx context.Context, _ *forge.SourcePullRequest, id int64, body string) error {
	_, _, err := c.with(ctx).EditIssueComment(c.owner, c.repo, id, sdk.EditIssueCommentOption{Body: body})
	return err
}

func (c *client) SetStatus(ctx context.Context, pr *forge.SourcePullRequest, status forge.Status) error {
	state := sdk.StatusSuccess
	if status.Failed {
		state = sdk.StatusFailure
	}
	_, _, err := c.with(ctx).CreateStatus(c.owner, c.repo, pr.Commit, sdk.CreateStatusOption{
		State: state, Context: status.Name, Description: status.Description, TargetURL: status.URL,
	})
	return err
}
