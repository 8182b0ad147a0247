// Package gitea is the forge.Client for Gitea.
package gitea

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"renderplan.dev/renderplan/internal/publish/forge"
)

const (
	pageSize = 50 // Gitea's default maximum
	// closedPages bounds the search of closed pull requests, which Gitea cannot filter by head branch.
	closedPages = 20
)

var draftPrefix = forge.DraftPrefix{Written: "WIP: ", Read: regexp.MustCompile(`(?i)^(WIP:|\[WIP\])`)}

type client struct {
	api         *sdk.Client
	owner, repo string
	branches    forge.Branches
}

// New makes no request. The address's API may or may not end in /api/v1.
func New(address forge.Address, branches forge.Branches, access forge.Access) (forge.Forge, error) {
	prefix, owner, repo := address.Split()
	site := address.Site.JoinPath(prefix)
	if address.API != nil {
		site = address.API
	}
	api, err := sdk.NewClient(strings.TrimSuffix(site.String(), "/api/v1"),
		sdk.SetHTTPClient(access.HTTPClient(site, authorize)), sdk.SetGiteaVersion(""))
	if err != nil {
		return nil, err
	}
	return &client{api: api, owner: owner, repo: repo, branches: branches}, nil
}

// authorize uses basic authentication where it can, which takes a token or a real password.
func authorize(req *http.Request, c forge.Credentials) {
	if c.Username != "" {
		req.SetBasicAuth(c.Username, c.Token)
	} else {
		req.Header.Set("Authorization", "token "+c.Token)
	}
}

func (c *client) with(ctx context.Context) *sdk.Client {
	c.api.SetContext(ctx)
	return c.api
}

func pageOptions(number int) sdk.ListOptions {
	return sdk.ListOptions{Page: number, PageSize: pageSize}
}

func paged[T any](items []T, resp *sdk.Response, err error) ([]T, int, error) {
	if err != nil {
		return nil, 0, err
	}
	return items, resp.NextPage, nil
}

// isOurs reads the head's Name because its Ref changes once the branch is deleted.
func (c *client) isOurs(pr *sdk.PullRequest) bool {
	return pr.Head != nil && pr.Base != nil && pr.Head.RepoID == pr.Base.RepoID &&
		pr.Head.Name == c.branches.Head && pr.Base.Name == c.branches.Base
}

func (c *client) openPullRequests(ctx context.Context) forge.Page[*sdk.PullRequest] {
	return func(page int) ([]*sdk.PullRequest, int, error) {
		return paged(c.with(ctx).ListRepoPullRequests(c.owner, c.repo, sdk.ListPullRequestsOptions{ListOptions: pageOptions(page), State: sdk.StateOpen}))
	}
}

func (c *client) Open(ctx context.Context) ([]*forge.PullRequest, error) {
	return forge.FindPullRequests(c.openPullRequests(ctx), c.isOurs, convert)
}

func (c *client) Last(ctx context.Context) (*forge.PullRequest, error) {
	// The default order is the newest first.
	pr, err := forge.Find(func(page int) ([]*sdk.PullRequest, int, error) {
		if page > closedPages {
			return nil, 0, nil
		}
		return paged(c.with(ctx).ListRepoPullRequests(c.owner, c.repo, sdk.ListPullRequestsOptions{ListOptions: pageOptions(page), State: sdk.StateClosed}))
	}, c.isOurs)
	last := convert(pr)
	if last == nil || last.State != forge.Closed || pr.Closed == nil {
		return last, err
	}
	return last, forge.Classify(last, c.timeline(ctx, pr.Index, pr.Closed.Add(-time.Minute)), func(event *sdk.TimelineComment) bool {
		return event.Type == "delete_branch" && forge.ClosedByDeletion(*pr.Closed, event.Created)
	})
}

func (c *client) timeline(ctx context.Context, index int64, since time.Time) forge.Page[*sdk.TimelineComment] {
	return untilEmpty(func(page int) ([]*sdk.TimelineComment, *sdk.Response, error) {
		events, resp, err := c.with(ctx).ListIssueTimeline(c.owner, c.repo, index, sdk.ListIssueCommentOptions{ListOptions: pageOptions(page), Since: since})
		// The library has the wrong type for the details of some events, such as a label. The other fields are still decoded.
		if errors.As(err, new(*json.UnmarshalTypeError)) {
			err = nil
		}
		return events, resp, err
	})
}

