package pullrequest

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/publish"
	"renderplan.dev/renderplan/test/gitea"
)

// A site is one repository on a real Gitea, with a plan that proposes to it.
type site struct {
	*plan
	server *gitea.Server
	repo   *gitea.Repo
}

func TestGitea(t *testing.T) {
	server := gitea.Start(t)
	for name, test := range map[string]func(*testing.T, site){
		"life": testLife, "squash": testMergeStyle(sdk.MergeStyleSquash), "rebase": testMergeStyle(sdk.MergeStyleRebase),
		"closing": testClosing, "people": testPeople, "organization": testOrganization, "access": testAccess,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := server.CreateRepo(t, name)
			test(t, site{newPlan(t, "gitea", repo.URL, server.HTTPSecret()), server, repo})
		})
	}
}

// eventually waits for what Gitea does in the background.
func eventually(t *testing.T, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if err := try(); err == nil || time.Now().After(deadline) {
			check(t, err)
			return
		}
	}
}

func (s site) pull(t *testing.T, of publish.Outcome) *sdk.PullRequest {
	t.Helper()
	number, err := strconv.ParseInt(path.Base(of.PullRequest), 10, 64)
	check(t, err)
	pr, _, err := s.server.API.GetPullRequest(s.repo.Owner, s.repo.Name, number)
	check(t, err)
	return pr
}

func (s site) edit(t *testing.T, of publish.Outcome, change sdk.EditPullRequestOption) {
	t.Helper()
	_, _, err := s.server.API.EditPullRequest(s.repo.Owner, s.repo.Name, s.pull(t, of).Index, change)
	check(t, err)
}

func (s site) merge(t *testing.T, of publish.Outcome, style sdk.MergeStyle, deleteHead bool) {
	t.Helper()
	asked := time.Now()
	eventually(t, func() error {
		// On a busy machine Gitea can keep the verdict on an earlier head. It checks a pull request again when that is reopened.
		if time.Since(asked) > 40*time.Second {
			asked = time.Now()
			s.edit(t, of, sdk.EditPullRequestOption{State: new(sdk.StateClosed)})
			s.edit(t, of, sdk.EditPullRequestOption{State: new(sdk.StateOpen)})
		}
		merged, resp, err := s.server.API.MergePullRequest(s.repo.Owner, s.repo.Name, s.pull(t, of).Index,
			sdk.MergePullRequestOption{Style: style, DeleteBranchAfterMerge: &deleteHead})
		if err == nil && resp.StatusCode == http.StatusConflict {
			t.Fatalf("%s of %s conflicts", style, of.PullRequest)
		}
		if err == nil && !merged {
			return fmt.Errorf("merging %s: %s", of.PullRequest, resp.Status)
		}
		return err
	})
}

func testLife(t *testing.T, s site) {
	if s.head(t) == "" {
		t.Error("an empty repository has no token")
	}
	first := s.publish(t, "First", files{"a.yaml": "1", "b.yaml": "1"})
	if pr := s.pull(t, first); !first.Changed || pr.Title != "First" || pr.Base.Name != base || pr.Head.Sha != first.Revision || pr.HTMLURL != first.PullRequest {
		t.Fatalf("%+v made %+v", first, pr)
	}
	wantFiles(t, s.repo.Files(t, base), files{})

	render := files{"a.yaml": "2"}
	second := s.publish(t, "Second", render)
	same := s.publish(t, "Elsewhere in the source", render)
	if pr := s.pull(t, first); second.PullRequest != first.PullRequest || same.Changed || same.Head != second.Head || pr.Title != "Second" || !strings.HasPrefix(pr.Body, "About Second") {
		t.Fatalf("%+v, then %+v, left %+v", second, same, pr)
	}

	moved := s.repo.Commit(t, base, "Unrelated", files{"README": "theirs"})
	s.wantNoticed(t, second, "a move of the base")
	third := s.publish(t, "Second", render)
	wantFiles(t, s.repo.Files(t, s.headBranch()), files{"a.yaml": "2", "README": "theirs"})
	if parents := s.repo.Git(t, "log", "-1", "--format=%P", third.Revision); parents != second.Revision+" "+moved {
		t.Errorf("the parents are %s", parents)
	}
	s.merge(t, third, sdk.MergeStyleMerge, true)
	s.wantNoticed(t, third, "a merge")
	if merged := s.publish(t, "Second", render); merged.Changed || merged.PullRequest != "" || merged.Revision != s.repo.Tip(t, base) {
		t.Fatalf("after the merge: %+v", merged)
	}
	d, err := s.destination(t)
	check(t, err)
	state, err := d.Read(t.Context(), "")
	check(t, err)
	if record, err := state.Provenance(t.Context()); err != nil || record == nil || record.SourceRevision != "main@sha1:"+digest("Second") {
		t.Errorf("the provenance is %+v, %v", record, err)
	}

	// An edit on the base of a file that the pull request changes too is a conflict, until the next run.
	s.publish(t, "Fourth", files{"a.yaml": "4"})
	s.repo.Commit(t, base, "By hand", files{"a.yaml": "by hand"})
	s.merge(t, s.publish(t, "Fourth", files{"a.yaml": "4"}), sdk.MergeStyleMerge, false)
	wantFiles(t, s.repo.Files(t, base), files{"a.yaml": "4", "README": "theirs"})
}

