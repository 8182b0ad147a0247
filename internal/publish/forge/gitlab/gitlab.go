// Package gitlab is the forge.Client for GitLab.
package gitlab

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	sdk "gitlab.com/gitlab-org/api/client-go/v3"

	"renderplan.dev/renderplan/internal/publish/forge"
)

const pageSize = 100

var (
	draftPrefix = forge.DraftPrefix{Written: "Draft: ", Read: regexp.MustCompile(`(?i)^(Draft:|\[Draft\]|\(Draft\))`)}
	quickAction = regexp.MustCompile(`(?m)^/`)
)

type client struct {
	api      *sdk.Client
	project  string
	branches forge.Branches
}

// New makes no request. The address's API may or may not end in /api/v4.
func New(address forge.Address, branches forge.Branches, access forge.Access) (forge.Forge, error) {
	root, project := locate(address)
	api, err := sdk.NewAuthSourceClient(sdk.Unauthenticated{}, sdk.WithBaseURL(root.String()),
		sdk.WithHTTPClient(access.HTTPClient(root, authorize)), sdk.WithoutRetries(), sdk.WithCustomLimiter(noLimiter{}))
	if err != nil {
		return nil, err
	}
	return &client{api: api, project: project, branches: branches}, nil
}

// locate takes the whole path for groups and a project. Only the API's address can tell that it begins with a relative root.
func locate(address forge.Address) (root *url.URL, project string) {
	site := address.Site
	if site.Host == "altssh.gitlab.com" {
		site.Host = "gitlab.com"
	}
	if address.API != nil {
		site = *address.API
		site.Path = strings.TrimSuffix(site.Path, "/api/v4")
	}
	return site.JoinPath("api/v4"), strings.TrimPrefix(strings.TrimPrefix("/"+address.Path, site.Path+"/"), "/")
}

// noLimiter leaves rate limits to the HTTP client.
type noLimiter struct{}

func (noLimiter) Wait(context.Context) error { return nil }

func authorize(req *http.Request, c forge.Credentials) {
	if c.Bearer {
		req.Header.Set("Authorization", "Bearer "+c.Token)
	} else {
		req.Header.Set("Private-Token", c.Token)
	}
}

func pageOptions(number int) sdk.ListOptions {
	return sdk.ListOptions{Page: int64(number), PerPage: pageSize}
}

func paged[T any](items []T, resp *sdk.Response, err error) ([]T, int, error) {
	if err != nil {
		return nil, 0, err
	}
	return items, int(resp.NextPage), nil
}

func (c *client) list(ctx context.Context, state string) forge.Page[*sdk.BasicMergeRequest] {
	return func(page int) ([]*sdk.BasicMergeRequest, int, error) {
		return paged(c.api.MergeRequests.ListProjectMergeRequests(c.project, &sdk.ListProjectMergeRequestsOptions{
			State: &state, SourceBranch: &c.branches.Head, TargetBranch: &c.branches.Base, OrderBy: new("created_at"), Sort: new("desc"),
			ListOptions: pageOptions(page),
		}, sdk.WithContext(ctx)))
	}
}

func isOurs(mr *sdk.BasicMergeRequest) bool { return mr.SourceProjectID == mr.TargetProjectID }

func (c *client) Open(ctx context.Context) ([]*forge.PullRequest, error) {
	return forge.FindPullRequests(c.list(ctx, "opened"), isOurs, convert)
}

// Last never reports forge.Orphaned: a merge request does not record why it was closed.
func (c *client) Last(ctx context.Context) (*forge.PullRequest, error) {
	mr, err := forge.Find(c.list(ctx, "all"), func(mr *sdk.BasicMergeRequest) bool { return isOurs(mr) && convert(mr).State != forge.Open })
	return convert(mr), err
}

func (c *client) Create(ctx context.Context, text forge.Text, draft bool) (*forge.PullRequest, error) {
	mr, _, err := c.api.MergeRequests.CreateMergeRequest(c.project, &sdk.CreateMergeRequestOptions{
		SourceBranch: &c.branches.Head, TargetBranch: &c.branches.Base,
		Title: new(draftPrefix.Join(text.Title, draft)), Description: description(text.Body),
	}, sdk.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	return convert(&mr.BasicMergeRequest), nil
}

// description indents each line that begins with a slash, which GitLab would run as a command such as /merge.
func description(body string) *string {
	return new(quickAction.ReplaceAllString(strings.ReplaceAll(body, "\r", ""), " /"))
}

func (c *client) update(ctx context.Context, pr *forge.PullRequest, change sdk.UpdateMergeRequestOptions) error {
	_, _, err := c.api.MergeRequests.UpdateMergeRequest(c.project, pr.Number, &change, sdk.WithContext(ctx))
	return err
}

func (c *client) Edit(ctx context.Context, pr *forge.PullRequest, text forge.Text) error {
	return c.update(ctx, pr, sdk.UpdateMergeRequestOptions{Title: new(draftPrefix.Join(text.Title, pr.Draft)), Description: description(text.Body)})
}

func (c *client) Close(ctx context.Context, pr *forge.PullRequest, body string) error {
	return c.update(ctx, pr, sdk.UpdateMergeRequestOptions{Description: description(body), StateEvent: new("close")})
}

func (c *client) AddLabel(ctx context.Context, pr *forge.PullRequest, name string) error {
	return c.update(ctx, pr, sdk.UpdateMergeRequestOptions{AddLabels: &sdk.LabelOptions{name}})
}

// AddReviewer reads the reviewers first, since GitLab only replaces the whole list.
func (c *client) AddReviewer(ctx context.Context, pr *forge.PullRequest, name string) error {
	users, _, err := c.api.Users.ListUsers(&sdk.ListUsersOptions{Username: &name}, sdk.WithContext(ctx))
	if err != nil {
		return err
	}
	if len(users) == 0 {
		return forge.ErrNoSuchUser
	}
	mr, _, err := c.api.MergeRequests.GetMergeRequest(c.project, pr.Number, nil, sdk.WithContext(ctx))
	if err != nil {
		return err
	}
	var ids []int64
	for _, reviewer := range mr.Reviewers {
		if reviewer.ID == users[0].ID {
			return nil
		}
		ids = append(ids, reviewer.ID)
	}
	return c.update(ctx, pr, sdk.UpdateMergeRequestOptions{ReviewerIDs: new(append(ids, users[0].ID))})
}

func convert(mr *sdk.BasicMergeRequest) *forge.PullRequest {
	if mr == nil {
		return nil
	}
	converted := &forge.PullRequest{Number: mr.IID, URL: mr.WebURL, Text: forge.Text{Body: mr.Description}}
	converted.Title, converted.Draft = draftPrefix.Split(mr.Title)
	switch mr.State {
	case "merged":
		converted.State = forge.Merged
	case "closed":
		converted.State = forge.Closed
	}
	return converted
}