func (c *client) Create(ctx context.Context, text forge.Text, draft bool) (*forge.PullRequest, error) {
	pr, _, err := c.with(ctx).CreatePullRequest(c.owner, c.repo, sdk.CreatePullRequestOption{
		Head: c.branches.Head, Base: c.branches.Base, Title: draftPrefix.Join(text.Title, draft), Body: text.Body,
	})
	return convert(pr), err
}

func (c *client) Edit(ctx context.Context, pr *forge.PullRequest, text forge.Text) error {
	_, _, err := c.with(ctx).EditPullRequest(c.owner, c.repo, pr.Number, sdk.EditPullRequestOption{Title: draftPrefix.Join(text.Title, pr.Draft), Body: &text.Body})
	return err
}

func (c *client) Close(ctx context.Context, pr *forge.PullRequest, body string) error {
	_, _, err := c.with(ctx).EditPullRequest(c.owner, c.repo, pr.Number, sdk.EditPullRequestOption{Body: &body, State: new(sdk.StateClosed)})
	return err
}

func (c *client) AddLabel(ctx context.Context, pr *forge.PullRequest, name string) error {
	label, err := c.findLabel(ctx, name)
	if err == nil && label == nil {
		label, _, err = c.with(ctx).CreateLabel(c.owner, c.repo, sdk.CreateLabelOption{Name: name, Color: "#ededed"})
	}
	if err != nil {
		return err
	}
	_, _, err = c.with(ctx).AddIssueLabels(c.owner, c.repo, pr.Number, sdk.IssueLabelsOption{Labels: []int64{label.ID}})
	return err
}

// findLabel looks in the repository, and then in its organization if it has one that the token may read.
func (c *client) findLabel(ctx context.Context, name string) (*sdk.Label, error) {
	named := func(label *sdk.Label) bool { return strings.EqualFold(label.Name, name) }
	label, err := forge.Find(untilEmpty(func(page int) ([]*sdk.Label, *sdk.Response, error) {
		return c.with(ctx).ListRepoLabels(c.owner, c.repo, sdk.ListLabelsOptions{ListOptions: pageOptions(page)})
	}), named)
	if label != nil || err != nil {
		return label, err
	}
	label, err = forge.Find(untilEmpty(func(page int) ([]*sdk.Label, *sdk.Response, error) {
		return c.with(ctx).ListOrgLabels(c.owner, sdk.ListOrgLabelsOptions{ListOptions: pageOptions(page)})
	}), named)
	if forge.Refused(err) {
		return nil, nil
	}
	return label, err
}

// untilEmpty pages through a list that has no Link header.
func untilEmpty[T any](list func(page int) ([]T, *sdk.Response, error)) forge.Page[T] {
	return func(page int) ([]T, int, error) {
		items, _, err := list(page)
		if len(items) == 0 {
			return nil, 0, err
		}
		return items, page + 1, err
	}
}

func (c *client) AddReviewer(ctx context.Context, pr *forge.PullRequest, name string) error {
	request := sdk.PullReviewRequestOptions{Reviewers: []string{name}}
	if _, team, ok := strings.Cut(name, "/"); ok {
		request = sdk.PullReviewRequestOptions{TeamReviewers: []string{team}}
	}
	_, err := c.with(ctx).CreateReviewRequests(c.owner, c.repo, pr.Number, request)
	if forge.NotFound(err) {
		return forge.ErrNoSuchUser
	}
	return err
}

func convert(pr *sdk.PullRequest) *forge.PullRequest {
	if pr == nil {
		return nil
	}
	converted := &forge.PullRequest{Number: pr.Index, URL: pr.HTMLURL, Text: forge.Text{Body: pr.Body}}
	converted.Title, converted.Draft = draftPrefix.Split(pr.Title)
	switch {
	case pr.HasMerged:
		converted.State = forge.Merged
	case pr.State == sdk.StateClosed:
		converted.State = forge.Closed
	}
	return converted
}