// testMergeStyle leaves the head branch in place. The first pull request has two renders and a moved base.
func testMergeStyle(style sdk.MergeStyle) func(*testing.T, site) {
	return func(t *testing.T, s site) {
		s.publish(t, "First", files{"a.yaml": "1", "b.yaml": "1"})
		s.repo.Commit(t, base, "Unrelated", files{"README": "theirs"})
		first := s.publish(t, "Second", files{"a.yaml": "2", "c.yaml": "2"})
		s.merge(t, first, style, false)
		wantFiles(t, s.repo.Files(t, base), files{"a.yaml": "2", "c.yaml": "2", "README": "theirs"})

		next := s.publish(t, "Third", files{"a.yaml": "3"})
		s.repo.Fetch(t)
		if commits := s.repo.Git(t, "log", "--format=%s", "origin/"+base+".."+next.Revision); commits != "Third" || next.PullRequest == first.PullRequest {
			t.Fatalf("%s holds %q", next.PullRequest, commits)
		}
		s.merge(t, next, style, false)
		wantFiles(t, s.repo.Files(t, base), files{"a.yaml": "3", "README": "theirs"})
		if done := s.publish(t, "Third", files{"a.yaml": "3"}); done.Changed || done.PullRequest != "" || s.repo.Tip(t, s.headBranch()) != "" {
			t.Errorf("after the merge: %+v", done)
		}
	}
}

func testClosing(t *testing.T, s site) {
	s.config.Labels = []string{"rendered"}
	one, two := files{"a.yaml": "1"}, files{"a.yaml": "2"}
	first := s.publish(t, "First", one)
	if gone := s.publish(t, "Revert", nil); gone.PullRequest != "" || s.pull(t, first).State != sdk.StateClosed {
		t.Fatalf("without a difference: %+v", gone)
	}
	back := s.publish(t, "Again", one)
	if s.pull(t, back).State != sdk.StateOpen {
		t.Fatalf("with the difference back: %+v", back)
	}

	s.repo.Git(t, "push", "origin", ":refs/heads/"+s.headBranch())
	eventually(t, func() error {
		if s.pull(t, back).State != sdk.StateClosed {
			return errors.New("deleting the branch closed nothing")
		}
		return nil
	})
	var anew publish.Outcome
	eventually(t, func() error {
		if anew = s.publish(t, "Again", one); anew.PullRequest == "" {
			return fmt.Errorf("after the head branch was deleted: %+v", anew)
		}
		return nil
	})

	s.edit(t, anew, sdk.EditPullRequestOption{State: new(sdk.StateClosed)})
	s.wantNoticed(t, anew, "a closing")
	declined := s.publish(t, "Another source commit", one)
	if declined.Changed || declined.PullRequest != "" || len(declined.Warnings) != 1 || !strings.Contains(declined.Warnings[0], anew.PullRequest) {
		t.Fatalf("after a person closed it: %+v", declined)
	}
	s.edit(t, anew, sdk.EditPullRequestOption{State: new(sdk.StateOpen)})
	s.wantNoticed(t, declined, "a reopening")
	if reopened := s.publish(t, "Again", one); reopened.PullRequest != anew.PullRequest {
		t.Fatalf("after a person reopened it: %+v", reopened)
	}

	s.edit(t, anew, sdk.EditPullRequestOption{State: new(sdk.StateClosed)})
	s.repo.Git(t, "push", "origin", ":refs/heads/"+s.headBranch())
	s.repo.Commit(t, base, "Unrelated", files{"README": "theirs"})
	if tidied := s.publish(t, "Again", one); tidied.PullRequest != "" {
		t.Fatalf("after a person closed it and deleted its branch: %+v", tidied)
	}
	other := s.publish(t, "Other content", two)
	if other.PullRequest == anew.PullRequest || s.pull(t, other).State != sdk.StateOpen {
		t.Fatalf("with other content: %+v", other)
	}

	// Gitea's API reopens an older one beside it.
	s.edit(t, anew, sdk.EditPullRequestOption{State: new(sdk.StateOpen)})
	s.wantNoticed(t, other, "a second open pull request")
	if kept := s.publish(t, "Other content", two); kept.PullRequest != other.PullRequest || s.pull(t, anew).State != sdk.StateClosed {
		t.Fatalf("after an older one was reopened: %+v", kept)
	}
}

func testPeople(t *testing.T, s site) {
	s.server.CreateUser(t, "reviewer")
	_, err := s.server.API.AddCollaborator(s.repo.Owner, s.repo.Name, "reviewer", sdk.AddCollaboratorOption{Permission: new(sdk.AccessModeWrite)})
	check(t, err)
	// The label to find is on the second page of 50.
	for i := range 52 {
		_, _, err := s.server.API.CreateLabel(s.repo.Owner, s.repo.Name, sdk.CreateLabelOption{Name: fmt.Sprintf("label %02d", i), Color: "#00ff00"})
		check(t, err)
	}
	s.config.Labels, s.config.Reviewers, s.config.Draft = []string{"label 51", "new"}, []string{"nobody", "@reviewer"}, true

	first := s.publish(t, "First", files{"a.yaml": "1"})
	pr := s.pull(t, first)
	if !pr.Draft || len(pr.Labels) != 2 || pr.Labels[0].Color != "00ff00" || len(pr.RequestedReviewers) != 1 {
		t.Fatalf("got %+v", pr)
	}
	if len(first.Warnings) != 1 || !strings.Contains(first.Warnings[0], `reviewer "nobody": there is no such user`) {
		t.Errorf("warnings: %q", first.Warnings)
	}
	s.edit(t, first, sdk.EditPullRequestOption{Title: "Ready"})
	_, err = s.server.API.ClearIssueLabels(s.repo.Owner, s.repo.Name, pr.Index)
	check(t, err)
	s.publish(t, "WIP: a subject", files{"a.yaml": "2"})
	if pr = s.pull(t, first); pr.Draft || len(pr.Labels) != 0 || pr.Title != "Render: WIP: a subject" {
		t.Errorf("a person's changes were undone: %+v", pr)
	}
}

// testOrganization uses a token with the scopes that docs/pull-requests.md lists.
func testOrganization(t *testing.T, s site) {
	api := s.server.API
	_, _, err := api.CreateOrg(sdk.CreateOrgOption{Name: "shop"})
	check(t, err)
	repo, _, err := api.CreateOrgRepo("shop", sdk.CreateRepoOption{Name: "config", Private: true})
	check(t, err)
	label, _, err := api.CreateOrgLabel("shop", sdk.CreateOrgLabelOption{Name: "shared", Color: "00ff00"})
	check(t, err)
	account, err := sdk.NewClient(s.server.URL, sdk.SetBasicAuth(s.server.User, s.server.Password))
	check(t, err)
	token, _, err := account.CreateAccessToken(sdk.CreateAccessTokenOption{
		Name: "narrow", Scopes: []sdk.AccessTokenScope{"write:repository", "write:issue", "read:organization"},
	})
	check(t, err)

	p := newPlan(t, "gitea", repo.CloneURL, map[string][]byte{"bearerToken": []byte(token.Token)})
	p.config.Labels, p.config.Reviewers = []string{"shared", "new"}, []string{"shop/Owners"}
	outcome := p.publish(t, "First", files{"a.yaml": "1"})
	pr, _, err := api.GetPullRequest("shop", "config", 1)
	check(t, err)
	shared := slices.ContainsFunc(pr.Labels, func(l *sdk.Label) bool { return l.ID == label.ID })
	if len(outcome.Warnings) != 0 || len(pr.Labels) != 2 || !shared || len(pr.RequestedReviewersTeams) != 1 {
		t.Errorf("%+v made %+v", outcome, pr)
	}
}

func testAccess(t *testing.T, s site) {
	overSSH := newPlan(t, "gitea", s.repo.SSHURL, s.server.SSHSecret())
	overSSH.config.APIURL = s.server.URL
	overSSH.branch.Remote.Secret["password"] = []byte(s.server.Token + "\n")
	first := overSSH.publish(t, "First", files{"a.yaml": "1"})

	// With pages of one, another plan's pull request puts this one's on the second.
	other := *s.plan
	other.branch.Name = "other"
	other.publish(t, "Other", files{"b.yaml": "1"})
	target, err := url.Parse(s.server.URL)
	check(t, err)
	proxy := httptest.NewServer(http.StripPrefix("/tools/git", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.URL.RawQuery = strings.Replace(r.Out.URL.RawQuery, "limit=50", "limit=1", 1)
	}}))
	defer proxy.Close()
	subPath := newPlan(t, "gitea", proxy.URL+"/tools/git/"+s.repo.Owner+"/"+s.repo.Name, map[string][]byte{
		"username": []byte(s.server.User), "password": []byte(s.server.Password),
	})
	if second := subPath.publish(t, "Second", files{"a.yaml": "2"}); path.Base(second.PullRequest) != path.Base(first.PullRequest) {
		t.Errorf("%s, and then %s", first.PullRequest, second.PullRequest)
	}

	s.config.Secret = map[string][]byte{"bearerToken": []byte("0123456789abcdef")}
	_, err = s.try(t, "Third", files{"a.yaml": "3"})
	wantFault(t, err, fault.AuthenticationFailed, "API token is current")
	s.config.Secret["bearerToken"] = []byte(s.server.CreateUser(t, "stranger"))
	_, err = s.try(t, "Third", files{"a.yaml": "3"})
	wantFault(t, err, fault.PullRequestFailed, "token can see the repository")
}
